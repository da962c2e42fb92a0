package console

import "github.com/datacall/datacall/worker/model"

// statusOfFeed puts what is wrong now before how the last run went.
func statusOfFeed(feed model.FeedStatus) status {
	switch {
	case feed.Template:
		return status{"template", stateWording{Tone: toneQuiet}}
	case len(feed.Held) > 0:
		return status{"held", loadWordings[model.LoadHeld]}
	case feed.LastState == model.LoadRunning || feed.LastState == model.LoadFailed:
		return status{string(feed.LastState), loadWordings[feed.LastState]}
	case feed.FoundNothingAt != nil:
		return status{"no new file", stateWording{Tone: toneWaiting}}
	case feed.LastState == "":
		return status{"not run yet", stateWording{Tone: toneQuiet}}
	case feed.Late:
		return status{"nothing new", stateWording{Tone: toneWaiting}}
	}
	return status{string(feed.LastState), loadWordings[feed.LastState]}
}

type feedsPage struct {
	Feeds []model.FeedStatus
	Held  []model.LoadRun
	// Latest has the runs of every feed, and loads by hand.
	Latest runList
}

func (c *console) showFeeds(v *visit) error {
	list, err := c.Feeds.List(v.ctx, v.by)
	if err != nil {
		return err
	}
	page := feedsPage{Feeds: list.Feeds}
	page.Held, err = c.heldRuns(v)
	if err != nil {
		return err
	}
	page.Latest, err = c.listRuns(v, "", linkTo("feeds"))
	if err != nil {
		return err
	}
	return render(c, v, frame{Template: "feeds", Title: "Feeds", Section: "feeds", Live: v.request.URL.RequestURI()}, page)
}

type feedPage struct {
	*model.Feed
	Latest runList
}

func (c *console) showFeed(v *visit) (err error) {
	var page feedPage
	page.Feed, err = c.Feeds.Show(v.ctx, v.by, v.request.PathValue("name"), 0)
	if err != nil {
		return err
	}
	page.Latest, err = c.listRuns(v, page.Name, linkTo("feeds", page.Name))
	if err != nil {
		return err
	}
	return render(c, v, frame{Template: "feed", Title: page.Name, Section: "feeds", Live: v.request.URL.RequestURI()}, page)
}
