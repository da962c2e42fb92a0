package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/sqlexec/script"
)

type nodePublish struct {
	Pattern      string     `arg:"" optional:"" help:"A .sql, .yaml or openIDL .json file. A draft needs none."`
	ID           string     `required:"" help:"The call's id: letters, digits, _ and -."`
	Params       paramFlags `embed:""`
	To           []string   `placeholder:"ORG" help:"A carrier to publish to; the configured org by default. Repeat it for each."`
	Version      int        `default:"1" help:"A higher version supersedes the ones not yet answered."`
	Draft        bool       `help:"Publish without a pattern, for carriers to like or consent to."`
	Name         string     `help:"The call's name; the pattern's by default."`
	Deadline     string     `help:"A date (its end, in UTC), an RFC 3339 time, or a time from now such as 72h."`
	Purpose      string     `help:"Why the figures are wanted."`
	Requester    string     `help:"Who wants them."`
	Jurisdiction string     `help:"The state or other jurisdiction."`
	Line         string     `help:"The line of business."`
}

func (c *nodePublish) Run(a *app) error {
	call, err := c.call()
	if err != nil {
		return err
	}
	if len(c.To) == 0 {
		if a.config.Org == "" {
			return usageError("name a carrier with --to, or set DATACALL_ORG")
		}
		c.To = []string{a.config.Org}
	}
	var recipients []node.Published
	for _, org := range slices.Compact(slices.Sorted(slices.Values(c.To))) {
		if err := messages.CheckID("--to", org); err != nil {
			return usageError("%w", err)
		}
		recipients = append(recipients, node.Published{Org: org, CallID: c.ID})
	}
	hosted, err := a.node()
	if err != nil {
		return err
	}
	// A time from now is that of the first publication, so that the command can be repeated.
	if _, err := time.ParseDuration(c.Deadline); err == nil {
		for _, to := range recipients {
			if earlier, _ := hosted.Call(a.ctx, to.Org, c.ID, c.Version); earlier != nil && !earlier.Deadline.IsZero() {
				call.Deadline = earlier.Deadline
			}
		}
	}
	publish := func(to node.Published) error { return hosted.Publish(a.ctx, to.Org, call) }
	return notifyEach(a, recipients, fmt.Sprintf("version %d is published to", c.Version), publish)
}

func (c *nodePublish) call() (call *messages.Call, err error) {
	if err := messages.CheckID("--id", c.ID); err != nil {
		return nil, usageError("%w", err)
	}
	if c.Version < 1 {
		return nil, usageError("--version counts from 1")
	}
	if c.Pattern == "" && !c.Draft {
		return nil, usageError("give a pattern file, or --draft")
	}
	call = &messages.Call{
		ID: c.ID, Version: c.Version, Name: c.Name,
		Requester: c.Requester, Purpose: c.Purpose, Jurisdiction: c.Jurisdiction, Line: c.Line,
	}
	call.Params, err = c.Params.arguments()
	if err != nil {
		return nil, err
	}
	call.Deadline, err = parseDeadline(c.Deadline)
	if err != nil || c.Pattern == "" {
		return call, err
	}
	pattern, err := script.Load(c.Pattern)
	if err != nil {
		return nil, err
	}
	call.Name = cmp.Or(c.Name, pattern.Name)
	if c.Draft {
		return call, nil
	}
	call.Pattern = pattern
	return call, script.CheckArguments(pattern, call.Params)
}

func parseDeadline(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.Add(24*time.Hour - time.Second), nil
	}
	if span, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(span).UTC().Truncate(time.Millisecond), nil
	}
	moment, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return moment, usageError("--deadline takes 2030-06-30, 2030-06-30T17:00:00-05:00 or 72h, not %q", text)
	}
	return moment.UTC(), nil
}
