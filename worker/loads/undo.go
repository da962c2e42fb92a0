package loads

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads/lines"
	"github.com/datacall/datacall/worker/model"
)

// ActionUndo is the action of a run that backs another out.
const ActionUndo = "undo"

// Undo backs a feed's run out, as a run of its own, which it returns. It is
// refused while a later run builds on that one.
func (s *Service) Undo(ctx context.Context, by model.Caller, feed string, id int64) (*model.LoadRun, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	found, err := s.find(ctx, id)
	if err != nil {
		return nil, err
	} else if found.Feed != feed {
		return nil, model.NotFound("run %d is not one of the feed %s", id, feed)
	}
	var undo *model.LoadRun
	err = s.Write(ctx, tablesOf(found), func(ctx context.Context, tx *ledger.Tx, _ *pgx.Conn) (err error) {
		undo, err = s.undo(ctx, tx, id, by.Name)
		return err
	})
	if err != nil {
		return nil, Explain(err)
	}
	return undo, nil
}

func (s *Service) undo(ctx context.Context, tx *ledger.Tx, id int64, by string) (*model.LoadRun, error) {
	undone, err := s.takeBack(ctx, tx, id)
	if err != nil {
		return nil, err
	}
	return s.recordUndo(ctx, tx, undone, by)
}

// takenBack is a run whose rows have been put back as they were, which is yet to be recorded.
type takenBack struct {
	run     *model.LoadRun
	tables  []bulk.TableResult
	started time.Time
}

// takeBack changes only the tables and their journals. After an error the caller must roll back.
func (s *Service) takeBack(ctx context.Context, tx *ledger.Tx, id int64) (*takenBack, error) {
	started := time.Now()
	conn, err := tx.Conn(ctx)
	if err != nil {
		return nil, err
	}
	run, err := lockRun(ctx, tx, id)
	if err != nil {
		return nil, err
	}
	journaled, err := s.undoable(ctx, conn, run)
	if err != nil {
		return nil, err
	}
	tables, err := bulk.Undo(ctx, conn, s.config.Schemas, id, journaled)
	if refusal, ok := errors.AsType[*bulk.Refusal](err); ok {
		return nil, model.Conflict("run %d cannot be undone: %v", id, refusal)
	}
	if err != nil {
		return nil, err
	}
	return &takenBack{run: run, tables: tables, started: started}, lines.Undo(ctx, conn, id, journaled)
}

// recordUndo marks the run as undone, opens again the rejects that it closed, and adds the undo to the history.
func (s *Service) recordUndo(ctx context.Context, tx *ledger.Tx, undone *takenBack, by string) (*model.LoadRun, error) {
	run := undone.run
	undo := &model.LoadRun{
		State: model.LoadRunning, Action: ActionUndo, Feed: run.Feed, Source: fmt.Sprint("run ", run.ID), By: by, StartedAt: undone.started,
	}
	countRows(undo, undone.tables)
	missing := run.Inserted - undo.Deleted - undo.Updated
	if missing > 0 && run.Updated == 0 && len(undo.Notes) == 0 {
		undo.Notes = append(undo.Notes, fmt.Sprintf("%d of its rows were no longer there as it had written them", missing))
	}
	var reopened []int64
	tx.Queue(`WITH reopened AS (UPDATE load_rejects SET settled_by = NULL WHERE settled_by = $1 RETURNING run)
		SELECT array_agg(DISTINCT run) FROM reopened`, run.ID).QueryRow(func(row pgx.Row) error { return row.Scan(&reopened) })
	if err := insertRun(ctx, tx, undo); err != nil {
		return nil, err
	}
	tx.Queue(`UPDATE load_runs SET state = 'undone', report = jsonb_set(report, '{decided_by}', to_jsonb($2::text))
		WHERE id = $1`, run.ID, by)
	recount(tx, append(reopened, run.ID))
	advance(tx, undo, undone.tables, revision{kind: "undone", closed: run.OpenRejects + run.DismissedRejects})
	undo.State = model.LoadApplied
	return undo, s.end(ctx, tx, undo, model.LoadRunning)
}

func (s *Service) undoable(ctx context.Context, conn *pgx.Conn, run *model.LoadRun) ([]bulk.Journaled, error) {
	if err := checkFormat(ctx, conn, run.ID); err != nil {
		return nil, err
	}
	var journals []keptJournal
	var expired bool
	var later *int64
	// A change to rows of unknown runs may have been to those whose earlier versions would be put back.
	err := conn.QueryRow(ctx, `SELECT written, expired, (
			SELECT max(later.run) FROM load_versions AS own
			JOIN load_revisions AS revision ON revision.table_name = own.table_name AND revision.version > own.version
			AND (revised = $1 OR revised = 0 AND $2)
			JOIN load_versions AS later ON (later.table_name, later.version) = (revision.table_name, revision.version)
			JOIN load_runs AS other ON other.id = later.run AND other.state = 'applied'
			WHERE own.run = $1)
		FROM load_runs WHERE id = $1`, run.ID, run.Updated > 0).Scan(&journals, &expired, &later)
	switch {
	case err != nil:
		return nil, err
	case run.State != model.LoadApplied:
		return nil, model.Conflict("run %d is %s, and only one that is applied can be undone", run.ID, run.State)
	case len(journals) == 0:
		return nil, model.Conflict("run %d is itself an undo: run the feed again instead", run.ID)
	case later != nil:
		return nil,
			model.Conflict("run %d has since changed or corrected what run %d loaded, and would have to be undone first", *later, run.ID)
	case expired && run.Updated+run.Deleted > 0:
		return nil, model.Conflict("the rows that run %d changed or deleted are past loads.retention, and cannot be put back", run.ID)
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
