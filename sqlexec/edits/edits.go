// Package edits holds what is known about a table's records: the checks that each
// must pass, the column that dates it, whom it is about, and how its losses are valued.
//
// A pack defines its own tables. A carrier adds definitions of its own, which the
// ledger keeps. Package registry reads both, to loads and to the sandbox alike.
package edits

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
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

// Edit is one check of a record. It is written with one of Check, Needs and Forbids.
type Edit struct {
	ID string `json:"id" yaml:"id"`
	// Wording says what is wrong with a record that breaks the edit.
	Wording string `json:"wording" yaml:"wording"`
	// Check is an SQL condition on the table's columns. A record passes if it is true or null.
	// Once stored, it needs only pg_catalog on the search path, and an edit that has a link has a
	// Check too, which holds only for the table's own stored rows.
	Check string `json:"check" yaml:"check"`
	// Needs is a record that must be there, and Forbids one that must not.
	Needs    *Link    `json:"needs,omitempty" yaml:"needs"`
	Forbids  *Link    `json:"forbids,omitempty" yaml:"forbids"`
	Severity Severity `json:"severity" yaml:"severity"`
	// Pack is empty for a carrier's own edit.
	Pack string `json:"pack,omitempty" yaml:"-"`
}

// Link leads from a record to others, in any table of the base schema.
type Link struct {
	Table string `json:"table" yaml:"table"`
	// Match are the record's columns that the others have the same values in.
	Match []string `json:"match" yaml:"match"`
	// To are the others' names for those columns, where they differ.
	To []string `json:"to,omitempty" yaml:"to"`
	// Where is a further SQL condition, in which the others' columns start with other_.
	Where string `json:"where,omitempty" yaml:"where"`
}

// Link returns nil for an edit that goes by the record alone.
func (e Edit) Link() *Link { return cmp.Or(e.Needs, e.Forbids) }

// BrokenSQL is a condition that is true of a record that breaks the edit, and never null.
func (e Edit) BrokenSQL() string { return "((" + e.Check + ") IS FALSE)" }

func (e Edit) String() string { return fmt.Sprintf("%s (edit %s)", e.Wording, e.ID) }

