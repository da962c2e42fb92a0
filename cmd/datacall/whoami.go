package main

import "github.com/datacall/datacall/worker/client"

type whoamiCommand struct{}

func (*whoamiCommand) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.Carrier, error) { return api.Carrier(a.ctx) }, func(carrier *client.Carrier) {
		g := newGrid()
		g.field("Carrier", carrier.Org)
		g.field("Signing key", carrier.SigningKey)
		g.field("Token", carrier.Caller.Name)
		g.field("Role", carrier.Caller.Role)
		g.print()
	})
}
