package survey

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

// profile is what one scan tells of a table that has rejecting edits or a period column.
type profile struct {
	Records int64 `json:"records"`
	// Months are those that have a record, in order.
	Months []string `json:"months"`
	// Broken counts records by the place, from 1, of the first rejecting edit that they break.
	Broken map[int]int64 `json:"broken"`
}

// A date outside these years would not sort as text, and is no period of any business.
const profileSQL = `WITH counted AS (SELECT %s AS day, %s AS edit, count(*) AS records FROM %s GROUP BY 1, 2)
	SELECT json_build_object(
		'records', (SELECT coalesce(sum(records), 0) FROM counted),
		'months', ARRAY(SELECT DISTINCT to_char(day, 'YYYY-MM') FROM counted WHERE day BETWEEN '0001-01-01' AND '9999-12-31' ORDER BY 1),
		'broken', (SELECT json_object_agg(edit, records) FROM (
			SELECT edit, sum(records) AS records FROM counted WHERE edit IS NOT NULL GROUP BY edit) AS broken))`

func (s *Survey) readProfile(conn *pgx.Conn, table *Table) error {
	rejecting, period := table.Definition.Rejecting(), table.Definition.Period
	if len(rejecting) == 0 && period == "" {
		table.Profile = &profile{}
		return nil
	}
	day := "NULL::date"
	if period != "" {
		day = sqltext.Name(period) + "::date"
		const exposedSQL = `SELECT has_column_privilege($1::name, $2::oid, $3::text, 'SELECT')`
		err := conn.QueryRow(s.ctx, exposedSQL, s.observer.patternRole, table.OID, period).Scan(&table.showsPeriod)
		if err != nil {
			return explainEditsFailure(table.Name, err)
		}
	}
	found, err := answer[profile](s, conn, table, fmt.Sprintf(profileSQL, day, edits.FirstBrokenSQL(rejecting), table.Source))
	if err != nil {
		return explainEditsFailure(table.Name, err)
	}
	table.Profile = &found
	return nil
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

func (p *profile) Invalid() (records int64) {
	for _, count := range p.Broken {
		records += count
	}
	return records
}

func (t *Table) brokenEdits() []findings.BrokenEdit {
	var broken []findings.BrokenEdit
	for i, edit := range t.Definition.Rejecting() {
		if records := t.Profile.Broken[i+1]; records > 0 {
			broken = append(broken, findings.BrokenEdit{Table: t.Name, Edit: edit.ID, Wording: edit.Wording, Records: records})
		}
	}
	return broken
}

// nilMonths are those with nothing to load for any company or state, in order.
func (t *Table) nilMonths() []string {
	var months []string
	for _, period := range t.nils {
		if period.Covers("", "") && !slices.Contains(t.Profile.Months, period.Month) {
			months = append(months, period.Month)
		}
	}
	slices.Sort(months)
	return slices.Compact(months)
}

func (t *Table) period() messages.Period {
	period := messages.Period{Table: t.Name, Empty: t.Profile.Records == 0, Nil: t.nilMonths()}
	months := t.Profile.Months
	if len(months) == 0 {
		return period
	}
	period.First, period.Last = months[0], months[len(months)-1]
	month, _ := time.Parse(edits.MonthLayout, period.Last) // Postgres wrote it.
	for ; len(period.Missing) < messages.MaxMissingMonths; month = month.AddDate(0, -1, 0) {
		name := month.Format(edits.MonthLayout)
		if name == period.First {
			break
		}
		if _, loaded := slices.BinarySearch(months, name); !loaded && !slices.Contains(period.Nil, name) {
			period.Missing = append(period.Missing, name)
		}
	}
	slices.Reverse(period.Missing)
	return period
}

// Coverage says how examined tables stand, for a result that leaves out the excluded records.
func (s *Survey) Coverage(tables []string, excluded []findings.ExcludedRecord) (coverage messages.Coverage, broken []findings.BrokenEdit) {
	for _, table := range s.audited(tables) {
		coverage.Invalid += table.Profile.Invalid()
		broken = append(broken, table.brokenEdits()...)
	}
	for _, record := range excluded {
		if record.Edit != "" {
			coverage.Invalid--
		}
	}
	for _, table := range s.Direct(tables) {
		if table.showsPeriod {
			coverage.Periods = append(coverage.Periods, s.periodOf(table))
		}
	}
	slices.SortFunc(coverage.Periods, func(a, b messages.Period) int { return strings.Compare(a.Table, b.Table) })
	return coverage, broken
}

// InvalidRecords locates the records of an examined table that break a rejecting edit.
func (s *Survey) InvalidRecords(table *Table) (records []Location, err error) {
	if table.Profile.Invalid() == 0 {
		return nil, nil
	}
	sql := fmt.Sprintf(`SELECT coalesce(json_agg(%s ORDER BY tableoid, ctid), '[]')
		FROM (SELECT tableoid, ctid FROM %s WHERE %s IS NOT NULL OFFSET 0) AS selected`,
		RecordJSON(table.Source), table.Source, edits.FirstBrokenSQL(table.Definition.Rejecting()))
	err = s.Look(func(conn *pgx.Conn) (err error) {
		records, err = answer[[]Location](s, conn, table, sql)
		return err
	})
	return records, err
}
