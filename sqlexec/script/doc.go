// Package script turns pattern files into statements that are ready to send.
//
// [Load] and [Parse] read the file forms, [CheckArguments] checks a call's
// parameters, and [Compile] splits the scripts as psql would, refuses the kinds
// of statement that a pattern may not use, and fills in names and values.
//
// Postgres is the parser: this package reads only as far as quotes, comments
// and a statement's first words. It needs no database.
package script

// The names of a pattern's scripts, as errors and reports give them.
const (
	Setup    = "setup"
	Extract  = "extract"
	Teardown = "teardown"
)
