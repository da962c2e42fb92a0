package loads

import (
	"context"
	_ "embed"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
)

//go:embed basis.sql
var basisSQL string

// QueueBasis fills basis, at tx's next flush, with the loads that were in a
// snapshot and with what casts doubt on them: open rejects, and held or late
// feeds. tables are the base tables that a result read, and snapshot is
// pg_current_snapshot() as text. For no tables it queues nothing.
//
// A reader of the tables goes through these steps, none of which adds a round trip:
//
//	loads.QueueBasis(tx, outcome.Tables, outcome.Snapshot, &basis) // with a flush that it makes anyway
//	loads.AddReader(tx, "call c1 version 1 run 2", &basis, false)  // keep basis with the result
//	manifest.Rejected = basis.Rejected                             // and if anything is missing, wait for a person
//	loads.MarkSent(tx, reader)                                     // when it leaves
//	loads.QueueStaleness(tx, reader, &revisions)                   // when it is shown
func QueueBasis(tx *ledger.Tx, tables []string, snapshot string, basis *client.LoadBasis) {
	if len(tables) > 0 {
		tx.Queue(basisSQL, tables, snapshot).QueryRow(func(row pgx.Row) error { return row.Scan(basis) })
	}
}

// ReadBasis is [QueueBasis] for a program that is not a worker, given the worker
// role's URL. Where no worker has made the ledger yet, nothing has been loaded.
func ReadBasis(ctx context.Context, url string, tables []string, snapshot string) (basis client.LoadBasis, err error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return basis, err
	}
	config.RuntimeParams["search_path"] = hds.LedgerSchema
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return basis, err
	}
	defer conn.Close(ctx)
	var exists bool
	if err := conn.QueryRow(ctx, `SELECT to_regclass('load_versions') IS NOT NULL`).Scan(&exists); err != nil || !exists {
		return basis, err
	}
	err = conn.QueryRow(ctx, basisSQL, tables, snapshot).Scan(&basis)
	return basis, err
}

// AddReader records that a result was made from basis. Its name is for people:
// a feed's notification lists the sent readers that the run made stale.
func AddReader(tx *ledger.Tx, reader string, basis *client.LoadBasis, sent bool) {
	var tables []string
	var versions []int64
	for _, table := range basis.Tables {
		tables, versions = append(tables, table.Table), append(versions, table.Version)
	}
	if len(tables) > 0 {
		tx.Queue(`INSERT INTO load_readers VALUES ($1, unnest($2::text[]), unnest($3::bigint[]), $4)
			ON CONFLICT (reader, table_name) DO UPDATE SET version = excluded.version, sent = excluded.sent`, reader, tables, versions, sent)
	}
}

// MarkSent records that a reader's result has left.
func MarkSent(tx *ledger.Tx, reader string) {
	tx.Queue(`UPDATE load_readers SET sent = true WHERE reader = $1`, reader)
}

// ForgetReader is for a result that no longer matters, as when its call is closed.
func ForgetReader(tx *ledger.Tx, reader string) {
	tx.Queue(`DELETE FROM load_readers WHERE reader = $1`, reader)
}

// QueueStaleness fills revisions, at tx's next flush, with the latest 20 reasons
// why a reader's result is stale, or with none. Rows that were only added are no
// reason, unless they correct rejects; nor is a run that has been undone since.
func QueueStaleness(tx *ledger.Tx, reader string, revisions *[]client.Revision) {
	tx.Queue(`SELECT table_name, run, feed, at, kind, revised FROM load_staleness WHERE reader = $1 ORDER BY run DESC, table_name, revised LIMIT 20`, reader).
		Query(func(rows pgx.Rows) (err error) {
			*revisions, err = pgx.AppendRows((*revisions)[:0], rows, pgx.RowToStructByPos[client.Revision])
			return err
		})
}

// Expect says when a feed will be late for its tables. A zero time is never.
func Expect(tx *ledger.Tx, feed string, tables []string, lateAt time.Time) {
	if lateAt.IsZero() {
		tx.Queue(`DELETE FROM load_deadlines WHERE feed = $1`, feed)
		return
	}
	tx.Queue(`INSERT INTO load_deadlines VALUES ($1, $2, $3)
		ON CONFLICT (feed) DO UPDATE SET tables = excluded.tables, late_at = excluded.late_at`, feed, tables, lateAt)
}
