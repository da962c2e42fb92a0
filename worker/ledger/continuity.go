package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A restore or a failover can take the ledger back in time, and leave the stream
// with messages that the ledger no longer knows of. So the ledger keeps a bookmark
// in the stream, and each relay has whatever lies beyond it reconciled before it
// publishes. Changes that could contradict the stream wait for that.

const uncomparedSQLState = "DC002"

// ErrUncompared reports that the database may have gone back in time. It passes once a worker has read the stream.
var ErrUncompared = errors.New("the database was restarted, restored or failed over, " +
	"and calls wait until a worker has compared the ledger with the out stream")

func isUncompared(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == uncomparedSQLState
}

// RequireCompared fails the transaction with [ErrUncompared] unless the ledger is known to be up to date.
func (tx *Tx) RequireCompared() { tx.Queue(`SELECT require_clearance(NULL)`) }

// Compared is nil once a relay has compared the ledger with the stream, in this life of the database.
func (l *Ledger) Compared(ctx context.Context) error {
	var compared bool
	err := l.control.QueryRow(ctx, `SELECT EXISTS (SELECT FROM clearance WHERE life = database_life() AND term <> '')`).Scan(&compared)
	if err == nil && !compared {
		return ErrUncompared
	}
	return err
}

// comparisonWait is longer than a comparison takes after a plain restart.
const comparisonWait = 3 * time.Second

// OnceCompared runs change, and repeats it for a moment while it fails with [ErrUncompared].
func OnceCompared(ctx context.Context, change func() error) error {
	return backoff.Retry(func() error {
		err := change()
		if errors.Is(err, ErrUncompared) {
			return err
		}
		return backoff.Permanent(err)
	}, quickPolls(ctx, comparisonWait))
}

// Gap is the part of the stream that the ledger cannot account for. It is
// usually what a relay published just before it died.
type Gap struct {
	// First and Last are positions. There are none between them if First is the greater.
	First, Last uint64
	// ServerChanged is true after a restore or a failover, or a restart that cannot be told from one.
	ServerChanged bool
	// StreamLost is true if the stream no longer has all that it once stored.
	StreamLost bool
	// WentOn is true if changes were made after a restart and before this comparison. None of their messages has been published.
	WentOn bool
}

// Reconciler brings the ledger up to date with a gap. Nothing is published while
// it runs. It may be given the same gap again.
type Reconciler func(ctx context.Context, gap Gap) error

// bookmark is the stored position, with the state of the database that it was read from.
type bookmark struct {
	stream        string
	position      uint64
	serverChanged bool
	restarted     bool
	wentOn        bool
	life          string
}

func (b bookmark) gapTo(stream StreamState) Gap {
	gap := Gap{First: b.position + 1, Last: stream.Last, ServerChanged: b.serverChanged, WentOn: b.wentOn}
	if b.stream != stream.Identity || stream.Last < b.position {
		gap.First = 1
		gap.StreamLost = b.stream != ""
	}
	// A server that is restored from a copy of its disk looks like one that was restarted. Only the stream could tell them apart.
	if b.restarted && gap.StreamLost {
		gap.ServerChanged = true
	}
	return gap
}

// compare reconciles what lies beyond the bookmark, and starts a term in which this relay alone publishes.
func (r *relay) compare(ctx context.Context) (*term, error) {
	var mark bookmark
	const markSQL = `SELECT stream, position, server <> server_identity(), life <> database_life(), went_on, database_life() FROM bookmark`
	err := r.ledger.control.QueryRow(ctx, markSQL).
		Scan(&mark.stream, &mark.position, &mark.serverChanged, &mark.restarted, &mark.wentOn, &mark.life)
	if err != nil {
		return nil, err
	}
	// The bookmark is read first: a relay that is being replaced may still move it.
	stream, err := r.publisher.State(ctx)
	if err != nil {
		return nil, &unreachableError{err}
	}
	gap := mark.gapTo(stream)
	if gap.First <= gap.Last || gap.ServerChanged || gap.StreamLost {
		if err := r.reconcile(ctx, gap); err != nil {
			return nil, err
		}
	}
	t := newTerm(r, rand.Text(), stream)
	return t, r.job.Transact(ctx, func(tx *Tx) error {
		tx.Queue(`UPDATE bookmark SET server = server_identity(), life = $1, stream = $2, position = $3, went_on = false`,
			mark.life, stream.Identity, stream.Last)
		tx.Queue(`DELETE FROM clearance`)
		tx.Queue(`INSERT INTO clearance VALUES ($1, $2)`, mark.life, t.name)
		// This fails if the database has begun another life since the bookmark was read.
		tx.Queue(`SELECT require_clearance($1)`, t.name)
		return nil
	})
}

// unreachableError reports that the stream cannot be looked at now.
type unreachableError struct{ error }

// goOnUncompared lets calls go on while the broker is down, unless the database
// is another than before. Their messages still wait for the comparison.
func (r *relay) goOnUncompared(ctx context.Context) error {
	batch := new(pgx.Batch)
	batch.Queue(`DELETE FROM clearance WHERE life <> database_life()`)
	batch.Queue(`WITH cleared AS (
			INSERT INTO clearance SELECT database_life(), '' FROM bookmark
			WHERE server = server_identity() AND NOT EXISTS (SELECT FROM clearance) RETURNING term)
		UPDATE bookmark SET went_on = true WHERE EXISTS (SELECT FROM cleared)`)
	return r.ledger.control.SendBatch(ctx, batch).Close()
}
