package main

import (
	"slices"

	"github.com/datacall/datacall/sqlexec/hds"
)

type exposeCommand struct {
	Tables   []string `arg:"" optional:"" name:"table" help:"Tables or views of the base schema."`
	Withhold []string `placeholder:"COL" help:"Keep a column from patterns."`
	Allow    []string `placeholder:"COL" help:"Show a column that would stay withheld."`
	Subject  []string `placeholder:"COL" help:"Name the columns that together stand for one policyholder, or say none."`
	Remove   bool     `help:"Hide the tables altogether."`
}

type exposeReport struct {
	Tables []hds.Exposed `json:"tables"`
	// Personal are the columns that this change withheld because they look personal.
	Personal []hds.Personal `json:"personal,omitempty"`
}

func (c *exposeCommand) Run(a *app) error {
	if err := a.config.Require("admin_url", "database_url", "pattern_url", "rehearsal_url"); err != nil {
		return err
	}
	listing, err := hds.Exposure(a.ctx, a.config.AdminURL, a.config.HDS())
	if err != nil {
		return err
	}
	found := &exposeReport{Tables: listing}
	if c.Remove || len(slices.Concat(c.Tables, c.Withhold, c.Allow, c.Subject)) > 0 {
		found, err = c.change(a, listing)
		if err != nil {
			return err
		}
	}
	return present(a, found, func(found *exposeReport) {
		showExposure(found.Tables)
		if len(found.Personal) == 0 {
			return
		}
		say("\nThese look personal, and are withheld. If patterns are to read one, run `datacall expose TABLE --allow COLUMN`.")
		for _, column := range found.Personal {
			say("  %s.%s looks like %s", column.Table, column.Column, column.Reason)
		}
	})
}

// change lists the tables that were named, and the validation views that the change withdrew.
func (c *exposeCommand) change(a *app, before []hds.Exposed) (*exposeReport, error) {
	request := hds.ExposeRequest{Tables: c.Tables, Withhold: c.Withhold, Allow: c.Allow, Remove: c.Remove}
	request.NoSubject = slices.Contains(c.Subject, "none")
	request.Subject = slices.DeleteFunc(c.Subject, func(column string) bool { return column == "none" })
	if err := request.Validate(); err != nil {
		return nil, usageError("%w", err)
	}
	personal, err := hds.Expose(a.ctx, a.config.AdminURL, a.config.HDS(), request)
	if err != nil {
		return nil, err
	}
	wasExposed := map[string]bool{}
	for _, table := range before {
		wasExposed[table.Table] = table.Exposed
	}
	after, err := hds.Exposure(a.ctx, a.config.AdminURL, a.config.HDS())
	isUntouched := func(t hds.Exposed) bool {
		return !slices.Contains(c.Tables, t.Table) && t.Exposed == wasExposed[t.Table]
	}
	return &exposeReport{Tables: slices.DeleteFunc(after, isUntouched), Personal: personal}, err
}

func showExposure(tables []hds.Exposed) {
	g := newGrid("TABLE", "KIND", "READABLE COLUMNS", "WITHHELD", "SUBJECT")
	for _, table := range tables {
		subject := table.Subject
		if table.NoSubject {
			subject = []string{"none"}
		}
		if table.Exposed {
			g.row(table.Table, table.Kind, len(table.Readable), table.Withheld, subject)
		} else {
			g.row(table.Table, table.Kind, "none", "(not exposed)", subject)
		}
	}
	g.print()
}
