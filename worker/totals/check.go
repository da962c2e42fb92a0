package totals

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/survey"
	"github.com/datacall/datacall/worker/model"
)

// Check sets the totals beside the store's figures. A filter that selects no total is refused, so that a slip cannot pass for agreement.
func (s *Service) Check(ctx context.Context, by model.Caller, filter model.TotalsFilter) (*model.TotalsReport, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	if err := filter.Tolerance.Check(); err != nil {
		return nil, model.Invalid("%v", err)
	}
	wanted, err := selectionOf(filter)
	if err != nil {
		return nil, model.Invalid("%v", err)
	}
	tied, err := s.tie(ctx, filter.Tolerance)
	if err != nil {
		return nil, err
	}
	if len(tied.Ties) == 0 {
		return nil, model.NotFound("there are no totals to check: `datacall totals load FILE` loads them")
	}
	tied.Ties = slices.DeleteFunc(tied.Ties, func(tie books.Tie) bool { return !wanted.hasTotal(tie.Total) })
	tied.Gaps = slices.DeleteFunc(tied.Gaps, func(gap books.Gap) bool { return !wanted.hasGap(gap) })
	if len(tied.Ties) == 0 {
		return nil, model.NotFound("no total is among those that were asked for")
	}
	report := &model.TotalsReport{Totals: tied.Ties, Uncovered: append([]books.Gap{}, tied.Gaps...), UnplacedRejects: tied.Unplaced}
	report.Standing, _ = tied.Standing(wanted.hasAccount)
	return report, nil
}

func (s *Service) tie(ctx context.Context, tolerance books.Tolerance) (survey.TiedBooks, error) {
	select {
	case s.checkTurn <- struct{}{}:
		defer func() { <-s.checkTurn }()
	case <-ctx.Done():
		return survey.TiedBooks{}, ctx.Err()
	}
	tied, err := s.store.Tie(ctx, tolerance)
	failure, refused := errors.AsType[*findings.PatternError](err)
	switch {
	case errors.Is(err, survey.ErrStartOver):
		return tied, model.Unavailable("a table is locked, or was emptied or rewritten during the check: try again")
	case refused:
		return tied, model.Conflict("the tables cannot be added up: %s", failure.Message)
	case err != nil && fault.Classify(err) != fault.Permanent:
		return tied, model.Unavailable("the tables cannot be read just now: try again")
	}
	return tied, err
}

// selection is a [model.TotalsFilter], spelled as totals are.
type selection struct {
	account books.Account
	// first and last are months.
	first, last string
}

func selectionOf(filter model.TotalsFilter) (selection, error) {
	s := selection{last: "9999-12", account: books.Account{
		Company: filter.Company, State: strings.ToUpper(filter.State), Line: filter.Line, Measure: books.Measure(nameOf(filter.Measure)),
	}}
	if filter.Period == "" {
		return s, nil
	}
	months, err := edits.MonthsOf(filter.Period)
	if err != nil {
		return s, err
	}
	s.first, s.last = months[0], months[len(months)-1]
	return s, nil
}

func (s selection) hasAccount(a books.Account) bool {
	has := func(wanted, value string) bool { return wanted == "" || wanted == value }
	isOfBook := has(s.account.Company, a.Company) && has(s.account.State, a.State)
	return isOfBook && has(nameOf(s.account.Line), nameOf(a.Line)) && has(string(s.account.Measure), string(a.Measure))
}

func (s selection) hasTotal(total books.Total) bool {
	months, _ := edits.MonthsOf(total.Period) // It was checked when it was loaded.
	return s.hasAccount(total.Account) && s.first <= months[0] && months[len(months)-1] <= s.last
}

func (s selection) hasGap(gap books.Gap) bool {
	return s.hasAccount(gap.Account) && s.first <= gap.Last && gap.First <= s.last
}

// Accept records why a total differs. It holds only while the difference stays exactly what it is now.
func (s *Service) Accept(ctx context.Context, by model.Caller, id int64, request model.DifferenceAcceptance) (*books.Tie, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	if strings.TrimSpace(request.Reason) == "" {
		return nil, model.Invalid("say why the difference is right: a reason is needed")
	}
	tied, err := s.tie(ctx, "")
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(tied.Ties, func(tie books.Tie) bool { return tie.ID == id })
	if at < 0 {
		return nil, errNoTotal(id)
	}
	tie := &tied.Ties[at]
	if err := checkAcceptable(tie, request.Difference); err != nil {
		return nil, err
	}
	accepted := &books.Acceptance{Difference: tie.Difference, Reason: request.Reason, By: by.Name}
	err = s.change(ctx, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `INSERT INTO book_acceptances (total, difference, reason, accepted_by)
			SELECT id, $2::text::numeric, $3, $4 FROM book_totals WHERE id = $1 AND ended_at IS NULL RETURNING accepted_at`,
			id, accepted.Difference, accepted.Reason, accepted.By).Scan(&accepted.At)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, errNoTotal(id)
	}
	tie.Accepted, tie.Status = accepted, books.Accepted
	tie.Note = ""
	return tie, err
}

func checkAcceptable(tie *books.Tie, seen string) error {
	if tie.Status == books.Agrees {
		return model.Conflict("total %d agrees, so there is no difference to accept", tie.ID)
	}
	if seen == "" {
		return nil
	}
	if !plainAmount.MatchString(seen) {
		return model.Invalid("the difference must be a plain number, such as -1234.50")
	}
	if !decimal.RequireFromString(seen).Equal(decimal.RequireFromString(tie.Difference)) {
		return model.Conflict("the difference of total %d is %s now, and not %s", tie.ID, tie.Difference, seen)
	}
	return nil
}
