// Package tabular writes rows as files, and needs no database.
//
// [WriteResult] writes a call's result, and [NewWriter] any other stream of
// rows. A row is a [][]byte of Postgres's text forms, with nil for null.
package tabular
