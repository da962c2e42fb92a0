package main

import (
	"slices"

	"github.com/datacall/datacall/sqlexec/hds"
)

type exposeCommand struct {
	Tables   []string `arg:"" optional:"" name:"table" help:"Tables or views of the base schema."`
	Withhold []string `placeholder:"COL" help:"Keep a column from patterns."`
	Allow    []string `placeholder:"COL" help:"Show a column that would stay withheld."`
	Remove   bool     `help:"Hide the tables altogether."`
}

func (c *exposeCommand) Run(a *app) error {
	if err := a.config.Require("admin_url", "database_url", "pattern_url", "rehearsal_url"); err != nil {
		return err
	}
	wasExposed := map[string]bool{}
	if len(c.Tables)+len(c.Withhold)+len(c.Allow) > 0 || c.Remove {
		request := hds.ExposeRequest{Tables: c.Tables, Withhold: c.Withhold, Allow: c.Allow, Remove: c.Remove}
		if err := request.Validate(); err != nil {
			return usageError("%w", err)
		}
		before, err := hds.Exposure(a.ctx, a.config.AdminURL, a.config.HDS())
		if err != nil {
			return err
		}
		for _, table := range before {
			wasExposed[table.Table] = table.Exposed
		}
		if err := hds.Expose(a.ctx, a.config.AdminURL, a.config.HDS(), request); err != nil {
			return err
		}
	}
	tables, err := hds.Exposure(a.ctx, a.config.AdminURL, a.config.HDS())
	if err != nil {
		return err
	}
	// A validation view that the change withdrew is listed with the tables that were named.
	tables = slices.DeleteFunc(tables, func(t hds.Exposed) bool {
		return len(c.Tables) > 0 && !slices.Contains(c.Tables, t.Table) && t.Exposed == wasExposed[t.Table]
	})
	type listing struct {
		Tables []hds.Exposed `json:"tables"`
	}
	return present(a, listing{tables}, func(listing) {
		g := newGrid("TABLE", "KIND", "READABLE COLUMNS", "WITHHELD")
		for _, table := range tables {
			if table.Exposed {
				g.row(table.Table, table.Kind, len(table.Readable), table.Withheld)
			} else {
				g.row(table.Table, table.Kind, "none", "(not exposed)")
			}
		}
		g.print()
	})
}
