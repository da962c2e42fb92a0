package bulk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime/debug"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// Result counts what a write did. Each record is in one of its first three counts.
type Result struct {
	Applied, Unchanged, Rejected int64
	// Tables has the targets in the plan's order, and then the tables of lookups.
	Tables []TableResult
	// Unpruned is set if nothing was pruned because the key of a reject is unknown.
	Unpruned bool
	// Unreplaced is set if the replaced period keeps rows of a group for which no record could be loaded.
	Unreplaced bool
	// Spared lists the first groups whose rows stay in the replaced period, though the
	// runs that are replaced wrote them for the same values of the period's By.
	Spared []string
	// VacatedPeriods lists the first periods that a replacement has emptied, and that no record is in.
	VacatedPeriods []string
	// Keyless is set if some record has no key, so that the same records would be added again.
	Keyless bool
	// Months are the first days, in order, of the months in the plan's MonthColumn, of the records that the source accepted.
	Months []time.Time
	// Overtaken counts the corrections that changed a row which is newer than their reject.
	Overtaken      int64
	OvertakenLines []int64

	// Repeated counts the new rows that equal one of those of the plan's CompareWith.
	Repeated int64
	// Warned counts the records that went in, though they break a warning edit. Warnings lists the first.
	Warned      int64
	WarnedEdits []WarnedEdit
	Warnings    []Warning
}

// TableResult counts rows.
type TableResult struct {
	Table                      string
	Journal                    Journal
	Lookup                     bool
	Inserted, Updated, Deleted int64
	// Rewritten counts those of Updated in which nothing differed.
	Rewritten int64
	// Retained rows were to be deleted, and stay because others refer to them.
	Retained int64
	// Owned is how many rows were the writer's own before.
	Owned int64
	// Overwrote lists the runs whose rows were changed or deleted. Zero stands for rows of no known run.
	Overwrote []int64
	// Overlaps lists, for the first values of the period's By, the periods that the table had rows for already.
	Overlaps []string
	// Vacated lists the first groups whose rows a replacement has deleted, and to which it adds none.
	Vacated []string
	// WasEmpty is set if the table had no row before.
	WasEmpty bool
}

// Written is a write that waits for [Written.Keep] or [Written.Discard]. Until
// then the connection is not for other use.
type Written struct {
	Result
	session
	plan  Plan
	spool *spool
	// targets has parents first.
	targets []*target
	lookups []*lookup

	// In a direct write, copied is the number of blocks whose unmarked records went straight into their tables.
	direct bool
	copied int
	// refusals is the table of the records rejected here, and refused their number.
	refusals string
	refused  int64
	// findings is the table of the records that break one of edits, and raise the function of [Written.withRaise].
	findings string
	edits    []checkedEdit
	raise    string
}

// target is a [Target] in mid-write.
type target struct {
	Target
	index  int
	result *TableResult
	// hadRows is about the start of the write, and empty about the time before its stage is applied.
	hadRows, empty bool
	journal        *journal
	// fresh is a condition on the table that finds the rows which were copied straight in, if anything will ask.
	fresh string
	// The temporary tables: all rows, those that are new or differ, and those deleted.
	stage, changes string
	gone           []string
	// stagedRows and changedRows count those of the first two, and estimatedRows is the planner's guess for the table.
	stagedRows, changedRows, estimatedRows int64
}

// Write takes the records of source through plan. It returns a [*Refusal], the
// source's error, or the database's, which can quote a value; after any of them
// the caller must roll back.
func Write(ctx context.Context, conn *pgx.Conn, plan Plan, source Source) (*Written, error) {
	if err := plan.Check(); err != nil {
		return nil, err
	}
	spool, err := newSpool(&plan)
	if err != nil {
		return nil, err
	}
	w := &Written{session: session{ctx: ctx, conn: conn}, plan: plan, spool: spool}
	reading, stop := context.WithCancel(ctx)
	defer stop()
	sourceErr := make(chan error, 1)
	go func() {
		err := fill(newInput(reading, &plan, spool), source)
		spool.finish(err)
		sourceErr <- err
	}()
	w.write()
	if w.err != nil {
		stop()
	}
	// A COPY whose source failed reports only that it was cancelled.
	if err := <-sourceErr; err != nil && (w.err == nil || !errors.Is(err, context.Canceled)) {
		w.err = err
	}
	if w.err != nil {
		w.Close()
		return nil, w.err
	}
	return w, nil
}

