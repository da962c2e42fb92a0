package main

import (
	"os"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
)

type recordsCommand struct {
	Get    recordsGet    `cmd:"" help:"Print the records that a query matches, from one snapshot."`
	Delete recordsDelete `cmd:"" help:"Delete the records that a query matches."`
}

type recordsGet struct {
	Table  string         `arg:"" help:"A table or view of the base schema."`
	Where  string         `placeholder:"CQL" default:"cql.allRecords=1" help:"Such as 'state=ND sortBy name'; by default all records."`
	Format tabular.Format `enum:"${formats}" default:"csv" help:"One of ${formats}."`
}

func (c *recordsGet) Run(a *app) error {
	return a.download(c.Format, func(api *client.Client, format tabular.Format) error {
		return api.Records(a.ctx, c.Table, c.Where, format, os.Stdout)
	})
}

type recordsDelete struct {
	Table  string `arg:"" help:"A table of the base schema."`
	Where  string `placeholder:"CQL" required:"" help:"A query such as 'state=ND and premium>100'; cql.allRecords=1 is every record."`
	DryRun bool   `help:"Count the records, and delete none."`
}

func (c *recordsDelete) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.Deletion, error) {
		return api.DeleteRecords(a.ctx, c.Table, c.Where, c.DryRun)
	}, func(deletion *client.Deletion) {
		g := newGrid()
		g.field("Table", deletion.Table)
		g.field("Matched", deletion.Matched)
		g.field("Deleted", deletion.Deleted)
		g.field("Cascades to", deletion.Cascades)

		g.field("Dry run", deletion.DryRun)
		g.print()
	})
}
