package main

import "github.com/datacall/datacall/worker/client"

type feedsRun struct {
	feedArgument
	File    string   `placeholder:"FILE" help:"Upload this file, in place of the feed's source; - is standard input."`
	Full    bool     `help:"Rewrite all of the feed's rows, changed or not."`
	Replace string   `placeholder:"PERIOD" help:"Replace the file's companies and states in 2025, 2025-Q1, 2025-03 or FIRST..LAST."`
	Expect  []string `sep:"none" placeholder:"NAME=NUMBER" help:"Hold the run unless one of the feed's control totals is this."`
	paramFlags
	runFlags
	fileFlags
}

func (c *feedsRun) Run(a *app) error {
	if _, err := c.arguments(); err != nil {
		return err
	}
	request := client.FeedRun{
		RunOptions: c.options(), Params: c.Param, Expect: c.Expect, Full: c.Full, Replace: c.Replace, Read: c.settings(),
	}
	return c.run(a, c.File, client.LoadFilter{Feed: c.Name}, func(api *client.Client, file client.Upload) (*client.LoadRun, error) {
		run, err := api.RunFeed(a.ctx, c.Name, file, request)
		if err == nil && run.MoreFiles > 0 {
			note("The folder has %d more new files: each run takes one.", run.MoreFiles)
		}
		return run, err
	})
}

type heldArguments struct {
	feedArgument
	ID int64 `arg:"" optional:"" name:"run" help:"The run that was reviewed; the feed's only held one by default."`
}

type feedsAccept struct{ heldArguments }

func (c *feedsAccept) Run(a *app) error {
	return changeRun(a, func(api *client.Client) (*client.LoadRun, error) { return api.AcceptFeed(a.ctx, c.Name, c.ID) })
}

type feedsReject struct{ heldArguments }

func (c *feedsReject) Run(a *app) error {
	return changeRun(a, func(api *client.Client) (*client.LoadRun, error) { return api.RejectFeed(a.ctx, c.Name, c.ID) })
}

type feedsUndo struct {
	feedArgument
	runArgument
}

func (c *feedsUndo) Run(a *app) error {
	return changeRun(a, func(api *client.Client) (*client.LoadRun, error) { return api.UndoFeed(a.ctx, c.Name, c.ID) })
}
