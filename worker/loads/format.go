package loads

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/model"
)

// storedFormat numbers what a run keeps for its accept and its undo: an [outcome],
// its records with their origins, and each [keptJournal]. It must go up when
// bulk's does, and with any change here that an earlier program would misread.
const storedFormat = bulk.Format

// checkFormat refuses a run that a later datacall stored. Workers of two versions share a ledger during an upgrade.
func checkFormat(ctx context.Context, conn *pgx.Conn, run int64) error {
	var format int
	if err := conn.QueryRow(ctx, `SELECT format FROM load_runs WHERE id = $1`, run).Scan(&format); err != nil {
		return err
	}
	if format > storedFormat {
		return model.Conflict("run %d was stored in format %d, and this datacall knows only %d: upgrade it", run, format, storedFormat)
	}
	return nil
}
