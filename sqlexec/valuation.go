package sqlexec

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/script"
)

//go:embed sql/valuation.sql
var valuationSQL string

// book is one company's business in one state.
type book struct {
	Company string `json:"company"`
	State   string `json:"state"`
}

// checkValuation refuses a result whose tables of losses lack those of its valuation month,
// which would read as claims that cost less. A store with no records at all is only reported as empty.
func (s *survey) checkValuation(names []string, valued script.Valuation) error {
	tables := s.direct(names)
	if !slices.ContainsFunc(tables, func(t *surveyedTable) bool { return t.profile.Records > 0 }) {
		return nil
	}
	for _, table := range tables {
		if table.definition.Losses == nil {
			continue
		}
		if err := s.checkLosses(table, valued); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) checkLosses(table *surveyedTable, valued script.Valuation) error {
	month := valued.Date.Format(edits.MonthLayout)
	isNil := func(of book) bool {
		return slices.ContainsFunc(table.nils, func(p edits.NilPeriod) bool { return p.Month == month && p.Covers(of.Company, of.State) })
	}
	hint := fmt.Sprintf("Load them. If there are none, record that with `datacall periods nil %s %s --reason TEXT`", table.Name, month)
	refusal := patternErrorf("the losses of the valuation month, %s, are not loaded", month)

	if !slices.Contains(table.profile.Months, month) && !isNil(book{valued.Company, valued.State}) {
		refusal.Message += ": " + table.period().String()
		refusal.Hint = hint + "."
		return refusal
	}

	books, err := s.booksWithoutLosses(table, valued.Date)
	if err != nil {
		return err
	}
	var lacking []string
	for _, each := range books {
		asked := edits.NilPeriod{Company: valued.Company, State: valued.State}.Covers(each.Company, each.State)
		if asked && !isNil(each) {
			lacking = append(lacking, fmt.Sprintf("company %q in %q", each.Company, each.State))
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	refusal.Message = clip(refusal.Message + " for all that had reserves open the quarter before: " + strings.Join(lacking, ", "))
	refusal.Hint = hint + ", with --company and --state."
	return refusal
}

func (s *survey) booksWithoutLosses(table *surveyedTable, valued time.Time) (books []book, err error) {
	monthsLater := func(months int) string {
		first := time.Date(valued.Year(), valued.Month()+time.Month(months), 1, 0, 0, 0, 0, time.UTC)
		return quoteText(first.Format(time.DateOnly))
	}
	losses := table.definition.Losses
	sql := strings.NewReplacer(
		"{table}", table.source,
		"{period}", quoteName(table.definition.Period),
		"{company}", quoteName(losses.Company),
		"{state}", quoteName(losses.State),
		"{claim}", quoteNames(append([]string{losses.Company, losses.State}, losses.Claim...)),
		"{reserve}", losses.Reserve,
		"{amount}", quoteName(losses.Amount),
		"{first_broken}", edits.FirstBrokenSQL(table.definition.Rejecting()),
		"{previous}", monthsLater(-3),
		"{quarter}", monthsLater(-2),
		"{month}", monthsLater(0),
		"{next}", monthsLater(1),
	).Replace(valuationSQL)
	err = s.look(func(conn *pgx.Conn) (err error) {
		books, err = answer[[]book](s, conn, table, sql)
		return err
	})
	return books, err
}
