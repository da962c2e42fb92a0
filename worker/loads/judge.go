package loads

import (
	"context"
	"time"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/loads/mapping"
)

// judge adds the reasons to hold the run. stated is what the file's trailer says.
func (e *execution) judge(ctx context.Context, result *bulk.Result, stated *mapping.Total) {
	guard, run := &e.spec.Guard, &e.run
	if guard.Rejects.passedBy(run.Rejected, run.Read, false) {
		e.hold("%d of %d records are rejected, which is over the threshold of %s", run.Rejected, run.Read, guard.Rejects)
	}
	if e.outcome.replaces() {
		e.judgeReplacement(result)
	}
	for _, table := range result.Tables {
		e.judgeChanges(table)
	}
	e.judgeMonths(result.Months)
	e.judgeTotals("the expected total", guard.count, guard.amount)
	e.judgeTrailer(stated)
	e.judgeCorrections(result)
	e.judgeChangedFile(result.Repeated)
	// A read without a snapshot may have missed the rows that it seems to lack.
	if run.Deleted > 0 && e.spec.Confirm != nil {
		if doubt := e.spec.Confirm(ctx); doubt != "" {
			e.hold("%s", doubt)
		}
	}
}

func (e *execution) judgeChanges(table bulk.TableResult) {
	guard := &e.spec.Guard
	changes := table.Updated - table.Rewritten + table.Deleted
	if !guard.Grows {
		changes += table.Inserted
	}
	if table.Owned > 0 && guard.Changes.passedBy(changes, table.Owned, table.Deleted >= table.Owned) {
		e.hold("%d changes to the feed's %d rows in %s are over the threshold of %s", changes, table.Owned, table.Table, guard.Changes)
	}
	if len(table.Overlaps) > 0 {
		e.hold("%s already has rows for a period of this file: accept to add to them, "+
			"or reject it and have an admin run the file again to replace that period", table.Table)
	}
	for _, overlap := range table.Overlaps {
		e.run.Overlaps = append(e.run.Overlaps, table.Table+": "+overlap)
	}
}

// judgeReplacement holds a file that covers less than the runs that it replaces did, or differs much in size.
func (e *execution) judgeReplacement(result *bulk.Result) {
	if e.outcome.Plan.Reload && e.run.Rejected > 0 && e.run.Deleted > 0 {
		e.hold("without a key, a rejected record cannot keep its earlier row: correct the source and run it again, or accept to go without")
	}
	if result.Unreplaced && e.run.Rejected > 0 {
		e.hold("the period keeps the rows of others than this file replaces: if a reject is theirs, its correction would be added to " +
			"those. " +
			"Correct the file and run it again")
	}
	if len(result.Spared) > 0 {
		e.hold("the replaced runs also have rows in the period for groups that this file lacks, such as other states: accept to keep " +
			"those rows")
		e.detail("kept", result.Spared)
	}
	if len(result.VacatedPeriods) > 0 {
		e.hold("the file has no record for a part of the period that has rows now: accept to delete those rows")
		e.detail("emptied", result.VacatedPeriods)
	}
	threshold := e.spec.Guard.Changes
	for _, table := range result.Tables {
		difference := max(table.Deleted-table.Inserted, table.Inserted-table.Deleted)
		if len(table.Vacated) > 0 {
			e.hold("the replaced runs also put rows in %s, and for some groups this file has none to take their place", table.Table)
			e.detail("emptied in "+table.Table, table.Vacated)
		} else if table.Deleted > 0 && threshold.passedBy(difference, table.Deleted, table.Inserted == 0) {
			e.hold("%d rows would replace %d in %s, and the difference is over the threshold of %s",
				table.Inserted, table.Deleted, table.Table, threshold)
		}
	}
}

// judgeMonths holds a file with a long gap in its dates, which is how a year that was read into the wrong decade shows.
func (e *execution) judgeMonths(months []time.Time) {
	const layout = "2006-01"
	guard := &e.spec.Guard
	if guard.GapYears == 0 || len(months) == 0 {
		return
	}
	tooFar := func(from, to time.Time) bool { return from.AddDate(guard.GapYears, 0, 0).Before(to) }
	for i, month := range months[1:] {
		if tooFar(months[i], month) {
			e.hold("the file has a gap of over %d years between its months: check its dates, and any year that the run was given",
				guard.GapYears)
			e.detail("gap", []string{months[i].Format(layout), "to", month.Format(layout)})
			return
		}
	}
	latest := months[len(months)-1]
	if tooFar(latest, time.Date(guard.Year, time.January, 1, 0, 0, 0, 0, time.UTC)) {
		e.hold("the file's latest month is over %d years before the year that the run was given: check that year", guard.GapYears)
		e.detail("latest month", []string{latest.Format(layout)})
	}
}

// judgeTotals compares what was read with the totals of a source, each of which may be nil.
func (e *execution) judgeTotals(source string, count *int64, amount *decimal.Decimal) {
	read := e.run.Control.Read
	if count != nil && *count != read.Count {
		e.hold("%d records were read, and %s is %d", read.Count, source, *count)
	}
	if amount != nil && !amount.Equal(decimal.RequireFromString(read.Amount)) {
		e.hold("the amounts that were read do not add up to %s", source)
		expected := writers.Grouped(amount.StringFixed(max(0, -amount.Exponent())))
		e.detail("the control amount", []string{expected, "was expected, and", writers.Grouped(read.Amount), "was read"})
	}
}

func (e *execution) judgeTrailer(stated *mapping.Total) {
	trailer := e.spec.Mapping.Control.Trailer
	if trailer == nil || e.run.Corrections {
		return
	}
	if stated == nil {
		e.hold("the file has no trailer that can be read, and may be cut off")
		return
	}
	if trailer.Count != "" {
		e.judgeTotals("the trailer's total", &stated.Records, nil)
	}
	if trailer.Amount != "" {
		e.judgeTotals("the trailer's total", nil, new(stated.Amount()))
	}
}
