package main

import (
	"io"
	"strings"

	"github.com/datacall/datacall/sqlexec/yamlfile"
	"github.com/datacall/datacall/worker/client"
)

type editsCommand struct {
	List  editsList  `cmd:"" default:"withargs" help:"List the edits of each table."`
	Apply editsApply `cmd:"" help:"Replace your own edits of the tables that a file names."`
	Check editsCheck `cmd:"" help:"Find the records that break edits. Exits 3 if any breaks one that rejects."`
}

type editsList struct {
	Table string `arg:"" optional:"" help:"Only this table."`
}

func (c *editsList) Run(a *app) error {
	list := func(api *client.Client) (*client.EditList, error) { return api.Edits(a.ctx, c.Table) }
	return report(a, list, func(found *client.EditList) {
		g := newGrid("TABLE", "EDIT", "SEVERITY", "FROM", "WORDING")
		for _, table := range found.Tables {
			for _, edit := range table.Edits {
				from := "the carrier"
				if edit.Pack != "" {
					from = "pack " + edit.Pack
				}
				g.row(table.Name, edit.ID, edit.Severity, from, edit.Wording)
			}
		}
		g.print()
		for _, table := range found.Tables {
			if table.Period != "" {
				say("The period column of %s is %s.", table.Name, table.Period)
			}
		}
	})
}

type editsApply struct {
	File string `arg:"" help:"A YAML file of tables and their edits."`
}

// maxEditsBytes is what the API takes. Sending more could end in a broken connection, before its refusal is read.
const maxEditsBytes = 1 << 20

func (c *editsApply) Run(a *app) error {
	apply := func(api *client.Client) (*client.EditsApplied, error) {
		return fromFile(c.File, func(file io.Reader) (*client.EditsApplied, error) {
			text, err := yamlfile.ReadText(file, maxEditsBytes)
			if err != nil {
				return nil, err
			}
			return api.ApplyEdits(a.ctx, strings.NewReader(text))
		})
	}
	return report(a, apply, func(applied *client.EditsApplied) {
		for _, table := range applied.Tables {
			say("%s: applied. Your own edits: %d.", table.Table, len(table.Edits))
			showBrokenEdits(table)
		}
		for _, removed := range applied.Removed {
			say("Removed %s", removed)
		}
	})
}

type editsCheck struct {
	Table string `arg:"" optional:"" help:"Only this table."`
	Limit int    `default:"20" help:"The records to name for each edit, up to 10000."`
}

func (c *editsCheck) Run(a *app) error {
	var invalid int64
	check := func(api *client.Client) (*client.EditReport, error) {
		found, err := api.CheckEdits(a.ctx, client.EditCheck(*c))
		if err == nil {
			invalid = found.Invalid
		}
		return found, err
	}
	err := report(a, check, func(found *client.EditReport) {
		for _, table := range found.Tables {
			say("%s: %d of %d records break a rejecting edit.", table.Table, table.Invalid, table.Records)
			showBrokenEdits(table)
		}
	})
	if err == nil && invalid > 0 {
		return errPartial
	}
	return err
}

func showBrokenEdits(table client.CheckedTable) {
	for _, edit := range table.Edits {
		if edit.Records > 0 {
			say("  %s (%s, %d): %s", edit.ID, edit.Severity, edit.Records, edit.Wording)
		}
		for _, key := range edit.Keys {
			say("      %s", key)
		}
	}
}
