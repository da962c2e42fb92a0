package findings

import (
	"fmt"
	"slices"

	"github.com/datacall/datacall/messages"
)

// ExcludedRecord is something that a result leaves out, or that a run failed on.
// It holds the carrier's data, withheld keys included.
type ExcludedRecord struct {
	// Table is a table of the base schema, or "result set N" for an oversized row.
	Table string `json:"table"`
	// Key is "id=42", "ctid=(7,3)" in a table that has no key, or "row N".
	Key   string `json:"key"`
	Error string `json:"error"`
	// Edit is the id of the rejecting edit that the record breaks, if any.
	Edit string `json:"edit,omitempty"`
	// Valid means that nothing is wrong with the record, so only a person can leave it out.
	Valid bool `json:"valid,omitempty"`
	// Values are those of its exposed columns that are not null.
	Values []Value `json:"values,omitempty"`
	// Digest covers the table, the key and all exposed values.
	Digest messages.Digest `json:"digest,omitempty"`
}

// Value is a record's value in one column, as text.
type Value struct {
	Column string `json:"column"`
	Text   string `json:"value"`
}

func (v Value) String() string { return v.Column + "=" + v.Text }

// Amount is the exact sum of a column over the records that are left out.
type Amount struct {
	Table  string `json:"table"`
	Column string `json:"column"`
	Sum    string `json:"sum"`
}

func (a Amount) String() string { return fmt.Sprintf("%s.%s %s", a.Table, a.Column, a.Sum) }

// LeaveOut is a person's decision to exclude valid records that the pattern fails on.
type LeaveOut struct {
	// Any allows whichever records the run finds.
	Any bool
	// Records are the digests of those that the person was shown. One that has changed since is not among them.
	Records []messages.Digest
}

func (l LeaveOut) Allows(r ExcludedRecord) bool { return l.Any || slices.Contains(l.Records, r.Digest) }

// BrokenEdit counts a table's records by the first rejecting edit that they break.
type BrokenEdit struct {
	Table   string `json:"table"`
	Edit    string `json:"edit"`
	Wording string `json:"wording"`
	Records int64  `json:"records"`
}

func (b BrokenEdit) String() string {
	return fmt.Sprintf("%d in %s: %s (edit %s)", b.Records, b.Table, b.Wording, b.Edit)
}
