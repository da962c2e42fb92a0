package calls

import (
	"context"

	"github.com/nats-io/nkeys"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
)

// OpenSigner signs with an nkey seed. If that is empty, it uses the one that the workers keep in the ledger.
func OpenSigner(ctx context.Context, l *ledger.Ledger, seed string) (*messages.Signer, error) {
	if seed != "" {
		return messages.NewSigner([]byte(seed))
	}
	pair, err := nkeys.CreateUser()
	if err != nil {
		return nil, err
	}
	proposal, _ := pair.Seed() // A pair that was just created has one.
	seed, err = l.SetFactOnce(ctx, "signing_key", string(proposal))
	if err != nil {
		return nil, err
	}
	return messages.NewSigner([]byte(seed))
}
