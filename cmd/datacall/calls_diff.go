package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/client"
)

type callsDiff struct {
	Call           callFlags   `embed:""`
	Against        string      `placeholder:"ID" help:"Compare with this call's result, in place of the last run's or the earlier answer."`
	AgainstVersion uint        `placeholder:"N" help:"The version to compare with."`
	AgainstRun     uint        `placeholder:"N" help:"The run to compare with."`
	Now            bool        `help:"Run the pattern, and compare with what the figures would now be. Nothing is kept or sent."`
	Output         resultFlags `embed:""`
	Limit          uint        `placeholder:"N" help:"Only the N largest changes of each result set."`
}

func (c *callsDiff) Run(a *app) error {
	return a.download(c.Output.Format, func(api *client.Client, format tabular.Format) error {
		diff, err := api.Diff(a.ctx, c.Call.ID, client.DiffQuery{
			Target: c.Call.target(), Listing: client.Listing{Format: format, Limit: int64(c.Limit)}, Set: int(c.Output.Set),
			Against: c.Against, AgainstVersion: int(c.AgainstVersion), AgainstRun: int(c.AgainstRun), Now: c.Now,
		}, os.Stdout)
		if err == nil && !a.json {
			showDiff(besideRows(format), "", diff)
		}
		return err
	})
}

// besideRows is where a summary goes: only a table shares its stream with one.
func besideRows(format tabular.Format) io.Writer {
	if format == tabular.Table {
		return os.Stdout
	}
	return os.Stderr
}

func showDiff(w io.Writer, indent string, diff *client.Diff) {
	fmt.Fprintln(w)
	g := gridOn(w)
	g.field(indent+"Before", describeSide(diff.Before, diff.After))
	g.field(indent+"  Partial", writers.Omitted(diff.Before.Omissions))
	g.field(indent+"After", describeSide(diff.After, diff.Before))
	g.field(indent+"  Partial", writers.Omitted(diff.After.Omissions))
	switch {
	case diff.Pending:
		g.field(indent+"Changes", "the results are large, and are being compared: look again in a moment")
	case diff.Same:
		g.field(indent+"Changes", "none: the figures are the same")
	default:
		for i, set := range diff.Sets {
			showSetDiff(g, indent, cmp.Or(set.Name, fmt.Sprint("Result set ", i+1)), set)
		}
	}
	g.print()
}

// describeSide names the parameters in which a side differs from the other.
func describeSide(side, other client.DiffSide) string {
	text := side.String()
	for _, name := range slices.Sorted(maps.Keys(side.Params)) {
		if side.Params[name] != other.Params[name] {
			text += fmt.Sprintf(", %s=%s", name, side.Params[name])
		}
	}
	return text
}

func showSetDiff(g grid, indent, name string, set client.SetDiff) {
	g.field(
		indent+name,
		fmt.Sprintf("rows that came %d, went %d, changed %d, stayed the same %d", set.Came, set.Went, set.Changed, set.Unchanged),
	)
	indent += "  "
	g.field(indent+"Only in the result", set.OnlyIn)
	g.field(indent+"Moved", listed(set.Moved))
	g.field(indent+"New columns, not compared", set.AddedColumns)
	g.field(indent+"Lost columns, not compared", set.RemovedColumns)
	if set.KeysGuessed && len(set.Keys) > 0 && !set.Same() {
		g.field(indent+"Matched by", listed(set.Keys)+", since the pattern declares no keys")
	}
	if set.KeysRepeated {
		g.field(indent+"Repeated keys", "rows that share their keys cannot be paired, and count as having come and gone")
	}
}

// showChanges is the part of a review that compares its result with another.
func showChanges(title string, diff *client.Diff, command string) {
	if diff == nil {
		return
	}
	fmt.Print("\n" + title)
	showDiff(os.Stdout, "  ", diff)
	g := newGrid("  ROW", "COLUMN", "CHANGE", "BEFORE", "AFTER", "DIFFERENCE", "PERCENT")
	listedAny := false
	for _, set := range diff.Sets {
		for _, change := range set.Largest {
			g.row("  "+change.Key.String(), change.Column, change.Kind, change.Before, change.After, change.Difference, change.Percent)
			listedAny = true
		}
	}
	if listedAny && !diff.Same {
		say("")
		g.print()
		say("  These are the largest. For all: %s", command)
	}
}

func showReviewChanges(call *client.Call) {
	command := "datacall calls diff " + call.ID
	if diff := call.Changes; diff != nil {
		against := fmt.Sprintf("%s --against %s --against-version %d --against-run %d",
			command, diff.Before.CallID, diff.Before.Version, diff.Before.Run)
		showChanges("Changes since the earlier answer", diff, against)
	}
	if call.ChangesError != "" {
		say("\nChanges: %s.", call.ChangesError)
	}
	if diff := call.StaleChanges; diff != nil {
		showChanges("What the figures would now be", diff, fmt.Sprintf("%s --run %d --now", command, diff.Before.Run))
	}
}
