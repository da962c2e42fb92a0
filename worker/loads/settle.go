package loads

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads/mapping"
)

// A reject is settled by the later run that reads its record again: from a
// rejects file, by its key, or with the whole of its source or period. If the
// record is rejected again, that run's reject takes its place.

// watchedRejects bounds the open rejects, newest first, that one run can settle singly.
const watchedRejects = 200_000

// rejectID is a run, and a number among its rejects.
type rejectID [2]int64

// watchRejects has the program note the open rejects whose records it reads.
func (e *execution) watchRejects(ctx context.Context, program *mapping.Program) error {
	byLine, target := e.reader.Corrections(), e.outcome.Plan.Targets[0]
	if e.outcome.Whole || !byLine && len(target.Key) == 0 {
		return nil
	}
	rows, _ := e.conn.Query(ctx, `SELECT run, number, mark FROM load_runs JOIN load_rejects ON run = id,
			unnest(CASE WHEN $3 THEN ARRAY[line || ' ' || reason, nullif(corrects, line || ' ' || reason)] ELSE ARRAY[key] END) AS mark
		WHERE open_rejects > 0 AND (feed = $1 OR $3) AND $2 = ANY (tables) AND mark <> '' AND `+isOpen+` ORDER BY run DESC, number LIMIT $4`,
		e.run.Feed, target.Table.Name, byLine, watchedRejects)
	open := map[string][]rejectID{}
	var id rejectID
	var mark string
	_, err := pgx.ForEachRow(rows, []any{&id[0], &id[1], &mark}, func() error {
		open[mark] = append(open[mark], id)
		return nil
	})
	if len(open) == 0 {
		return err
	}
	program.Observe = func(key []byte, corrects string) {
		if found := open[corrects]; byLine && len(found) > 0 {
			e.outcome.Settles, open[corrects] = append(e.outcome.Settles, found[0]), found[1:]
		} else if found := open[string(key)]; !byLine && found != nil {
			e.outcome.Settles = append(e.outcome.Settles, found...)
			delete(open, string(key))
		}
	}
	return err
}

// settle closes the rejects that an applied run has read again. It returns their
// number, and the runs of those that it did not reject again.
func settle(ctx context.Context, tx *ledger.Tx, run *client.LoadRun, o *outcome, tables []bulk.TableResult) (settled int64, corrected []int64, err error) {
	conn, err := tx.Conn(ctx)
	if err != nil {
		return 0, nil, err
	}
	var runs, numbers, emptied []int64
	for _, id := range o.Settles {
		runs, numbers = append(runs, id[0]), append(numbers, id[1])
	}
	if o.replaces() {
		if emptied, err = emptiedRuns(ctx, conn, &o.Plan, tables); err != nil {
			return 0, nil, err
		}
	}
	// Looked up apart, so that a run with nothing to settle never reads the rejects of others.
	var reread, touched []int64
	if o.Whole || len(emptied) > 0 {
		err = conn.QueryRow(ctx, `SELECT array_agg(id) FROM load_runs WHERE open_rejects > 0 AND feed = $2 AND id <> $1 AND ($3 OR id = ANY ($4))`,
			run.ID, run.Feed, o.Whole, emptied).Scan(&reread)
	}
	if err != nil || len(runs)+len(reread) == 0 {
		return 0, nil, err
	}
	// The planner takes the rejects of a recent run for one row, and would compare every pair.
	tx.Queue(`SET LOCAL enable_nestloop = off`)
	tx.Queue(fmt.Sprintf(`WITH picked (run, number) AS (
			SELECT * FROM unnest($2::bigint[], $3::bigint[]) UNION SELECT run, number FROM load_rejects WHERE run = ANY ($4)
		), closed AS (
			UPDATE load_rejects SET settled_by = $1 WHERE run = ANY ($5) AND (run, number) IN (TABLE picked) AND %s RETURNING run, key, field
		), mended AS (
			SELECT key, field FROM closed EXCEPT ALL SELECT key, field FROM load_rejects WHERE run = $1
		)
		SELECT count(*), array_agg(DISTINCT run), (SELECT array_agg(DISTINCT run) FROM closed WHERE (key, field) IN (TABLE mended)) FROM closed`, isOpen),
		run.ID, runs, numbers, reread, slices.Compact(slices.Sorted(slices.Values(slices.Concat(runs, reread))))).
		QueryRow(func(row pgx.Row) error { return row.Scan(&settled, &touched, &corrected) })
	tx.Queue(`SET LOCAL enable_nestloop TO DEFAULT`)
	err = tx.Flush(ctx)
	recount(tx, touched)
	return settled, corrected, err
}

// emptiedRuns lists the overwritten runs that have no row left.
func emptiedRuns(ctx context.Context, conn *pgx.Conn, plan *bulk.Plan, tables []bulk.TableResult) (emptied []int64, err error) {
	var overwritten []int64
	for _, table := range tables {
		overwritten = append(overwritten, table.Overwrote...)
	}
	for _, run := range slices.Compact(slices.Sorted(slices.Values(overwritten))) {
		if holds, err := holdsRows(ctx, conn, plan, run); err != nil {
			return nil, err
		} else if !holds {
			emptied = append(emptied, run)
		}
	}
	return emptied, nil
}
