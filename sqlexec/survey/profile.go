package survey

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

// book is one company's business in one state, and in one line where a table has several.
type book struct {
	Company string `json:"company"`
	State   string `json:"state"`
	Line    string `json:"line,omitempty"`
}

// tally counts the records of one book and month that break the same edit first.
type tally struct {
	book
	// Month is empty for records with no date.
	Month string `json:"month"`
	// Edit is a place among the rejecting edits, from 1. It is 0 for valid records.
	Edit    int   `json:"edit"`
	Records int64 `json:"records"`
}

// profile is what is known of a table that has rejecting edits or a period column.
type profile struct {
	records int64
	// months are those that have a record, in order.
	months []string
	// broken counts records by [tally.Edit].
	broken map[int]int64
	// valid counts the valid records by book and month.
	valid map[book]map[string]int64
}

func newProfile(layers []layer) *profile {
	p := &profile{broken: map[int]int64{}, valid: map[book]map[string]int64{}}
	months := map[string]bool{}
	for _, each := range layers {
		for _, counted := range each.Tallies {
			p.add(counted)
			months[counted.Month] = true
		}
	}
	delete(months, "")
	p.months = slices.Sorted(maps.Keys(months))
	return p
}

func (p *profile) add(counted tally) {
	p.records += counted.Records
	if counted.Edit > 0 {
		p.broken[counted.Edit] += counted.Records
		return
	}
	if counted.Month == "" {
		return
	}
	if p.valid[counted.book] == nil {
		p.valid[counted.book] = map[string]int64{}
	}
	p.valid[counted.book][counted.Month] += counted.Records
}

// Invalid counts the records that break a rejecting edit.
func (p *profile) Invalid() (records int64) {
	for _, count := range p.broken {
		records += count
	}
	return records
}

// A layer has the tallies of the records that some transactions wrote. They hold for as long as all those records are there.
type layer struct {
	Writes  writes  `json:"writes"`
	Tallies []tally `json:"tallies"`
}

// layers are a table's profile as it is saved. After a load, only the new records have to be checked.
type layers struct {
	Shape  DataState `json:"shape"`
	Layers []layer   `json:"layers"`
}

// intact returns the layers that still describe part of a table.
func (l layers) intact(table *Table) []layer {
	// A record that is judged by others can break an edit without being touched.
	if l.Shape != table.shape || len(table.Definition.LooksIn()) > 0 {
		return nil
	}
	return slices.DeleteFunc(l.Layers, func(each layer) bool { return !each.Writes.areAllIn(table.writes) })
}

// A date outside these years would not sort as text, and is no period of any business.
const talliesSQL = `SELECT coalesce(json_agg(tallies), '[]') FROM (
	SELECT company::text, state::text, line::text, edit, sum(records) AS records,
		CASE WHEN day BETWEEN '0001-01-01' AND '9999-12-31' THEN to_char(day, 'YYYY-MM') END AS month
	FROM (SELECT {company}, {state}, {line}, {day}, {edit}, count(*) FROM {table} {except} GROUP BY 1, 2, 3, 4, 5)
		AS counted (company, state, line, day, edit, records)
	GROUP BY 1, 2, 3, 4, 6) AS tallies`

func (s *Survey) readProfile(conn *pgx.Conn, table *Table) error {
	if table.Profile != nil {
		return nil
	}
	if len(table.Definition.Rejecting()) == 0 && table.Definition.Period == "" {
		table.Profile = newProfile(nil)
		return nil
	}
	if err := s.readColumns(conn, table); err != nil {
		return explainEditsFailure(table.Name, err)
	}
	found, err := remember(s, conn, table, table.talliesSQL(nil), func(earlier layers) (layers, error) {
		kept := earlier.intact(table)
		known := writes{}
		for _, each := range kept {
			maps.Copy(known, each.Writes)
		}
		added := layer{Writes: table.writes.without(known)}
		err := conn.QueryRow(s.ctx, table.talliesSQL(known), pgx.QueryExecModeExec).Scan(&added.Tallies)
		return layers{Shape: table.shape, Layers: append(kept, added)}, err
	})
	if err != nil {
		return explainEditsFailure(table.Name, err)
	}
	table.Profile = newProfile(found.Layers)
	return nil
}

// readColumns finds those that place a record in a book, and whether its months may be shown.
func (s *Survey) readColumns(conn *pgx.Conn, table *Table) error {
	if table.Definition.Period == "" {
		return nil
	}
	company, state, line := table.Definition.BookColumns()
	const columnsSQL = `SELECT has_column_privilege($1::name, $2::oid, $3::text, 'SELECT'), ARRAY(SELECT attname::text FROM pg_attribute
		WHERE attrelid = $2 AND attname = ANY ($4) AND has_column_privilege(attrelid, attnum, 'SELECT'))`
	var present []string
	row := conn.QueryRow(s.ctx, columnsSQL, s.observer.patternRole, table.OID, table.Definition.Period, []string{company, state, line})
	err := row.Scan(&table.showsPeriod, &present)
	ifPresent := func(column string) string {
		if !slices.Contains(present, column) {
			return ""
		}
		return sqltext.Name(column)
	}
	table.bookColumns = book{Company: ifPresent(company), State: ifPresent(state), Line: ifPresent(line)}
	return err
}

// talliesSQL passes over the records of the known writes.
func (t *Table) talliesSQL(known writes) string {
	day, except := "NULL::date", ""
	if period := t.Definition.Period; period != "" {
		day = sqltext.Name(period) + "::date"
	}
	if len(known) > 0 {
		except = fmt.Sprintf("WHERE xmin <> ALL ('{%s}'::xid[])", strings.Join(slices.Collect(maps.Keys(known)), ","))
	}
	const none = "NULL::text"
	return strings.NewReplacer(
		"{table}", t.Source, "{except}", except, "{day}", day, "{edit}", edits.FirstBrokenSQL(t.Definition.Rejecting()),
		"{company}", cmp.Or(t.bookColumns.Company, none),
		"{state}", cmp.Or(t.bookColumns.State, none),
		"{line}", cmp.Or(t.bookColumns.Line, none),
	).Replace(talliesSQL)
}

func explainEditsFailure(table string, err error) error {
	raised, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || fault.Passes(raised) || fault.IsFatal(raised) {
		return err
	}
	failure := findings.Errorf("the edits of %s could not be checked: %s", table, findings.Clip(raised.Message))
	failure.Hint = "Correct the table or its edits: `datacall edits check " + table + "` tries each."
	if raised.Code == fault.InsufficientPrivilege {
		failure.Hint = "They read a withheld column, which needs database_url."
	}
	return failure
}
