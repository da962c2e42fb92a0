// Package hds sets up the Harmonized Data Store and decides what patterns may
// read in it.
//
// [Init] creates the roles, the schemas and the initial packs, [AddPack] installs
// another, and [Script] and [PackScript] print the same SQL. [Expose] changes the pattern role's column
// grants, which are the only record of what is exposed. [CheckPatternRole] and
// [CheckRehearsalRole] test what a role can really do, whoever granted it.
package hds
