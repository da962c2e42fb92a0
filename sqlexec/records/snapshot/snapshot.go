// Package snapshot has the terms in which a snapshot is asked for and sent. It stands
// apart from package records so that a client of the API needs no database driver.
package snapshot

import "io"

// Scope chooses what a snapshot holds. A column is named as COLUMN, or as TABLE.COLUMN.
type Scope struct {
	Tables []string `json:"tables,omitempty" query:"table,explode" doc:"Every table by default"`
	Ignore []string `json:"ignore,omitempty" query:"ignore,explode" doc:"Columns to leave out"`
	Keep   []string `json:"keep,omitempty" query:"keep,explode" doc:"Generated ids and time stamps to hold as they are"`
}

// Heading describes a table of a snapshot.
type Heading struct {
	Table string `json:"table"`
	// Key is the columns that tell rows apart, which come first. It is empty if only generated ids do.
	Key     []string `json:"key,omitempty"`
	LeftOut []string `json:"left_out,omitempty"`
}

// Source takes a snapshot, and passes each table to each. It fails unless all of it arrived.
type Source func(scope Scope, each func(Heading, io.Reader) error) error
