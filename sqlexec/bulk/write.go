package bulk

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk/spool"
)

// writer does the work of one [Write]. Its steps are SQL statements, which stop at the session's first error.
type writer struct {
	session
	plan   Plan
	result Result
	// input belongs to the source's goroutine until the spool has ended.
	input  *Input
	spool  *spool.Spool
	screen *screen
	// targets has parents first.
	targets []*target
	lookups []*lookup

	// direct is set if records are copied straight into their tables, and copied counts the blocks that have been.
	direct bool
	copied int

	// rejects is the temporary table of the records that the write has rejected, as opposed to their source. rejected counts them.
	rejects  string
	rejected int64

	// edits are those that have been checked, and findings is the temporary table of the records that break one.
	edits    []checkedEdit
	findings string
	// raise names the function of [writer.withRaise].
	raise string
}

// target is a [Target] while it is being written.
type target struct {
	Target
	// index is its place in the plan.
	index   int
	result  *TableResult
	journal *journal

	// hadRows says that the table had rows before this write.
	hadRows bool
	// empty says that it has none even now, so that no staged row need be compared with it.
	empty bool
	// estimatedRows is the planner's guess at its size.
	estimatedRows int64
	// highestSerial is the greatest value that its [target.serialColumn] had before.
	highestSerial int64
	// fresh is a condition that finds the rows which were copied straight in. It is empty if nothing needs them.
	fresh string

	// stage is the temporary table of all the rows that the records give.
	stage      string
	stagedRows int64
	// changes has those of them that are new, or differ from the table's.
	changes     string
	changedRows int64
	// gone are the temporary tables of the rows that have been deleted.
	gone []string
}

// Write takes the records of source through plan. It returns a [*Refusal], the
// source's error, or the database's, which can quote a value; after any of them
// the caller must roll back.
func Write(ctx context.Context, conn *pgx.Conn, plan Plan, source Source) (*Pending, error) {
	if err := plan.Check(); err != nil {
		return nil, err
	}
	screen := newScreen(&plan)
	records, err := spool.New(screen.add)
	if err != nil {
		return nil, err
	}
	w := &writer{session: session{ctx: ctx, conn: conn}, plan: plan, spool: records, screen: screen}
	reading, stop := context.WithCancel(ctx)
	defer stop()
	w.input = newInput(reading, &plan, records)
	in := w.input
	sourceErr := make(chan error, 1)
	go func() {
		err := fill(in, source)
		records.Finish(err)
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
		records.Close()
		return nil, w.err
	}
	return &Pending{Result: w.result, writer: w}, nil
}

// fill runs the source. It turns a panic into an error, so that one bad file cannot end the whole worker.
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

func (w *writer) write() {
	w.exec(`SAVEPOINT bulk`)
	w.enter(w.plan.Schemas)
	w.result.Tables = make([]TableResult, len(w.plan.Targets))
	for i, planned := range w.plan.Targets {
		t := &target{Target: planned, index: i, result: &w.result.Tables[i]}
		t.result.Table, t.result.Journal = t.Table.Name, t.Journal
		t.empty = w.isEmpty(t.Table)
		t.hadRows, t.result.WasEmpty = !t.empty, t.empty
		w.openJournal(t)
		w.noteHighestSerial(t)
		w.targets = append(w.targets, t)
	}
	w.targets = parentsFirst(w.targets, func(t *target) *Table { return t.Table })
	w.direct = w.canCopy()
	done := false
	if w.direct {
		done = w.copyDirectly()
	}
	if !done {
		w.writeStaged()
	}
	w.listWarnings()
	w.countRepeated()
	if w.err == nil {
		w.result.Rejected = w.spool.Rejects + w.rejected
		w.result.Unchanged = w.spool.Records - w.result.Rejected - w.result.Applied
		w.result.Keyless = w.spool.Keyless || slices.ContainsFunc(w.targets, func(t *target) bool { return len(t.Key) == 0 })
		w.result.Months = firstDays(w.input.seenMonths)
	}
}

func (w *writer) writeStaged() {
	w.stageRecords()
	for _, step := range []func(*target){w.checkTypes, w.resolveLookups} {
		for _, t := range w.targets {
			step(t)
		}
	}
	// Rows are deleted before the checks, which must not count on their keys. A record with several
	// rows is the exception: which of its old rows are to go depends on whether it is rejected.
	w.clearForReload()
	w.checkPeriod()
	if !w.plan.Composite {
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
	if w.plan.Composite || slices.ContainsFunc(w.result.Tables, func(t TableResult) bool { return t.Retained > 0 }) {
		w.prune()
	}
	w.dropUnusedLookups()
	w.findVacated()

}
