package loads

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/loads/lines"
)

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
				target.Journal = lines.JournalName(journal.ID)
				continue
			}
			if err := lines.JournalName(journal.ID).Clear(ctx, conn, target.Table); err != nil {
				return err
			}
			target.Others = append(target.Others, lines.JournalName(journal.ID))
		}
	}
	return nil
}

func hasRows(ctx context.Context, conn *pgx.Conn, plan *bulk.Plan, run int64) (bool, error) {
	for _, target := range plan.Targets {
		if left, err := target.Journal.HasRows(ctx, conn, target.Table, run); left || err != nil {
			return left, err
		}
	}
	return false, nil
}
