package survey

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
)

// span is the first and last month of one company's valid records in a table.
type span struct{ first, last string }

// spans has those of the company that is asked for, or of all. A table that lacks the column speaks for any.
func (t *Table) spans(asked string) map[string]span {
	spans := map[string]span{}
	for each, records := range t.Profile.valid {
		company := each.Company
		if t.bookColumns.Company == "" {
			company = asked
		}
		if asked != "" && company != asked {
			continue
		}
		for month := range records {
			known := spans[company]
			spans[company] = span{first: min(cmp.Or(known.first, month), month), last: max(known.last, month)}
		}
	}
	return spans
}

// isNil reports whether a person has recorded that a book has nothing to load in a month.
func (t *Table) isNil(month string, of book) bool {
	return slices.ContainsFunc(t.nils, func(p edits.NilPeriod) bool { return p.Month == month && p.Covers(of.Company, of.State) })
}

// checkCompany refuses a company that no table knows, since a mistyped one would read as a company with no business.
func checkCompany(tables []*Table, valued script.Valuation) error {
	if valued.Company == "" || !slices.ContainsFunc(tables, func(t *Table) bool { return t.bookColumns.Company != "" }) {
		return nil
	}
	month := valued.LossesThrough()
	declares := func(p edits.NilPeriod) bool { return p.Month == month && p.Company == valued.Company }
	for _, table := range tables {
		if len(table.spans(valued.Company)) > 0 || slices.ContainsFunc(table.nils, declares) {
			return nil
		}
	}
	refusal := findings.Errorf("no table of the report has a record of the company %.64q", valued.Company)
	refusal.Hint = fmt.Sprintf("Correct the parameter, or load the company's records. If it has none, record that with "+
		"`datacall periods nil %s %s --company CODE --reason TEXT`.", tables[0].Name, month)
	return refusal
}

// checkYear refuses a table of premiums that starts too late or stops too early for the year, which would read as less business.
func (t *Table) checkYear(valued script.Valuation) error {
	// Terms that took effect in the year before still earn in this one.
	firstBefore := fmt.Sprintf("%04d-01", valued.Year-1)
	lastBefore := fmt.Sprintf("%04d-12", valued.Year-1)
	last := valued.PremiumsThrough()
	asked := book{Company: valued.Company, State: valued.State}

	spans := t.spans(valued.Company)
	all := slices.Collect(maps.Values(spans))
	reachesLast := func(each span) bool { return each.last >= last }
	if !slices.ContainsFunc(all, reachesLast) && !t.isNil(last, asked) {
		return t.refuseYear(valued.Year, last, "or later", valued.Company)
	}
	for _, company := range slices.Sorted(maps.Keys(spans)) {
		// A company that wrote nothing in either year has left the market.
		isActive := spans[company].last >= firstBefore
		if isActive && !reachesLast(spans[company]) && !t.isNil(last, book{Company: company, State: valued.State}) {
			return t.refuseYear(valued.Year, last, "or later", company)
		}
	}
	startsBefore := func(each span) bool { return each.first <= lastBefore }
	if !slices.ContainsFunc(all, startsBefore) && !t.isNil(lastBefore, asked) {
		return t.refuseYear(valued.Year, lastBefore, "or earlier", valued.Company)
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
