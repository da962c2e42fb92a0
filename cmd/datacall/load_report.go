package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/datacall/datacall/worker/client"
)

// shownLines bounds the rejects, and the changes of each kind, in a report for people.
const shownLines = 10

// reportLoad prints a run, and returns the error for its exit code.
func reportLoad(a *app, run *client.LoadRun) error {
	switch err := present(a, run, showLoad); {
	case err != nil:
		return err
	case run.State == client.LoadHeld:
		return &exitError{code: exitHeld}
	case run.Rejected > 0 && run.State != client.LoadDropped:
		return errPartial
	}
	return nil
}

// reportFailure gives a script the failed run, or as much of one as there is where none was recorded.
func reportFailure(a *app, api *client.Client, cause error) error {
	if !a.json {
		return cause
	}
	run := &client.LoadRun{State: client.LoadFailed, Tables: []client.TableCounts{}}
	refusal, refused := errors.AsType[*client.Error](cause)
	if refused && refusal.Code == client.CodeOutcomeUnknown {
		run.State = client.LoadUnknown
	} else if refused && refusal.Run != 0 {
		run.ID = refusal.Run
		if recorded, err := api.LoadRun(a.ctx, refusal.Run); err == nil {
			run = recorded
			run.State = client.LoadFailed
		}
	}
	run.Error = cmp.Or(run.Error, cause.Error())
	return cmp.Or(present(a, run, showLoad), cause)
}

var runOutcomes = map[client.LoadState]string{
	client.LoadRunning: "is running", client.LoadApplied: "is applied", client.LoadUndone: "has been undone",
	client.LoadHeld: "is held; nothing is applied yet", client.LoadDryRun: "was a dry run; nothing is applied",
	client.LoadDropped: "is dropped; nothing was applied", client.LoadFailed: "failed; nothing was applied",
}

func showLoad(run *client.LoadRun) {
	if run.State == client.LoadIdle {
		say("Nothing to do: %s.", strings.Join(run.Notes, "; "))
		return
	}
	say("Run %d (%s) %s.", run.ID, strings.Join(strings.Fields(run.Action+" "+run.Feed+" "+run.Source), " "), runOutcomes[run.State])
	g := newGrid()
	g.field("Error", run.Error)
	g.field("Decided by", run.DecidedBy)
	if run.State == client.LoadDropped {
		g.field("Records", fmt.Sprintf("%d read, and none applied", run.Read))
	} else {
		showCounts(g, run)
	}
	g.field("SHA-256", run.SHA256)
	for _, hold := range run.Holds {
		g.field("Hold", hold)
	}
	for _, detail := range run.HoldDetails {
		g.field("Detail", detail)
	}
	for _, overlap := range run.Overlaps {
		g.field("Period", overlap)
	}
	if len(run.Overlaps) > 0 && run.State != client.LoadApplied {
		g.field("To replace", "run it again with --replace PERIOD")
	}
	for _, text := range run.Notes {
		g.field("Note", text)
	}
	for _, edit := range run.WarnedEdits {
		g.field("Warning", fmt.Sprintf("%s: %d in %s (edit %s)", edit.Wording, edit.Records, edit.Table, edit.Edit))
	}
	g.print()
	showWarnings(run)
	showPreview(run.Preview)
	if len(run.Rejects) > 0 {
		say("")
		showRejects(run.Rejects[:min(len(run.Rejects), shownLines)])
		if run.Rejected > shownLines {
			say("All %d: datacall loads rejects %d", run.Rejected, run.ID)
		}
	}
	if run.State == client.LoadHeld && run.Feed != "" {
		say("\nApply it with `datacall feeds accept %s %d`, or drop it with `datacall feeds reject %[1]s %[2]d`.", run.Feed, run.ID)
	} else if run.State == client.LoadHeld {
		say("\nApply it with `datacall loads accept %d`, or drop it with `datacall loads reject %[1]d`.", run.ID)
	}
}

func showCounts(g grid, run *client.LoadRun) {
	if run.Control != nil || run.Read > 0 {
		g.field("Records", run.Records())
	}
	for _, table := range run.Tables {
		if run.State != client.LoadFailed && run.State != client.LoadRunning {
			g.field("Rows", fmt.Sprintf("%s in %s", table.RowCounts, table.Table))
		}
	}
	if c := run.Control; c != nil && c.Read.Amount != "" {
		g.field("Amount",
			fmt.Sprintf("%s read: %s loaded, %s filtered, %s rejected", c.Read.Amount, c.Loaded.Amount, c.Filtered.Amount,
				c.Rejected.Amount))
		if c.Unreadable > 0 {
			g.field("Note", fmt.Sprintf("%d records have no amount that can be read", c.Unreadable))
		}
	}
	for _, total := range cmp.Or(run.Control, new(client.Control)).Totals {
		g.field("Total", fmt.Sprintf("%s %s read: %s loaded, %s filtered, %s rejected",
			total.Name, total.Read, total.Loaded, total.Filtered, total.Rejected))
	}
}

func showPreview(changes []client.Change) {
	if len(changes) == 0 {
		return
	}
	say("\nThe largest changes:")
	g, shown := newGrid("ACTION", "TABLE", "KEY", "VALUES"), map[string]int{}
	spell := func(value *string) string { return *cmp.Or(value, new("null")) }
	for _, change := range changes {
		shown[change.Action+change.Table]++
		if shown[change.Action+change.Table] > shownLines {
			continue
		}
		var fields []string
		for _, field := range change.Fields {
			if change.Action == "update" {
				fields = append(fields, fmt.Sprintf("%s: %s → %s", field.Name, spell(field.Before), spell(field.After)))
			} else {
				fields = append(fields, field.Name+": "+spell(cmp.Or(field.Before, field.After)))
			}
		}
		g.row(change.Action, change.Table, change.Key, fmt.Sprintf("%.120s", strings.Join(fields, ", ")))
	}
	g.print()
}

func showWarnings(run *client.LoadRun) {
	if len(run.Warnings) == 0 {
		return
	}
	say("")
	g := newGrid("LINE", "KEY", "WARNING")
	for _, warning := range run.Warnings[:min(len(run.Warnings), shownLines)] {
		g.row(warning.Line, warning.Key, warning.Edit)
	}
	g.print()
	if len(run.Warnings) > shownLines {
		say("More: datacall loads show %d --json", run.ID)
	}
}

func showRejects(rejects []client.Reject) {
	g := newGrid("LINE", "KEY", "FIELD", "REASON")
	for _, reject := range rejects {
		if reject.Value != "" {
			reject.Reason += fmt.Sprintf(": %.80q", reject.Value)
		}
		if reject.Status != client.RejectOpen {
			reject.Reason += " (" + strings.ReplaceAll(string(reject.Status), "_", " ") + ")"
		}
		g.row(reject.Line, reject.Key, reject.Field, reject.Reason)
	}
	g.print()
}

func showLoads(runs []client.LoadRun) {
	g := newGrid("RUN", "STARTED", "STATE", "WHAT", "SOURCE", "READ", "REJECTED", "OPEN", "INSERTED", "UPDATED", "DELETED")
	for _, run := range runs {
		subject := run.Feed
		if subject == "" && len(run.Tables) > 0 {
			subject = run.Tables[0].Table
		}
		g.row(run.ID, run.StartedAt, run.State, run.Action+" "+subject, run.Source, run.Read, run.Rejected, run.OpenRejects, run.Inserted,
			run.Updated, run.Deleted)
	}
	g.print()
}
