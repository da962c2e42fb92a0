package main

import (
	"cmp"

	"github.com/datacall/datacall/worker/client"
)

type periodsCommand struct {
	List periodsList `cmd:"" default:"1" help:"List the months for which there is nothing to load."`
	Nil  periodsNil  `cmd:"" help:"Record that there is nothing to load for a period, so that it does not count as missing."`
}

type periodsList struct{}

func (*periodsList) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.NilPeriodList, error) { return api.NilPeriods(a.ctx) }, showNilPeriods)
}

type periodsNil struct {
	Table   string `arg:"" help:"A table that has a period column."`
	Period  string `arg:"" help:"2025, 2025-Q4 or 2025-12."`
	Company string `placeholder:"CODE" help:"Only this company's losses."`
	State   string `placeholder:"CODE" help:"Only this state's losses."`
	Reason  string `placeholder:"TEXT" help:"Why there is nothing."`
	Remove  bool   `help:"Take an earlier record back."`
}

func (c *periodsNil) Run(a *app) error {
	if c.Reason == "" && !c.Remove {
		return usageError("say why there is nothing to load, with --reason")
	}
	record := func(api *client.Client) (*client.NilPeriodList, error) {
		return api.RecordNil(a.ctx, client.NilReport(*c))
	}
	return report(a, record, showNilPeriods)
}

func showNilPeriods(list *client.NilPeriodList) {
	if len(list.Periods) == 0 {
		note("No nil periods.")
		return
	}
	g := newGrid("TABLE", "MONTH", "COMPANY", "STATE", "BY", "RECORDED", "REASON")
	for _, period := range list.Periods {
		g.row(period.Table, period.Month, cmp.Or(period.Company, "all"), cmp.Or(period.State, "all"), period.By, period.At, period.Reason)
	}
	g.print()
}
