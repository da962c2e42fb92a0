package main

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/client"
)

type callsExplain struct {
	Call   callFlags   `embed:""`
	Column string      `arg:"" help:"The figure's column."`
	At     []string    `sep:"none" placeholder:"KEY=VALUE" help:"The figure's row, as in --at state=ND --at year=2025."`
	Output resultFlags `embed:""`
	Limit  uint        `placeholder:"N" help:"Only the N largest records. The check and the totals still cover all."`
}

func (c *callsExplain) Run(a *app) error {
	return a.download(c.Output.Format, func(api *client.Client, format tabular.Format) error {
		explanation, err := api.Explain(a.ctx, c.Call.ID, client.ExplainQuery{
			Target: c.Call.target(), Listing: client.Listing{Format: format, Limit: int64(c.Limit)},
			Column: c.Column, At: c.At, Set: int(c.Output.Set),
		}, os.Stdout)
		if err != nil {
			return err
		}
		if !a.json {
			showExplanation(besideRows(format), explanation)
		}
		if explanation.Verdict == client.Differs {
			return errPartial
		}
		return nil
	})
}

func showExplanation(w io.Writer, e *client.Explanation) {
	if len(e.Loads) > 0 {
		fmt.Fprintln(w)
		g := gridOn(w, "LOAD", "FILE", "RECORDS", "CONTRIBUTION", "SHA-256", "NOTE")
		for _, total := range e.Loads {
			load := fmt.Sprint(total.Load)
			if total.Load == 0 {
				load = "unknown"
			}
			var notes []string
			if total.Later {
				notes = append(notes, "came after the result")
			}
			if total.Changed {
				notes = append(notes, "changed by plain SQL since")
			}
			g.row(load, total.File, total.Records, total.Contribution, total.SHA256, notes)
		}
		g.print()
	}
	fmt.Fprintln(w)
	g := gridOn(w)
	g.field("Result", fmt.Sprintf("%s, version %d, run %d", e.CallID, e.Version, e.Run))
	g.field("Partial", writers.Omitted(e.Omissions))
	g.field("Row", e.At)
	g.field("Figure", e.Column+" = "+cmp.Or(e.Figure, "null"))
	if e.Method != client.ByTables {
		g.field("Records", e.Records)
	}
	g.field("Total", e.Total)
	if e.KeysWithheld {
		g.field("Keys", "those that are withheld from patterns need the admin role")
	}
	g.print()
	fmt.Fprintln(w, writers.Visible(e.Finding))
}
