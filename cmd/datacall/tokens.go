package main

import (
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

type tokensCommand struct {
	Create tokensCreate `cmd:"" help:"Make a token, and print it once."`
	List   tokensList   `cmd:"" help:"List the tokens."`
	Revoke tokensRevoke `cmd:"" help:"End a token at once."`
}

type tokensCreate struct {
	Name      string      `arg:"" help:"Who holds it. The audit trail shows this name."`
	Role      client.Role `enum:"viewer,reviewer,admin" default:"viewer" help:"One of ${enum}."`
	Bootstrap bool        `help:"Write it straight to the ledger through database_url: for the first token."`
}

func (c *tokensCreate) Run(a *app) error {
	holder := client.Caller{Name: c.Name, Role: c.Role}
	show := func(token *client.Token) {
		say("%s", token.Secret)
		note("This is %s's %s token. It cannot be shown again.", token.Name, token.Role)
	}
	if !c.Bootstrap {
		if a.config.Token == "" {
			return usageError("set DATACALL_TOKEN to an admin's token or, to make the first one, add --bootstrap")
		}
		return report(a, func(api *client.Client) (*client.Token, error) { return api.CreateToken(a.ctx, holder) }, show)
	}
	if err := a.config.Require("database_url"); err != nil {
		return err
	}
	token, err := worker.BootstrapToken(a.ctx, a.config, holder, false)
	if err != nil {
		return err
	}
	return present(a, token, show)
}

type tokensList struct{}

func (*tokensList) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.TokenList, error) { return api.Tokens(a.ctx) }, func(list *client.TokenList) {
		g := newGrid("NAME", "ROLE", "CREATED", "BY", "REVOKED")
		for _, token := range list.Tokens {
			g.row(token.Name, token.Role, token.CreatedAt, token.CreatedBy, token.RevokedAt)
		}
		g.print()
	})
}

type tokensRevoke struct {
	Name string `arg:""`
}

func (c *tokensRevoke) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.Token, error) { return api.RevokeToken(a.ctx, c.Name) },
		func(token *client.Token) { say("%s is revoked.", token.Name) })
}
