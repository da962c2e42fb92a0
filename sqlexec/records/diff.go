package records

import (
	"cmp"
	"io"
	"slices"
)

// Change says how the database departs from a saved snapshot.
type Change string

// The changes.
const (
	RowAdded       Change = "added"
	RowRemoved     Change = "removed"
	RowChanged     Change = "changed"
	ColumnsChanged Change = "columns changed"
	TableAdded     Change = "table added"
	TableRemoved   Change = "table removed"
)

// Difference is one departure from a saved snapshot.
type Difference struct {
	Table  string `json:"table"`
	Change Change `json:"change"`
	// Key identifies the row. In a table with no key, it is all of the row.
	Key []Field `json:"key,omitempty"`
	// Fields are those that differ, of a changed row.
	Fields []FieldChange `json:"fields,omitempty"`
	// SavedColumns and Columns go with ColumnsChanged.
	SavedColumns []string `json:"saved_columns,omitempty"`
	Columns      []string `json:"columns,omitempty"`
}

// Field is a column's value, which is nil for null.
type Field struct {
	Column string  `json:"column"`
	Value  *string `json:"value"`
}

// FieldChange is a column's value in the saved snapshot and now.
type FieldChange struct {
	Column string  `json:"column"`
	Saved  *string `json:"saved"`
	Now    *string `json:"now"`
}

// Diff reports each difference between a table as it was saved in the file of
// that name and as it is now. Identical rows count one by one. If the columns
// have changed, it compares those in common, provided that the key is the same.
func Diff(heading Heading, file string, saved, now io.Reader, report func(Difference) error) error {
	before, err := newLineReader(saved, file)
	if err != nil {
		return err
	}
	after, err := newLineReader(now, "the snapshot of "+heading.Table)
	if err != nil {
		return err
	}
	m := merge{table: heading.Table, before: before, after: after, keyFields: len(heading.Key), report: report}
	if !slices.Equal(before.columns, after.columns) {
		err := report(Difference{Table: m.table, Change: ColumnsChanged, SavedColumns: before.columns, Columns: after.columns})
		if err != nil || m.keyFields == 0 || !slices.Equal(before.columns[:min(m.keyFields, len(before.columns))], heading.Key) {
			return err
		}
	}
	if m.keyFields == 0 {
		m.keyFields = len(after.columns)
	}
	for _, column := range after.columns {
		m.savedAt = append(m.savedAt, slices.Index(before.columns, column))
	}
	sameColumns := slices.Equal(before.columns, after.columns)
	for err == nil && (before.line != "" || after.line != "") {
		if sameColumns && before.line == after.line {
			err = m.next() // Most lines are equal, and need no splitting.
		} else {
			err = m.step()
		}
	}
	return err
}

type merge struct {
	table         string
	before, after *lineReader
	keyFields     int
	// savedAt is each present column's place in the saved file, or -1.
	savedAt []int
	report  func(Difference) error
}

func (m merge) step() error {
	if err := cmp.Or(m.before.split(), m.after.split()); err != nil {
		return err
	}
	switch order := m.order(); {
	case order < 0:
		return m.unmatched(m.before, RowRemoved)
	case order > 0:
		return m.unmatched(m.after, RowAdded)
	}
	var fields []FieldChange
	for i, at := range m.savedAt {
		if at >= 0 && compareFields(m.before.row[at], m.after.row[i]) != 0 {
			fields = append(fields, FieldChange{m.after.columns[i], m.before.row[at], m.after.row[i]})
		}
	}
	if fields != nil {
		if err := m.report(Difference{Table: m.table, Change: RowChanged, Key: m.key(m.after), Fields: fields}); err != nil {
			return err
		}
	}
	return m.next()
}

func (m merge) next() error { return cmp.Or(m.before.next(), m.after.next()) }

func (m merge) order() int {
	switch {
	case m.after.row == nil:
		return -1
	case m.before.row == nil:
		return 1
	}
	return slices.CompareFunc(m.before.row[:m.keyFields], m.after.row[:m.keyFields], compareFields)
}

func (m merge) unmatched(side *lineReader, change Change) error {
	if err := m.report(Difference{Table: m.table, Change: change, Key: m.key(side)}); err != nil {
		return err
	}
	return side.next()
}

func (m merge) key(side *lineReader) []Field {
	key := make([]Field, m.keyFields)
	for i := range key {
		key[i] = Field{side.columns[i], side.row[i]}
	}
	return key
}
