package hds

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
)

// Normalize returns a carrier's definition as it is to be stored, with each expression as Postgres writes it back.
// It runs in conn's open transaction on the worker's role, and leaves only Postgres's catalog on its search path.
// An expression that is no check of a record gives a [*pgconn.PgError], which names it.
func Normalize(ctx context.Context, conn *pgx.Conn, schemas Schemas, table edits.Table) (edits.Table, error) {
	for _, expression := range table.Expressions() {
		if err := checkEnclosed(ctx, conn, expression.SQL); err != nil {
			return table, fmt.Errorf("%s, %s: %w", table.Name, expression.About, err)
		}
	}
	if _, err := conn.Exec(
		ctx,
		`SELECT pg_catalog.set_config('datacall.definitions', $1::json::text, true)`,
		[]edits.Table{table},
	); err != nil {
		return table, err
	}
	if err := run(ctx, conn, names{Schemas: schemas}, "settings.sql", "definitions.sql"); err != nil {
		return table, err
	}
	var normalized edits.Table
	err := conn.QueryRow(ctx, `SELECT current_setting('datacall.definitions')::json -> 0`).Scan(&normalized)
	return normalized, err
}

// checkEnclosed refuses text that could close the parenthesis that it is put in next. It has Postgres
// read the text inside brackets, as the body of a function, of which only the grammar is checked.
func checkEnclosed(ctx context.Context, conn *pgx.Conn, expression string) error {
	_, err := conn.PgConn().Prepare(ctx, "", "CREATE FUNCTION unused() RETURNS void RETURN ARRAY["+expression+"\n]", nil)
	return err
}

// RefreshSuspects brings the suspects views into line with the carrier's own edits,
// in conn's open transaction on the worker's role. It leaves only Postgres's catalog
// on that transaction's search path. A view that now reads a withheld column is no longer exposed.
func RefreshSuspects(ctx context.Context, conn *pgx.Conn, setup Setup) error {
	pattern, err := pgx.ParseConfig(setup.PatternURL)
	if err != nil {
		return errors.New("the pattern role's URL is not a valid libpq URL")
	}
	return run(ctx, conn, names{Schemas: setup.Schemas, Pattern: role{Name: pattern.User}}, "settings.sql", "views.sql")
}

// run runs files of sql/ in conn's open transaction.
func run(ctx context.Context, conn *pgx.Conn, with names, files ...string) error {
	for _, file := range files {
		sql, err := with.render(file)
		if err != nil {
			return err
		}
		if _, err := conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}
