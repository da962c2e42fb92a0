package sqlexec

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/disclosure"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/standin"
	"github.com/datacall/datacall/sqlexec/survey"
)

// Outcome describes a run whose whole result the sink has taken.
type Outcome struct {
	HDSVersion string `json:"hds_version"`
	// Packs has the version of each pack whose tables or rules were used.
	Packs      map[string]string `json:"packs,omitempty"`
	SnapshotAt time.Time         `json:"snapshot_at"`
	// Snapshot is pg_current_snapshot() as text.
	Snapshot string `json:"snapshot"`
	// Tables are the base schema's tables and views that were read, even through
	// views or dynamic SQL, sorted and unqualified.
	Tables    []string                  `json:"tables"`
	DataState survey.DataState          `json:"data_state"`
	Excluded  []findings.ExcludedRecord `json:"excluded,omitempty"`
	// Amounts add up the excluded records.
	Amounts []findings.Amount `json:"amounts,omitempty"`
	messages.Coverage
	// WithheldDoubts are like the coverage's, for tables whose months must not leave.
	WithheldDoubts []string `json:"withheld_doubts,omitempty"`
	// Gaps are those in the months that the pattern's valuation needs, the latest first.
	Gaps []findings.Gap `json:"gaps,omitempty"`
	// BrokenEdits count all invalid records, whether they were left out or not.
	BrokenEdits []findings.BrokenEdit `json:"broken_edits,omitempty"`
	// Books is how its tables stood against the general ledger's totals, and Differences are the first of those that differ.
	Books       books.Standing `json:"totals"`
	Differences []books.Tie    `json:"total_differences,omitempty"`
}

// RunOptions are what a person or the carrier's policy has decided about one run.
type RunOptions struct {
	// LeaveOut are the valid records that it may exclude.
	LeaveOut findings.LeaveOut
	// Allow are withheld columns that this run alone may read, as table.column.
	Allow []string
	// Measure, if it is set, must be the run's sink too. Its figures are then measured, with subjects put in buckets by Secret.
	Measure *disclosure.Result
	Secret  int64
}

// Run is [Sandbox.RunWith] with no decisions: it leaves out only records that are at fault.
func (s *Sandbox) Run(ctx context.Context, p *messages.Pattern, args messages.Arguments, sink session.Sink) (*Outcome, error) {
	return s.RunWith(ctx, p, args, RunOptions{}, sink)
}

// maxStarts bounds how often a run starts over because its tables were replaced under it.
const maxStarts = 100

// RunWith runs a pattern and streams its result to sink. After a data error it looks for the
// records that cause it, and finishes without them if they are at fault or the options allow it.
// What is the pattern's fault is a [*findings.PatternError] or a [*findings.VersionError];
// [fault.Classify] judges the rest. Ending ctx ends the backend.
func (s *Sandbox) RunWith(
	ctx context.Context, p *messages.Pattern, args messages.Arguments, options RunOptions, sink session.Sink,
) (*Outcome, error) {
	statements, err := s.compile(p, args)
	if err != nil {
		return nil, err
	}
	valuation, err := script.ValuationOf(p, args)
	if err != nil {
		return nil, compileError(err)
	}
	r := &run{sandbox: s, pattern: p, statements: statements, valuation: valuation, options: options, sink: sink}
	r.expect(standin.TablesOf(options.Allow))
	if p.ValidOnly {
		r.expect(r.namedTables())
	}

	var outcome *Outcome
	err = s.patterns.Transact(ctx, s.limits.Time, func(t *session.Transaction) (err error) {
		err = r.untilSteady(t, func(a *attempt) (err error) {
			outcome, err = a.extract()
			return err
		})
		if failure := session.RaisedByPostgres(err); failure != nil {
			explainRefusal(t, failure)
		}
		return err
	})
	if r.finished != nil && err != nil && fault.Classify(err) == fault.Permanent {
		// Only the measurement has failed, and the result says so.
		options.Measure.LeaveUnchecked(whyUnmeasured(err))
		return r.finished, nil
	}
	if later, ok := errors.AsType[*findings.PatternError](err); ok && r.dataError != nil && !later.IsDataError() {
		later.Detail = strings.TrimSpace(
			later.Detail + "\nThat happened while leaving out the records behind this error: " + r.dataError.Message,
		)
	}
	if err != nil {
		return nil, err
	}
	return outcome, nil
}

func (s *Sandbox) compile(p *messages.Pattern, args messages.Arguments) ([]script.Statement, error) {
	return admit(script.Compile(p, args, s.site))
}

// admit takes what was compiled, and refuses what the sandbox does not run.
func admit(statements []script.Statement, err error) ([]script.Statement, error) {
	if err != nil {
		return nil, compileError(err)
	}
	for _, statement := range statements {
		if statement.SetsLogged() {
			refusal := findings.Errorf("SET LOGGED is not allowed in a pattern").At(statement.Place)
			refusal.Hint = "It would copy scratch rows to the write-ahead log, replicas and backups. Remove it."
			return nil, refusal
		}
	}
	return statements, nil
}

// run is what lasts from one attempt at a pattern to the next.
type run struct {
	sandbox    *Sandbox
	pattern    *messages.Pattern
	statements []script.Statement
	valuation  *script.Valuation
	options    RunOptions
	sink       session.Sink

	// expected are the names that an attempt locks and surveys before the pattern starts.
	expected []string
	// dataError is the failure that is being looked into, if any.
	dataError *findings.PatternError
	// finished is set once the sink has a whole result that the attempt vouches for.
	finished *Outcome
}

// untilSteady makes attempts until one has seen all of each of its tables.
func (r *run) untilSteady(t *session.Transaction, work func(*attempt) error) error {
	for range maxStarts {
		a, err := r.beginAttempt(t)
		if err == nil {
			err = work(a)
		}
		if !errors.Is(err, survey.ErrStartOver) {
			return err
		}
		if err := t.Rollback(); err != nil {
			return err
		}
		if err := session.SinkError(r.sink.Restart()); err != nil {
			return err
		}
		r.dataError, r.finished = nil, nil
		t.QueueBegin()
	}
	return fault.New(fault.Passing, survey.ErrStartOver)
}

func (r *run) expect(names []string) { r.expected = sqltext.Union(r.expected, names) }

// namedTables are the names in the pattern's text that could be the base schema's tables.
func (r *run) namedTables() []string {
	var names []string
	for _, statement := range r.statements {
		for _, source := range statement.Sources() {
			if source.Schema == "" || source.Schema == r.sandbox.site.BaseSchema {
				names = append(names, source.Object)
			}
		}
	}
	return names
}

// explainRefusal ends the transaction to look up what is withheld.
func explainRefusal(t *session.Transaction, failure *findings.PatternError) {
	if failure.SQLState == fault.InsufficientPrivilege && t.Rollback() == nil {
		// The failure stands with or without its hint.
		relations, _ := standin.ReadCatalog(t, t.Role.Config.User)
		if refused, found := relations.Refused(failure); found {
			failure.Hint = refused.ExposureHint()
		}
	}
}

// compileError blames the pattern for what [script.Compile] refused.
func compileError(err error) *findings.PatternError {
	if refused, ok := errors.AsType[*script.StatementError](err); ok {
		return (&findings.PatternError{Message: refused.Reason, Hint: refused.Hint}).At(refused.Place)
	}
	return &findings.PatternError{Message: err.Error()}
}
