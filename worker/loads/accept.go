package loads

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/s2"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

var errMovedOn = errors.New("the table has moved on")

// Accept applies exactly the changes that a held run previewed, or refuses if its tables have moved on.
func (s *Service) Accept(ctx context.Context, by model.Caller, id int64) (*model.LoadRun, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	held, err := s.find(ctx, id)
	if err != nil {
		return nil, err
	}
	work, done := s.Detach(ctx)
	defer done()
	var percent atomic.Int64
	stopReporting := s.reportAccept(work, id, by.Name, &percent)
	defer stopReporting()
	err = s.Write(work, tablesOf(held), func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		return s.accept(ctx, tx, conn, by.Name, id, &percent)
	})
	if err != nil {
		return nil, explainHeld(err, id)
	}
	return s.Show(ctx, by, id)
}

func explainHeld(err error, id int64) error {
	if errors.Is(err, errMovedOn) {
		return model.Conflict("%v since run %d was held, so its preview is out of date: run it again, or reject it", err, id)
	}
	return Explain(err)
}

func (s *Service) accept(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn, by string, id int64, percent *atomic.Int64) error {
	run, o, err := takeHeld(ctx, tx, id)
	if err != nil {
		return err
	}
	if err := s.checkUnmoved(ctx, conn, id, &o.Plan); err != nil {
		return err
	}
	if o.Undoes != 0 {
		if _, err := s.undo(ctx, tx, o.Undoes, by); err != nil {
			return err
		}
	}
	pending, err := s.replay(ctx, conn, o, percent)
	if err != nil {
		return err
	}
	defer pending.Close()
	tables := pending.Tables
	if err := keep(ctx, conn, o.Plan.Run, pending); err != nil {
		return err
	}
	run.State, run.DecidedBy = model.LoadApplied, by
	if err := s.recordApplied(ctx, tx, run, o, tables); err != nil {
		return err
	}
	return s.end(ctx, tx, run, model.LoadHeld)
}

// checkUnmoved refuses tables that another run has changed since this one was held, or that have other columns now.
func (s *Service) checkUnmoved(ctx context.Context, conn *pgx.Conn, id int64, plan *bulk.Plan) error {
	var moved bool
	err := conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM load_versions
		WHERE table_name = ANY ($2) AND changed > 0 AND at > (SELECT alive_at FROM load_runs WHERE id = $1))`,
		id, targetNames(plan)).Scan(&moved)
	if err != nil {
		return err
	}
	for _, target := range plan.Targets {
		table, err := bulk.Describe(ctx, conn, s.config.Schemas, target.Table.Name)
		if err != nil {
			return err
		}
		if moved || !slices.EqualFunc(table.Columns, target.Table.Columns, bulk.Column.SameAs) {
			return errMovedOn
		}
	}
	return nil
}

// replay writes a held run's records again. It refuses if a change by hand makes any difference to what the write does.
// The caller closes the write.
func (s *Service) replay(ctx context.Context, conn *pgx.Conn, o *outcome, percent *atomic.Int64) (*bulk.Pending, error) {
	o.Plan.Schemas, o.Plan.RowFilters = s.config.Schemas, s.config.RowFilters
	o.Plan.Preview = true
	pending, err := bulk.Write(ctx, conn, o.Plan, s.heldRecords(o, percent))
	if err != nil {
		return nil, err
	}
	fingerprint, err := pending.Fingerprint(ctx)
	if err == nil && fingerprint != o.Fingerprint {
		err = errMovedOn
	}
	if err != nil {
		pending.Close()
		return nil, err
	}
	return pending, nil
}

func (s *Service) heldRecords(o *outcome, percent *atomic.Int64) bulk.Source {
	return func(ctx context.Context, in *bulk.Input) error {
		for number := range o.Parts {
			part, err := s.ledger.Part(ctx, o.Bundle, number)
			if err != nil {
				return err
			}
			block, err := s2.Decode(nil, part)
			if err != nil {
				return err
			}
			if err := in.Replay(block); err != nil {
				return err
			}
			percent.Store(int64(100 * (number + 1) / o.Parts))
		}
		return nil
	}
}

func targetNames(plan *bulk.Plan) (names []string) {
	for _, target := range plan.Targets {
		names = append(names, target.Table.Name)
	}
	return names
}
