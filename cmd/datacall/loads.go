package main

import (
	"os"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
)

type loadsCommand struct {
	List    loadsList    `cmd:"" default:"withargs" help:"List runs, newest first."`
	Show    loadsShow    `cmd:"" help:"Show a run: its counts, control totals, preview and first rejects."`
	Changes loadsChanges `cmd:"" help:"Print every change that a held run would make, the largest first."`
	Rejects loadsRejects `cmd:"" help:"List a run's rejects, or print them as a file to correct and load."`
	Dismiss loadsDismiss `cmd:"" help:"Give up on rejects. Results no longer wait for them, and still count them."`
	Stop    loadsStop    `cmd:"" help:"Fail a run that is running, or that waits for its turn."`
	Accept  loadsAccept  `cmd:"" help:"Apply exactly what a held run previewed."`
	Reject  loadsReject  `cmd:"" help:"Drop a held run."`
}

type loadsList struct {
	Feed        string           `help:"Only this feed's."`
	Table       string           `help:"Only those of this table."`
	State       client.LoadState `help:"running, applied, held, dropped, failed, dry_run or undone."`
	OpenRejects bool             `help:"Only those with rejects that are neither corrected nor dismissed."`
	Before      int64            `placeholder:"RUN" help:"The next page."`
	Limit       int              `default:"50" help:"The size of a page, up to 1000."`
}

func (c *loadsList) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.LoadList, error) { return api.Loads(a.ctx, client.LoadFilter(*c)) },
		func(list *client.LoadList) {
			if len(list.Runs) == 0 {
				note("No runs.")
				return
			}
			showLoads(list.Runs)
			if list.Next != 0 {
				note("There are more: add --before %d", list.Next)
			}
		})
}

type runArgument struct {
	ID int64 `arg:"" name:"run" help:"The run's number."`
}

type loadsShow struct{ runArgument }

func (c *loadsShow) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.LoadRun, error) { return api.LoadRun(a.ctx, c.ID) }, showLoad)
}

type loadsChanges struct{ runArgument }

func (c *loadsChanges) Run(a *app) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	format := tabular.CSV
	if a.json {
		format = tabular.JSON
	}
	return api.LoadChanges(a.ctx, c.ID, format, os.Stdout)
}

type loadsRejects struct {
	runArgument
	Open  bool  `help:"Only those that are neither corrected nor dismissed."`
	CSV   bool  `name:"csv" help:"Print all of them with their original fields, to be corrected and loaded."`
	After int64 `placeholder:"NEXT" help:"The next page."`
	Limit int   `default:"1000" help:"The size of a page, up to 10000."`
}

func (c *loadsRejects) Run(a *app) error {
	if c.CSV {
		api, err := a.api()
		if err != nil {
			return err
		}
		return api.RejectsFile(a.ctx, c.ID, c.Open, os.Stdout)
	}
	filter := client.RejectFilter{Open: c.Open, After: c.After, Limit: c.Limit, Values: true}
	return report(a, func(api *client.Client) (*client.RejectList, error) { return api.Rejects(a.ctx, c.ID, filter) },
		func(list *client.RejectList) {
			showRejects(list.Rejects)
			if list.Next != 0 {
				note("There are more: add --after %d", list.Next)
			}
		})
}

type loadsDismiss struct {
	runArgument
	Line       []int64 `placeholder:"N" help:"Only the rejects of these lines."`
	Reason     string  `help:"Why, for the record."`
	NotARecord bool    `name:"not-a-record" help:"They are such as duplicates or totals rows, so results do not count them."`
}

func (c *loadsDismiss) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.LoadRun, error) {
		return api.Dismiss(a.ctx, c.ID, client.Dismissal{Lines: c.Line, Reason: c.Reason, NotARecord: c.NotARecord})
	}, func(run *client.LoadRun) {
		say("Run %d has %d open rejects left.", run.ID, run.OpenRejects)
		if run.DismissedRejects > 0 {
			say("Results still count the %d dismissed as left out. For a duplicate or a totals row, add --not-a-record.",
				run.DismissedRejects)
		}
	})
}

type loadsStop struct{ runArgument }

func (c *loadsStop) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.LoadRun, error) { return api.StopLoad(a.ctx, c.ID) }, showLoad)
}

// changeRun reports a run that an action has made or ended, with its exit code.
func changeRun(a *app, act func(*client.Client) (*client.LoadRun, error)) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	run, err := act(api)
	if err != nil {
		return err
	}
	run.Preview = nil
	return reportLoad(a, run)
}

type loadsAccept struct{ runArgument }

func (c *loadsAccept) Run(a *app) error {
	return changeRun(a, func(api *client.Client) (*client.LoadRun, error) { return api.AcceptLoad(a.ctx, c.ID) })
}

type loadsReject struct{ runArgument }

func (c *loadsReject) Run(a *app) error {
	return changeRun(a, func(api *client.Client) (*client.LoadRun, error) { return api.RejectLoad(a.ctx, c.ID) })
}
