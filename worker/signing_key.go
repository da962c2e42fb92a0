package worker

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/datacall/datacall/worker/calls"
	"github.com/datacall/datacall/worker/ledger"
)

// SigningKey returns the public key that a worker with this configuration signs with. None need be running.
func SigningKey(ctx context.Context, config Config) (string, error) {
	l, err := ledger.Open(ctx, config.DatabaseURL, config.Ledger, zerolog.Nop())
	if err != nil {
		return "", err
	}
	defer l.Close()
	signer, err := calls.OpenSigner(ctx, l, config.SigningKey)
	if err != nil {
		return "", err
	}
	return signer.Key(), nil
}
