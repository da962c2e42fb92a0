package loads

import (
	"context"
	"errors"
	"slices"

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
	err = s.Write(ctx, tablesOf(held), func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		return s.accept(ctx, tx, conn, by.Name, id)
	})
	if errors.Is(err, errMovedOn) {
		return nil, model.Conflict("%v since run %d was held, so its preview is out of date: run it again, or reject it", err, id)
	}
	if err != nil {
		return nil, Explain(err)
	}
	return s.Show(ctx, by, id)
}

func (s *Service) accept(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn, by string, id int64) error {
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
	tables, err := s.replay(ctx, conn, o)
	if err != nil {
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
func (s *Service) replay(ctx context.Context, conn *pgx.Conn, o *outcome) ([]bulk.TableResult, error) {
	o.Plan.Schemas, o.Plan.RowFilters = s.config.Schemas, s.config.RowFilters
	o.Plan.Preview = true
	pending, err := bulk.Write(ctx, conn, o.Plan, s.heldRecords(o))
	if err != nil {
		return nil, err
	}
	defer pending.Close()
	fingerprint, err := pending.Fingerprint(ctx)
	if err != nil {
		return nil, err
	}
	if fingerprint != o.Fingerprint {
		return nil, errMovedOn
	}
	return pending.Tables, keep(ctx, conn, o.Plan.Run, pending)
}

func (s *Service) heldRecords(o *outcome) bulk.Source {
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
