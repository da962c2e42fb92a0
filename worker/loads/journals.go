package loads

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/client"
)

func journalName(id int) bulk.Journal {
	return bulk.Journal(fmt.Sprintf("%s.journal_%d", hds.LedgerSchema, id))
}

// openJournals gives a feed's targets their journals.
func openJournals(ctx context.Context, conn *pgx.Conn, feed string, plan *bulk.Plan) error {
	for i := range plan.Targets {
		target := &plan.Targets[i]
		rows, _ := conn.Query(ctx, `WITH added AS (
				INSERT INTO load_journals (table_name, feed) SELECT $1, $2
				WHERE $2 <> '' AND NOT EXISTS (SELECT FROM load_journals WHERE table_name = $1 AND feed = $2) RETURNING id, feed)
			SELECT id, feed FROM load_journals WHERE table_name = $1 UNION ALL TABLE added`, target.Table.Name, feed)
		journals, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
			ID   int
			Feed string
		}])
		if err != nil {
			return err
		}
		for _, journal := range journals {
			if journal.Feed == feed {
				target.Journal = journalName(journal.ID)
				continue
			}
			if err := journalName(journal.ID).Clear(ctx, conn, target.Table); err != nil {
				return err
			}
			target.Others = append(target.Others, journalName(journal.ID))
		}
	}
	return nil
}

func holdsRows(ctx context.Context, conn *pgx.Conn, plan *bulk.Plan, run int64) (bool, error) {
	for _, target := range plan.Targets {
		if holds, err := target.Journal.Holds(ctx, conn, target.Table, run); holds || err != nil {
			return holds, err
		}
	}
	return false, nil
}

// checkRepeat refuses records that a keyless feed has loaded before, as long as any of their rows is there.
func (e *execution) checkRepeat(ctx context.Context, padded string) error {
	plan := &e.outcome.Plan
	if e.outcome.Digest == "" || e.outcome.replaces() || slices.ContainsFunc(plan.Targets, func(t bulk.Target) bool { return len(t.Key) > 0 }) {
		return nil
	}
	rows, _ := e.conn.Query(ctx, `SELECT id FROM load_runs WHERE digest IN ($1, $4) AND digest <> '' AND feed = $2 AND $3 = ANY (tables) AND state = 'applied'
		ORDER BY id DESC`, e.outcome.Digest, e.run.Feed, plan.Targets[0].Table.Name, padded)
	earlier, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	for _, run := range earlier {
		if e.run.Feed == "" {
			e.run.Notes = append(e.run.Notes, fmt.Sprintf("run %d loaded the same records, and without a key they are added again", run))
			break
		}
		if holds, err := holdsRows(ctx, e.conn, plan, run); err != nil {
			return err
		} else if holds {
			return client.Invalid("this file was loaded already, by run %d: to load it again, undo that run or use --replace", run)
		}
	}
	return err
}
