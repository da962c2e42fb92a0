package worker

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/inventory"
	"github.com/datacall/datacall/worker/calls"
)

// nodeHandlers are all that the node's messages reach: the calls, and the description of the store.
type nodeHandlers struct {
	*calls.Service
	worker *Worker
}

// Store tells the node what patterns can use.
func (h nodeHandlers) Store(ctx context.Context) (*messages.Store, error) {
	config := &h.worker.config
	pattern, err := pgx.ParseConfig(config.PatternURL)
	if err != nil {
		return nil, err
	}
	source := inventory.Source{Schemas: config.Schemas, PatternRole: pattern.User, ListOwn: config.Policy.ListOwnTables}
	return source.Read(ctx, h.worker.ledger.Pool())
}
