package hds

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// asAdministrator runs work on a connection of its own. Closing that rolls back
// whatever work left open.
func asAdministrator(ctx context.Context, adminURL string, work func(*pgx.Conn) error) error {
	config, err := pgx.ParseConfig(adminURL)
	if err != nil {
		// The parser's message quotes the URL, and can hide the password only where it finds it.
		return errors.New("the administrator's URL is not a valid libpq URL, or names a file that cannot be read")
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	return withHint(work(conn))
}

// withHint adds the detail and next step that Postgres gave, which pgx leaves out of the message.
func withHint(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		for _, line := range []string{refusal.Detail, refusal.Hint} {
			if line != "" {
				err = fmt.Errorf("%w\n%s", err, line)
			}
		}
	}
	return err
}

// session is a transaction in which the queries of sql/ can run.
type session struct {
	tx pgx.Tx
	names
}

// inSession commits if work succeeds. Its settings end with the transaction.
func inSession(ctx context.Context, conn *pgx.Conn, with names, work func(session) error) error {
	// Read committed, whatever the default: a query that follows a lock must see what its last holder did.
	return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		settings, err := with.render("settings.sql")
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, settings); err != nil {
			return err
		}
		return work(session{tx: tx, names: with})
	})
}

// query returns the rows of a file in sql/, by column position. It leaves no prepared statement behind.
func query[Row any](ctx context.Context, s session, file string, args ...any) ([]Row, error) {
	sql, err := s.render(file)
	if err != nil {
		return nil, err
	}
	rows, err := s.tx.Query(ctx, sql, append([]any{pgx.QueryExecModeDescribeExec}, args...)...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
}
