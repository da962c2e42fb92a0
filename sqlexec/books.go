package sqlexec

import (
	"context"

	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/survey"
)

// Tie sets the general ledger's totals beside the tables, in one snapshot and just as a run does.
func (s *Sandbox) Tie(ctx context.Context, tolerance books.Tolerance) (survey.TiedBooks, error) {
	return s.observer.Tie(ctx, tolerance)
}
