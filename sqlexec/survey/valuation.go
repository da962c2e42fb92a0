package survey

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

//go:embed valuation.sql
var valuationSQL string

// book is one company's business in one state.
type book struct {
	Company string `json:"company"`
	State   string `json:"state"`
}

// CheckValuation refuses a result whose tables of losses lack those of its valuation month,
// which would read as claims that cost less. A store with no records at all is only reported as empty.
func (s *Survey) CheckValuation(names []string, valued script.Valuation) error {
	tables := s.Direct(names)
	if !slices.ContainsFunc(tables, func(t *Table) bool { return t.Profile.Records > 0 }) {
		return nil
	}
	for _, table := range tables {
		if table.Definition.Losses == nil {
			continue
		}
		if err := s.checkLosses(table, valued); err != nil {
			return err
		}
	}
	return nil
}

func (s *Survey) checkLosses(table *Table, valued script.Valuation) error {
	month := valued.Date.Format(edits.MonthLayout)
	isNil := func(of book) bool {
		return slices.ContainsFunc(table.nils, func(p edits.NilPeriod) bool { return p.Month == month && p.Covers(of.Company, of.State) })
	}
	hint := fmt.Sprintf("Load them. If there are none, record that with `datacall periods nil %s %s --reason TEXT`", table.Name, month)
	refusal := findings.Errorf("the losses of the valuation month, %s, are not loaded", month)

	if !slices.Contains(table.Profile.Months, month) && !isNil(book{valued.Company, valued.State}) {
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
	refusal.Message = findings.Clip(refusal.Message + " for all that had reserves open the quarter before: " + strings.Join(lacking, ", "))
	refusal.Hint = hint + ", with --company and --state."
	return refusal
}

func (s *Survey) booksWithoutLosses(table *Table, valued time.Time) (books []book, err error) {
	monthsLater := func(months int) string {
		first := time.Date(valued.Year(), valued.Month()+time.Month(months), 1, 0, 0, 0, 0, time.UTC)
		return sqltext.Text(first.Format(time.DateOnly))
	}
	losses := table.Definition.Losses
	sql := strings.NewReplacer(
		"{table}", table.Source,
		"{period}", sqltext.Name(table.Definition.Period),
		"{company}", sqltext.Name(losses.Company),
		"{state}", sqltext.Name(losses.State),
		"{claim}", sqltext.Names(append([]string{losses.Company, losses.State}, losses.Claim...)),
		"{reserve}", losses.Reserve,
		"{amount}", sqltext.Name(losses.Amount),
		"{first_broken}", edits.FirstBrokenSQL(table.Definition.Rejecting()),
		"{previous}", monthsLater(-3),
		"{quarter}", monthsLater(-2),
		"{month}", monthsLater(0),
		"{next}", monthsLater(1),
	).Replace(valuationSQL)
	err = s.Look(func(conn *pgx.Conn) (err error) {
		books, err = answer[[]book](s, conn, table, sql)
		return err
	})
	return books, err
}
