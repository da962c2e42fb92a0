package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/datacall/datacall/worker/client"
)

type feedsCommand struct {
	Apply  feedsApply  `cmd:"" help:"Check and store definitions, in YAML or in a workbook."`
	Run    feedsRun    `cmd:"" help:"Run a feed on a file or on its source, and wait."`
	List   feedsList   `cmd:"" help:"List feeds and how they stand."`
	Show   feedsShow   `cmd:"" help:"Show a feed and its latest runs, or one run."`
	Accept feedsAccept `cmd:"" help:"Apply exactly what a held run previewed."`
	Reject feedsReject `cmd:"" help:"Drop a held run."`
	Undo   feedsUndo   `cmd:"" help:"Back a run out."`
	Draft  feedsDraft  `cmd:"" help:"Propose a definition from a sample."`
	AsOf   feedsAsOf   `cmd:"" help:"Print a history feed's entities as they were on a day."`
	Remove feedsRemove `cmd:"" help:"Stop a feed. Its rows and its runs stay."`
}

type feedArgument struct {
	Name string `arg:"" help:"The feed's name."`
}

type feedsApply struct {
	Files []string `arg:"" name:"file" help:"A template goes before the feeds that extend it; - is standard input."`
}

func (c *feedsApply) Run(a *app) error {
	for _, path := range c.Files {
		upload, _, err := openUpload(a, path)
		if err != nil {
			return err
		}
		err = report(a, func(api *client.Client) (*client.AppliedFeed, error) { return api.ApplyFeed(a.ctx, upload) },
			func(feed *client.AppliedFeed) {
				if !feed.Changed {
					say("%s is unchanged, at version %d.", feed.Name, feed.Version)
					return
				}
				say("%s is now at version %d.", feed.Name, feed.Version)
				if len(feed.Extenders) > 0 {
					say("These extend it, and have a new version too: %s.", strings.Join(feed.Extenders, ", "))
				}
			})
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

type feedsList struct{}

func (*feedsList) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.FeedList, error) { return api.Feeds(a.ctx) }, func(list *client.FeedList) {
		if len(list.Feeds) == 0 {
			note("No feeds.")
			return
		}
		g := newGrid("NAME", "VERSION", "STATUS", "TABLES", "LAST SUCCESS", "NEXT RUN", "OPEN REJECTS")
		for _, feed := range list.Feeds {
			g.row(feed.Name, feed.Version, feedStanding(feed), feed.Tables, feed.LastSuccess, feed.NextRun, feed.OpenRejects)
		}
		g.print()
	})
}

func feedStanding(feed client.FeedStatus) string {
	standing := string(feed.LastState)
	switch {
	case feed.Template:
		return "template"
	case len(feed.Held) > 0:
		standing = string(client.LoadHeld)
	case standing == "":
		standing = "never run"
	}
	if feed.Late {
		standing += ", late"
	}
	return standing
}

type feedsShow struct {
	feedArgument
	ID       int64 `arg:"" optional:"" name:"run" help:"Show this run."`
	Version  int   `help:"Show this version of the definition."`
	YAML     bool  `name:"yaml" help:"Print only the definition, as it was applied."`
	Resolved bool  `help:"Print only the definition, with its template filled in."`
}

func (c *feedsShow) Run(a *app) error {
	if c.ID != 0 {
		return report(a, func(api *client.Client) (*client.LoadRun, error) {
			run, err := api.LoadRun(a.ctx, c.ID)
			if err == nil && run.Feed != c.Name {
				err = fmt.Errorf("run %d is not one of the feed %s", c.ID, c.Name)
			}
			return run, err
		}, showLoad)
	}
	return report(a, func(api *client.Client) (*client.Feed, error) { return api.Feed(a.ctx, c.Name, c.Version) }, func(feed *client.Feed) {
		switch {
		case c.Resolved:
			fmt.Fprint(os.Stdout, feed.Resolved)
		case c.YAML:
			fmt.Fprint(os.Stdout, feed.Definition)
		default:
			showFeed(feed)
		}
	})
}

func showFeed(feed *client.Feed) {
	g := newGrid()
	g.field("Feed", feed.Name)
	g.field("Description", strings.TrimSpace(feed.Description))
	g.field("Version", fmt.Sprintf("%d, applied %s by %s", feed.Version, cellText(feed.Versions[0].AppliedAt), feed.Versions[0].AppliedBy))
	g.field("Extends", feed.Extends)
	g.field("Status", feedStanding(feed.FeedStatus))
	g.field("Tables", feed.Tables)
	g.field("Source", feed.Source)
	g.field("Schedule", feed.ScheduleWords)
	g.field("Due by", feed.DueBy)
	g.field("No new file at", feed.FoundNothingAt)
	g.field("Next run", feed.NextRun)
	g.field("Last success", feed.LastSuccess)
	g.field("Open rejects", feed.OpenRejects)
	for _, run := range feed.Held {
		g.field("Held", fmt.Sprintf("run %d; see `datacall feeds show %s %[1]d`", run, feed.Name))
	}
	g.print()
	section("Definition", feed.Definition)
	if len(feed.Runs) > 0 {
		say("")
		showLoads(feed.Runs)
	}
}

type feedsRemove struct{ feedArgument }

func (c *feedsRemove) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.FeedStatus, error) { return api.RemoveFeed(a.ctx, c.Name) },
		func(feed *client.FeedStatus) {
			say("%s is removed. Its rows and its runs stay.", feed.Name)
		})
}
