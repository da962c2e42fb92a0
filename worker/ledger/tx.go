package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Tx is a read-committed transaction that saves round trips. Statements wait
// in a batch until [Tx.Flush] or the commit, and no connection is taken before
// then. It is for one goroutine at a time.
type Tx struct {
	ledger *Ledger
	// job is set if the transaction belongs to one, and the next three say what becomes of it.
	job        *Job
	complete   bool
	repeat     time.Time
	checkpoint []byte

	pool  *pgxpool.Pool
	conn  *pgxpool.Conn
	batch *pgx.Batch

	entries  []Entry
	outgoing []Message
	// onRollback also runs if it is not known whether the commit succeeded.
	onCommit, onRollback []func()
}

// Transact commits what change does, unless it returns an error.
func (l *Ledger) Transact(ctx context.Context, change func(*Tx) error) error {
	tx := &Tx{ledger: l, pool: l.short, batch: new(pgx.Batch)}
	tx.Queue("BEGIN")
	defer tx.end(ctx)
	if err := change(tx); err != nil {
		return tx.explain(err)
	}
	tx.queueEntries()
	tx.queueOutgoing()
	tx.Queue("COMMIT").Exec(func(tag pgconn.CommandTag) error {
		if tag.String() != "COMMIT" {
			return pgx.ErrTxCommitRollback
		}
		return nil
	})
	if err := tx.Flush(ctx); err != nil {
		return tx.explain(err)
	}
	tx.onRollback = nil
	for _, hook := range tx.onCommit {
		hook()
	}
	return nil
}

// Long lets the transaction idle and scan, on the pool for long work. Call it
// before the first flush; later calls do nothing.
func (tx *Tx) Long() {
	if tx.conn != nil || tx.pool == tx.ledger.long {
		return
	}
	tx.pool = tx.ledger.long
	if tx.job != nil {
		tx.Queue(`SELECT set_config('application_name', $1, true)`, tx.job.sessionName(tx.job.Attempt))
	}
}

// Queue adds a statement to the batch. A callback on the result must not be
// what stops a commit, unless a [Tx.Flush] comes between them.
func (tx *Tx) Queue(sql string, args ...any) *pgx.QueuedQuery { return tx.batch.Queue(sql, args...) }

// Flush runs the queued statements in one round trip.
func (tx *Tx) Flush(ctx context.Context) error {
	if tx.conn == nil {
		conn, err := tx.pool.Acquire(ctx)
		if err != nil {
			return Outage(err)
		}
		tx.conn = conn
	}
	if tx.batch.Len() == 0 {
		return nil
	}
	batch := tx.batch
	tx.batch = new(pgx.Batch)
	return tx.conn.SendBatch(ctx, batch).Close()
}

// Conn flushes, and returns the connection for work that a batch cannot do,
// such as COPY. The transaction stays open on it.
func (tx *Tx) Conn(ctx context.Context) (*pgx.Conn, error) {
	if err := tx.Flush(ctx); err != nil {
		return nil, err
	}
	return tx.conn.Conn(), nil
}

// OnCommit runs hook once the commit has succeeded.
func (tx *Tx) OnCommit(hook func()) { tx.onCommit = append(tx.onCommit, hook) }

// explain marks the errors that are not the fault of the change.
func (tx *Tx) explain(err error) error {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == fenceSQLState && tx.job != nil {
		return ErrLeaseLost
	}
	if isUncompared(err) {
		tx.ledger.signals.send(topicOutbox) // An idle relay may not have noticed yet.
		return Outage(ErrUncompared)
	}
	if tx.conn != nil && (tx.conn.Conn().IsClosed() || readOnly(tx.conn.Conn())) {
		return Outage(err)
	}
	return err
}

func (tx *Tx) end(ctx context.Context) {
	for _, hook := range tx.onRollback {
		hook()
	}
	if tx.conn == nil {
		return
	}
	if conn := tx.conn.Conn(); !conn.IsClosed() && conn.PgConn().TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		// If this fails, the pool closes the connection, which rolls back too.
		_, _ = conn.Exec(ctx, "ROLLBACK")
	}
	tx.conn.Release()
}
