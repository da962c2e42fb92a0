package bulk

import (
	"fmt"
	"slices"
)

// listedOvertaken bounds [Result.OvertakenLines].
const listedOvertaken = 20

// correction is a record that was first read by the transaction since.
type correction struct{ record, since int64 }

// What [Input.Corrects] takes in place of a transaction's id.
const (
	// SinceUnknown is for a record of unknown age. Any row that it would change may be newer.
	SinceUnknown int64 = 0
	// SinceClosed is for a record that a later one has replaced. Its row may also have been deleted since.
	SinceClosed int64 = -1
)

// Corrects says that the record at hand is the correction of one that an earlier
// transaction rejected. since is that transaction's pg_current_xact_id().
func (in *Input) Corrects(since int64) {
	in.corrections = append(in.corrections, correction{in.records + 1, since})
}

// findOvertaken finds the corrections that would change a row which that
// transaction, or a later one, has written. Where ids cannot be compared, as in a
// restored database or after they have wrapped round, it takes the row to be newer.
func (w *writer) findOvertaken() {
	if w.err != nil || len(w.input.corrections) == 0 {
		return
	}
	records := numbers(each(w.input.corrections, func(c correction) int64 { return c.record }))
	since := numbers(each(w.input.corrections, func(c correction) int64 { return c.since }))
	var overtaken []int64
	for _, t := range w.targets {
		if t.Mode == Insert || t.Mode == Agree || t.empty {
			continue
		}
		overtaken = append(overtaken, value[[]int64](&w.session, `SELECT ARRAY(
			SELECT s."#n" FROM %s AS s LEFT JOIN %s AS t ON %s
			JOIN (SELECT *, pg_current_xact_id()::text::bigint - since AS age FROM unnest(%s, %s) AS c (record, since)) AS c
			ON c.record = s."#n"
			WHERE s."#differs" AND (c.since = %d OR s."#known" AND (c.since = %d OR c.age < 0 OR c.age >= 2 ^ 31
			OR age(t.xmin) <= c.age)))`,
			w.accepted(t.changes), t.Table.SQL, equal("s", t.Key, "t", t.Key), records, since, SinceClosed, SinceUnknown)...)
	}
	slices.Sort(overtaken)
	overtaken = slices.Compact(overtaken)
	w.result.Overtaken = int64(len(overtaken))
	w.result.OvertakenLines = w.linesOf(overtaken[:min(len(overtaken), listedOvertaken)])
}

// countRepeated counts the new rows without a key that are also among those of the run to compare with.
func (w *writer) countRepeated() {
	for _, t := range w.targets {
		if w.plan.CompareWith == 0 || t.journal == nil || len(t.Key) > 0 {
			continue
		}
		rowsOf := fmt.Sprintf(`SELECT %s FROM %s WHERE o."#run" =`, rowText("t", t.written()), t.journal.pairs())
		w.result.Repeated += value[int64](&w.session, `SELECT count(*) FROM (%s %d INTERSECT ALL %[1]s %[3]d) AS repeated`,
			rowsOf, w.plan.Run, w.plan.CompareWith)
	}
}
