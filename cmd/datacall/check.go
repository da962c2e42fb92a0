package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/client"
)

type checkCommand struct {
	Pattern patternFlags `embed:""`
}

func (c *checkCommand) Run(a *app) error {
	pattern, arguments, err := c.Pattern.load()
	if err != nil {
		return err
	}
	rehearsal, err := a.rehearse(pattern, arguments)
	if err != nil {
		return err
	}
	type report struct {
		OK bool `json:"ok"`
		*findings.Rehearsal
		Precedent *client.Precedent `json:"precedent,omitempty"`
	}
	found := report{OK: rehearsal.OK(), Rehearsal: rehearsal}
	// Approvals are in the ledger, so the comparison needs the worker.
	if api, err := a.api(); err == nil {
		found.Precedent, err = api.Compare(a.ctx, client.Proposal{Pattern: *pattern, Params: arguments})
		if err != nil {
			note("Not compared with the last approved pattern: %v", err)
		}
	}
	err = present(a, found, func(report) {
		showRehearsal(rehearsal)
		showPrecedent(found.Precedent)
	})
	if err == nil && !found.OK {
		return errors.New("the rehearsal found problems")
	}
	return err
}

func (a *app) rehearse(pattern *messages.Pattern, arguments messages.Arguments) (*findings.Rehearsal, error) {
	sandbox, err := a.sandbox(a.config.Sandbox(), "pattern_url", "rehearsal_url")
	if err != nil {
		return nil, err
	}
	return sandbox.Rehearse(a.ctx, pattern, arguments)
}

func showRehearsal(rehearsal *findings.Rehearsal) {
	title := "Rehearsal on empty tables"
	if rehearsal.ParsedOnly {
		title += ", parsed and not run"
	}
	switch {
	case !rehearsal.OK():
		say("%s: problems found", title)
	case !rehearsal.Finished:
		say("%s: it could not finish", title)
	default:
		say("%s: no problem found", title)
	}
	g := newGrid()
	for _, problem := range rehearsal.Problems {
		for line := range strings.Lines(problem.Error()) {
			g.field("  Problem", strings.TrimSpace(line))
		}
	}
	for _, remark := range rehearsal.Notes {
		g.field("  Note", remark)
	}
	g.field("  Missing tables", rehearsal.MissingTables)
	g.field("  Needs withheld", rehearsal.WithheldColumns)
	g.field("  Reads", rehearsal.Tables)
	g.field("  Rules", rehearsal.Rules)
	for _, statement := range rehearsal.Statements {
		g.field("  Statement", fmt.Sprintf("%s %d, line %d: %s", statement.Script, statement.Number, statement.Line, statement.Kind))
	}
	for i, set := range rehearsal.Sets {
		var columns []string
		for _, column := range set.Columns {
			columns = append(columns, column.Name+" "+column.Type)
		}
		g.field(fmt.Sprintf("  Result set %d", i+1), columns)
	}
	g.print()
}
