package main

import (
	"os"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
)

type callsTotal struct {
	Call   callFlags   `embed:""`
	Output resultFlags `embed:""`
}

func (c *callsTotal) Run(a *app) error {
	return a.download(c.Output.Format, func(api *client.Client, format tabular.Format) error {
		return api.Total(a.ctx, c.Call.ID, client.Preview{Target: c.Call.target(), Format: format, Set: int(c.Output.Set)}, os.Stdout)
	})
}
