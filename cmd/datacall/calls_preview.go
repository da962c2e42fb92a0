package main

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/client"
)

type callsPreview struct {
	Call    callFlags   `embed:""`
	Output  resultFlags `embed:""`
	Out     string      `placeholder:"FILE" help:"Write a filing's result as it would be filed, to look at."`
	Summary bool        `help:"Print only the summary of each column."`
	Save    string      `placeholder:"FILE" help:"Save a sent result as a signed file for 'datacall verify', and print nothing."`
}

func (c *callsPreview) Run(a *app) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	if c.Out != "" {
		return previewFiling(a, api, c.Call, c.Out)
	}
	if c.Save != "" {
		return saveFile(c.Save, func(w io.Writer) error { return api.Save(a.ctx, c.Call.ID, c.Call.target(), w) })
	}
	format, err := c.Output.format(a)
	if err != nil {
		return err
	}
	call, err := awaitRun(a, api, c.Call)
	if err != nil {
		return err
	}
	// The summary's digest pins the rows to the same result, should a rerun finish in between.
	summary, err := api.Summary(a.ctx, c.Call.ID, c.Call.target())
	if err != nil {
		return err
	}
	run, err := previewedRun(call, summary.Run, summary.Digest)
	if err != nil {
		return err
	}
	if c.Summary {
		return present(a, summary, func(*client.ResultSummary) { c.showSummary(os.Stdout, summary, run) })
	}
	preview := client.Preview{Target: c.Call.target(), Digest: summary.Digest, Format: format, Set: int(c.Output.Set)}
	if err := api.Rows(a.ctx, c.Call.ID, preview, os.Stdout); err != nil {
		return err
	}
	if format == tabular.Table {
		c.showSummary(os.Stdout, summary, run)
	} else {
		c.showSummary(os.Stderr, summary, run)
	}
	return nil
}

func (c *callsPreview) showSummary(w io.Writer, summary *client.ResultSummary, run *client.Run) {
	for i, set := range summary.Sets {
		if c.Output.Set != 0 && int(c.Output.Set) != i+1 {
			continue
		}
		fmt.Fprintf(w, "\nResult set %d: %d rows\n", i+1, set.Rows)
		g := gridOn(w, "COLUMN", "TYPE", "NULLS", "DISTINCT", "MIN", "MAX", "SUM")
		for _, column := range set.Columns {
			distinct := fmt.Sprint(column.Distinct)
			if column.MoreDistinct {
				distinct = "over " + distinct
			}
			least, greatest := fmt.Sprintf("%.30s", column.Min), fmt.Sprintf("%.30s", column.Max)
			g.row(column.Name, column.Type, column.Nulls, distinct, least, greatest, column.Sum)
		}
		g.print()
	}
	if summary.Partial() {
		fmt.Fprintf(w, "\n%s\n", writers.Omitted(summary.Omissions))
	}
	showReview(w, run)
}

// previewedRun fails if the call was read before the result that is being previewed was made.
func previewedRun(call *client.Call, number int, digest messages.Digest) (*client.Run, error) {
	at := slices.IndexFunc(call.Runs, func(run client.Run) bool { return run.Run == number && run.Digest == digest })
	if at < 0 {
		return nil, fmt.Errorf("%s has just been run again: repeat the command", call.ID)
	}
	return &call.Runs[at], nil
}

// showReview says what a person should know before a result leaves, since a preview may be all that they read.
func showReview(w io.Writer, run *client.Run) {
	lines := writers.Covered(run.Coverage)
	// A result that read no table of transactions has nothing to tie.
	if len(run.Periods) > 0 {
		lines = append(lines, fmt.Sprintf("Books: %s.", run.Books))
	}
	if run.Disclosure != nil {
		lines = append(lines, fmt.Sprintf("Disclosure: %s.", run.Disclosure))
	}
	for _, hold := range run.Holds {
		lines = append(lines, fmt.Sprintf("Needs a person: %s.", hold))
	}
	if run.Stale {
		lines = append(lines, "This result is stale: its figures would now differ.")
	}
	for _, line := range lines {
		fmt.Fprintln(w, writers.Visible(line))
	}
	fmt.Fprintf(w, "\nRun %d has the digest %s\n", run.Run, run.Digest)
}
