package bulk

import (
	"fmt"
	"slices"
	"time"

	"github.com/datacall/datacall/sqlexec/changes"
	"github.com/datacall/datacall/sqlexec/hds"
)

// Mode says what becomes of a row whose key is in the table, or is not.
type Mode = changes.Mode

// The modes.
const (
	// Insert rejects a row whose key is there.
	Insert Mode = "insert"
	// Update rejects a row whose key is not there.
	Update Mode = "update"
	Upsert Mode = "upsert"
	// Agree inserts a new row, and of a known one fills only what is null. A
	// value that differs from the known one is a reject.
	Agree Mode = "agree"
)

// Format numbers what outlasts a write: the JSON of a [Plan], the bytes of
// [Pending.Blocks] and the tables of a [Journal]. Store it beside them. It goes
// up with any change that an earlier program would misread.
const Format = 1

// Plan says where records go. It is stored as JSON, in the form that [Format] numbers.
type Plan struct {
	// Schemas and RowFilters are settings, and so are not stored. RowFilters
	// names the tables whose row-level security is meant to hide rows.
	Schemas    hds.Schemas `json:"-"`
	RowFilters []string    `json:"-"`
	Targets    []Target    `json:"Targets"`
	// Run marks, in the targets' journals, the rows that this write leaves.
	Run int64 `json:"Run"`
	// Composite is set if a record can give several rows. Its earlier version may
	// then have had other ones, which are known by RecordKey: the key columns, if
	// any, in which all of a record's rows agree.
	Composite bool     `json:"Composite"`
	RecordKey []string `json:"RecordKey"`
	// Reload first deletes all of the writer's rows, for targets that have no key to compare them by.
	Reload bool `json:"Reload"`
	// Period, if set, applies to every target.
	Period *Period `json:"Period"`
	// MonthColumn, if set, is a date whose months are to be listed in the result.
	MonthColumn string `json:"-"`
	// CompareWith, if set, is an earlier run whose rows are not expected again.
	CompareWith int64 `json:"-"`
	// Preview says that [Pending.Preview] will be called, which otherwise may have to make the write again.
	Preview bool `json:"Preview"`
}

// Target is a table that records give rows to.
type Target struct {
	Table *Table `json:"Table"`
	Mode  Mode   `json:"Mode"`
	// Columns are those that a row has values for. The values of Lookups follow them.
	Columns []string `json:"Columns"`
	Lookups []Lookup `json:"Lookups"`
	// Key identifies a row. Insert needs none.
	Key []string `json:"Key"`
	// Shared lets several records give the same row, as the lines of one policy do.
	Shared bool `json:"Shared"`
	// Parent is a column that holds the key of another row, in a hierarchy without cycles.
	Parent string `json:"Parent"`

	// Journal, if set, records which rows are the writer's own. It changes no others.
	Journal Journal `json:"Journal"`
	// Adopt makes a row the writer's own when a record has its key, unless it is in one of the Others.
	Adopt  bool      `json:"Adopt"`
	Others []Journal `json:"Others"`
	// Prune deletes the writer's rows that no record has the key of.
	Prune bool `json:"Prune"`
	// Rewrite updates the writer's rows even where nothing differs.
	Rewrite bool `json:"Rewrite"`
}

// Lookup puts repeating values in a table of their own, and their id in the row.
type Lookup struct {
	// Column of the target gets the value of Table's column ID.
	Column  string   `json:"Column"`
	Table   *Table   `json:"Table"`
	ID      string   `json:"ID"`
	Columns []string `json:"Columns"`
}

// Period makes a write look for rows that cover the same time as its own.
type Period struct {
	// Column is a date, and Unit is month, quarter or year.
	Column string `json:"Column"`
	Unit   string `json:"Unit"`
	// By are the columns, such as a company, whose values each have their own periods.
	By []string `json:"By"`
	// Within are further columns, such as a state, that a replacement goes by.
	Within []string `json:"Within"`
	// Replace, if set, first deletes the writer's rows in that time that have the records' values of By and Within.
	Replace *Span `json:"Replace"`
}

