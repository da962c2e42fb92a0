package main

import (
	"errors"
	"fmt"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/progress"
	"github.com/datacall/datacall/sqlexec/resultfile"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/worker/loads"
)

type runCommand struct {
	Pattern  patternFlags `embed:""`
	Output   resultFlags  `embed:""`
	LeaveOut bool         `help:"Leave out the records that the pattern fails on, even if nothing is wrong with them."`
}

// Run goes through pages, as a call does, so nothing is printed of a run that fails or starts over.
func (c *runCommand) Run(a *app) error {
	pattern, arguments, err := c.Pattern.load()
	if err != nil {
		return err
	}
	if err := script.CheckArguments(pattern, arguments); err != nil {
		return err
	}
	if _, err := c.Output.format(a); err != nil { // Refuse now, and not after an hour's run.
		return err
	}
	result, err := a.runPattern(pattern, arguments, c.LeaveOut)
	if err != nil {
		return err
	}
	err = c.Output.print(a, result)
	if errors.Is(err, errPartial) && result.Excluded == 0 {
		return nil // The run itself left nothing out; the load's exit code has told of its rejects.
	}
	return err
}

// runPattern runs a pattern in the sandbox, and tells of what it left out. The result lasts until the command ends.
func (a *app) runPattern(pattern *messages.Pattern, arguments messages.Arguments, leaveOut bool) (*messages.Result, error) {
	config := a.config.Sandbox()
	config.RehearsalURL = ""
	sandbox, err := a.sandbox(config, "pattern_url")
	if err != nil {
		return nil, err
	}
	file := resultfile.New(pattern.Results)
	a.closers = append(a.closers, file.Close)
	options := sqlexec.RunOptions{LeaveOut: findings.LeaveOut{Any: leaveOut}}
	waiting := startSpinner("starting")
	outcome, runErr := sandbox.RunWith(progress.With(a.ctx, waiting.describe), pattern, arguments, options, file)
	waiting.stop()
	result, err := file.Result()
	if runErr != nil {
		return nil, explainRun(runErr)
	}
	if err != nil {
		return nil, err
	}

	noteRecords("excluded", outcome.Excluded, outcome.Amounts)
	for _, broken := range outcome.BrokenEdits {
		note("invalid: %s", broken)
	}
	for _, doubt := range outcome.WithheldDoubts {
		note("%s", doubt)
	}
	for _, gap := range outcome.Gaps {
		note("gap: %s. %s.", gap, findings.GapAdvice)
	}
	for _, doubt := range outcome.Books.Doubts() {
		note("%s: see `datacall totals check`", doubt)
	}
	result.Omissions = messages.Omissions{Excluded: len(outcome.Excluded), Rejected: a.openRejects(outcome)}
	result.Coverage = outcome.Coverage
	return result, nil
}

// explainRun lists the records that a run failed on, and adds the next step to its error.
func explainRun(err error) error {
	if passing, ok := errors.AsType[*fault.PassingError](err); ok {
		return fmt.Errorf("%w, so another try may succeed: %w", passing, passing.Cause)
	}
	failure, ok := errors.AsType[*findings.PatternError](err)
	if !ok {
		return err
	}
	noteRecords("fails on", failure.Records, failure.Amounts)
	if failure.CanLeaveOut {
		return fmt.Errorf("%w\nCorrect the pattern, or add --leave-out to exclude these records", err)
	}
	return err
}

func noteRecords(label string, records []findings.ExcludedRecord, amounts []findings.Amount) {
	for _, record := range records {
		note("%s: %s %s: %s", label, record.Table, record.Key, record.Error)
		if len(record.Values) > 0 {
			note("    %s", listed(record.Values))
		}
	}
	if len(amounts) > 0 {
		note("Those records add up to: %s", listed(amounts))
	}
}

// openRejects counts the records that a run's tables lack, or says that it cannot.
func (a *app) openRejects(outcome *sqlexec.Outcome) int {
	if len(outcome.Tables) == 0 {
		return 0
	}
	if a.config.DatabaseURL == "" {
		note("Records that loads rejected are not counted, nor the carrier's own edits checked, since database_url is not set.")
		return 0
	}
	basis, err := loads.ReadProvenance(a.ctx, a.config.DatabaseURL, outcome.Tables, outcome.Snapshot)
	if err != nil {
		note("Records that loads rejected could not be counted: %v", err)
	}
	return int(basis.Rejected)
}

func (a *app) sandbox(config sqlexec.Config, required ...string) (*sqlexec.Sandbox, error) {
	if err := a.config.Require(required...); err != nil {
		return nil, err
	}
	sandbox, err := sqlexec.Open(a.ctx, config)
	if err == nil {
		a.closers = append(a.closers, sandbox.Close)
	}
	return sandbox, err
}
