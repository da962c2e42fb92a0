package loads

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads/mapping"
)

// Job is a run to be made.
type Job struct {
	// Report has the run's Action, By, Source, and Feed and FeedVersion if it has them.
	// The rows of a feed's run are journaled as that feed's, and the run can be undone.
	Report client.LoadRun
	// Stamp identifies a file that is not to be tried again, if this run gets to judge it.
	Stamp string

	Mapping   *mapping.Mapping
	Values    pgvalue.ValueOptions
	Arguments map[string]string
	// Open opens the source, whose header has some of the expected names.
	Open func(ctx context.Context, expected []string) (*tabular.Reader, error)
	// Confirm, if set, is asked before a run deletes rows. What it doubts holds the run.
	Confirm func(ctx context.Context) (doubt string)
	// Shape gives the plan's targets their modes, and whatever else the mapping does not say.
	Shape func(plan *bulk.Plan) error

	Options client.RunOptions
	Guard   Guard
}

// previewed is how many changes of each kind to each table a preview has.
const previewed = 50

// execution is a [Job] under way.
type execution struct {
	*Service
	job     Job
	run     client.LoadRun
	tx      *ledger.Tx
	conn    *pgx.Conn
	reader  *tabular.Reader
	program atomic.Pointer[mapping.Program]
	outcome outcome
}

// Run commits a job's rows and its record together, or holds it, or records that
// it failed. Runs on one table take turns. The caller checks the role.
func (s *Service) Run(ctx context.Context, job Job) (*client.LoadRun, error) {
	if err := job.Guard.expect(job.Options, job.Mapping); err != nil {
		return nil, err
	}
	e := &execution{Service: s, job: job, run: job.Report}
	err := s.transact(ctx, func(tx *ledger.Tx, conn *pgx.Conn) error {
		e.tx, e.conn = tx, conn
		if err := e.begin(ctx); err != nil {
			return err
		}
		defer e.keepAlive(ctx)()
		return e.execute(ctx)
	})
	if err != nil {
		return nil, e.fail(ctx, err)
	}
	return &e.run, nil
}

// transact waits for a slot, and runs work in a long transaction that ends soon after its worker does.
func (s *Service) transact(ctx context.Context, work func(*ledger.Tx, *pgx.Conn) error) error {
	if err := s.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.slots.Release(1)
	return s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Long()
		tx.Queue(`SELECT set_config('client_connection_check_interval', '500', true) WHERE version() !~* 'visual|mingw'`) // Windows lacks it.
		tx.Queue(`SET LOCAL lc_monetary = 'C'`)                                                                           // The value parser spells money with a decimal point.
		conn, err := tx.Conn(ctx)
		if err != nil {
			return err
		}
		return work(tx, conn)
	})
}

func (e *execution) execute(ctx context.Context) error {
	bound, err := e.job.Mapping.Bind(ctx, e.conn, e.config.Schemas)
	if err != nil {
		return err
	}
	Lock(e.tx, e.job.Mapping.Tables()...)
	if err := e.tx.Flush(ctx); err != nil {
		return err
	}
	if e.reader, err = e.job.Open(ctx, bound.Expected()); err != nil {
		return err
	}
	defer e.reader.Close()
	program, err := bound.Compile(ctx, mapping.Setting{
		Reader: e.reader, Values: e.job.Values, Arguments: e.job.Arguments, Expressions: e.config.Expressions,
		RowFilters: e.config.RowFilters, FindKey: e.run.Feed == "",
	})
	if err != nil {
		return err
	}
	defer program.Close()
	e.program.Store(program)
	if err := e.plan(ctx, program); err != nil {
		return err
	}
	if err := e.checkColumns(ctx); err != nil {
		return err
	}
	if err := e.watchRejects(ctx, program); err != nil {
		return err
	}
	written, err := bulk.Write(ctx, e.conn, e.outcome.Plan, program.Feed)
	if err != nil {
		return err
	}
	defer written.Close()
	return e.conclude(ctx, program, written)
}