// Span is the days from From up to, and not including, To.
type Span struct {
	From time.Time `json:"From"`
	To   time.Time `json:"To"`
}

// Refusal is a write that cannot be done as asked. It holds no value from a record.
type Refusal struct {
	Reason string
	// Missing is set if there is no such table.
	Missing bool
}

func (r *Refusal) Error() string { return r.Reason }

func refusal(format string, args ...any) error { return &Refusal{Reason: fmt.Sprintf(format, args...)} }

// Replaces reports that the records take the place of earlier rows: all of the writer's, or those of a period.
func (p *Plan) Replaces() bool { return p.Reload || p.Period != nil && p.Period.Replace != nil }

// Check refuses a plan that no record could follow.
func (p *Plan) Check() error {
	for _, target := range p.Targets {
		if err := target.check(p.Period); err != nil {
			return err
		}
		if err := target.checkVisible(p.RowFilters); err != nil {
			return err
		}
	}
	return nil
}

func (t *Target) check(period *Period) error {
	written := t.written()
	needed := slices.Clone(t.Key)
	if period != nil {
		needed = slices.Concat(needed, period.grouping(), []string{period.Column})
	}
	if t.Parent != "" {
		needed = append(needed, t.Parent)
	}
	for _, name := range slices.Concat(written, needed) {
		if column := t.Table.Column(name); column == nil || column.Computed {
			return refusal("%s has no column %q that can be written", t.Table.Name, name)
		} else if !slices.Contains(written, name) {
			return refusal("nothing fills %s.%s, which the load goes by", t.Table.Name, name)
		}
	}
	for _, column := range t.Table.Columns {
		// An upsert of some columns can still update, and rejects what it would have to insert.
		if (t.Mode == Insert || t.Journal != "") && t.Table.Needs(&column) && !slices.Contains(written, column.Name) {
			return refusal("nothing fills %s.%s, which cannot be null and has no default", t.Table.Name, column.Name)
		}
	}
	switch {
	case len(written) == 0:
		return refusal("nothing fills any column of %s", t.Table.Name)
	case t.Mode != Insert && len(t.Key) == 0:
		return refusal("to %s %s, the records need the columns of its primary key or of a unique key", t.Mode, t.Table.Name)
	case t.Parent != "" && len(t.Key) != 1:
		return refusal("a hierarchy in %s needs a key of one column", t.Table.Name)
	}
	return nil
}

// checkVisible refuses to compare records with a table of which only a part can be seen. A plain insert compares nothing.
func (t *Target) checkVisible(rowFilters []string) error {
	compared := each(t.Lookups, func(l Lookup) *Table { return l.Table })
	if t.Mode != Insert || t.Journal != "" {
		compared = append(compared, t.Table)
	}
	for _, table := range compared {
		if err := table.CheckVisible(rowFilters); err != nil {
			return err
		}
	}
	return nil
}

// written lists the columns that get a value, from a row or from a lookup.
func (t *Target) written() []string {
	return slices.Concat(t.Columns, each(t.Lookups, func(l Lookup) string { return l.Column }))
}

// hierarchy is Parent as the foreign key that the table may not have.
func (t *Target) hierarchy() []Reference {
	if t.Parent == "" {
		return nil
	}
	return []Reference{{Child: t.Table.SQL, Parent: t.Table.SQL, Columns: []string{t.Parent}, ParentColumns: t.Key}}
}

// parentsFirst orders items so that each table follows those that it refers to, as far as that can be done.
func parentsFirst[T any](items []T, table func(T) *Table) []T {
	waiting, ordered := slices.Clone(items), []T{}
	for len(waiting) > 0 {
		next := max(0, slices.IndexFunc(waiting, func(child T) bool {
			return !slices.ContainsFunc(table(child).References, func(r Reference) bool {
				return r.Parent != r.Child && slices.ContainsFunc(waiting, func(other T) bool { return table(other).SQL == r.Parent })
			})
		}))
		ordered, waiting = append(ordered, waiting[next]), slices.Delete(waiting, next, next+1)
	}
	return ordered
}
