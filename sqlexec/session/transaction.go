package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

// Transaction is one use of a session, which nothing ever commits.
type Transaction struct {
	*Conn
	// Ctx ends when the run is aborted, and its cause says why.
	Ctx  context.Context
	Role *Role

	// The snapshot's details are set by the first sync.
	HDSVersion string
	Packs      packs.Installed
	Snapshot   string
	SnapshotAt time.Time
	// current is the statement that was sent last.
	current script.Statement
	// clean means that the transaction is over and the session's state is gone.
	clean bool
}

func begin(ctx context.Context, r *Role, s *Conn) *Transaction {
	t := &Transaction{Conn: s, Ctx: ctx, Role: r}
	t.QueueBegin()
	return t
}

func (t *Transaction) QueueBegin() {
	t.clean, t.Changed = false, ""
	t.SendOwn(BeginSQL(t.Ctx)+"; SELECT "+sqltext.Name(t.Role.Schemas.Patterns)+
		".hds_version(), pg_catalog.pg_current_snapshot(), pg_catalog.now()",
		func(values [][]byte) (err error) {
			t.HDSVersion, t.Snapshot = string(values[0]), string(values[1])
			t.SnapshotAt, err = time.Parse("2006-01-02 15:04:05+00", string(values[2]))
			return err
		})
	t.Packs = nil
	t.SendOwn(registry.KindPack.ReadSQL(), func(values [][]byte) error {
		t.Packs = append(t.Packs, packs.Summary{})
		return json.Unmarshal(values[0], &t.Packs[len(t.Packs)-1])
	})
}

// QueueSnapshotCheck fails a pattern that has seen a second snapshot. Postgres 15
// allows RESET transaction_isolation in mid-transaction.
func (t *Transaction) QueueSnapshotCheck() {
	t.SendOwn("SELECT pg_catalog.pg_current_snapshot()", func(values [][]byte) error {
		if string(values[0]) != t.Snapshot {
			return findings.Errorf("the pattern changed its transaction's isolation level")
		}
		return nil
	})
}

// queueRollback also drops what outlives a rollback: advisory locks, prepared
// statements and the last values of sequences. It flushes the session's counts of
// scans, so that the next transaction's start at zero.
func (t *Transaction) queueRollback() {
	t.SendOwn("ROLLBACK; SELECT pg_catalog.pg_stat_force_next_flush()", nil)
	t.send(reply{done: func(pgconn.CommandTag) { t.clean = true }}, &pgproto3.Query{String: "DISCARD ALL"})
}

// Rollback fails unless the session is fit to use again.
func (t *Transaction) Rollback() error {
	if t.clean && !t.Broken {
		return nil
	}
	t.queueRollback()
	return t.Sync()
}

// Describe returns the columns of a statement's result without running it, or
// nil if it has no result.
func (t *Transaction) Describe(statement script.Statement) ([]pgproto3.FieldDescription, error) {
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
	err := t.syncChecked()
	return fields, err
}

// queueExecute sends a statement alone over the extended protocol, which refuses
// a second one in the same text.
func (t *Transaction) queueExecute(statement script.Statement, to reply) error {
	// Outside a transaction the statement would commit, so first see that we are in one.
	if len(t.pending) > 0 {
		if err := t.syncChecked(); err != nil {
			return err
		}
	}
	if !t.InTransaction {
		return findings.Errorf("the pattern ended its transaction").At(t.current.Place)
	}
	t.current = statement
	request := []pgproto3.FrontendMessage{&pgproto3.Parse{Query: statement.SQL}, &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Sync{}}
	if t.parsed != "" && t.parsed == statement.SQL {
		request = request[1:]
	}
	t.send(to, request...)
	return nil
}

// syncChecked syncs, and blames the current statement for what is its fault.
func (t *Transaction) syncChecked() error {
	err := t.Sync()
	raised, fromServer := err.(*pgconn.PgError) //nolint:errorlint // A sink's error is wrapped, and not the pattern's.
	switch {
	case t.Snapshot == "":
		return err
	case fromServer && !fault.IsFatal(raised) && !fault.Passes(raised):
		return raisedError(raised, t.current)
	case err == nil && t.Changed != "":
		return findings.Errorf("a pattern cannot change %s, which is fixed at %q", t.Changed, pinned[t.Changed]).At(t.current.Place)
	}
	return err
}

// explain gives the error that a caller sees, once the session has been dealt with.
func (t *Transaction) explain(parent context.Context, err error) error {
	if _, lost := err.(LostError); lost { //nolint:errorlint // As in syncChecked.
		return t.explainLoss(parent, err)
	}
	raised, fromServer := err.(*pgconn.PgError) //nolint:errorlint // As in syncChecked.
	switch {
	case !fromServer:
		return err
	case t.Ctx.Err() != nil:
		return t.explainLoss(parent, err)
	case t.Snapshot == "":
		return fault.New(fault.Outage, fmt.Errorf("%w: %w", errNotBegun, err))
	case raised.Code == fault.AdminShutdown && !t.Role.Keeper.serverOutlived(t.backend):
		return fault.New(fault.Interrupted, errors.New("the database server shut down during the run"))
	case fault.IsFatal(raised):
		return fault.New(fault.Passing, fmt.Errorf("the pattern's backend was ended (SQLSTATE %s)", raised.Code))
	case fault.Passes(raised):
		return fault.New(fault.Passing, &fault.PassingError{Cause: raisedError(raised, t.current)})
	}
	return raisedError(raised, t.current)
}

func (t *Transaction) explainLoss(parent context.Context, err error) error {
	cause := context.Cause(t.Ctx)
	limit, limited := errors.AsType[*findings.PatternError](cause)
	switch {
	case parent.Err() != nil:
		return fmt.Errorf("the run was stopped: %w", parent.Err())
	case limited && t.Snapshot != "":
		return limit.At(t.current.Place)
	case errors.Is(cause, errClosed):
		return errClosed
	case t.Snapshot == "":
		return fault.New(fault.Outage, fmt.Errorf("%w: %w", errNotBegun, err))
	}
	return fault.New(fault.Interrupted, fmt.Errorf("the connection to the database was lost during the run: %w", err))
}
