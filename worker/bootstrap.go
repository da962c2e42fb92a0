package worker

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
	"github.com/datacall/datacall/worker/tokens"
)

// BootstrapToken makes a token straight in the ledger, on the authority of
// database_url. It is how the first one is made, and the way back in when the
// last is lost. With replace, a token of the same name is revoked first.
func BootstrapToken(ctx context.Context, config Config, holder model.Caller, replace bool) (*model.Token, error) {
	l, err := ledger.Open(ctx, config.DatabaseURL, config.Ledger, zerolog.Nop())
	if err != nil {
		return nil, err
	}
	defer l.Close()
	store, err := tokens.Open(ctx, l)
	if err != nil {
		return nil, err
	}
	by := model.Caller{Name: "(database)", Role: model.Admin}
	if replace {
		_, _ = store.Revoke(ctx, by, holder.Name) // If one is still there, Create says so.
	}
	return store.Create(ctx, by, holder)
}
