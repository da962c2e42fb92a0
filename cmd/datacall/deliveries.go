package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
)

type deliveriesCommand struct {
	Build   deliveriesBuild   `cmd:"" help:"Build or rebuild a definition's tables. Exits 3 if answers are missing or have rejects."`
	Rebuild deliveriesRebuild `cmd:"" help:"Build a delivery again, from the definition that it keeps."`
	List    deliveriesList    `cmd:"" help:"List the deliveries."`
	Explain deliveriesExplain `cmd:"" help:"Show where a delivery's columns and values came from."`
	Export  deliveriesExport  `cmd:"" help:"Print a delivery's rows."`
	Drop    deliveriesDrop    `cmd:"" help:"Remove a delivery and its tables. The collected values stay."`
}

type deliveriesBuild struct {
	File string `arg:"" help:"The definition, in YAML."`
}

func (c *deliveriesBuild) Run(a *app) error {
	return buildDelivery(a, func(api *client.Client) (*client.Delivery, error) {
		return fromFile(c.File, func(file io.Reader) (*client.Delivery, error) { return api.BuildDelivery(a.ctx, file) })
	})
}

type deliveriesRebuild struct {
	Name string `arg:""`
}

func (c *deliveriesRebuild) Run(a *app) error {
	return buildDelivery(a, func(api *client.Client) (*client.Delivery, error) {
		kept, err := api.Delivery(a.ctx, c.Name)
		if err != nil {
			return nil, err
		}
		return api.BuildDelivery(a.ctx, strings.NewReader(kept.Definition))
	})
}

func buildDelivery(a *app, build func(*client.Client) (*client.Delivery, error)) error {
	var partial bool
	err := report(a, func(api *client.Client) (*client.Delivery, error) {
		delivery, err := build(api)
		partial = err == nil && len(delivery.Gaps) > 0
		return delivery, err
	}, showDelivery)
	if err == nil && partial {
		return errPartial
	}
	return err
}

func showDelivery(delivery *client.Delivery) {
	g := newGrid("TABLE", "BY", "ROWS")
	for _, table := range delivery.Tables {
		g.row(table.Name, append([]string{"period"}, table.By...), table.Rows)
	}
	g.print()

	sectionOf("Notes", delivery.Notes)
	sectionOf(gapsTitle, delivery.Gaps)
}

const gapsTitle = "The figures are incomplete"

func sectionOf(title string, lines []string) {
	if len(lines) > 0 {
		section(title, strings.Join(lines, "\n"))
	}
}

type deliveriesList struct{}

func (deliveriesList) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.DeliveryList, error) { return api.Deliveries(a.ctx) },
		func(list *client.DeliveryList) {
			g := newGrid("DELIVERY", "ROWS", "GAPS", "BUILT", "STALE")
			for _, d := range list.Deliveries {
				g.row(d.Name, d.Tables[0].Rows, len(d.Gaps), d.BuiltAt, d.Stale)
			}
			g.print()
		})
}

type deliveriesExplain struct {
	Name   string   `arg:""`
	Column string   `arg:"" optional:"" help:"An element's or a formula's column."`
	At     []string `sep:"none" placeholder:"KEY=VALUE" help:"Trace the values of these rows to their cells, as in --at state=FL."`
}

func (c *deliveriesExplain) Run(a *app) error {
	if c.Column != "" {
		return report(a, func(api *client.Client) (*client.Lineage, error) { return api.Lineage(a.ctx, c.Name, c.Column, c.At) },
			showLineage)
	} else if len(c.At) > 0 {
		return usageError("--at needs a column")
	}
	return report(a, func(api *client.Client) (*client.Delivery, error) { return api.Delivery(a.ctx, c.Name) }, func(d *client.Delivery) {
		say("Built by %s at %s.", d.BuiltBy, cellText(d.BuiltAt))
		if d.Stale {
			say("%s", staleDelivery)
		}
		section("Definition", d.Definition)
		say("")
		showDeliveredColumns(d.Columns)
		say("")
		showDelivery(d)
	})
}

const staleDelivery = "The answers have changed since the delivery was built: see `datacall deliveries rebuild`."

func showDeliveredColumns(columns []client.DeliveredColumn) {
	g := newGrid("COLUMN", "TYPE", "UNIT", "FROM")
	for _, column := range columns {
		var versions []string
		for _, version := range column.Versions {
			text := fmt.Sprint("version ", version.Version)
			if version.Formula != "" {
				text += " = " + version.Formula
			} else if version.Unit != "" {
				text += " in " + version.Unit
			}
			versions = append(versions, text)
		}
		g.row(column.Name, column.Type, column.Unit, versions)
	}
	g.print()
}

func showLineage(lineage *client.Lineage) {
	showDeliveredColumns(lineage.Columns)
	if len(lineage.Origins) > 0 {
		say("")
		g := newGrid("ELEMENT", "PERIOD", "IDENTIFIERS", "REPORTED", "RECIPIENT", "FILE", "CELL", "COLLECTED")
		for _, o := range lineage.Origins {
			reported := strings.TrimSpace(o.Value + " " + o.Unit)
			if o.Superseded {
				reported += " (superseded)"
			}
			g.row(o.Element, o.Period, o.Identifiers, reported, o.Recipient, o.File, o.Cell, o.CollectedAt)
		}
		g.print()
	}
	if lineage.More {
		say("These are the first %d: narrow them with --at.", len(lineage.Origins))
	}
	sectionOf(gapsTitle, lineage.Gaps)
}

type deliveriesExport struct {
	Name    string         `arg:""`
	Summary string         `placeholder:"TABLE" help:"One of its summaries, in place of its own table."`
	Format  tabular.Format `enum:"${formats}" default:"csv" help:"One of ${formats}."`
}

func (c *deliveriesExport) Run(a *app) error {
	return a.download(c.Format, func(api *client.Client, format tabular.Format) error {
		before, err := api.Delivery(a.ctx, c.Name)
		if err != nil {
			return err
		}
		if err := api.ExportDelivery(a.ctx, c.Name, c.Summary, format, os.Stdout); err != nil {
			return err
		}
		delivery, err := api.Delivery(a.ctx, c.Name)
		if err != nil {
			return err
		} else if delivery.Run != before.Run && len(before.Gaps)+len(delivery.Gaps) > 0 {
			return fmt.Errorf("%s was built again during the export, so it is not known which gaps these rows have: export it again",
				c.Name)
		}
		if delivery.Stale {
			note("%s", staleDelivery)
		}
		if len(delivery.Gaps) > 0 {
			note("%s:\n  %s", gapsTitle, strings.Join(delivery.Gaps, "\n  "))
			return errPartial
		}
		return nil
	})
}

type deliveriesDrop struct {
	Name string `arg:""`
}

func (c *deliveriesDrop) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.Delivery, error) { return api.DropDelivery(a.ctx, c.Name) },
		func(d *client.Delivery) {
			for _, table := range d.Tables {
				say("Dropped %s.", table.Name)
			}
		})
}