func (e *execution) plan(ctx context.Context, program *mapping.Program) error {
	plan := &e.outcome.Plan
	*plan = bulk.Plan{
		Schemas: e.config.Schemas, RowFilters: e.config.RowFilters,
		Targets: program.Targets, Run: e.run.ID, Preview: e.job.Options.DryRun,
	}
	plan.RecordKey, plan.Composite = program.RecordKey()
	if err := e.job.Shape(plan); err != nil {
		return err
	}
	// A file of corrections has only some of the source's records, and is meant to add to their period.
	if e.reader.Corrections() {
		if plan.Period != nil && plan.Period.Replace != nil {
			return client.Invalid("a rejects file has only some records of its period, and cannot replace it")
		}
		plan.Period = nil
		for i := range plan.Targets {
			plan.Targets[i].Prune = false
		}
	}
	e.outcome.Whole = slices.ContainsFunc(plan.Targets, func(t bulk.Target) bool { return t.Prune })
	return openJournals(ctx, e.conn, e.run.Feed, plan)
}

// checkColumns holds a feed whose source has lost a column, which would keep
// its old values in the rows that are there and be null in new ones.
func (e *execution) checkColumns(ctx context.Context) error {
	if e.run.Feed == "" || e.reader.Corrections() {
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
		e.run.Holds = append(e.run.Holds, "the source no longer has what the last run put in "+strings.Join(lost, ", "))
	}
	return err
}

// conclude judges a write, and keeps, holds or discards it.
func (e *execution) conclude(ctx context.Context, program *mapping.Program, written *bulk.Written) error {
	rejects, err := collectRejects(ctx, e.run.ID, e.reader, e.job.Values, program, written)
	if err != nil {
		return err
	}
	defer rejects.Close()
	e.run.Rejects = rejects.first
	count(&e.run, &written.Result, program, e.job.Mapping.Control.Amount != "")
	e.job.Guard.judge(&e.run, &e.outcome.Plan, written, program.Totals.Stated, e.reader.Corrections())
	e.confirmDeletes(ctx, written)
	// Without a key, nothing else would stop a rejects file that is edited and loaded again from adding its lines twice.
	if unasked := e.run.Read - int64(len(e.outcome.Settles)); e.reader.Corrections() && len(e.outcome.Plan.Targets[0].Key) == 0 && unasked > 0 {
		e.run.Holds = append(e.run.Holds, fmt.Sprintf("%d records of this rejects file are not open rejects, and may have been loaded already", unasked))
	}

	switch {
	case e.job.Options.DryRun:
		e.run.State = client.LoadDryRun
	case len(e.run.Holds) > 0:
		e.run.State = client.LoadHeld
	default:
		e.run.State = client.LoadApplied
	}
	if e.run.State == client.LoadApplied {
		err = written.Keep(ctx)
	} else {
		err = e.setAside(ctx, written)
	}
	if err != nil {
		return err
	}
	digest, padded := program.Digest()
	if e.run.Read > 0 {
		e.outcome.Digest = digest
	}
	if err := errors.Join(e.checkRepeat(ctx, padded), rejects.store(ctx, e.tx, e.conn)); err != nil {
		return err
	}
	switch e.run.State {
	case client.LoadApplied:
		err = e.applied(ctx, e.tx, &e.run, &e.outcome, written.Tables)
	case client.LoadHeld:
		err = e.hold(ctx, written)
	}
	if err != nil {
		return err
	}
	if e.run.State != client.LoadDryRun {
		e.tx.Queue(`UPDATE load_runs SET digest = $2, stamp = $3 WHERE id = $1`, e.run.ID, e.outcome.Digest, e.job.Stamp)
	}
	return e.end(ctx, e.tx, &e.run, client.LoadRunning)
}

// confirmDeletes holds a run that would delete rows on the word of a read that may have missed them.
func (e *execution) confirmDeletes(ctx context.Context, written *bulk.Written) {
	var deleted int64
	for _, table := range written.Tables {
		deleted += table.Deleted
	}
	if deleted == 0 || e.job.Confirm == nil {
		return
	}
	if doubt := e.job.Confirm(ctx); doubt != "" {
		e.run.Holds = append(e.run.Holds, doubt)
	}
}

// setAside takes a write back, and keeps its preview.
func (e *execution) setAside(ctx context.Context, written *bulk.Written) (err error) {
	if e.run.Preview, err = written.Preview(ctx, previewed); err != nil {
		return err
	}
	if e.outcome.Fingerprint, err = written.Fingerprint(ctx); err != nil {
		return err
	}
	return written.Discard(ctx)
}
