package survey

import (
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

// span is the first and last month of one company's valid records in a table.
type span struct {
	Company string `json:"company"`
	First   string `json:"first"`
	Last    string `json:"last"`
}

const spansSQL = `SELECT coalesce(json_agg(spans ORDER BY company), '[]') FROM (
	SELECT coalesce(%s::text, '') AS company, to_char(min(%[2]s), 'YYYY-MM') AS first, to_char(max(%[2]s), 'YYYY-MM') AS last
	FROM %s WHERE %[2]s BETWEEN '0001-01-01' AND '9999-12-31' AND %[4]s IS NULL GROUP BY 1) AS spans`

// companyColumn is what the tables of losses call the company. The other tables of a report are taken to do the same.
func companyColumn(tables []*Table) string {
	for _, table := range tables {
		if losses := table.Definition.Losses; losses != nil {
			return losses.Company
		}
		if events := table.Definition.Events; events != nil {
			return events.Company
		}
	}
	return ""
}

// spans are those that speak for the company that is asked for, or for all. A table that lacks the column has one, for all.
func (s *Survey) spans(table *Table, column, asked string) (spans []span, err error) {
	if table.Definition.Period == "" {
		return nil, nil
	}
	err = s.Look(func(conn *pgx.Conn) error {
		const hasColumnSQL = `SELECT EXISTS (SELECT FROM pg_attribute WHERE attrelid = $1 AND attname = $2)`
		var hasColumn bool
		if err := conn.QueryRow(s.ctx, hasColumnSQL, table.OID, column).Scan(&hasColumn); err != nil {
			return err
		}
		company := sqltext.Name(column)
		if !hasColumn {
			company = sqltext.Text(asked)
		}
		broken := edits.FirstBrokenSQL(table.Definition.Rejecting())
		sql := fmt.Sprintf(spansSQL, company, sqltext.Name(table.Definition.Period), table.Source, broken)
		spans, err = answer[[]span](s, conn, table, sql)
		return err
	})
	return slices.DeleteFunc(spans, func(each span) bool { return asked != "" && each.Company != asked }), err
}

// isNil reports whether a person has recorded that a book has nothing to load in a month.
func (t *Table) isNil(month string, of book) bool {
	return slices.ContainsFunc(t.nils, func(p edits.NilPeriod) bool { return p.Month == month && p.Covers(of.Company, of.State) })
}

// checkCompany refuses a company that no table knows, since a mistyped one would read as a company with no business.
func (s *Survey) checkCompany(tables []*Table, valued script.Valuation) error {
	column := companyColumn(tables)
	if valued.Company == "" || column == "" {
		return nil
	}
	month := valued.Date.Format(edits.MonthLayout)
	declares := func(p edits.NilPeriod) bool { return p.Month == month && p.Company == valued.Company }
	for _, table := range tables {
		spans, err := s.spans(table, column, valued.Company)
		if err != nil || len(spans) > 0 || slices.ContainsFunc(table.nils, declares) {
			return err
		}
	}
	refusal := findings.Errorf("no table of the report has a record of the company %.64q", valued.Company)
	refusal.Hint = fmt.Sprintf("Correct the parameter, or load the company's records. If it has none, record that with "+
		"`datacall periods nil %s %s --company CODE --reason TEXT`.", tables[0].Name, month)
	return refusal
}

// checkYear refuses a table of premiums that starts too late or stops too early for the year, which would read as less business.
func (s *Survey) checkYear(table *Table, column string, valued script.Valuation) error {
	spans, err := s.spans(table, column, valued.Company)
	if err != nil {
		return err
	}
	// Terms that took effect in the year before still earn in this one.
	firstBefore := fmt.Sprintf("%04d-01", valued.Year-1)
	lastBefore := fmt.Sprintf("%04d-12", valued.Year-1)
	last := min(fmt.Sprintf("%04d-12", valued.Year), valued.Date.Format(edits.MonthLayout))
	asked := book{valued.Company, valued.State}

	reachesLast := func(each span) bool { return each.Last >= last }
	if !slices.ContainsFunc(spans, reachesLast) && !table.isNil(last, asked) {
		return table.refuseYear(valued.Year, last, "or later", valued.Company)
	}
	for _, each := range spans {
		// A company that wrote nothing in either year has left the market.
		isActive := each.Last >= firstBefore
		if isActive && !reachesLast(each) && !table.isNil(last, book{each.Company, valued.State}) {
			return table.refuseYear(valued.Year, last, "or later", each.Company)
		}
	}
	startsBefore := func(each span) bool { return each.First <= lastBefore }
	if !slices.ContainsFunc(spans, startsBefore) && !table.isNil(lastBefore, asked) {
		return table.refuseYear(valued.Year, lastBefore, "or earlier", valued.Company)
	}
	return nil
}

func (t *Table) refuseYear(year int, month, side, company string) error {
	var whose, flag string
	if company != "" {
		whose = fmt.Sprintf(" of the company %.64q", company)
		flag = " --company CODE"
	}
	refusal := findings.Errorf("the business of %d is not all loaded: %s has no record%s for %s %s", year, t.Name, whose, month, side)
	refusal.Hint = fmt.Sprintf(
		"Load it. If there is none, record that with `datacall periods nil %s %s%s --reason TEXT`.",
		t.Name,
		month,
		flag,
	)
	return refusal
}
