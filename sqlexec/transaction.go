package sqlexec

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/datacall/datacall/sqlexec/script"
)

// transaction is one use of a session, which nothing ever commits.
type transaction struct {
	*session
	// ctx ends when the run is aborted, and its cause says why.
	ctx  context.Context
	role *role

	// The snapshot's details are set by the first sync.
	hdsVersion string
	snapshot   string
	snapshotAt time.Time
	// current is the statement that was sent last.
	current script.Statement
	// clean means that the transaction is over and the session's state is gone.
	clean bool
}

func begin(ctx context.Context, r *role, s *session) *transaction {
	t := &transaction{session: s, ctx: ctx, role: r}
	t.queueBegin()
	return t
}

func (t *transaction) queueBegin() {
	t.clean, t.changed = false, ""
	t.sendOwn("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT "+quoteName(t.role.schemas.Patterns)+
		".hds_version(), pg_catalog.pg_current_snapshot(), pg_catalog.now()",
		func(values [][]byte) (err error) {
			t.hdsVersion, t.snapshot = string(values[0]), string(values[1])
			t.snapshotAt, err = time.Parse("2006-01-02 15:04:05+00", string(values[2]))
			return err
		})
}

// queueSnapshotCheck fails a pattern that has seen a second snapshot. Postgres 15
// allows RESET transaction_isolation in mid-transaction.
func (t *transaction) queueSnapshotCheck() {
	t.sendOwn("SELECT pg_catalog.pg_current_snapshot()", func(values [][]byte) error {
		if string(values[0]) != t.snapshot {
			return patternErrorf("the pattern changed its transaction's isolation level")
		}
		return nil
	})
}

// queueRollback also drops what outlives a rollback: advisory locks, prepared
// statements and the last values of sequences. It flushes the session's counts of
// scans, so that the next transaction's start at zero.
func (t *transaction) queueRollback() {
	t.sendOwn("ROLLBACK; SELECT pg_catalog.pg_stat_force_next_flush()", nil)
	t.send(reply{done: func(pgconn.CommandTag) { t.clean = true }}, &pgproto3.Query{String: "DISCARD ALL"})
}

// rollback fails unless the session is fit to use again.
func (t *transaction) rollback() error {
	if t.clean && !t.broken {
		return nil
	}
	t.queueRollback()
	return t.sync()
}

// describe returns the columns of a statement's result without running it, or
// nil if it has no result.
func (t *transaction) describe(statement script.Statement) ([]pgproto3.FieldDescription, error) {
	var fields []pgproto3.FieldDescription
	t.current = statement
	t.send(reply{columns: func(described []pgproto3.FieldDescription) error {
		fields = make([]pgproto3.FieldDescription, len(described))
		for i, field := range described {
			field.Name = bytes.Clone(field.Name)
			fields[i] = field
		}
		return nil
	}}, &pgproto3.Parse{Query: statement.SQL}, &pgproto3.Describe{ObjectType: 'S'}, &pgproto3.Sync{})
	t.parsed = statement.SQL
	err := t.settle()
	return fields, err
}

// queueExecute sends a statement alone over the extended protocol, which refuses
// a second one in the same text.
func (t *transaction) queueExecute(statement script.Statement, to reply) error {
	// Outside a transaction the statement would commit, so first see that we are in one.
	if len(t.pending) > 0 {
		if err := t.settle(); err != nil {
			return err
		}
	}
	if !t.inTransaction {
		return patternErrorf("the pattern ended its transaction").at(t.current.Place)
	}
	t.current = statement
	request := []pgproto3.FrontendMessage{&pgproto3.Parse{Query: statement.SQL}, &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Sync{}}
	if t.parsed != "" && t.parsed == statement.SQL {
		request = request[1:]
	}
	t.send(to, request...)
	return nil
}

// settle syncs, and blames the current statement for what is its fault.
func (t *transaction) settle() error {
	err := t.sync()
	raised, fromServer := err.(*pgconn.PgError) //nolint:errorlint // A sink's error is wrapped, and not the pattern's.
	switch {
	case t.snapshot == "":
		return err
	case fromServer && !isFatal(raised) && !passes(raised):
		return raisedError(raised, t.current)
	case err == nil && t.changed != "":
		return patternErrorf("a pattern cannot change %s, which is fixed at %q", t.changed, pinned[t.changed]).at(t.current.Place)
	}
	return err
}

// explain gives the error that a caller sees, once the session has been dealt with.
func (t *transaction) explain(parent context.Context, err error) error {
	if _, lost := err.(lostError); lost { //nolint:errorlint // As in settle.
		return t.explainLoss(parent, err)
	}
	raised, fromServer := err.(*pgconn.PgError) //nolint:errorlint // As in settle.
	switch {
	case !fromServer:
		return err
	case t.ctx.Err() != nil:
		return t.explainLoss(parent, err)
	case t.snapshot == "":
		return &faultError{Outage, fmt.Errorf("%w: %w", errNotBegun, err)}
	case raised.Code == adminShutdown && !t.role.keeper.serverOutlived(t.backend):
		return &faultError{Interrupted, errors.New("the database server shut down during the run")}
	case isFatal(raised):
		return &faultError{Passing, fmt.Errorf("the pattern's backend was ended (SQLSTATE %s)", raised.Code)}
	case passes(raised):
		return &faultError{Passing, &PassingError{raisedError(raised, t.current)}}
	}
	return raisedError(raised, t.current)
}

func (t *transaction) explainLoss(parent context.Context, err error) error {
	cause := context.Cause(t.ctx)
	limit, limited := errors.AsType[*PatternError](cause)
	switch {
	case parent.Err() != nil:
		return fmt.Errorf("the run was stopped: %w", parent.Err())
	case limited && t.snapshot != "":
		return limit.at(t.current.Place)
	case errors.Is(cause, errClosed):
		return errClosed
	case t.snapshot == "":
		return &faultError{Outage, fmt.Errorf("%w: %w", errNotBegun, err)}
	}
	return &faultError{Interrupted, fmt.Errorf("the connection to the database was lost during the run: %w", err)}
}
