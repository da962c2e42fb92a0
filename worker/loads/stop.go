package loads

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// Stop fails a run that is running or waits for its turn, on any worker. A schedule does not take its file again.
func (s *Service) Stop(ctx context.Context, by model.Caller, id int64) (run *model.LoadRun, err error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	err = s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		run, err = lockRun(ctx, tx, id)
		if err != nil {
			return err
		}
		if run.State != model.LoadRunning {
			return model.Conflict("run %d is %s, not running", id, run.State)
		}
		run.DecidedBy = by.Name
		return s.abort(ctx, tx, run, "it was stopped by "+by.Name)
	})
	return run, err
}

// Outcome returns the run that a request started. If there is none, it records a
// failed one, so that the request cannot start a run should it still arrive.
func (s *Service) Outcome(ctx context.Context, by model.Caller, request string) (*model.LoadRun, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	id, err := s.runOfRequest(ctx, request)
	if errors.Is(err, pgx.ErrNoRows) {
		id, err = s.forestall(ctx, by, request)
	}
	if err != nil {
		return nil, ledger.Outage(err)
	}
	return s.Show(ctx, by, id)
}

func (s *Service) runOfRequest(ctx context.Context, request string) (id int64, err error) {
	err = s.ledger.Pool().QueryRow(ctx, `SELECT id FROM load_runs WHERE request_id = $1`, request).Scan(&id)
	return id, err
}

// forestall records a failed run for a request, unless the request has just started one. It returns whichever came first.
func (s *Service) forestall(ctx context.Context, by model.Caller, request string) (int64, error) {
	now := time.Now()
	report := model.LoadRun{Action: "load", By: by.Name, StartedAt: now, EndedAt: &now, Tables: []model.TableCounts{}}
	values := model.LoadValues{Error: "its request started no run"}
	_, err := s.ledger.Pool().Exec(ctx, `INSERT INTO load_runs (state, feed, tables, report, record_values, request_id)
		VALUES ('failed', '', '{}', $1, $2, $3) ON CONFLICT (request_id) DO NOTHING`, report, values, request)
	if err != nil {
		return 0, err
	}
	return s.runOfRequest(ctx, request)
}
