// Package records reads and deletes a table's rows by CQL query, and writes and
// compares snapshots: tables as sorted text, free of generated ids.
//
// Everything streams, so memory does not grow with the rows.
package records
