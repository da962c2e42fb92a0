package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/datacall/datacall/sqlexec/records"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/client"
)

type snapshotCommand struct {
	Save snapshotSave `cmd:"" help:"Write tables as sorted text, with generated ids replaced by what they refer to."`
	Diff snapshotDiff `cmd:"" help:"Compare the database with a saved snapshot. Exits 1 on a difference."`
}

type snapshotSave struct {
	Dir    string   `arg:"" help:"The directory, which gets a file for each table."`
	Tables []string `arg:"" optional:"" name:"table" help:"Tables or views of the base schema. Every table by default."`
	Ignore []string `placeholder:"[TABLE.]COL" help:"Leave a column out."`
	Keep   []string `placeholder:"[TABLE.]COL" help:"Hold a generated id or a time stamp as it is."`
}

func (c *snapshotSave) Run(a *app) error {
	return report(a, func(api *client.Client) (*records.Manifest, error) {
		return records.Save(c.Dir, records.Scope{Tables: c.Tables, Ignore: c.Ignore, Keep: c.Keep}, api.Snapshots(a.ctx))
	}, func(manifest *records.Manifest) {
		g := newGrid("FILE", "KEY", "LEFT OUT")
		for _, table := range manifest.Tables {
			g.row(records.FileName(table.Table), table.Key, table.LeftOut)
		}
		g.print()
	})
}

type snapshotDiff struct {
	Dir string `arg:"" help:"A directory that 'snapshot save' wrote."`
}

// Run prints each difference as it is found, so the JSON is written piece by piece.
func (c *snapshotDiff) Run(a *app) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	if a.json {
		out.WriteString(`{"differences": [`)
	}
	count, separator := 0, "\n"
	err = records.Compare(c.Dir, api.Snapshots(a.ctx), func(difference records.Difference) (err error) {
		count++
		if a.json {
			text, _ := json.Marshal(difference) // It is all strings.
			_, err = fmt.Fprintf(out, "%s%s", separator, text)
			separator = ",\n"
		} else {
			_, err = fmt.Fprintln(out, writers.Visible(describeDifference(difference)))
		}
		return err
	})
	if err != nil {
		return err
	}
	if a.json {
		fmt.Fprintf(out, "\n], \"count\": %d}\n", count)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	note("Differences: %d", count)
	if count > 0 {
		return &exitError{code: exitFailed}
	}
	return nil
}

func describeDifference(d records.Difference) string {
	shown := func(value *string) string {
		if value == nil {
			return "null"
		}
		return strconv.Quote(*value)
	}
	var line strings.Builder
	line.WriteString(d.Table + ": " + string(d.Change))
	for _, field := range d.Key {
		fmt.Fprintf(&line, " %s=%s", field.Column, shown(field.Value))
	}
	for _, field := range d.Fields {
		fmt.Fprintf(&line, "; %s %s -> %s", field.Column, shown(field.Saved), shown(field.Now))
	}
	if d.Change == records.ColumnsChanged {
		fmt.Fprintf(&line, " from %s to %s", cellText(d.SavedColumns), cellText(d.Columns))
	}
	return line.String()
}
