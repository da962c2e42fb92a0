package calls

import (
	"context"

	"github.com/datacall/datacall/worker/ledger"
)

// Reconcile is the relay's [ledger.Reconciler]. A stream that has lost messages gets every open call again.
func (s *Service) Reconcile(ctx context.Context, gap ledger.Gap) error {
	if !gap.StreamLost {
		return nil
	}
	s.config.Log.Warn().Msg("the out stream has lost messages; publishing open calls again")
	return s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Schedule(ledger.Task{Kind: jobReplay})
		return nil
	})
}
