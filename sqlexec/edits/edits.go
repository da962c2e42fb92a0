// Package edits holds what is known about a table's records: the checks that
// each must pass, the column that dates it, and how its losses are valued.
//
// The auto tables' definitions ship in auto.yaml. A carrier adds its own, which
// the ledger keeps. [For] gives both, to loads and to the sandbox alike.
package edits

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Severity says what becomes of a record that breaks an edit.
type Severity string

// The severities.
const (
	// Reject marks a record that cannot give a right figure.
	Reject Severity = "reject"
	// Warn marks one that is unusual. It changes no exit code and no gate.
	Warn Severity = "warn"
)

// Edit is one check of a record.
type Edit struct {
	ID string `json:"id" yaml:"id"`
	// Wording says what is wrong with a record that breaks the edit.
	Wording string `json:"wording" yaml:"wording"`
	// Check is an SQL condition on the table's columns. A record passes if it
	// is true or null. Once stored, it needs only pg_catalog on the search path.
	Check    string   `json:"check" yaml:"check"`
	Severity Severity `json:"severity" yaml:"severity"`
	Shipped  bool     `json:"shipped" yaml:"-"`
}

// BrokenSQL is a condition that is true of a record that breaks the edit, and never null.
func (e Edit) BrokenSQL() string { return "((" + e.Check + ") IS FALSE)" }

func (e Edit) String() string { return fmt.Sprintf("%s (edit %s)", e.Wording, e.ID) }

// Table is the definition of one table of the base schema.
type Table struct {
	Name string `json:"table" yaml:"table"`
	// Period is the date column that places a record in a month.
	Period string `json:"period,omitempty" yaml:"period"`
	// Amounts are the columns to add up over records that a result leaves out.
	Amounts []string `json:"amounts,omitempty" yaml:"amounts"`
	Losses  *Losses  `json:"losses,omitempty" yaml:"losses"`
	Edits   []Edit   `json:"edits" yaml:"edits"`
}

// Losses describes a table of loss transactions, in which open reserves are reported anew each quarter.
type Losses struct {
	// Company and State are the columns by which losses are loaded.
	Company string `json:"company" yaml:"company"`
	State   string `json:"state" yaml:"state"`
	// Claim are the columns that tell claims apart within those.
	Claim []string `json:"claim" yaml:"claim"`
	// Reserve is an SQL condition that is true of a reserve.
	Reserve string `json:"reserve" yaml:"reserve"`
	Amount  string `json:"amount" yaml:"amount"`
}

// Rejecting returns the edits whose severity is [Reject].
func (t Table) Rejecting() []Edit {
	return slices.DeleteFunc(slices.Clone(t.Edits), func(e Edit) bool { return e.Severity != Reject })
}

// FirstBrokenSQL is an expression for the place, from 1, of the first of the edits that a record breaks, or null.
func FirstBrokenSQL(edits []Edit) string {
	if len(edits) == 0 {
		return "NULL::integer"
	}
	var sql strings.Builder
	sql.WriteString("CASE")
	for i, edit := range edits {
		fmt.Fprintf(&sql, " WHEN %s THEN %d", edit.BrokenSQL(), i+1)
	}
	return sql.String() + " END"
}

// With returns t with a carrier's additions. What t already defines stays as it is.
func (t Table) With(own Table) Table {
	if t.Period == "" {
		t.Period = own.Period
	}
	if t.Amounts == nil {
		t.Amounts = own.Amounts
	}
	if t.Losses == nil {
		t.Losses = own.Losses
	}
	t.Edits = slices.Concat(t.Edits, own.Edits)
	return t
}

//go:embed auto.yaml
var autoYAML []byte

// ShippedTable is a table whose definition comes with datacall.
type ShippedTable struct {
	Table    `yaml:",inline"`
	Suspects SuspectsView `yaml:"suspects"`
}

// Shipped returns the definitions of the auto tables, which the caller must not change.
var Shipped = sync.OnceValue(func() []ShippedTable {
	var tables []ShippedTable
	if err := yaml.Unmarshal(autoYAML, &tables); err != nil {
		panic("the embedded auto.yaml is malformed: " + err.Error())
	}
	for _, table := range tables {
		for i := range table.Edits {
			table.Edits[i].Shipped = true
		}
	}
	return tables
})

// ShippedFor returns what ships for the table of this name, which for most is nothing.
func ShippedFor(name string) Table {
	for _, shipped := range Shipped() {
		if shipped.Name == name {
			return shipped.Table
		}
	}
	return Table{Name: name}
}
