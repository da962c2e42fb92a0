package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/datacall/datacall/worker/client"
)

type elementsCommand struct {
	Apply    elementsApply    `cmd:"" help:"Add the elements and versions of a catalog, in YAML or a sheet."`
	List     elementsList     `cmd:"" help:"List the catalog, grouped by identifiers."`
	Segments elementsSegments `cmd:"" help:"List the stored answers: a segment for each request and recipient."`
	Archive  elementsArchive  `cmd:"" help:"Move segments out of the database, to files."`
	Restore  elementsRestore  `cmd:"" help:"Put archived segments back."`
	Drop     elementsDrop     `cmd:"" help:"Remove segments for good."`
}

// fromFile passes a file to send, and puts its path before any error.
func fromFile[T any](path string, send func(io.Reader) (*T, error)) (*T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	answer, err := send(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return answer, nil
}

type elementsApply struct {
	File   string `arg:"" help:"A .yaml, .xlsx or .csv file."`
	DryRun bool   `help:"Check it, and change nothing."`
	fileFlags
}

func (c *elementsApply) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.CatalogChange, error) {
		return fromFile(c.File, func(file io.Reader) (*client.CatalogChange, error) {
			return api.ApplyCatalog(a.ctx, client.Upload{Name: filepath.Base(c.File), Body: file},
				client.CatalogOptions{DryRun: c.DryRun, Read: c.settings()})
		})
	}, func(change *client.CatalogChange) {
		say("Added %d, revised %d, unchanged %d.", change.Added, len(change.Revised), change.Unchanged)
		if len(change.Revised) > 0 {
			showElements(&client.ElementList{Elements: change.Revised})
		}
		if change.DryRun {
			say("This was a dry run: nothing was changed.")
		}
	})
}

type elementsList struct {
	Search     string `help:"Part of the name or description."`
	Identifier string `help:"Elements that hang on this identifier."`
	Versions   bool   `help:"Every version, not only the latest."`
}

func (c *elementsList) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.ElementList, error) {
		return api.Elements(a.ctx, client.ElementFilter(*c))
	}, showElements)
}

func showElements(list *client.ElementList) {
	g := newGrid("IDENTIFIERS", "ELEMENT", "VERSION", "TYPE", "UNIT", "VALID", "DESCRIPTION")
	for _, e := range list.Elements {
		valid, kind := "", string(e.Type)
		if e.ValidFrom+e.ValidTo != "" {
			valid = e.ValidFrom + ".." + e.ValidTo
		}
		if e.Formula != "" {
			kind = "= " + e.Formula
		}
		g.row(e.Identifiers, e.Name, e.Version, kind, e.Unit, valid, e.Description)
	}
	g.print()
}
