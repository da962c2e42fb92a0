package main

import (
	"github.com/alecthomas/kong"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/client"
)

// callFlags name a call, and optionally one of its versions and runs.
type callFlags struct {
	ID      string `arg:"" help:"The call's id."`
	Version uint   `placeholder:"N" help:"An earlier version, in place of the latest."`
	RunN    uint   `name:"run" placeholder:"N" help:"An earlier run, in place of the latest."`
}

func (f callFlags) target() client.Target {
	return client.Target{Version: int(f.Version), Run: int(f.RunN)}
}

// callsDecide serves every action; the command's name says which.
type callsDecide struct {
	Call     callFlags       `embed:""`
	Digest   messages.Digest `help:"The digest that 'calls show' printed. The action is refused if the call has moved on."`
	Reason   string          `help:"Why. The node is told the reason of a decline or withhold."`
	Note     string          `help:"With send: a note for the node, such as what a correction corrects."`
	Stale    bool            `help:"With send or release: go ahead even if the result is stale."`
	LeaveOut bool            `help:"With rerun: leave out exactly the valid records that the last run names."`
	Allow    []string        `placeholder:"TABLE.COLUMN" help:"With approve: let this version's runs alone read a withheld column."`
}

func (c *callsDecide) Run(a *app, command *kong.Context) error {
	action := messages.Action(command.Selected().Name)
	if action == messages.ActionDecline && c.Reason == "" {
		return usageError("decline needs a --reason, which the node is told")
	}
	return report(a, func(api *client.Client) (*client.Call, error) {
		decision := client.Decision{Target: c.Call.target(), Digest: c.Digest, Reason: c.Reason, Note: c.Note}
		decision.Stale, decision.LeaveOut = c.Stale, c.LeaveOut
		decision.Allow = c.Allow
		call, err := api.Decide(a.ctx, c.Call.ID, action, decision)
		if err == nil && !call.Filing && (action == messages.ActionSend || action == messages.ActionWithhold) {
			note("Withholding removes the pages from the stream, but cannot recall what the node has already read.")
		}
		return call, err
	}, func(call *client.Call) {
		if call.AlreadyBy != "" {
			say("%s: %s had done that already, and version %d is %s. Any reason that you gave is on the trail, and goes no further.",
				call.ID, call.AlreadyBy, call.Version, call.State)
			return
		}
		say("%s: %s done. Version %d is %s.", call.ID, action, call.Version, call.State)
		if call.Unpublished {
			say("The broker does not have this yet. The node is told, and the pages are removed, as soon as it does.")
		}
		if call.Stale {
			say("Its result is stale: see `datacall calls show %s`.", call.ID)
		} else if action == client.ActionRecheck {
			say("Its result is not stale.")
		}
		if call.Partial() {
			say("%s", writers.Omitted(call.Omissions))
		}
	})
}
