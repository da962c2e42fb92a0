package main

import (
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
)

type callsCommand struct {
	List     callsList    `cmd:"" help:"List calls, newest first."`
	Show     callsShow    `cmd:"" help:"Show a call: its purpose, SQL, rehearsal and outcome."`
	Refresh  callsRefresh `cmd:"" help:"Ask the node for outstanding calls, and fetch those that are missing."`
	Rehearse callsDecide  `cmd:"" help:"Run a call's SQL on empty tables, once you have read it. Until then it is only parsed."`
	Like     callsDecide  `cmd:"" help:"Tell the node that the carrier likes a call. This authorizes no SQL."`
	Unlike   callsDecide  `cmd:"" help:"Take a like back."`
	Consent  callsDecide  `cmd:"" help:"Tell the node that the carrier means to take part. This authorizes no SQL."`
	Approve  callsDecide  `cmd:"" help:"Let the pattern run. Its result is held."`
	Decline  callsDecide  `cmd:"" help:"Refuse a call, with a --reason that the node is told."`
	Stop     callsDecide  `cmd:"" help:"End an approved or running call's run for good, as failed."`
	Preview  callsPreview `cmd:"" help:"Print the held rows exactly as they would leave."`
	Diff     callsDiff    `cmd:"" help:"List what has changed since the last run, or since another call, largest first."`
	Explain  callsExplain `cmd:"" help:"List the records behind a figure, with their files and lines. Exits 3 if they do not give it."`
	Total    callsTotal   `cmd:"" help:"Print the result beside the total of other carriers' that the node has shared."`
	Send     callsDecide  `cmd:"" help:"Let the held rows leave. What the node reads cannot be recalled."`
	Recheck  callsDecide  `cmd:"" help:"Find out now whether the result is stale: whether its figures would differ. Nothing is sent."`
	Rerun    callsDecide  `cmd:"" help:"Make a new result from the data as it is now."`
	Release  callsDecide  `cmd:"" help:"Give final consent: the node may use the result."`
	Withhold callsDecide  `cmd:"" help:"Refuse final consent or withdraw a released result, and take its pages off the stream."`
	Hold     callsDecide  `cmd:"" help:"Keep the carrier's copy, whatever its retention period says."`
	Unhold   callsDecide  `cmd:"" help:"Lift a hold."`
	Open     callsOpen    `cmd:"" help:"Open a filing: a call that came by letter, which the node knows nothing of."`
	File     callsFile    `cmd:"" help:"Pass a filing's send gate, and write its file. Repeat it to get the same file again."`
	Receipt  callsReceipt `cmd:"" help:"Record the requester's receipt for a filing."`
	Close    callsDecide  `cmd:"" help:"Stop watching a filing for staleness. All that was filed stays."`
	Export   callsExport  `cmd:"" help:"Write a filing's whole record as a folder that 'datacall verify' checks offline."`
	Series   callsSeries  `cmd:"" help:"List and end the filings that recur."`
	Resume   callsResume  `cmd:"" help:"After a restore, publish every paused result again, and let policy send again."`
	Audit    callsAudit   `cmd:"" help:"Print and verify who did what."`
}

type callsList struct {
	State        messages.State `help:"Only versions in this state."`
	Waiting      bool           `help:"Only what waits for a person, nearest deadline first."`
	Search       string         `placeholder:"TEXT" help:"Only calls with these words in the id, name, requester, jurisdiction or line."`
	Jurisdiction string         `help:"Only calls of this jurisdiction."`
	Limit        int            `default:"100" help:"The size of a page, up to 1000."`
	After        string         `placeholder:"NEXT" help:"The next page."`
	Refused      bool           `help:"List the messages that were refused instead."`
}

func (c *callsList) Run(a *app) error {
	if c.Refused {
		refused := func(api *client.Client) (*client.RefusedList, error) { return api.Refused(a.ctx) }
		return report(a, refused, func(list *client.RefusedList) {
			g := newGrid("TIME", "SUBJECT", "CODE", "REASON")
			for _, message := range list.Refused {
				g.row(message.At, message.Subject, message.Code, message.Reason)
			}
			g.print()
		})
	}
	filter := client.CallFilter{State: c.State, Waiting: c.Waiting, Search: c.Search, After: c.After, Limit: c.Limit}
	filter.Jurisdiction = c.Jurisdiction
	return report(a, func(api *client.Client) (*client.CallList, error) { return api.Calls(a.ctx, filter) }, func(list *client.CallList) {
		if len(list.Calls) == 0 {
			note("No calls.")
			return
		}
		g := newGrid("ID", "VERSION", "STATE", "NAME", "REQUESTER", "CHANGED", "DEADLINE", "SIGNED BY")
		for _, call := range list.Calls {
			g.row(call.ID, call.Version, standing(call), call.Name, call.Requester, call.ChangedAt, call.Deadline, call.SignedBy)
		}
		g.print()
		if list.Next != "" {
			note("There are more: add --after %s", list.Next)
		}
	})
}

// standing is a call's state, with what calls for attention in it.
func standing(call client.CallSummary) string {
	text := string(call.State)
	if call.Filing {
		text += ", filing"
	}
	if call.Stale {
		text += ", stale"
	}
	if call.Overdue {
		text += ", overdue"
	}
	if call.Paused {
		text += ", paused"
	}
	return text
}

type callsResume struct{}

func (*callsResume) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.Resumed, error) { return api.Resume(a.ctx) }, func(resumed *client.Resumed) {
		if len(resumed.Calls) > 0 {
			say("Published again: %s.", cellText(resumed.Calls))
		}
		if resumed.Policy {
			say("Policy sends and releases again. Results that came to wait meanwhile still need a person.")
		}
		if len(resumed.Calls) == 0 && !resumed.Policy {
			say("Nothing was paused.")
		}
	})
}

type callsRefresh struct{}

func (*callsRefresh) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.Refreshed, error) { return api.Refresh(a.ctx) }, func(found *client.Refreshed) {
		say("Outstanding calls at the node: %d. Versions and notices fetched: %d.", found.Outstanding, found.Fetched)
	})
}
