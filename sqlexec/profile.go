package sqlexec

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

func (s *survey) readProfile(conn *pgx.Conn, table *surveyedTable) error {
	rejecting, period := table.definition.Rejecting(), table.definition.Period
	if len(rejecting) == 0 && period == "" {
		table.profile = &profile{}
		return nil
	}
	day := "NULL::date"
	if period != "" {
		day = quoteName(period) + "::date"
		const exposedSQL = `SELECT has_column_privilege($1::name, $2::oid, $3::text, 'SELECT')`
		err := conn.QueryRow(s.ctx, exposedSQL, s.observer.patternRole, table.OID, period).Scan(&table.showsPeriod)
		if err != nil {
			return explainEditsFailure(table.Name, err)
		}
	}
	found, err := answer[profile](s, conn, table, fmt.Sprintf(profileSQL, day, edits.FirstBrokenSQL(rejecting), table.source))
	if err != nil {
		return explainEditsFailure(table.Name, err)
	}
	table.profile = &found
	return nil
}

func explainEditsFailure(table string, err error) error {
	raised, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || passes(raised) || isFatal(raised) {
		return err
	}
	failure := patternErrorf("the edits of %s could not be checked: %s", table, clip(raised.Message))
	failure.Hint = "Correct the table or its edits: `datacall edits check " + table + "` tries each."
	if raised.Code == insufficientPrivilege {
		failure.Hint = "They read a withheld column, which needs database_url."
	}
	return failure
}

func (p *profile) invalid() (records int64) {
	for _, count := range p.Broken {
		records += count
	}
	return records
}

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

func (t *surveyedTable) brokenEdits() []BrokenEdit {
	var broken []BrokenEdit
	for i, edit := range t.definition.Rejecting() {
		if records := t.profile.Broken[i+1]; records > 0 {
			broken = append(broken, BrokenEdit{Table: t.Name, Edit: edit.ID, Wording: edit.Wording, Records: records})
		}
	}
	return broken
}

// nilMonths are those with nothing to load for any company or state, in order.
func (t *surveyedTable) nilMonths() []string {
	var months []string
	for _, period := range t.nils {
		if period.Covers("", "") && !slices.Contains(t.profile.Months, period.Month) {
			months = append(months, period.Month)
		}
	}
	slices.Sort(months)
	return slices.Compact(months)
}

func (t *surveyedTable) period() messages.Period {
	period := messages.Period{Table: t.Name, Empty: t.profile.Records == 0, Nil: t.nilMonths()}
	months := t.profile.Months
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

// addCoverage says how the tables of outcome stand. They must have been examined.
func (s *survey) addCoverage(outcome *Outcome) {
	for _, table := range s.subjects(outcome.Tables) {
		outcome.Invalid += table.profile.invalid()
		outcome.BrokenEdits = append(outcome.BrokenEdits, table.brokenEdits()...)
	}
	for _, record := range outcome.Excluded {
		if record.Edit != "" {
			outcome.Invalid--
		}
	}
	for _, table := range s.direct(outcome.Tables) {
		if table.showsPeriod {
			outcome.Periods = append(outcome.Periods, table.period())
		}
	}
	slices.SortFunc(outcome.Periods, func(a, b messages.Period) int { return strings.Compare(a.Table, b.Table) })
	outcome.DataState = s.dataState(outcome.Tables)
}

// invalidRecords locates the records of an examined table that break a rejecting edit.
func (s *survey) invalidRecords(table *surveyedTable) (records []record, err error) {
	if table.profile.invalid() == 0 {
		return nil, nil
	}
	sql := fmt.Sprintf(`SELECT coalesce(json_agg(%s ORDER BY tableoid, ctid), '[]')
		FROM (SELECT tableoid, ctid FROM %s WHERE %s IS NOT NULL OFFSET 0) AS selected`,
		recordJSON(table.source), table.source, edits.FirstBrokenSQL(table.definition.Rejecting()))
	err = s.look(func(conn *pgx.Conn) (err error) {
		records, err = answer[[]record](s, conn, table, sql)
		return err
	})
	return records, err
}
