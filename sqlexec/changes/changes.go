// Package changes has the terms in which a write is asked for and previewed. It
// stands apart from package bulk so that a client of the API needs no database driver.
package changes

// Mode says what becomes of a row whose key is in the table, or is not.
type Mode string

// Change is one row of a preview.
type Change struct {
	Table  string `json:"table"`
	Action string `json:"action" enum:"insert,update,delete"`
	Key    string `json:"key,omitempty"`
	// Fields has, of an update, only those that differ.
	Fields []FieldChange `json:"fields"`
}

// FieldChange is a value before and after. Nil is null, or no row.
type FieldChange struct {
	Name   string  `json:"name"`
	Before *string `json:"before"`
	After  *string `json:"after"`
}
