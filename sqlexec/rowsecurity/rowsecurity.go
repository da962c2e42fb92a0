// Package rowsecurity keeps row-level security from hiding rows from the worker
// in silence. A table whose policies apply is refused, unless the carrier has
// listed it in the setting row_filters.
package rowsecurity

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const advice = "let the worker's role see all of it, or list the table under row_filters if the filter is meant"

// Refusal is a table of which only a part could be seen.
type Refusal struct {
	// Table is empty where Postgres refused, and message then names the table.
	Table   string
	message string
}

func (r *Refusal) Error() string {
	if r.Table == "" {
		return r.message + ": " + advice
	}
	return fmt.Sprintf("row-level security may hide rows of %s: %s", r.Table, advice)
}

// Explain turns the error that Postgres raises after [Require] into a [*Refusal], and returns any other as it is.
func Explain(err error) error {
	raised, ok := errors.AsType[*pgconn.PgError](err)
	if ok && raised.Routine == "check_enable_rls" {
		return &Refusal{message: raised.Message}
	}
	return err
}

// securedSQL lists the tables with row-level security among the relations $2 of
// schema $1, and behind those that are views. A view reads with its owner's rights,
// so a table behind one counts even if its policies do not apply to the worker.
const securedSQL = `WITH RECURSIVE reached (relation, behind_view) AS (
		SELECT to_regclass(format('%I.%I', $1::text, name))::oid, false FROM unnest($2::text[]) AS name
		UNION
		SELECT refobjid, true FROM reached
		JOIN pg_class ON pg_class.oid = relation AND relkind = 'v'
		JOIN pg_rewrite ON ev_class = relation
		JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid AND refclassid = 'pg_class'::regclass)
	SELECT DISTINCT relname::text FROM reached JOIN pg_class ON oid = relation
	WHERE relrowsecurity AND (behind_view OR row_security_active(oid)) ORDER BY 1`

// Require sees to it that reading these relations of a schema hides no row, but
// for the tables in rowFilters. It holds until conn's transaction ends.
// Either it returns a [*Refusal], or the read fails with an error for [Explain].
func Require(ctx context.Context, conn *pgx.Conn, schema string, rowFilters []string, relations ...string) error {
	rows, _ := conn.Query(ctx, securedSQL, schema, relations)
	secured, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	isMeant := func(table string) bool { return slices.Contains(rowFilters, table) }
	if !slices.ContainsFunc(secured, isMeant) {
		// Postgres then refuses exactly the reads that a policy would filter, also within functions.
		_, err = conn.Exec(ctx, `SET LOCAL row_security = off`)
		return err
	}
	for _, table := range secured {
		if !isMeant(table) {
			return &Refusal{Table: table}
		}
	}
	return nil
}

// During is [Require] for one read in a transaction that goes on to write, and whose triggers expect policies to apply.
func During(ctx context.Context, conn *pgx.Conn, schema string, rowFilters []string, relation string, read func() error) error {
	if err := Require(ctx, conn, schema, rowFilters, relation); err != nil {
		return err
	}
	if err := read(); err != nil {
		return Explain(err)
	}
	_, err := conn.Exec(ctx, `SET LOCAL row_security TO DEFAULT`)
	return err
}
