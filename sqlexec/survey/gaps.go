package survey

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
)

// A small book has empty months by chance. Months with no record are a gap only if each of the steadyMonths
// before them had steadyRecords, and at the least of those rates they would have had gapRecords together.
const (
	steadyMonths  = 3
	steadyRecords = 5
	gapRecords    = 30
)

// Gaps finds the books of examined tables whose records stop, for a while or for good, within the months that a result needs.
func (s *Survey) Gaps(names []string, valued script.Valuation) (gaps []findings.Gap) {
	for _, table := range s.Direct(names) {
		through := valued.LossesThrough()
		if table.hasPremiums() {
			through = valued.PremiumsThrough()
		}
		for each := range table.Profile.valid {
			if table.isAskedFor(each, valued) {
				gaps = append(gaps, s.gapsOf(table, each, through)...)
			}
		}
	}
	slices.SortFunc(gaps, func(a, b findings.Gap) int {
		return cmp.Or(cmp.Compare(b.Last, a.Last), cmp.Compare(a.String(), b.String()))
	})
	return gaps
}

// hasPremiums reports a table of dated amounts that are not losses.
func (t *Table) hasPremiums() bool {
	defined := t.Definition
	return defined.Period != "" && len(defined.Amounts) > 0 && defined.Losses == nil && defined.Events == nil
}

// isAskedFor takes a table that lacks a column to speak for all companies, or all states.
func (t *Table) isAskedFor(of book, valued script.Valuation) bool {
	fits := func(column, has, asked string) bool { return column == "" || asked == "" || has == asked }
	return fits(t.bookColumns.Company, of.Company, valued.Company) && fits(t.bookColumns.State, of.State, valued.State)
}

func (s *Survey) gapsOf(table *Table, of book, through string) (gaps []findings.Gap) {
	records := table.Profile.valid[of]
	isOpen := func(month string) bool {
		isVouchedFor := table.isNil(month, of) || s.isComplete(table, of, month, books.WrittenPremium, books.PaidLoss)
		return month <= through && records[month] == 0 && !isVouchedFor
	}
	for _, month := range slices.Sorted(maps.Keys(records)) {
		rate := records[month]
		for back := 1; back < steadyMonths; back++ {
			rate = min(rate, records[addMonths(month, -back)])
		}
		if rate < steadyRecords {
			continue
		}
		length := 0
		for length < maxGapMonths && isOpen(addMonths(month, length+1)) {
			length++
		}
		if rate*int64(length) >= gapRecords {
			gaps = append(gaps, findings.Gap{
				Table: table.Name, Company: of.Company, State: of.State, Line: of.Line,
				First: addMonths(month, 1), Last: addMonths(month, length),
			})
		}
	}
	return gaps
}

// maxGapMonths bounds the search, which a mistyped year could make very long.
const maxGapMonths = 1200

func addMonths(month string, months int) string {
	first, _ := time.Parse(edits.MonthLayout, month) // Postgres wrote it.
	return first.AddDate(0, months, 0).Format(edits.MonthLayout)
}
