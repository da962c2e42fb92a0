package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/sqlexec/script"
)

// nodePublish has pointers for what a later version keeps unless it is given. An empty value clears it.
type nodePublish struct {
	Pattern      string     `arg:"" optional:"" help:"A .sql, .yaml or openIDL .json file. A draft needs none, nor a later version."`
	ID           string     `required:"" help:"The call's id: letters, digits, _ and -."`
	Params       paramFlags `embed:""`
	To           []string   `xor:"who" placeholder:"ORG" help:"A carrier to publish to; the configured org by default. Repeat it for each."`
	All          bool       `xor:"who" help:"Publish to every enrolled carrier."`
	Version      int        `default:"1" help:"A higher version supersedes the ones not yet answered, and keeps what it is not given."`
	Draft        bool       `help:"Publish without a pattern, for carriers to like or consent to."`
	Sign         string     `placeholder:"FILE" help:"Sign it with a requester's key, from 'node key'."`
	Name         *string    `help:"The call's name; the pattern's by default."`
	Deadline     *string    `help:"A date (its end, in UTC), an RFC 3339 time, or a time from now such as 72h."`
	Purpose      *string    `help:"Why the figures are wanted."`
	Requester    *string    `help:"Who wants them."`
	Jurisdiction *string    `help:"The state or other jurisdiction."`
	Line         *string    `help:"The line of business."`
}

func (c *nodePublish) Run(a *app) error {
	call, err := c.given()
	if err != nil {
		return err
	}
	var requester *messages.Signer
	if c.Sign != "" {
		requester, err = readSigner(c.Sign)
		if err != nil {
			return err
		}
	}
	hosted, err := a.node()
	if err != nil {
		return err
	}
	earlier, err := hosted.Earlier(a.ctx, c.ID, c.Version)
	if err != nil {
		return err
	}
	recipients, err := c.recipients(a, hosted, earlier.Orgs)
	if err != nil {
		return err
	}
	if err := c.complete(call, earlier.Call); err != nil {
		return err
	}
	c.keepFirstDeadline(a, hosted, call)

	publish := func(to node.Published) error { return hosted.PublishSigned(a.ctx, to.Org, call, requester) }
	err = notifyEach(a, recipients, fmt.Sprintf("version %d is published to", c.Version), publish)
	if earlier.Signed && requester == nil {
		note("warning: version %d was signed, and this one is not: publish it again with --sign", earlier.Call.Version)
	}
	if call.Pattern != nil {
		for _, warning := range warningsFor(a, hosted, recipients, call.Pattern) {
			note("warning: %s", warning)
		}
	}
	return err
}

// given checks the flags, and returns a call with the pattern, parameters and deadline that they give.
func (c *nodePublish) given() (call *messages.Call, err error) {
	if err := messages.CheckID("--id", c.ID); err != nil {
		return nil, usageError("%w", err)
	}
	for _, org := range c.To {
		if err := messages.CheckID("--to", org); err != nil {
			return nil, usageError("%w", err)
		}
	}
	if c.Version < 1 {
		return nil, usageError("--version counts from 1")
	}
	call = &messages.Call{ID: c.ID, Version: c.Version}
	call.Params, err = c.Params.arguments()
	if err != nil {
		return nil, err
	}
	call.Deadline, err = parseDeadline(*cmp.Or(c.Deadline, new("")))
	if err == nil && c.Pattern != "" {
		call.Pattern, err = script.Load(c.Pattern)
	}
	return call, err
}

// complete adds the labels, and whatever else the earlier version has and the flags do not give.
func (c *nodePublish) complete(call, earlier *messages.Call) error {
	call.Pattern = cmp.Or(call.Pattern, earlier.Pattern)
	if call.Pattern == nil && !c.Draft {
		return usageError("give a pattern file, or --draft")
	}
	// A name that only came from the earlier pattern goes with that pattern.
	name := earlier.Name
	isPatternsName := name == "" || earlier.Pattern != nil && name == earlier.Pattern.Name
	if call.Pattern != nil && isPatternsName {
		name = call.Pattern.Name
	}
	call.Name = *cmp.Or(c.Name, &name)
	call.Purpose = *cmp.Or(c.Purpose, &earlier.Purpose)
	call.Requester = *cmp.Or(c.Requester, &earlier.Requester)
	call.Jurisdiction = *cmp.Or(c.Jurisdiction, &earlier.Jurisdiction)
	call.Line = *cmp.Or(c.Line, &earlier.Line)
	if c.Deadline == nil {
		call.Deadline = earlier.Deadline
	}
	if c.Draft {
		call.Pattern = nil
	}
	keepArguments(call, earlier.Params)
	if c.Draft {
		return nil
	}
	return script.CheckArguments(call.Pattern, call.Params)
}

// keepArguments keeps those that the call is not given, and that its pattern still has a parameter for.
func keepArguments(call *messages.Call, earlier messages.Arguments) {
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		_, isGiven := call.Params[name]
		isWanted := true
		if call.Pattern != nil {
			_, isWanted = script.Params(call.Pattern)[name]
		}
		if !isGiven && isWanted {
			call.Params[name] = earlier[name]
			note("The parameter %s is kept as %s.", name, earlier[name])
		}
	}
}

func (c *nodePublish) recipients(a *app, hosted *node.Client, earlier []string) (recipients []node.Published, err error) {
	orgs := c.To
	switch {
	case c.All:
		carriers, err := hosted.Carriers(a.ctx)
		if err != nil {
			return nil, err
		}
		if len(carriers) == 0 {
			return nil, errors.New("no carrier is enrolled: add one with `datacall node carriers add ORG`")
		}
		for _, carrier := range carriers {
			orgs = append(orgs, carrier.Org)
		}
	case len(orgs) > 0:
	case len(earlier) > 0:
		orgs = earlier
	case a.config.Org != "":
		orgs = []string{a.config.Org}
	default:
		return nil, usageError("name a carrier with --to, add --all, or set DATACALL_ORG")
	}
	for _, org := range slices.Compact(slices.Sorted(slices.Values(orgs))) {
		recipients = append(recipients, node.Published{Org: org, CallID: c.ID})
	}
	return recipients, nil
}

// keepFirstDeadline counts a time from now from the version's first publication, so that the command can be repeated.
func (c *nodePublish) keepFirstDeadline(a *app, hosted *node.Client, call *messages.Call) {
	if _, err := time.ParseDuration(*cmp.Or(c.Deadline, new(""))); err != nil {
		return
	}
	if first, err := hosted.Earlier(
		a.ctx,
		c.ID,
		c.Version+1,
	); err == nil && first.Call.Version == c.Version &&
		!first.Call.Deadline.IsZero() {
		call.Deadline = first.Call.Deadline
	}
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
