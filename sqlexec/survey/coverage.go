package survey

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/findings"
)

func (t *Table) brokenEdits() []findings.BrokenEdit {
	var broken []findings.BrokenEdit
	for i, edit := range t.Definition.Rejecting() {
		if records := t.Profile.broken[i+1]; records > 0 {
			broken = append(broken, findings.BrokenEdit{Table: t.Name, Edit: edit.ID, Wording: edit.Wording, Records: records})
		}
	}
	return broken
}

// nilMonths are those with nothing to load for any company or state, in order.
func (t *Table) nilMonths() []string {
	var months []string
	for _, period := range t.nils {
		if period.Covers("", "") && !slices.Contains(t.Profile.months, period.Month) {
			months = append(months, period.Month)
		}
	}
	slices.Sort(months)
	return slices.Compact(months)
}

func (t *Table) period() messages.Period {
	period := messages.Period{Table: t.Name, Empty: t.Profile.records == 0, Nil: t.nilMonths()}
	months := t.Profile.months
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

// WithheldDoubts stand for [messages.Coverage.Doubts] of the tables whose period column is withheld. They name no month.
func (s *Survey) WithheldDoubts(tables []string) (doubts []string) {
	for _, table := range s.Direct(tables) {
		if table.showsPeriod || table.Definition.Period == "" {
			continue
		}
		unseen := messages.Coverage{Periods: []messages.Period{s.periodOf(table)}}
		if len(unseen.Doubts()) > 0 {
			doubts = append(doubts, table.Name+" is empty, or has no record for a whole quarter")
		}
	}
	slices.Sort(doubts)
	return doubts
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
