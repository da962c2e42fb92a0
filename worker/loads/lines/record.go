package lines

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/ledger"
)

// A [Locator]'s connection may have any search path.
const (
	writesTable = hds.LedgerSchema + ".load_writes"
	linesTable  = hds.LedgerSchema + ".load_lines"
)

// filenodesSQL lists the files of the table $2 and of its partitions. Rewriting or truncating one gives it another.
const filenodesSQL = `ARRAY(SELECT pg_relation_filenode(relid)
	FROM (SELECT relid FROM pg_partition_tree($2::text::regclass) UNION SELECT $2::text::regclass) AS members
	WHERE pg_relation_filenode(relid) IS NOT NULL)`

// Record keeps the lines of a write that has been kept, in its transaction.
func Record(ctx context.Context, conn *pgx.Conn, run int64, pending *bulk.Pending) error {
	traces, err := pending.Traces(ctx)
	if err != nil {
		return err
	}
	for _, trace := range traces {
		wasEmpty := func(t bulk.TableResult) bool { return t.Table == trace.Table.Name && t.WasEmpty }
		if slices.ContainsFunc(pending.Tables, wasEmpty) {
			if err := forgetTruncated(ctx, conn, run, trace.Table); err != nil {
				return err
			}
		}
		var write int64
		err := conn.QueryRow(ctx, `INSERT INTO `+writesTable+` (run, relation, filenodes, columns, whole, keyed, serial)
			VALUES ($1, $2::text::regclass, `+filenodesSQL+`, coalesce($3::text[], '{}'), $4, $5, $6) RETURNING id`,
			run, trace.Table.SQL, trace.Columns, trace.Whole, trace.Keyed, trace.Serial).Scan(&write)
		if err != nil {
			return err
		}
		if err := storeParts(ctx, conn, write, trace); err != nil {
			return err
		}
	}
	return seal(ctx, conn, run)
}

// forgetTruncated is for a table that was found empty. Rows that runs deleted keep their lines, since an undo may bring them back.
func forgetTruncated(ctx context.Context, conn *pgx.Conn, run int64, table *bulk.Table) error {
	_, err := conn.Exec(ctx, `DELETE FROM `+writesTable+`
		WHERE run <> $1 AND relation = $2::text::regclass AND NOT filenodes && `+filenodesSQL, run, table.SQL)
	return err
}

// ForgetDropped queues the removal of the lines of tables that have been dropped.
func ForgetDropped(tx *ledger.Tx) {
	tx.Queue(`DELETE FROM ` + writesTable + ` WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = relation)`)
}

// storeParts fingerprints the next part while Postgres stores the last.
func storeParts(ctx context.Context, conn *pgx.Conn, write int64, trace *bulk.Trace) error {
	var storing errgroup.Group
	number, current := 0, new(part)
	store := func() error {
		if err := storing.Wait(); err != nil || current.rows() == 0 {
			return err
		}
		values := []any{write, number, current.firstSerial, current.lastSerial, current.fingerprints, current.packedLines()}
		storing.Go(func() error {
			_, err := conn.Exec(ctx, `INSERT INTO `+linesTable+` VALUES ($1, $2, $3, $4, $5, $6)`, values...)
			return err
		})
		number++
		current = &part{fingerprints: make([]byte, 0, len(current.fingerprints))}
		return nil
	}
	err := trace.Rows(func(row bulk.TracedRow) error {
		current.add(int64(row.Line), row.Values, row.Serial)
		if current.rows() < partRows {
			return nil
		}
		return store()
	})
	if err == nil {
		err = store()
	}
	if failure := storing.Wait(); failure != nil {
		return failure
	}
	return err
}

// Undo forgets a run's lines, once [bulk.Undo] has put the earlier rows back. Those rows then have their earlier lines again.
func Undo(ctx context.Context, conn *pgx.Conn, run int64, tables []bulk.Journaled) error {
	_, err := conn.Exec(ctx, `DELETE FROM `+linesTable+` WHERE write IN (SELECT id FROM `+writesTable+` WHERE run = $1)`, run)
	if err != nil {
		return err
	}
	for _, t := range tables {
		_, err := conn.Exec(ctx, `INSERT INTO `+writesTable+` (run, relation, filenodes)
			VALUES ($1, $2::text::regclass, `+filenodesSQL+`)`, run, t.Table.SQL)
		if err != nil {
			return err
		}
	}
	return seal(ctx, conn, run)
}

// seal ends the range of transaction ids of a run's new writes. A new savepoint's id is
// above those of all earlier ones, and the only way to learn it is to write a row.
func seal(ctx context.Context, conn *pgx.Conn, run int64) error {
	const open = ` WHERE run = $1 AND last_xid IS NULL`
	batch := new(pgx.Batch)
	batch.Queue(`SAVEPOINT seal`)
	batch.Queue(`UPDATE `+writesTable+` SET run = run`+open, run)
	batch.Queue(`UPDATE `+writesTable+` SET last_xid = xmin`+open, run)
	batch.Queue(`RELEASE seal`)
	return conn.SendBatch(ctx, batch).Close()
}
