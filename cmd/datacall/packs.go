package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/worker/client"
)

type packsCommand struct {
	List packsList `cmd:"" default:"1" help:"List the packs that are installed, and those that could be."`
	Add  packsAdd  `cmd:"" help:"Install or upgrade a pack."`
}

type packsList struct{}

func (*packsList) Run(a *app) error {
	shipped := &client.PackList{Packs: packs.Installed{}.List()}
	list, err := askHDS(a, shipped, (*client.Client).Packs, func(conn *pgx.Conn) (*client.PackList, error) {
		installed, err := registry.Packs(a.ctx, conn)
		return &client.PackList{Packs: installed.List()}, err
	})
	if err != nil {
		return err
	}
	return present(a, list, func(list *client.PackList) {
		g := newGrid("PACK", "INSTALLED", "SHIPPED", "TABLES", "DESCRIPTION")
		for _, pack := range list.Packs {
			g.row(pack.Name, cmp.Or(pack.Installed, "no"), cmp.Or(pack.Shipped, "no"), pack.Tables, pack.Description)
		}
		g.print()
	})
}

// askHDS gets what any role may know of the HDS: from the database if the settings have a URL
// of it, or else from the worker. With neither, as for a pattern's author, it says what ships.
func askHDS[T any](
	a *app, shipped *T, fromAPI func(*client.Client, context.Context) (*T, error), fromDatabase func(*pgx.Conn) (*T, error),
) (*T, error) {
	if url := cmp.Or(a.config.RehearsalURL, a.config.PatternURL, a.config.DatabaseURL, a.config.AdminURL); url != "" {
		config, err := pgx.ParseConfig(url)
		if err != nil {
			// The parser's message could quote the password.
			return nil, errors.New("a database URL is not a valid libpq URL: `datacall doctor` says which")
		}
		conn, err := pgx.ConnectConfig(a.ctx, config)
		if err != nil {
			return nil, err
		}
		defer func() { _ = conn.Close(a.ctx) }()
		return fromDatabase(conn)
	}
	if a.config.Token == "" {
		note("The settings name no HDS, so this is what ships with datacall.")
		return shipped, nil
	}
	api, err := a.api()
	if err != nil {
		return nil, err
	}
	return fromAPI(api, a.ctx)
}

type packsAdd struct {
	Pack     string `arg:"" name:"name-or-dir" help:"A shipped pack's name, or the directory of your own."`
	PrintSQL bool   `name:"print-sql" help:"Print the SQL for a DBA to review and run, and change nothing."`
}

type addedPack struct {
	Name       string        `json:"name"`
	Version    string        `json:"version"`
	Rules      int           `json:"rules"`
	Tables     []hds.Exposed `json:"tables"`
	Unhardened []hds.Finding `json:"unhardened"`
}

func (c *packsAdd) Run(a *app) error {
	pack, err := packs.Find(c.Pack)
	if err != nil {
		return err
	}
	if err := a.config.Require("database_url", "pattern_url", "rehearsal_url"); err != nil {
		return err
	}
	if c.PrintSQL {
		sql, err := hds.PackScript(a.config.HDS(), pack)
		if err == nil {
			_, err = fmt.Print(sql)
		}
		return err
	}
	if err := a.config.Require("admin_url"); err != nil {
		return err
	}

	added := addedPack{Name: pack.Name, Version: pack.Version, Rules: len(pack.Rules)}
	added.Unhardened, err = hds.AddPack(a.ctx, a.config.AdminURL, a.config.HDS(), pack)
	if err != nil {
		return err
	}
	listing, err := hds.Exposure(a.ctx, a.config.AdminURL, a.config.HDS())
	if err != nil {
		return err
	}
	tables := pack.Summary().Tables
	added.Tables = slices.DeleteFunc(listing, func(t hds.Exposed) bool { return !slices.Contains(tables, t.Table) })
	return present(a, added, func(addedPack) {
		say("The pack %s is at version %s. Its rules (%d) pass their examples.", added.Name, added.Version, added.Rules)
		if len(added.Tables) > 0 {
			showExposure(added.Tables)
		}
		showUnhardened(added.Unhardened)
	})
}
