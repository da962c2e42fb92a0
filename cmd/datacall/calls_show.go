package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/client"
)

type callsShow struct {
	ID      string `arg:"" help:"The call's id."`
	Version uint   `placeholder:"N" help:"An earlier version, in place of the latest."`
}

func (c *callsShow) Run(a *app) error {
	fetch := func(api *client.Client) (*client.Call, error) { return api.Call(a.ctx, c.ID, int(c.Version)) }
	return report(a, fetch, func(call *client.Call) {
		showFacts(call)
		if call.Purpose != "" {
			section("Purpose", call.Purpose)
		}
		if call.Pattern != nil {
			for _, script := range call.Pattern.Scripts() {
				section("SQL: "+script.Name, script.SQL)
			}
		}
		if call.Rehearsal != nil {
			say("")
			showRehearsal(call.Rehearsal)
		} else if call.State == messages.StateOffered {
			say("\nIts rehearsal is under way.")
		}
		showRevision(call.Revision)
		showPrecedent(call.Precedent)
		for _, run := range call.Runs {
			showRun(run, call.Filing)
		}
		showFiling(call.Record)
		showReviewChanges(call)
		if run := call.CurrentRun(); call.State == messages.StateFailed && run != nil && run.Failure != nil && run.Failure.CanLeaveOut {
			say("\nDecline the call so that its requester can correct the pattern, or leave exactly these records out:")
			say("    datacall calls rerun %s --leave-out --digest %s", call.ID, call.Digest)
		}
		if call.NeedsOtherSender {
			say("\nYou approved it, so someone else must send its result.")
		}
		if len(call.Actions) > 0 {
			say("\nPossible now: %s", listed(call.Actions))
		}
	})
}

func showFacts(call *client.Call) {
	g := newGrid()
	g.field("Call", fmt.Sprintf("%s, version %d", call.ID, call.Version))
	g.field("State", fmt.Sprintf("%s since %s", call.State, cellText(call.ChangedAt)))
	g.field("Now", call.Progress)
	g.field("Reason", call.Reason)
	if sent := call.Sent; sent != nil && sent.Run != call.Run {
		g.field("Sent before", fmt.Sprintf("run %d, which is %s", sent.Run, sent.State))
	}
	if call.Stale {
		g.field("Stale", "the figures would now differ; `calls rerun` makes a new result")
	}
	if call.Paused {
		g.field("Paused", "the database went back in time: `calls withhold` if it was withheld since, and otherwise `calls send`")
	}
	if call.Overdue {
		g.field("Overdue", "the deadline has passed, and an answer is still owed")
	}
	g.field("Name", call.Name)
	g.field("Requester", call.Requester)
	if !call.Filing {
		g.field("Signature", call.Signature())
		g.field("Signer's key", call.SignerKey)
	}
	if call.TotalCarriers > 0 && call.State != messages.StateClosed {
		g.field(
			"Total",
			fmt.Sprintf("of %d other carriers; `datacall calls total %s` shows it beside your figures", call.TotalCarriers, call.ID),
		)
	}
	g.field("Jurisdiction", call.Jurisdiction)
	g.field("Line", call.Line)
	g.field("Deadline", call.Deadline)
	for _, name := range slices.Sorted(maps.Keys(call.Params)) {
		g.field("Parameter", name+" = "+call.Params[name])
	}
	if call.Pattern != nil {
		for _, name := range slices.Sorted(maps.Keys(call.Pattern.Params)) {
			if _, given := call.Params[name]; !given {
				g.field("Parameter", name+" = "+*cmp.Or(call.Pattern.Params[name].Default, new("null"))+" (its default)")
			}
		}
	}
	if len(call.Versions) > 1 {
		g.field("Versions", listed(call.Versions))
	}
	g.field("Liked", call.Liked)
	g.field("Consented", call.Consented)
	g.field("Approved by", call.ApprovedBy)
	g.field("Disposition", call.Disposition)
	g.field("On hold", call.OnHold)
	g.field("Digest", call.Digest)
	g.print()
}