// Table is the definition of one table of the base schema.
type Table struct {
	Name string `json:"table" yaml:"table"`
	// Pack is the pack that the table belongs to, if any.
	Pack string `json:"pack,omitempty" yaml:"-"`
	// Period is the date column that places a record in a month.
	Period string `json:"period,omitempty" yaml:"period"`
	// Amounts are the columns to add up over records that a result leaves out.
	Amounts []string `json:"amounts,omitempty" yaml:"amounts"`
	// Subject are the columns that together stand for one policyholder. They may be withheld.
	// If SubjectFrom is set, they are columns of the one record that it leads to.
	Subject     []string `json:"subject,omitempty" yaml:"subject"`
	SubjectFrom *Link    `json:"subject_from,omitempty" yaml:"subject_from"`
	// NoSubject marks a table that describes no policyholder, such as a list of codes.
	NoSubject bool    `json:"no_subject,omitempty" yaml:"no_subject"`
	Losses    *Losses `json:"losses,omitempty" yaml:"losses"`
	Events    *Events `json:"events,omitempty" yaml:"events"`
	Totals    *Totals `json:"totals,omitempty" yaml:"totals"`
	Edits     []Edit  `json:"edits" yaml:"edits"`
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

// Events describes a table of what happens to claims, in which a reserve stands until it is changed.
type Events struct {
	// Company is the column by which events are loaded, and Claim are those that tell its claims apart.
	Company string   `json:"company" yaml:"company"`
	Claim   []string `json:"claim" yaml:"claim"`
	// Close is an SQL condition that is true of an event that closes its claim.
	Close string `json:"close" yaml:"close"`
}

// Totals says how a table's transactions give the general ledger's measures, in the month of [Table.Period].
type Totals struct {
	// Line is the ledger's name for the line of business.
	Line string `json:"line" yaml:"line"`
	// Company and State are columns.
	Company string `json:"company" yaml:"company"`
	State   string `json:"state" yaml:"state"`
	// Each measure is an SQL expression for a record's amount, which is null where the record has none.
	// It is empty where the table does not give the measure. OutstandingLoss is a balance, which the
	// records of a period's last month give alone; the others are added up over the period.
	WrittenPremium  string `json:"written_premium,omitempty" yaml:"written_premium"`
	PaidLoss        string `json:"paid_loss,omitempty" yaml:"paid_loss"`
	OutstandingLoss string `json:"outstanding_loss,omitempty" yaml:"outstanding_loss"`
}

// Rejecting returns the edits whose severity is [Reject].
func (t Table) Rejecting() []Edit {
	return slices.DeleteFunc(slices.Clone(t.Edits), func(e Edit) bool { return e.Severity != Reject })
}

// RecordEdits returns the edits that go by the record alone, and so can judge one that is yet to be stored.
func (t Table) RecordEdits() []Edit {
	return slices.DeleteFunc(slices.Clone(t.Edits), func(e Edit) bool { return e.Link() != nil })
}

// LooksIn names the tables whose records decide which of this table's break a rejecting edit.
func (t Table) LooksIn() []string {
	var tables []string
	for _, edit := range t.Rejecting() {
		if link := edit.Link(); link != nil {
			tables = append(tables, link.Table)
		}
	}
	return tables
}

// Only Postgres's own functions can tell an expression the time, and these are those that an edit may call.
var clock = regexp.MustCompile(`(?i)\b(current_(date|time|timestamp)|local(time|timestamp)|now|age|(statement|transaction)_timestamp)\b`)

// ReadsClock reports that what a definition says of a record may change from one day to the next.
func (t Table) ReadsClock() bool {
	return slices.ContainsFunc(t.Expressions(), func(e Expression) bool { return clock.MatchString(e.SQL) })
}

// BookColumns names the columns that tell companies, states and lines apart, if the table has them.
func (t Table) BookColumns() (company, state, line string) {
	switch {
	case t.Losses != nil:
		return t.Losses.Company, t.Losses.State, "line"
	case t.Totals != nil:
		return t.Totals.Company, t.Totals.State, "line"
	case t.Events != nil:
		return t.Events.Company, "state", "line"
	}
	return "company_code", "state", "line"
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

// With returns t with additions. What t already defines stays as it is.
func (t Table) With(added Table) Table {
	t.Pack = cmp.Or(t.Pack, added.Pack)
	t.Period = cmp.Or(t.Period, added.Period)
	t.Losses = cmp.Or(t.Losses, added.Losses)
	t.Events = cmp.Or(t.Events, added.Events)
	t.Totals = cmp.Or(t.Totals, added.Totals)
	if t.Amounts == nil {
		t.Amounts = added.Amounts
	}
	if len(t.Subject) == 0 && !t.NoSubject {
		t.Subject, t.SubjectFrom = added.Subject, added.SubjectFrom
		t.NoSubject = added.NoSubject
	}
	t.Edits = slices.Concat(t.Edits, added.Edits)
	return t
}

// Definitions are all that is said of the base schema's tables, by table.
type Definitions struct {
	// Packed come with the installed packs, and Own from the carrier's files of edits.
	Packed, Own map[string]Table
	// Subjects are those that the carrier has named, which outrank a pack's. An empty one says that the table has none.
	Subjects map[string][]string
}

// Merge returns all that holds for a table, given its name and then its ancestors'.
func (d Definitions) Merge(lineage ...string) Table {
	merged := Table{Name: lineage[0]}
	for _, name := range lineage {
		subject, named := d.Subjects[name]
		merged = merged.With(Table{Subject: subject, NoSubject: named && len(subject) == 0}).With(d.Packed[name]).With(d.Own[name])
	}
	return merged
}
