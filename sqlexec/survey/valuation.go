package survey

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

//go:embed valuation.sql
var valuationSQL string

//go:embed valuation_events.sql
var valuationEventsSQL string

// CheckValuation refuses a result whose tables of losses lack those of its valuation month,
// which would read as claims that cost less. It also refuses one whose company is unknown, or whose
// year's premiums are not all loaded. A store with no records at all is only reported as empty.
func (s *Survey) CheckValuation(names []string, valued script.Valuation) error {
	tables := s.Direct(names)
	if !slices.ContainsFunc(tables, func(t *Table) bool { return t.Profile.records > 0 }) {
		return nil
	}
	if err := checkCompany(tables, valued); err != nil {
		return err
	}
	for _, table := range tables {
		var err error
		hasLosses := table.Definition.Losses != nil || table.Definition.Events != nil
		switch {
		case hasLosses && !valued.Date.IsZero():
			err = s.checkLosses(table, valued)
		case valued.Year != 0 && table.hasPremiums():
			err = table.checkYear(valued)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Survey) checkLosses(table *Table, valued script.Valuation) error {
	month := valued.Date.Format(edits.MonthLayout)
	hint := fmt.Sprintf("Load them. If there are none, record that with `datacall periods nil %s %s --reason TEXT`", table.Name, month)
	refusal := findings.Errorf("the losses of the valuation month, %s, are not loaded", month)

	// Reserves that are reported anew must be there in the month itself. Events are loaded as far as their latest.
	hasEvents := table.Definition.Events != nil
	reaches := func(loaded string) bool { return loaded == month || hasEvents && loaded > month }
	scope := book{Company: valued.Company, State: valued.State}
	isVouchedFor := table.isNil(month, scope) || s.allComplete(table, scope, month, books.OutstandingLoss)
	if !slices.ContainsFunc(table.Profile.months, reaches) && !isVouchedFor {
		refusal.Message += ": " + table.period().String()
		refusal.Hint = hint + "."
		return refusal
	}

	doubted, err := s.booksWithoutLosses(table, valued.Date)
	if err != nil {
		return err
	}
	var lacking []string
	for _, each := range doubted {
		name := fmt.Sprintf("company %q in %q", each.Company, each.State)
		if hasEvents {
			name, each.State = fmt.Sprintf("company %q", each.Company), valued.State
		}
		asked := edits.NilPeriod{Company: valued.Company, State: valued.State}.Covers(each.Company, each.State)
		if asked && !table.isNil(month, each) && !s.allComplete(table, each, month, books.OutstandingLoss) {
			lacking = append(lacking, name)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	which, flags := "had reserves open the quarter before", "--company and --state"
	if hasEvents {
		which, flags = "have claims open", "--company"
	}
	refusal.Message = findings.Clip(fmt.Sprintf("%s for all that %s: %s", refusal.Message, which, strings.Join(lacking, ", ")))
	refusal.Hint = hint + ", with " + flags + "."
	return refusal
}

func (s *Survey) booksWithoutLosses(table *Table, valued time.Time) (found []book, err error) {
	monthsLater := func(months int) string {
		first := time.Date(valued.Year(), valued.Month()+time.Month(months), 1, 0, 0, 0, 0, time.UTC)
		return sqltext.Text(first.Format(time.DateOnly))
	}
	parts := []string{
		"{table}", table.Source,
		"{period}", sqltext.Name(table.Definition.Period),
		"{first_broken}", edits.FirstBrokenSQL(table.Definition.Rejecting()),
		"{previous}", monthsLater(-3),
		"{quarter}", monthsLater(-2),
		"{month}", monthsLater(0),
		"{next}", monthsLater(1),
	}
	var sql string
	if events := table.Definition.Events; events != nil {
		sql = strings.NewReplacer(append(parts,
			"{company}", sqltext.Name(events.Company),
			"{claim}", sqltext.Names(append([]string{events.Company}, events.Claim...)),
			"{close}", events.Close,
		)...).Replace(valuationEventsSQL)
	} else {
		losses := table.Definition.Losses
		sql = strings.NewReplacer(append(parts,
			"{company}", sqltext.Name(losses.Company),
			"{state}", sqltext.Name(losses.State),
			"{claim}", sqltext.Names(append([]string{losses.Company, losses.State}, losses.Claim...)),
			"{reserve}", losses.Reserve,
			"{amount}", sqltext.Name(losses.Amount),
		)...).Replace(valuationSQL)
	}
	err = s.Look(func(conn *pgx.Conn) (err error) {
		found, err = answer[[]book](s, conn, table, sql)
		return err
	})
	return found, err
}
