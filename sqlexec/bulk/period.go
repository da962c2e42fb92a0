package bulk

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// listedOverlaps bounds [TableResult.Overlaps], and the other lists of groups and periods.
const listedOverlaps = 24

var periodFormats = map[string]string{"month": "YYYY-MM", "quarter": `YYYY"-Q"Q`, "year": "YYYY"}

func (p *Period) grouping() []string { return slices.Concat(p.By, p.Within) }

// group is the row's values of By and Within, as one text.
func (p *Period) group(alias string) string { return rowText(alias, p.grouping()) }

func rowText(alias string, columns []string) string {
	return "ROW(" + list(alias+".", columns) + ")::text"
}

// days yields each "#group" and "#day" that some row has.
func (p *Period) days(from, condition string) string {
	return fmt.Sprintf(`SELECT %s AS "#group", %s::timestamp AS "#day" FROM (SELECT DISTINCT %s FROM %s AS s WHERE %s) AS s`,
		p.group("s"), ident(p.Column), list("", append(p.grouping(), p.Column)), from, condition)
}

func (p *Period) periods(days string) string {
	return fmt.Sprintf(`SELECT "#group", to_char("#day", %s) AS period FROM (%s) AS days WHERE "#day" IS NOT NULL`,
		literal(periodFormats[p.Unit]), days)
}

func (s *Span) has(day string) string {
	return fmt.Sprintf(`%s >= '%s' AND %[1]s < '%[3]s'`, day, s.From.Format(time.DateOnly), s.To.Format(time.DateOnly))
}

// checkPeriod deletes what the plan replaces, and then notes the periods that the tables still have earlier rows for.
func (w *writer) checkPeriod() {
	p := w.plan.Period
	if p == nil {
		return
	}
	covered := map[*target]string{}
	for _, t := range w.targets {
		var days []string
		if t.stage != "" {
			days = append(days, p.days(w.accepted(t.stage), "true"))
		}
		if t.fresh != "" {
			days = append(days, p.days(t.Table.SQL, t.fresh))
		}
		if t.hadRows || p.Replace != nil {
			covered[t], _ = w.materialize("covered", "%s", strings.Join(days, " UNION "))
		}
	}
	if p.Replace != nil {
		w.replace(p, covered)
	}
	for _, t := range w.targets {
		if !t.hadRows {
			continue
		}
		earlier := fmt.Sprintf(`%s >= (SELECT date_trunc('year', min("#day"))::date FROM %s) AND NOT (%s)`, ident(p.Column), covered[t],
			cmp.Or(t.fresh, "false"))
		t.result.Overlaps = value[[]string](&w.session,
			`SELECT ARRAY(SELECT concat_ws(' ', nullif("#group", '()'), string_agg(period, ' ' ORDER BY period))
			FROM (%s INTERSECT %s) AS shared GROUP BY "#group" ORDER BY 1 LIMIT %d)`, p.periods("TABLE "+covered[t]),
			p.periods(p.days(t.Table.SQL, earlier)), listedOverlaps)
	}
}

// replace deletes from each table what its own new rows replace, and also what
// the runs that wrote those rows put in the other tables for the same period.
func (w *writer) replace(p *Period, covered map[*target]string) {
	var groups, runs []string
	inPeriod := p.Replace.has("t." + ident(p.Column))
	for _, t := range w.targets {
		incoming := fmt.Sprintf(`SELECT "#group" FROM %s WHERE %s`, covered[t], p.Replace.has(`"#day"`))
		groups = append(groups, incoming)
		runs = append(runs, fmt.Sprintf(`SELECT DISTINCT o."#run", %s AS "#group", %s AS "#by" FROM %s WHERE %s AND %[1]s IN (%[5]s)`,
			p.group("t"), rowText("t", p.By), t.journal.pairs(), inPeriod, incoming))
	}
	if value[bool](&w.session, `SELECT NOT EXISTS (%s)`, strings.Join(groups, " UNION ALL ")) {
		w.err = refusal("no record that can be loaded is in the period to be replaced")
	}
	superseded, _ := w.materialize("superseded", "%s", strings.Join(runs, " UNION "))
	w.exec(`ANALYZE %s`, superseded)
	for _, t := range slices.Backward(w.targets) {
		w.delete(t, fmt.Sprintf(`%s AND (o."#run", %s) IN (SELECT "#run", "#group" FROM %s)`, inPeriod, p.group("t"), superseded))
		if t.result.Retained > 0 && w.err == nil {
			w.err = refusal("other rows refer to %d of the rows of %s that are to be replaced", t.result.Retained, t.Table.Name)
		}
		w.result.Unreplaced = w.result.Unreplaced ||
			value[bool](&w.session, `SELECT EXISTS (SELECT FROM %s AS t WHERE %s AND %s NOT IN (%s))`,
				t.Table.SQL, inPeriod, p.group("t"), strings.Join(groups, " UNION "))
	}
	if len(p.Within) > 0 && w.result.Unreplaced {
		w.result.Spared = w.firstOf(joined(w.targets, " UNION ", func(t *target) string {
			return fmt.Sprintf(`SELECT %s FROM %s WHERE %s AND (o."#run", %s) IN (SELECT "#run", "#by" FROM %s) AND %[1]s NOT IN (%[6]s)`,
				p.group("t"), t.journal.pairs(), inPeriod, rowText("t", p.By), superseded, strings.Join(groups, " UNION "))
		}))
	}
}

// findVacated notes what a replacement has deleted with nothing in its place, now that all rejects are known.
func (w *writer) findVacated() {
	p := w.plan.Period
	if p == nil || p.Replace == nil {
		return
	}
	var before, after []string
	for _, t := range w.targets {
		added, _ := w.materialize("added", "%s", p.days(w.accepted(t.stage), p.Replace.has(ident(p.Column))))
		after = append(after, "TABLE "+added)
		if len(t.gone) == 0 {
			continue
		}
		deleted, _ := w.materialize("deleted", "%s", p.days("("+t.allGone()+")", "true"))
		before = append(before, "TABLE "+deleted)
		t.result.Vacated = w.firstOf(fmt.Sprintf(`SELECT "#group" FROM %s EXCEPT SELECT "#group" FROM %s`, deleted, added))
	}
	if len(before) > 0 {
		w.result.VacatedPeriods = w.firstOf(fmt.Sprintf(`SELECT period FROM (%s) AS p EXCEPT SELECT period FROM (%s) AS p`,
			p.periods(strings.Join(before, " UNION ")), p.periods(strings.Join(after, " UNION "))))
	}
}

// firstOf lists the first of the distinct texts that a query yields.
func (w *writer) firstOf(query string) []string {
	return value[[]string](&w.session, `SELECT ARRAY(SELECT DISTINCT * FROM (%s) AS found ORDER BY 1 LIMIT %d)`, query, listedOverlaps)
}

// month counts months from the start of the year 0.
type month int

// appendMonth takes a date or a time stamp as the parser spells it. Null and infinity have no month.
func appendMonth(months []month, date []byte) []month {
	if len(date) < len(time.DateOnly) {
		return months
	}
	year, yearErr := strconv.Atoi(string(date[:4]))
	number, monthErr := strconv.Atoi(string(date[5:7]))
	if yearErr != nil || monthErr != nil {
		return months
	}
	return append(months, month(12*year+number-1))
}

func firstDays(months map[month]bool) []time.Time {
	return each(slices.Sorted(maps.Keys(months)), func(m month) time.Time {
		return time.Date(int(m/12), time.Month(m%12+1), 1, 0, 0, 0, 0, time.UTC)
	})
}
