package ledger

import (
	"context"
	"errors"
	"time"
)

const relayKind = "relay"

// Relay returns the job that empties the outbox. It is a job so that exactly
// one worker does it at a time, and another takes over if that one dies or
// loses the broker.
func (l *Ledger) Relay(ctx context.Context, publisher Publisher, reconcile Reconciler) (Kind, error) {
	kind := Kind{Name: relayKind, Concurrency: 1, Work: func(ctx context.Context, job *Job) error {
		r := &relay{ledger: l, job: job, publisher: publisher, reconcile: reconcile}
		return Outage(r.run(ctx))
	}}
	return kind, l.Transact(ctx, func(tx *Tx) error {
		tx.Ensure(Task{Kind: relayKind})
		return nil
	})
}

type relay struct {
	ledger    *Ledger
	job       *Job
	publisher Publisher
	reconcile Reconciler
}

var (
	errDisconnected = errors.New("the broker is not connected")
	errStreamMoved  = errors.New("the stream is not as this relay left it")
)

// run compares the ledger with the stream, and publishes until that has to be done again.
func (r *relay) run(ctx context.Context) error {
	for r.publisher.Connected() {
		t, err := r.compare(ctx)
		if _, unreachable := errors.AsType[*unreachableError](err); unreachable {
			err = r.awaitStream(ctx)
		} else if err == nil {
			err = t.run(ctx)
		}
		if err != nil && !errors.Is(err, errStreamMoved) {
			return err
		}
	}
	return errors.Join(errDisconnected, r.goOnUncompared(ctx))
}

// awaitStream waits a moment for a stream that is missing, or has no leader.
func (r *relay) awaitStream(ctx context.Context) error {
	select {
	case <-r.publisher.Changed():
		return nil
	case <-time.After(r.ledger.retryDelay(1)):
		return r.goOnUncompared(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}