// fill keeps a file that breaks a reader from ending the whole worker.
func fill(in *Input, source Source) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := source(in.ctx, in); err != nil {
		return err
	}
	return in.flush()
}

func (w *Written) write() {
	w.exec(`SAVEPOINT bulk`)
	w.enter(w.plan.Schemas)
	w.Tables = make([]TableResult, len(w.plan.Targets))
	for i, planned := range w.plan.Targets {
		t := &target{Target: planned, index: i, result: &w.Tables[i]}
		t.result.Table, t.result.Journal = t.Table.Name, t.Journal
		t.empty = w.isEmpty(t.Table)
		t.hadRows, t.result.WasEmpty = !t.empty, t.empty
		w.openJournal(t)
		w.targets = append(w.targets, t)
	}
	w.targets = parentsFirst(w.targets, func(t *target) *Table { return t.Table })
	if w.direct = w.canCopy(); !w.direct || !w.copyDirectly() {
		w.writeStaged()
	}
	w.countRepeated()
	if w.err == nil {
		w.Rejected = w.spool.rejects + w.refused
		w.Unchanged = w.spool.records - w.Rejected - w.Applied
		w.Keyless = w.spool.keyless || slices.ContainsFunc(w.targets, func(t *target) bool { return len(t.Key) == 0 })
		w.Months = firstDays(w.spool.months)
	}
}

func (w *Written) writeStaged() {
	w.stageRecords()
	for _, step := range []func(*target){w.checkTypes, w.resolveLookups} {
		for _, t := range w.targets {
			step(t)
		}
	}
	// Deleting comes first, so that the keys and parents of rows that leave are gone
	// for the checks. Which rows leave a composite record is known only after them.
	if w.checkPeriod(); !w.plan.Composite {
		w.prune()
	}
	for _, step := range []func(*target){w.checkEdits, w.checkRows, w.compare, w.checkUniques} {
		for _, t := range w.targets {
			step(t)
		}
	}
	w.checkFamilies()
	w.findOvertaken()
	w.withRaise(w.apply)
	if w.plan.Composite || slices.ContainsFunc(w.Tables, func(t TableResult) bool { return t.Retained > 0 }) {
		w.prune()
	}
	w.settleLookups()
	w.findVacated()
	w.listWarnings()
}

// Keep leaves the changes to the caller's commit.
func (w *Written) Keep(ctx context.Context) error {
	w.ctx = ctx
	for _, t := range w.targets {
		w.advanceSequences(t)
		if t.journal != nil {
			t.journal.index(&w.session, len(t.Key) > 0)
			w.sparingly(t, func() { w.recordChecksums(t) })
		}
	}
	w.leave()
	w.exec(`RELEASE bulk`)
	return w.err
}

// Discard takes the changes back, and leaves the transaction open.
func (w *Written) Discard(ctx context.Context) error {
	w.ctx = ctx
	w.exec(`ROLLBACK TO bulk; RELEASE bulk`)
	return w.err
}

// Close removes the records from disk.
func (w *Written) Close() { w.spool.file.Close() }

// Blocks yields the records in the form that [Input.Replay] takes, each block valid until the next.
func (w *Written) Blocks() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for blocks := (cursor{spool: w.spool}); ; {
			block, err := blocks.read()
			if errors.Is(err, io.EOF) || !yield(block.data, err) || err != nil {
				return
			}
		}
	}
}
