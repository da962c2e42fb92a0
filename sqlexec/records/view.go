package records

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/rowsecurity"
)

// View says what a reader is about to read.
type View struct {
	Schema string
	// Tables are tables and views of the schema. One that does not exist is left for the reader to refuse.
	Tables []string
	// RowFilters names the tables whose row-level security is meant to hide rows.
	RowFilters []string
}

// pinSettings fixes every setting that shapes a value's text. It takes no snapshot.
const pinSettings = `SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO, MDY'; SET LOCAL intervalstyle = postgres;
	SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = hex; SET LOCAL lc_monetary = 'C'`

// Read runs read on one read-only snapshot that sees all of each table. conn must
// not be in a transaction. What Postgres holds against the request becomes a [*RequestError].
//
// A snapshot that is older than a TRUNCATE, a rewrite or a swap by rename sees the
// table as empty, so the tables are locked before the snapshot is taken.
func (v View) Read(ctx context.Context, conn *pgx.Conn, read func() error) error {
	lockable, err := v.lockable(ctx, conn)
	if err != nil {
		return err
	}
	start := pinSettings
	if len(lockable) > 0 {
		start += "; LOCK TABLE " + strings.Join(lockable, ", ") + " IN ACCESS SHARE MODE"
	}
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	return explain(pgx.BeginTxFunc(ctx, conn, options, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, start); err != nil {
			return err
		}
		if err := rowsecurity.Require(ctx, conn, v.Schema, v.RowFilters, v.Tables...); err != nil {
			return err
		}
		if err := read(); err != nil {
			return err
		}
		return checkNotRewritten(ctx, conn)
	}))
}

// lockable lists what LOCK takes, which also reaches partitions and the tables behind a view.
func (v View) lockable(ctx context.Context, conn *pgx.Conn) ([]string, error) {
	rows, _ := conn.Query(ctx, `SELECT format('%I.%I', nspname, relname) FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
		WHERE nspname = $1::text AND relname = ANY ($2::text[]) AND relkind IN ('r', 'p', 'v') ORDER BY relname`, v.Schema, v.Tables)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// checkNotRewritten covers what could not be locked first, such as a table that a
// view's function reads. pg_class shows the snapshot's files, and pg_relation_filenode today's.
func checkNotRewritten(ctx context.Context, conn *pgx.Conn) error {
	var table string
	err := conn.QueryRow(ctx, `SELECT relation::regclass::text FROM pg_locks LEFT JOIN pg_class ON oid = relation
		WHERE pid = pg_backend_pid() AND locktype = 'relation'
		  AND (oid IS NULL OR relkind IN ('r', 'm') AND relfilenode NOT IN (0, pg_relation_filenode(oid))) LIMIT 1`).Scan(&table)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	return &RequestError{Problem: fmt.Sprintf("%s was emptied or rewritten while it was being read: try again", table), Blocked: true}
}
