package loads

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/loads/lines"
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
	e.judgeNamedTotals(program.Totals.Named)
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
		return keep(ctx, e.conn, e.run.ID, pending)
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

// keep leaves a write, and the lines of its rows, to the commit.
func keep(ctx context.Context, conn *pgx.Conn, run int64, pending *bulk.Pending) error {
	if err := pending.Keep(ctx); err != nil {
		return err
	}
	return lines.Record(ctx, conn, run, pending)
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

// count fills in a run's counts and control totals.
func count(run *model.LoadRun, result *bulk.Result, program *mapping.Program, withAmounts bool) {
	totals := &program.Totals
	run.Read = program.Read()
	run.Applied = result.Applied
	run.Unchanged = result.Unchanged
	run.Rejected = result.Rejected
	run.Filtered = totals.Filtered.Records + totals.Skipped
	countRows(run, result.Tables)
	countWarnings(run, result)
	if result.Unpruned {
		run.Notes = append(run.Notes, "nothing was deleted, because the key of a rejected record cannot be read")
	}
	accepted := totals.Accepted.Amount()
	refused := totals.Refused.Amount()
	rejected := totals.Rejected.Amount()
	filtered := totals.Filtered.Amount()
	read := totals.Read()
	total := func(records int64, amount decimal.Decimal) model.ControlTotal {
		if !withAmounts {
			return model.ControlTotal{Count: records}
		}
		return model.ControlTotal{Count: records, Amount: amount.StringFixed(totals.Decimals())}
	}
	run.Control = &model.Control{
		Read: total(run.Read-totals.Skipped, read), Loaded: total(run.Applied+run.Unchanged, accepted.Sub(refused)),
		Filtered: total(totals.Filtered.Records, filtered), Rejected: total(run.Rejected, rejected.Add(refused)),
	}
	if withAmounts {
		run.Control.Unreadable = totals.Accepted.Blank + totals.Rejected.Blank + totals.Filtered.Blank
	}
}

func countWarnings(run *model.LoadRun, result *bulk.Result) {
	run.Warned = result.Warned
	for _, edit := range result.WarnedEdits {
		run.WarnedEdits = append(run.WarnedEdits, model.WarnedEdit(edit))
	}
	for _, warning := range result.Warnings {
		warning.Key = brief(warning.Key)
		run.Warnings = append(run.Warnings, model.LoadWarning(warning))
	}
}

func countRows(run *model.LoadRun, tables []bulk.TableResult) {
	run.Tables = nil
	for _, table := range tables {
		rows := model.RowCounts{Inserted: table.Inserted, Updated: table.Updated, Deleted: table.Deleted}
		run.Tables = append(run.Tables,
			model.TableCounts{Table: table.Table, RowCounts: rows, Journal: string(table.Journal), Lookup: table.Lookup})
		if !table.Lookup {
			run.Inserted += rows.Inserted
			run.Updated += rows.Updated
			run.Deleted += rows.Deleted
		}
		if table.Retained > 0 {
			run.Notes = append(run.Notes,
				fmt.Sprintf("%d rows of %s were not deleted, because other rows refer to them", table.Retained, table.Table))
		}
	}
}
