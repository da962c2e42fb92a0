package loads

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// A reject is closed by the later run that reads its record again: from a
// rejects file, by its key, or with the whole of its source or period. If the
// record is rejected again, that run's reject takes its place.

// rejectID is a run, and a number among its rejects.
type rejectID [2]int64

// closeSQL has run $1 close the rejects ($2, $3), and all those of the runs $4. $5 lists every run among them.
// A record is known again by the line that it corrects, or else by its key, or else by what is wrong with it.
const closeSQL = `WITH picked (run, number) AS (
		SELECT * FROM unnest($2::bigint[], $3::bigint[]) UNION SELECT run, number FROM load_rejects WHERE run = ANY ($4)
	), again AS (
		SELECT DISTINCT run, number FROM load_rejects,
			unnest(ARRAY[line || ' ' || reason, corrects, 'key ' || key, 'fault ' || field || reason]) AS mark
		WHERE run = ANY ($5) AND mark IN (
			SELECT CASE WHEN corrects <> '' THEN corrects WHEN key <> '' THEN 'key ' || key ELSE 'fault ' || field || reason END
			FROM load_rejects WHERE run = $1)
	), closed AS (
		UPDATE load_rejects AS r SET settled_by = $1, rejected_again = again.run IS NOT NULL
		FROM picked LEFT JOIN again USING (run, number)
		WHERE r.run = ANY ($5) AND (r.run, r.number) = (picked.run, picked.number) AND ` + isMissing + ` RETURNING r.run, rejected_again)
	SELECT count(*), array_agg(DISTINCT run), array_agg(DISTINCT run) FILTER (WHERE NOT rejected_again) FROM closed`

// closeRejects closes the rejects that an applied run has read again.
func closeRejects(ctx context.Context, tx *ledger.Tx, run *model.LoadRun, o *outcome, tables []bulk.TableResult) (r revision, err error) {
	reread, err := rereadRuns(ctx, tx, run, o, tables)
	if err != nil || len(o.Closes)+len(reread) == 0 {
		return r, err
	}
	var runs, numbers, touched []int64
	for _, id := range o.Closes {
		runs = append(runs, id[0])
		numbers = append(numbers, id[1])
	}
	// The planner takes the rejects of a recent run for one row, and would compare every pair.
	tx.Queue(`SET LOCAL enable_nestloop = off`)
	tx.Queue(closeSQL, run.ID, runs, numbers, reread, distinct(slices.Concat(runs, reread))).
		QueryRow(func(row pgx.Row) error { return row.Scan(&r.closed, &touched, &r.corrected) })
	tx.Queue(`SET LOCAL enable_nestloop TO DEFAULT`)
	err = tx.Flush(ctx)
	recount(tx, touched)
	return r, err
}

// rereadRuns lists the runs with rejects, all of whose records this run has read again or replaced.
// They are looked up apart, so that a run with nothing to close never reads the rejects of others.
func rereadRuns(ctx context.Context, tx *ledger.Tx, run *model.LoadRun, o *outcome, tables []bulk.TableResult) ([]int64, error) {
	conn, err := tx.Conn(ctx)
	if err != nil {
		return nil, err
	}
	var emptied []int64
	if o.replaces() {
		emptied, err = emptiedRuns(ctx, conn, &o.Plan, tables)
	}
	candidates := slices.Concat(emptied, o.Rereads)
	if err != nil || !o.Whole && len(candidates) == 0 {
		return nil, err
	}
	rows, _ := conn.Query(ctx, `SELECT id FROM load_runs
		WHERE open_rejects + dismissed_rejects > 0 AND feed = $2 AND id <> $1 AND ($3 OR id = ANY ($4))`, run.ID, run.Feed, o.Whole,
		candidates)
	return pgx.CollectRows(rows, pgx.RowTo[int64])
}

// emptiedRuns lists the overwritten runs that have no row left.
func emptiedRuns(ctx context.Context, conn *pgx.Conn, plan *bulk.Plan, tables []bulk.TableResult) (emptied []int64, err error) {
	var overwritten []int64
	for _, table := range tables {
		overwritten = append(overwritten, table.Overwrote...)
	}
	for _, run := range distinct(overwritten) {
		left, err := hasRows(ctx, conn, plan, run)
		if err != nil {
			return nil, err
		}
		if !left {
			emptied = append(emptied, run)
		}
	}
	return emptied, nil
}

func distinct(runs []int64) []int64 { return slices.Compact(slices.Sorted(slices.Values(runs))) }
