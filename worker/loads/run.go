package loads

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// execution is a [Spec] under way.
type execution struct {
	*Service
	spec    Spec
	run     model.LoadRun
	tx      *ledger.Tx
	conn    *pgx.Conn
	reader  *tabular.Reader
	outcome outcome
	watch   watch
	// cutRun is the run that [execution.undoCutRun] has taken back.
	cutRun *takenBack
	// committing is set once only the commit is left, whose error does not prove that it failed.
	committing bool

	// These are read by the goroutine that reports progress.
	program atomic.Pointer[mapping.Program]
	backend atomic.Int64
}

// Run commits a spec's rows and its record together, or holds it, or records that
// it failed. Runs on one table take turns. The caller checks the role.
func (s *Service) Run(ctx context.Context, spec Spec) (*model.LoadRun, error) {
	if err := spec.Guard.expect(spec.Options, spec.Mapping); err != nil {
		return nil, err
	}
	e := &execution{Service: s, spec: spec, run: spec.Report}
	if err := e.begin(ctx); err != nil {
		return nil, err
	}
	if err := e.commit(ctx); err != nil {
		return e.fail(ctx, err)
	}
	return &e.run, nil
}

// commit gives up when someone else ends the run.
func (e *execution) commit(ctx context.Context) error {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	if body := e.spec.body; body != nil {
		keepOpen := context.AfterFunc(ctx, func() { body.Close() })
		defer keepOpen()
	}
	stopReporting := every(ctx, min(500*time.Millisecond, e.config.Lease/4), func() {
		if !e.reportProgress(ctx) {
			giveUp()
		}
	})
	defer stopReporting()
	return e.inTurn(ctx, tablesOf(&e.run), sessionOf(e.run.ID), func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		e.tx, e.conn = tx, conn
		e.backend.Store(int64(conn.PgConn().PID()))
		err := e.execute(ctx)
		e.committing = err == nil
		return err
	})
}

func (e *execution) execute(ctx context.Context) error {
	bound, err := e.spec.Mapping.Bind(ctx, e.conn, e.config.Schemas)
	if err != nil {
		return err
	}
	e.reader, err = e.spec.Open(ctx, bound.Expected())
	if err != nil {
		return err
	}
	defer e.reader.Close()
	e.run.Corrections = e.reader.Corrections()
	program, err := bound.Compile(ctx, mapping.Setting{
		Reader: e.reader, Values: e.spec.Values, Arguments: e.spec.Arguments, Expressions: e.config.Expressions,
		RowFilters: e.config.RowFilters, FindKey: e.run.Feed == "",
	})
	if err != nil {
		return err
	}
	defer program.Close()
	e.program.Store(program)
	for _, prepare := range []func(context.Context) error{e.plan, e.checkColumns, e.watchRejects, e.undoCutRun} {
		if err := prepare(ctx); err != nil {
			return err
		}
	}
	pending, err := bulk.Write(ctx, e.conn, e.outcome.Plan, program.Feed)
	if err != nil {
		return err
	}
	defer pending.Close()
	e.run.SHA256, err = e.spec.hashed.Sum()
	if err != nil {
		return err
	}
	return e.conclude(ctx, program, pending)
}

func (e *execution) plan(ctx context.Context) error {
	program, plan := e.program.Load(), &e.outcome.Plan
	*plan = bulk.Plan{
		Schemas: e.config.Schemas, RowFilters: e.config.RowFilters,
		Targets: program.Targets, Run: e.run.ID, Preview: e.spec.Options.DryRun,
	}
	plan.RecordKey, plan.Composite = program.RecordKey()
	if err := e.spec.Shape(plan); err != nil {
		return err
	}
	if plan.Period != nil {
		plan.MonthColumn = plan.Period.Column
	}
	if !e.spec.File.Grown && !e.outcome.replaces() && !e.spec.Options.Again {
		plan.CompareWith = e.spec.File.Earlier
	}
	// A file of corrections has only some of the source's records, and is meant to add to their period.
	if e.run.Corrections {
		plan.Reload = false
		if e.outcome.replaces() {
			return model.Invalid("a rejects file has only some records of its period, and cannot replace it")
		}
		plan.Period = nil
		for i := range plan.Targets {
			plan.Targets[i].Prune = false
		}
	}
	e.outcome.Whole = plan.Reload || slices.ContainsFunc(plan.Targets, func(t bulk.Target) bool { return t.Prune })
	e.outcome.Drops = e.spec.File.CutHeld
	return openJournals(ctx, e.conn, e.run.Feed, plan)
}

// checkColumns holds a feed whose source has lost a column, which would keep
// its old values in the rows that are there and be null in new ones.
func (e *execution) checkColumns(ctx context.Context) error {
	if e.run.Feed == "" || e.run.Corrections {
		return nil
	}
	for _, target := range e.outcome.Plan.Targets {
		for _, column := range target.Columns {
			e.run.Columns = append(e.run.Columns, target.Table.Name+"."+column)
		}
	}
	var lost []string
	err := e.conn.QueryRow(ctx, `SELECT ARRAY(SELECT jsonb_array_elements_text((
			SELECT report -> 'columns' FROM load_runs WHERE feed = $1 AND state = 'applied' AND report ? 'columns'
			AND (report -> 'feed_version')::integer = $2 ORDER BY id DESC LIMIT 1))
		EXCEPT SELECT unnest($3::text[]) ORDER BY 1)`, e.run.Feed, e.run.FeedVersion, e.run.Columns).Scan(&lost)
	if len(lost) > 0 {
		e.hold("the source no longer has what the last run put in %s", strings.Join(lost, ", "))
	}
	return err
}

// hold adds a reason to hold the run. Viewers see it, so it may have counts, and no amount or other value.
func (e *execution) hold(format string, args ...any) {
	e.run.Holds = append(e.run.Holds, fmt.Sprintf(format, args...))
}

// detail adds the values behind a reason, for reviewers.
func (e *execution) detail(label string, values []string) {
	e.run.HoldDetails = append(e.run.HoldDetails, storable(label+": "+strings.Join(values, " ")))
}
