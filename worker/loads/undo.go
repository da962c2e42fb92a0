package loads

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
)

// ActionUndo is the action of a run that backs another out.
const ActionUndo = "undo"

// Undo backs a feed's run out, as a run of its own, which it returns. It is
// refused while a later run builds on that one.
func (s *Service) Undo(ctx context.Context, by client.Caller, feed string, id int64) (*client.LoadRun, error) {
	if err := by.Need(client.Admin); err != nil {
		return nil, err
	}
	found, err := s.find(ctx, id)
	if err != nil {
		return nil, err
	} else if found.Feed != feed {
		return nil, client.NotFound("run %d is not one of the feed %s", id, feed)
	}
	undo := &client.LoadRun{State: client.LoadRunning, Action: ActionUndo, Feed: feed, Source: fmt.Sprint("run ", id), By: by.Name, StartedAt: time.Now()}
	err = s.transact(ctx, func(tx *ledger.Tx, conn *pgx.Conn) error {
		Lock(tx, tablesOf(found)...)
		run, err := lockRun(ctx, tx, id)
		if err != nil {
			return err
		}
		journaled, err := s.undoable(ctx, conn, run)
		if err != nil {
			return err
		}
		tables, err := bulk.Undo(ctx, conn, s.config.Schemas, id, journaled)
		if refusal, ok := errors.AsType[*bulk.Refusal](err); ok {
			return client.Conflict("run %d cannot be undone: %v", id, refusal)
		} else if err != nil {
			return err
		}
		countRows(undo, tables)
		if missing := run.Inserted + run.Updated - undo.Deleted - undo.Updated; missing > 0 && run.Updated == 0 && len(undo.Notes) == 0 {
			undo.Notes = append(undo.Notes, fmt.Sprintf("%d of its rows were no longer there as it had written them", missing))
		}
		if err := insertRun(ctx, tx, undo); err != nil {
			return err
		}
		var reopened []int64
		err = conn.QueryRow(ctx, `WITH reopened AS (UPDATE load_rejects SET settled_by = NULL WHERE settled_by = $1 RETURNING run)
			SELECT array_agg(DISTINCT run) FROM reopened`, id).Scan(&reopened)
		if err != nil {
			return err
		}
		tx.Queue(`UPDATE load_runs SET state = 'undone', report = jsonb_set(report, '{decided_by}', to_jsonb($2::text)) WHERE id = $1`, id, by.Name)
		recount(tx, append(reopened, id))
		advance(tx, undo, tables, revision{kind: "undone", settled: run.OpenRejects})
		queueMadeStale(tx, undo)
		if err := tx.Flush(ctx); err != nil {
			return err
		}
		undo.State = client.LoadApplied
		return s.end(ctx, tx, undo, client.LoadRunning)
	})
	if err != nil {
		return nil, Explain(err)
	}
	return undo, nil
}

func (s *Service) undoable(ctx context.Context, conn *pgx.Conn, run *client.LoadRun) ([]bulk.Journaled, error) {
	if err := checkFormat(ctx, conn, run.ID); err != nil {
		return nil, err
	}
	var journals []written
	var expired bool
	var later *int64
	// A change to rows of unknown runs may have been to those whose earlier versions would be put back.
	err := conn.QueryRow(ctx, `SELECT written, expired, (
			SELECT max(later.run) FROM load_versions AS own
			JOIN load_revisions AS revision ON revision.table_name = own.table_name AND revision.version > own.version AND (revised = $1 OR revised = 0 AND $2)
			JOIN load_versions AS later ON (later.table_name, later.version) = (revision.table_name, revision.version)
			JOIN load_runs AS other ON other.id = later.run AND other.state = 'applied'
			WHERE own.run = $1)
		FROM load_runs WHERE id = $1`, run.ID, run.Updated > 0).Scan(&journals, &expired, &later)
	switch {
	case err != nil:
		return nil, err
	case run.State != client.LoadApplied:
		return nil, client.Conflict("run %d is %s, and only one that is applied can be undone", run.ID, run.State)
	case len(journals) == 0:
		return nil, client.Conflict("run %d is itself an undo: run the feed again instead", run.ID)
	case later != nil:
		return nil, client.Conflict("run %d has since changed or corrected what run %d loaded, and would have to be undone first", *later, run.ID)
	case expired && run.Updated+run.Deleted > 0:
		return nil, client.Conflict("the rows that run %d changed or deleted are past loads.retention, and cannot be put back", run.ID)
	}
	var tables []bulk.Journaled
	for _, journal := range journals {
		table, err := bulk.Describe(ctx, conn, s.config.Schemas, journal.Table)
		if err != nil {
			return nil, err
		}
		if err := table.CheckVisible(s.config.RowFilters); err != nil {
			return nil, err
		}
		tables = append(tables, bulk.Journaled{Table: table, Journal: journal.Journal, Common: journal.Common})
	}
	return tables, nil
}
