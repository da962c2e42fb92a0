package main

import (
	"fmt"

	"github.com/datacall/datacall/sqlexec/hds"
)

type initCommand struct {
	PrintSQL bool `name:"print-sql" help:"Print the SQL for a DBA to review and run, and change nothing."`
}

func (c *initCommand) Run(a *app) error {
	if c.PrintSQL {
		return printInitSQL(a)
	}
	if err := a.config.Require("admin_url", "database_url", "pattern_url", "rehearsal_url"); err != nil {
		return err
	}
	done, err := hds.Init(a.ctx, a.config.AdminURL, a.config.HDS())
	if err != nil {
		return err
	}
	return present(a, done, func(done *hds.InitReport) {
		say("The HDS is at version %s.", done.Version)
		showUnhardened(done.Unhardened)
	})
}

func showUnhardened(findings []hds.Finding) {
	if len(findings) == 0 {
		return
	}
	say("\nThis administrator could not harden:")
	for _, finding := range findings {
		say("  %s", finding.Problem)
	}
	section("A superuser can, in this database:", (&hds.InitReport{Unhardened: findings}).SuperuserSQL())
}

func printInitSQL(a *app) error {
	if err := a.config.Require("database_url", "pattern_url", "rehearsal_url"); err != nil {
		return err
	}
	sql, err := hds.Script(a.config.HDS())
	if err == nil {
		_, err = fmt.Print(sql)
	}
	return err
}
