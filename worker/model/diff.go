package model

import (
	"fmt"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
)

// Listing says how to write the rows of a diff or an explanation.
type Listing struct {
	Format tabular.Format `query:"format" enum:"table,csv,json,jsonl,xlsx,parquet" default:"json"`
	Limit  int64          `query:"limit" minimum:"0" doc:"Only the largest so many; all by default"`
}

// DiffQuery picks two results. By default the earlier one is the call's last
// run before this, or else the earlier answer to the same pattern.
type DiffQuery struct {
	Target
	Listing
	Against        string `query:"against" pattern:"^((node|filing)[.])?[A-Za-z0-9_-]{1,64}$" doc:"The call that has the earlier result"`
	AgainstVersion int    `query:"against_version" minimum:"0"`
	AgainstRun     int    `query:"against_run" minimum:"0"`
	Now            bool   `query:"now" doc:"Run the pattern, and compare the result with what its figures would now be"`
	Set            int    `query:"set" minimum:"0" doc:"One result set, from 1; all by default"`
}

// Diff sums up how two results differ.
type Diff struct {
	Before DiffSide  `json:"before"`
	After  DiffSide  `json:"after"`
	Same   bool      `json:"same" doc:"They have the same figures, whatever the order of their rows"`
	Sets   []SetDiff `json:"changes" doc:"One for each result set"`
	// Pending is for a review of large results.
	Pending bool `json:"pending,omitempty" doc:"The comparison is under way, and only its sides are known"`
}

// DiffSide is one of two results that are compared.
type DiffSide struct {
	CallID  string             `json:"id"`
	Version int                `json:"version"`
	Run     int                `json:"run,omitempty" doc:"Absent for the figures as they would now be"`
	Digest  messages.Digest    `json:"result_digest,omitempty"`
	Params  messages.Arguments `json:"params,omitempty"`
	messages.Omissions
}

func (s DiffSide) String() string {
	if s.Run == 0 {
		return "the figures as they would now be"
	}
	return fmt.Sprintf("%s, version %d, run %d", s.CallID, s.Version, s.Run)
}

// SetDiff sums up how one result set differs.
type SetDiff struct {
	Name string   `json:"name,omitempty"`
	Keys []string `json:"keys" doc:"The columns by which rows were matched"`
	// KeysGuessed means that the pattern declares none.
	KeysGuessed  bool `json:"keys_guessed,omitempty"`
	KeysRepeated bool `json:"keys_repeated,omitempty" doc:"Several differing rows share their keys, and so count as having come and gone"`
	// OnlyIn is set for a result set that the other result lacks.
	OnlyIn         string   `json:"only_in,omitempty" enum:"before,after"`
	AddedColumns   []string `json:"added_columns,omitempty" doc:"These are not compared"`
	RemovedColumns []string `json:"removed_columns,omitempty" doc:"These are not compared"`

	Came      int64 `json:"came"`
	Went      int64 `json:"went"`
	Changed   int64 `json:"changed"`
	Unchanged int64 `json:"unchanged"`

	// Moved and Largest come of values, so a viewer does not get them.
	Moved   []Movement    `json:"moved,omitempty" doc:"The columns of numbers that changed"`
	Largest []ValueChange `json:"largest,omitempty" doc:"The first ten changes"`
}

// Reshaped reports that the two results do not have the same columns here.
func (s SetDiff) Reshaped() bool {
	return s.OnlyIn != "" || len(s.AddedColumns)+len(s.RemovedColumns) > 0
}

// Same reports that nothing differs.
func (s SetDiff) Same() bool { return !s.Reshaped() && s.Came+s.Went+s.Changed == 0 }

// Movement is how far a column has moved. Rises and falls do not cancel.
type Movement struct {
	Column   string  `json:"column"`
	Percent  float64 `json:"percent" doc:"The sizes of its changes, added up, as a share of the sizes of its earlier figures"`
	FromZero bool    `json:"from_zero,omitempty" doc:"Its earlier figures were all zero, so there is no share"`
}

func (m Movement) String() string {
	if m.FromZero {
		return m.Column + " from zero"
	}
	return fmt.Sprintf("%s by %.2f%%", m.Column, m.Percent)
}

// ChangeKind is what happened to a value.
type ChangeKind string

// The kinds of change.
const (
	RowCame      ChangeKind = "came"
	RowWent      ChangeKind = "went"
	ValueChanged ChangeKind = "changed"
	// ValueBlanked has no amount, since one of its two figures may have been blanked for a small cell.
	ValueBlanked ChangeKind = "blanked"
)

// ValueChange is one value that differs.
type ValueChange struct {
	Key        RowKey     `json:"key"`
	Column     string     `json:"column,omitempty" doc:"Absent for a row that has nothing but its keys"`
	Kind       ChangeKind `json:"change" enum:"came,went,changed,blanked"`
	Before     string     `json:"before,omitempty"`
	After      string     `json:"after,omitempty"`
	Difference string     `json:"difference,omitempty"`
	Percent    string     `json:"percent,omitempty"`
}

// RowKey names a row of a result.
type RowKey []KeyValue

// KeyValue is a row's value in a key column.
type KeyValue struct {
	Column string `json:"column"`
	Value  string `json:"value" doc:"Empty for null"`
}

func (k RowKey) String() string {
	parts := make([]string, len(k))
	for i, part := range k {
		parts[i] = part.Column + "=" + part.Value
	}
	return strings.Join(parts, ", ")
}
