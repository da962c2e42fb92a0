package sqlexec

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/script"
)

// Outcome describes a run whose whole result the sink has taken.
type Outcome struct {
	HDSVersion string    `json:"hds_version"`
	SnapshotAt time.Time `json:"snapshot_at"`
	// Snapshot is pg_current_snapshot() as text.
	Snapshot string `json:"snapshot"`
	// Tables are the base schema's tables and views that were read, even through
	// views or dynamic SQL, sorted and unqualified.
	Tables    []string         `json:"tables"`
	DataState DataState        `json:"data_state"`
	Excluded  []ExcludedRecord `json:"excluded,omitempty"`
	// Amounts add up the excluded records.
	Amounts []Amount `json:"amounts,omitempty"`
	messages.Coverage
	// BrokenEdits count all invalid records, whether they were left out or not.
	BrokenEdits []BrokenEdit `json:"broken_edits,omitempty"`
}

// Run is [Sandbox.RunLeavingOut] with no person's decision: it leaves out only records that are at fault.
func (s *Sandbox) Run(ctx context.Context, p *messages.Pattern, args messages.Arguments, sink Sink) (*Outcome, error) {
	return s.RunLeavingOut(ctx, p, args, LeaveOut{}, sink)
}

// maxStarts bounds how often a run starts over because its tables were replaced under it.
const maxStarts = 100

// RunLeavingOut runs a pattern and streams its result to sink. After a data error
// it looks for the records that cause it, and finishes without them if they are at
// fault or decided allows it. What is the pattern's fault is a [*PatternError] or
// a [*VersionError]; [Classify] judges the rest. Ending ctx ends the backend.
func (s *Sandbox) RunLeavingOut(
	ctx context.Context, p *messages.Pattern, args messages.Arguments, decided LeaveOut, sink Sink,
) (*Outcome, error) {
	statements, err := s.compile(p, args)
	if err != nil {
		return nil, err
	}
	valuation, err := script.ValuationOf(p, args)
	if err != nil {
		return nil, compileError(err)
	}
	r := &run{sandbox: s, pattern: p, statements: statements, valuation: valuation, decided: decided, sink: sink}
	if p.ValidOnly {
		r.expect(r.namedTables())
	}

	var outcome *Outcome
	err = s.patterns.transact(ctx, s.limits.Time, func(t *transaction) (err error) {
		outcome, err = r.untilSteady(t)
		if failure := raisedByPostgres(err); failure != nil {
			t.explainRefusal(failure)
		}
		return err
	})
	if later, ok := errors.AsType[*PatternError](err); ok && r.dataError != nil && !later.isDataError() {
		later.Detail = strings.TrimSpace(later.Detail + "\nThat happened while leaving out the records behind this error: " + r.dataError.Message)
	}
	if err != nil {
		return nil, err
	}
	return outcome, nil
}

func (s *Sandbox) compile(p *messages.Pattern, args messages.Arguments) ([]script.Statement, error) {
	statements, err := script.Compile(p, args, s.site)
	if err != nil {
		return nil, compileError(err)
	}
	for _, statement := range statements {
		if statement.SetsLogged() {
			refusal := patternErrorf("SET LOGGED is not allowed in a pattern").at(statement.Place)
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
	decided    LeaveOut
	sink       Sink

	// expected are the names that an attempt locks and surveys before the pattern starts.
	expected []string
	// dataError is the failure that is being looked into, if any.
	dataError *PatternError
}

// untilSteady makes attempts until one has seen all of each of its tables.
func (r *run) untilSteady(t *transaction) (*Outcome, error) {
	for range maxStarts {
		outcome, err := r.attempt(t)
		if !errors.Is(err, errStartOver) {
			return outcome, err
		}
		if err := t.rollback(); err != nil {
			return nil, err
		}
		if err := sinkError(r.sink.Restart()); err != nil {
			return nil, err
		}
		r.dataError = nil
		t.queueBegin()
	}
	return nil, &faultError{Passing, errStartOver}
}

func (r *run) expect(names []string) { r.expected = union(r.expected, names) }

func union(lists ...[]string) []string {
	all := append([]string{}, slices.Concat(lists...)...)
	slices.Sort(all)
	return slices.Compact(all)
}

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

func (r *run) newOutput() *output {
	return &output{sink: r.sink, limits: r.sandbox.limits, specs: r.pattern.Results}
}

func (t *transaction) outcome(out *output, tables []string) (*Outcome, error) {
	if err := out.finish(); err != nil {
		return nil, err
	}
	return &Outcome{HDSVersion: t.hdsVersion, SnapshotAt: t.snapshotAt, Snapshot: t.snapshot, Tables: tables, Excluded: out.excluded}, nil
}

// explainRefusal ends the transaction to look up what is withheld.
func (t *transaction) explainRefusal(failure *PatternError) {
	if failure.SQLState == insufficientPrivilege && t.rollback() == nil {
		// The failure stands with or without its hint.
		relations, _ := t.readCatalog(t.role.config.User)
		if refused, found := relations.refused(failure); found {
			failure.Hint = refused.exposureHint()
		}
	}
}

func (t *transaction) checkVersion(required string) error {
	if required == "" {
		return nil
	}
	if err := t.sync(); err != nil {
		return err
	}
	// Compiling has checked the range.
	constraint, _ := semver.NewConstraint(required)
	if version, err := semver.NewVersion(t.hdsVersion); err != nil || !constraint.Check(version) {
		return &VersionError{Required: required, Actual: t.hdsVersion}
	}
	return nil
}
