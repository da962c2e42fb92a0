package sqlexec

import (
	"errors"
	"slices"

	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/isolation"
	"github.com/datacall/datacall/sqlexec/progress"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/standin"
	"github.com/datacall/datacall/sqlexec/survey"
)

// isolate runs the pattern again on filtered tables. With no failure to look into, it
// is for a pattern that takes valid records only, or that is allowed withheld columns.
func (a *attempt) isolate(failure *findings.PatternError) (*Outcome, error) {
	used, err := a.rewind()
	if err != nil {
		return nil, err
	}
	if err := a.survey.Examine(nil); err != nil {
		return nil, err
	}
	used = a.exposed(used)
	if err := a.inspect(used); err != nil {
		return nil, err
	}

	task := isolation.Task{
		Pattern: a.pattern, Statements: a.statements, Limits: a.sandbox.limits, Decided: a.options.LeaveOut,
		Allow: a.options.Allow, Sink: a.sink, Tables: used, Failure: failure,
	}
	progress.Step(a.Ctx, "running the pattern, and finding any records that it must leave out")
	iso := isolation.New(task, a.survey)
	result, err := iso.Finish(a.Transaction)
	if err == nil {
		outcome := a.outcome(result.Tables, result.Excluded)
		outcome.Amounts = result.Amounts
		a.skipped = result.Skipped
		return outcome, nil
	}
	if errors.Is(err, survey.ErrStartOver) {
		a.expect(used)
	}
	reason, refused := errors.AsType[standin.Verdict](err)
	if !refused {
		return nil, err
	}

	// The pattern may have got as far as a table that has no filter.
	reached, err := a.rewind()
	if err != nil {
		return nil, err
	}
	if len(a.exposed(reached)) > len(used) && !slices.Equal(sqltext.Union(a.expected, reached), a.expected) {
		a.expect(reached)
		return nil, survey.ErrStartOver
	}
	return nil, iso.Refuse(reason)
}
