package main

import (
	"fmt"
	"io"
	"os"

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
	if err := awaitRun(a, api, c.Call); err != nil {
		return err
	}
	// The summary's digest pins the rows to the same result, should a rerun finish in between.
	summary, err := api.Summary(a.ctx, c.Call.ID, c.Call.target())
	if err != nil {
		return err
	}
	if c.Summary {
		return present(a, summary, func(*client.ResultSummary) { c.showSummary(os.Stdout, summary) })
	}
	preview := client.Preview{Target: c.Call.target(), Digest: summary.Digest, Format: format, Set: int(c.Output.Set)}
	if err := api.Rows(a.ctx, c.Call.ID, preview, os.Stdout); err != nil {
		return err
	}
	if format == tabular.Table {
		c.showSummary(os.Stdout, summary)
	} else {
		c.showSummary(os.Stderr, summary)
	}
	return nil
}

func (c *callsPreview) showSummary(w io.Writer, summary *client.ResultSummary) {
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
	for _, sentence := range writers.Covered(summary.Coverage) {
		fmt.Fprintln(w, writers.Visible(sentence))
	}
	// A result that read no table of transactions has nothing to tie.
	if len(summary.Periods) > 0 {
		fmt.Fprintf(w, "Books: %s.\n", summary.Books)
	}
	if summary.Stale {
		fmt.Fprintln(w, "This result is stale: its figures would now differ.")
	}
	fmt.Fprintf(w, "\nRun %d has the digest %s\n", summary.Run, summary.Digest)
}
