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
