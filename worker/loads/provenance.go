package loads

import (
	"context"
	_ "embed"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

//go:embed provenance.sql
var provenanceSQL string

// QueueProvenance fills provenance, at tx's next flush, with the loads that were in a
// snapshot and with what casts doubt on them: rejects, and held or late feeds. tables are
// what a result read, and snapshot is pg_current_snapshot() as text. For no tables it queues nothing.
func QueueProvenance(tx *ledger.Tx, tables []string, snapshot string, provenance *model.LoadBasis) {
	if len(tables) > 0 {
		tx.Queue(provenanceSQL, tables, snapshot).QueryRow(func(row pgx.Row) error { return row.Scan(provenance) })
	}
}

// ReadProvenance is [QueueProvenance] for a program that is not a worker, given the worker
// role's URL. Where no worker has made the ledger yet, nothing has been loaded.
func ReadProvenance(ctx context.Context, url string, tables []string, snapshot string) (provenance model.LoadBasis, err error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return provenance, err
	}
	config.RuntimeParams["search_path"] = hds.LedgerSchema
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return provenance, err
	}
	defer conn.Close(ctx)
	var exists bool
	if err := conn.QueryRow(ctx, `SELECT to_regclass('load_versions') IS NOT NULL`).Scan(&exists); err != nil || !exists {
		return provenance, err
	}
	err = conn.QueryRow(ctx, provenanceSQL, tables, snapshot).Scan(&provenance)
	return provenance, err
}
