package main

import (
	"cmp"
	"errors"

	"github.com/dustin/go-humanize"

	"github.com/datacall/datacall/messages/node"
)

type nodeCarriers struct {
	Add    carriersAdd    `cmd:"" help:"Enrol a carrier or change its enrolment, and print its NATS account settings."`
	List   carriersList   `cmd:"" help:"List the enrolled carriers."`
	Remove carriersRemove `cmd:"" help:"End an enrolment."`
}

// defaultStreamBytes holds about 30 million rows of 16 columns.
const defaultStreamBytes = 1 << 30

type carriersAdd struct {
	Carrier     string `arg:"" name:"org" help:"The carrier's id."`
	Key         string `help:"Its public signing key, from 'datacall whoami'. Results signed by another are refused."`
	Pull        *bool  `negatable:"" help:"It fetches its calls, and is not pushed to."`
	MaxBytes    string `placeholder:"SIZE" help:"The most that its out stream may hold; 1GiB at first."`
	Replicas    int    `placeholder:"N" help:"Copies of its streams, and at least of the roster; use 3 on a cluster."`
	Accounts    string `placeholder:"FILE" help:"Rewrite the broker's accounts file. A new carrier gets a password, shown once."`
	NewPassword bool   `help:"Replace its password on the broker. It needs --accounts."`
}

// Run keeps whatever an earlier enrolment set and no flag changes.
func (c *carriersAdd) Run(a *app) error {
	hosted, err := a.node()
	if err != nil {
		return err
	}
	if c.NewPassword && c.Accounts == "" {
		return usageError("--new-password needs --accounts")
	}
	carrier, enrolled, err := hosted.Carrier(a.ctx, c.Carrier)
	if err != nil {
		return err
	}
	carrier.Key = cmp.Or(c.Key, carrier.Key)
	carrier.Pull = *cmp.Or(c.Pull, &carrier.Pull)
	carrier.Replicas = cmp.Or(c.Replicas, carrier.Replicas)
	carrier.MaxBytes = cmp.Or(carrier.MaxBytes, defaultStreamBytes)
	if c.MaxBytes != "" {
		size, err := humanize.ParseBytes(c.MaxBytes)
		if err != nil || size < 16<<20 {
			return usageError("--max-bytes takes a size of at least 16MiB, such as 5GiB")
		}
		carrier.MaxBytes = int64(size)
	}
	var password string
	if c.NewPassword || c.Accounts != "" && !enrolled {
		password = node.NewPassword()
		carrier.PasswordHash, err = node.HashPassword(password)
		if err != nil {
			return err
		}
	}
	if err := hosted.Enrol(a.ctx, carrier); err != nil {
		return err
	}
	// The password is shown even if the file cannot be written, since the roster now has its hash.
	shown := present(a, enrolment{carrier, node.AccountSettings(carrier), password}, c.show)
	return errors.Join(shown, rewriteAccounts(a, hosted, c.Accounts))
}

type enrolment struct {
	node.Carrier
	Account  string `json:"account"`
	Password string `json:"password,omitempty"`
}

func (c *carriersAdd) show(e enrolment) {
	switch {
	case e.Password != "":
		say("%s is enrolled. Give it the user %s and this password, which is not shown again:\n%s", e.Org, e.User(), e.Password)
	case c.Accounts != "" || e.PasswordHash != "": // One with a password is in the accounts file already.
		say("%s is enrolled.", e.Org)
	default:
		note(
			"%s is enrolled. On a shared broker it needs an account: `datacall node accounts` writes the whole file, or add these:\n",
			e.Org,
		)
		say("%s", e.Account)
	}
}

// rewriteAccounts does nothing without a path.
func rewriteAccounts(a *app, hosted *node.Client, path string) error {
	if path == "" {
		return nil
	}
	text, err := accountsFile(a, hosted)
	if err != nil {
		return err
	}
	return saveAccounts(a, path, text)
}

type carriersList struct{}

func (*carriersList) Run(a *app) error {
	hosted, err := a.node()
	if err != nil {
		return err
	}
	carriers, err := hosted.Carriers(a.ctx)
	if err != nil {
		return err
	}
	type listing struct {
		Carriers []node.Carrier `json:"carriers"`
	}
	return present(a, listing{carriers}, func(listing) {
		g := newGrid("CARRIER", "PULLS", "MAX BYTES", "SIGNING KEY")
		for _, carrier := range carriers {
			limit := "no limit"
			if carrier.MaxBytes > 0 {
				limit = humanize.IBytes(uint64(carrier.MaxBytes))
			}
			g.row(carrier.Org, carrier.Pull, limit, carrier.Key)
		}
		g.print()
	})
}

type carriersRemove struct {
	Carrier  string `arg:"" name:"org" help:"The carrier's id."`
	Purge    bool   `help:"Also delete its streams, with every result and event in them."`
	Accounts string `placeholder:"FILE" help:"Rewrite the broker's accounts file, without its account."`
}

func (c *carriersRemove) Run(a *app) error {
	hosted, err := a.node()
	if err != nil {
		return err
	}
	if err := hosted.Remove(a.ctx, c.Carrier, c.Purge); err != nil {
		return err
	}
	if err := rewriteAccounts(a, hosted, c.Accounts); err != nil {
		return err
	}
	return present(a, node.Carrier{Org: c.Carrier}, func(node.Carrier) { say("%s is no longer enrolled.", c.Carrier) })
}
