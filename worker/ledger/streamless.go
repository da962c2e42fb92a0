package ledger

import (
	"context"
	"time"
)

// GoOnWithoutStream stands in for the relay on a worker that has no broker, until ctx ends.
// A ledger that has never had a stream has nothing to be compared with, even after a restore.
func (l *Ledger) GoOnWithoutStream(ctx context.Context) {
	r := &relay{ledger: l}
	for ctx.Err() == nil {
		_, err := l.control.Exec(ctx, `UPDATE bookmark SET server = server_identity() WHERE stream = '' AND server <> server_identity()`)
		if err == nil {
			err = r.goOnUncompared(ctx)
		}
		if err != nil {
			l.log.Debug().Err(err).Msg("cannot look at the bookmark")
		}
		select {
		case <-ctx.Done():
		case <-time.After(l.options.Lease / 2):
		}
	}
}
