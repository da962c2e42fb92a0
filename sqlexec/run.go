package sqlexec

import (
	"context"
	"errors"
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
	Tables   []string         `json:"tables"`
	Excluded []ExcludedRecord `json:"excluded,omitempty"`
}

// ExcludedRecord is something that a result leaves out. It holds the carrier's
// data, withheld keys included.
type ExcludedRecord struct {
	// Table is a table of the base schema, or "result set N" for an oversized row.
	Table string `json:"table"`
	// Key is "id=42", "ctid=(7,3)" in a table that has no key, or "row N".
	Key   string `json:"key"`
	Error string `json:"error"`
}

// Run runs a pattern and streams its result to sink. After a data error it starts
// over without the source records that cause it. What is the pattern's fault
// is a [*PatternError] or a [*VersionError]; [Classify] judges the rest. Ending
// ctx ends the backend.
func (s *Sandbox) Run(ctx context.Context, p *messages.Pattern, args messages.Arguments, sink Sink) (*Outcome, error) {
	statements, err := script.Compile(p, args, s.site)
	if err != nil {
		return nil, compileError(err)
	}
	r := &run{sandbox: s, pattern: p, statements: statements, sink: sink}
	var outcome *Outcome
	var dataError *PatternError
	err = s.patterns.transact(ctx, s.limits.Time, func(t *transaction) (err error) {
		outcome, err = r.whole(t)
		if failure := raisedByPostgres(err); failure.isDataError() && s.limits.Excluded > 0 {
			dataError = failure
			outcome, err = r.isolate(t, failure)
		}
		if failure := raisedByPostgres(err); failure != nil {
			t.explainRefusal(failure)
		}
		return err
	})
	if later, ok := errors.AsType[*PatternError](err); ok && dataError != nil && !later.isDataError() {
		later.Detail = strings.TrimSpace(later.Detail + "\nThat happened while leaving out the records behind this error: " + dataError.Message)
	}
	if err != nil {
		return nil, err
	}
	return outcome, nil
}

type run struct {
	sandbox    *Sandbox
	pattern    *messages.Pattern
	statements []script.Statement
	sink       Sink
}

func (r *run) newOutput() *output {
	return &output{sink: r.sink, limits: r.sandbox.limits, specs: r.pattern.Results}
}

// whole runs the pattern on all records.
func (r *run) whole(t *transaction) (*Outcome, error) {
	if err := t.checkVersion(r.pattern.Requires.HDS); err != nil {
		return nil, err
	}
	out := r.newOutput()
	var used reads
	err := t.play(r.statements, out, func() {
		t.queueSnapshotCheck()
		used.queueLocked(t)
		if !onlyQueries(r.statements) {
			used.queueScanned(t)
		}
		t.queueRollback()
	})
	if err != nil {
		return nil, err
	}
	return t.outcome(out, used.in(t.role.schemas.Base))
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