func showRevision(revision *client.Revision) {
	if revision == nil {
		return
	}
	say("\nSince version %d", revision.Since)
	g := newGrid()
	for _, term := range revision.Terms {
		g.field("  "+term.Term, cmp.Or(term.Before, "not given")+" -> "+cmp.Or(term.After, "not given"))
	}
	if revision.Diff == "" {
		g.field("  pattern", "the same")
	}
	g.print()
	if revision.Diff != "" {
		section("Changes to its pattern", revision.Diff)
	}
}

func showPrecedent(precedent *client.Precedent) {
	if precedent == nil {
		return
	}
	which := fmt.Sprintf("call %s, version %d, which %s approved on %s",
		precedent.CallID, precedent.Version, precedent.ApprovedBy, cellText(precedent.ApprovedAt))
	if precedent.Diff == "" {
		say("\nThe pattern and parameters are the same as in %s.", which)
	} else {
		section("Changes since "+which, precedent.Diff)
	}
}

func showRecords(g grid, label string, records []findings.ExcludedRecord, amounts []findings.Amount) {
	for _, record := range records {
		g.field(label, fmt.Sprintf("%s %s: %s", record.Table, record.Key, record.Error))
		g.field("    Values", listed(record.Values))
	}
	g.field("  Those add up to", listed(amounts))
}

func showDisclosure(g grid, measured *findings.Disclosure) {
	if measured == nil {
		return
	}
	g.field("  Disclosure", measured.String())
	const shown = 20
	for _, cell := range measured.Cells[:min(len(measured.Cells), shown)] {
		g.field("  Falls short", cell.String())
	}
	if len(measured.Cells) > shown {
		g.field("  Falls short", fmt.Sprintf("and %d more; --json lists the first 1,000", measured.Short-shown))
	}
}

func showRun(run client.Run, ofFiling bool) {
	say("\nRun %d", run.Run)
	g := newGrid()
	g.field("  State", run.State)
	g.field("  Finished", run.FinishedAt)
	if run.Digest != "" {
		g.field("  Rows", run.Rows)
		g.field("  Rows deleted", !run.Kept)
	}
	g.field("  Partial", writers.Omitted(run.Omissions))
	g.field("  Tables read", run.Tables)
	for _, table := range run.Loads.Tables {
		if len(table.Runs) > 0 {
			g.field("  Loads", fmt.Sprintf("%s has had %d; the latest runs: %s", table.Table, table.Version, listed(table.Runs)))
		}
	}
	for _, open := range run.Loads.Rejects {
		g.field("  Open rejects", fmt.Sprintf("%d in run %d %s", open.Count, open.Run, open.Feed))
	}
	for _, period := range run.Periods {
		g.field("  Months", period)
	}
	for _, gap := range run.Gaps {
		g.field("  Gap", gap)
	}
	for _, broken := range run.BrokenEdits {
		g.field("  Invalid", broken)
	}
	if run.Digest != "" {
		g.field("  Books", run.Books)
	}
	for _, tie := range run.Differences {
		g.field("    Differs", tie)
	}
	g.field("  Allowed", run.Allowed)
	showDisclosure(g, run.Disclosure)
	g.field("  Stale", run.StaleReason)
	g.field("  Last checked", run.CheckedAt)
	g.field("  Result", run.Digest)
	g.field("  Sent by", run.SentBy)
	for _, hold := range run.Holds {
		g.field("  Needs a person", hold)
	}
	showRecords(g, "  Excluded", run.ExcludedRecords, run.Amounts)
	if run.Failure != nil {
		showRecords(g, "  Fails on", run.Failure.Records, run.Failure.Amounts)
	}
	g.print()
	if run.Error != "" {
		title := fmt.Sprintf("Run %d failed on attempt %d.", run.Run, run.Attempts)
		if !ofFiling {
			title += " The node is told only that it failed."
		}
		section(title, run.Error)
	}
	if run.Failure != nil {
		say("\n%s", run.Failure.Advice())
	}
}
