package loads

import (
	"context"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// previewed is how many changes of each kind to each table a preview has.
const previewed = 50

// conclude judges a write, and keeps, holds or discards it.
func (e *execution) conclude(ctx context.Context, program *mapping.Program, pending *bulk.Pending) error {
	if err := e.watch.refusal(); err != nil {
		return err
	}
	rejects, err := collectRejects(ctx, e.run.ID, e.reader, e.spec.Values, program, pending)
	if err != nil {
		return err
	}
	defer rejects.Close()
	e.run.Rejects = rejects.first
	count(&e.run, &pending.Result, program, e.spec.Mapping.Control.Amount != "")
	e.judge(ctx, &pending.Result, program.Totals.Stated)
	if err := e.keepOrDiscard(ctx, pending); err != nil {
		return err
	}
	if err := e.checkRepeat(ctx, program, &pending.Result); err != nil {
		return err
	}
	if err := rejects.store(ctx, e.tx, e.conn); err != nil {
		return err
	}
	if err := e.record(ctx, pending); err != nil {
		return err
	}
	return e.end(ctx, e.tx, &e.run, model.LoadRunning)
}

// keepOrDiscard decides the run's state. A write that is taken back leaves its preview.
func (e *execution) keepOrDiscard(ctx context.Context, pending *bulk.Pending) (err error) {
	switch {
	case e.spec.Options.DryRun:
		e.run.State = model.LoadDryRun
	case len(e.run.Holds) > 0:
		e.run.State = model.LoadHeld
	default:
		e.run.State = model.LoadApplied
		return pending.Keep(ctx)
	}
	e.run.Preview, err = pending.Preview(ctx, previewed)
	if err != nil {
		return err
	}
	e.outcome.Fingerprint, err = pending.Fingerprint(ctx)
	if err != nil {
		return err
	}
	if err := pending.Discard(ctx); err != nil {
		return err
	}
	return e.restoreCutRun(ctx)
}

// record stores what the run's state needs later.
func (e *execution) record(ctx context.Context, pending *bulk.Pending) error {
	if e.run.State == model.LoadDryRun {
		return nil
	}
	e.tx.Queue(`UPDATE load_runs SET digest = $2 WHERE id = $1`, e.run.ID, e.outcome.Digest)
	if e.run.State == model.LoadHeld {
		return e.storeHeld(ctx, pending)
	}
	if e.cutRun != nil {
		if _, err := e.recordUndo(ctx, e.tx, e.cutRun, e.run.By); err != nil {
			return err
		}
	}
	return e.recordApplied(ctx, e.tx, &e.run, &e.outcome, pending.Tables)
}
