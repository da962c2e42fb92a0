package main

import (
	"errors"
	"fmt"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/script"
)

type runCommand struct {
	Pattern patternFlags `embed:""`
	Output  resultFlags  `embed:""`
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
	config := a.config.Sandbox()
	config.RehearsalURL = ""
	sandbox, err := a.sandbox(config, "pattern_url")
	if err != nil {
		return err
	}
	pages := new(spool)
	defer pages.close()
	pager := messages.NewPager(pattern.Results, pages)
	outcome, runErr := sandbox.Run(a.ctx, pattern, arguments, pager)
	sets, err := pager.Finish()
	if passing, ok := errors.AsType[*sqlexec.PassingError](runErr); ok {
		return fmt.Errorf("%w, so another try may succeed: %w", passing, passing.Cause)
	} else if runErr != nil {
		return runErr
	} else if err != nil {
		return err
	}
	for _, record := range outcome.Excluded {
		note("excluded: %s %s: %s", record.Table, record.Key, record.Error)
	}
	return c.Output.print(a, &messages.Result{Sets: sets, Page: pages.page, Omissions: messages.Omissions{Excluded: len(outcome.Excluded)}})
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
