package loads

import (
	"context"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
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

// ExpectTotals takes the figures of a transmittal, each as NAME=NUMBER. A run whose own differ is held.
func (g *Guard) ExpectTotals(figures []string, control *mapping.Control) error {
	g.totals = map[string]decimal.Decimal{}
	for _, figure := range figures {
		name, number, _ := strings.Cut(figure, "=")
		if control.Place(name) < 0 {
			names := []string{}
			for _, total := range control.Totals {
				names = append(names, total.Name)
			}
			return model.Invalid("the feed has no control total %.64q; under control.totals it has %q", name, names)
		}
		amount, err := decimal.NewFromString(number)
		if _, repeated := g.totals[name]; err != nil || repeated || strings.ContainsAny(number, "eE") {
			return model.Invalid(
				"an expected total is NAME=NUMBER, once for each name, with a plain number such as -1234.50; got %.99q",
				figure,
			)
		}
		g.totals[name] = amount
	}
	return nil
}

// judgeNamedTotals reports each, and holds the run for each that is not what the caller or the trailer states.
func (e *execution) judgeNamedTotals(totals []mapping.NamedSums) {
	for _, sums := range totals {
		read := sums.Read()
		spell := func(amount decimal.Decimal) string { return amount.StringFixed(sums.Decimals()) }
		refused := sums.Refused.Amount()
		e.run.Control.Totals = append(e.run.Control.Totals, model.NamedTotal{
			Name: sums.Name, Read: spell(read), Loaded: spell(sums.Accepted.Amount().Sub(refused)),
			Filtered: spell(sums.Filtered.Amount()), Rejected: spell(sums.Rejected.Amount().Add(refused)),
		})
		compare := func(source string, stated decimal.Decimal) {
			if !stated.Equal(read) {
				e.hold("the control total %s is not %s", sums.Name, source)
				e.detail(sums.Name, []string{writers.Grouped(spell(read)), "was read, and", source, "is", writers.Grouped(stated.String())})
			}
		}
		if expected, given := e.spec.Guard.totals[sums.Name]; given {
			compare("what was expected", expected)
		}
		if sums.Stated != nil && !e.run.Corrections {
			compare("what the trailer states", *sums.Stated)
		}
	}
}
