package loads

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

const selectRuns = `SELECT report, record_values, id, state, progress, open_rejects, dismissed_rejects FROM load_runs`

func scanRun(row pgx.CollectableRow) (run model.LoadRun, err error) {
	var values *model.LoadValues
	var progress int64
	if err = row.Scan(&run, &values, &run.ID, &run.State, &progress, &run.OpenRejects, &run.DismissedRejects); values != nil {
		run.LoadValues = *values
	}
	if run.State == model.LoadRunning {
		run.Read = progress
	}
	return run, err
}

func oneRun(rows pgx.Rows, id int64) (*model.LoadRun, error) {
	run, err := pgx.CollectExactlyOneRow(rows, scanRun)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, model.NotFound("there is no run %d", id)
	}
	return &run, err
}

func (s *Service) find(ctx context.Context, id int64) (*model.LoadRun, error) {
	rows, _ := s.ledger.Pool().Query(ctx, selectRuns+` WHERE id = $1`, id)
	return oneRun(rows, id)
}

func lockRun(ctx context.Context, tx *ledger.Tx, id int64) (*model.LoadRun, error) {
	conn, err := tx.Conn(ctx)
	if err != nil {
		return nil, err
	}
	rows, _ := conn.Query(ctx, selectRuns+` WHERE id = $1 FOR UPDATE`, id)
	return oneRun(rows, id)
}

// WithoutValues leaves of a run only its counts: no key, reason, preview, error or amount.
func WithoutValues(run model.LoadRun) model.LoadRun {
	run.LoadValues = (model.LoadValues{})
	if run.Control != nil {
		c := *run.Control
		c.Read.Amount = ""
		c.Loaded.Amount = ""
		c.Filtered.Amount = ""
		c.Rejected.Amount = ""
		c.Totals = nil
		run.Control = &c
	}
	return run
}

// Show describes a run. Viewers get its counts only.
func (s *Service) Show(ctx context.Context, by model.Caller, id int64) (*model.LoadRun, error) {
	if err := s.sweep(ctx); err != nil {
		return nil, err
	}
	run, err := s.find(ctx, id)
	if err == nil {
		err = s.describeHeld(ctx, run)
	}
	if err != nil {
		return nil, err
	} else if !by.Has(model.Reviewer) {
		return new(WithoutValues(*run)), nil
	}
	if run.Rejected > 0 {
		list, err := s.Rejects(ctx, by, id, model.RejectFilter{Limit: listedRejects})
		if err != nil {
			return nil, err
		}
		run.Rejects = list.Rejects
	}
	return run, nil
}

// List returns a page of runs, with their counts only.
func (s *Service) List(ctx context.Context, _ model.Caller, filter model.LoadFilter) (*model.LoadList, error) {
	if err := s.sweep(ctx); err != nil {
		return nil, err
	}
	limit := cmp.Or(filter.Limit, 50)
	var runs []model.LoadRun
	err := s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Queue(`SET LOCAL plan_cache_mode = force_custom_plan`) // So that the filters that are not set fall away.
		tx.Queue(`SELECT report, NULL::jsonb, id, state, progress, open_rejects, dismissed_rejects FROM load_runs
			WHERE ($1 = '' OR feed = $1) AND ($2 = '' OR $2 = ANY (tables)) AND ($3 = '' OR state = $3)
			  AND (NOT $4 OR open_rejects > 0) AND ($5::bigint = 0 OR id < $5)
			ORDER BY id DESC LIMIT $6`, filter.Feed, filter.Table, filter.State, filter.OpenRejects, filter.Before,
			limit+1).Query(func(rows pgx.Rows) (err error) {
			runs, err = pgx.CollectRows(rows, scanRun)
			return err
		})
		return nil
	})
	list := &model.LoadList{Runs: runs}
	if len(runs) > limit {
		list.Runs, list.Next = runs[:limit], runs[limit-1].ID
	}
	for i, run := range list.Runs {
		list.Runs[i] = WithoutValues(run)
		err = cmp.Or(err, s.describeHeld(ctx, &list.Runs[i]))
	}
	return list, err
}
