package console

import (
	"strconv"

	"github.com/datacall/datacall/worker/model"
)

var loadWordings = map[model.LoadState]stateWording{
	model.LoadRunning: {toneWorking, "", "It is running. Nothing is applied until it ends."},
	model.LoadHeld:    {toneWaiting, "Accept or reject", "Nothing is applied yet. The counts and changes say what it would do."},
	model.LoadApplied: {toneGood, "", "Its changes are in the tables."},
	model.LoadDropped: {toneQuiet, "", "It was dropped. Nothing was applied."},
	model.LoadFailed:  {toneBad, "", "It failed. Nothing was applied."},
	model.LoadDryRun:  {toneQuiet, "", "It was a dry run. The counts and changes say what it would have done."},
	model.LoadUndone:  {toneQuiet, "", "It was applied, and has been undone."},
}

// runList is one page of runs.
type runList struct {
	Runs []model.LoadRun
	pager
}

func (c *console) listRuns(v *visit, feed string, here link) (runList, error) {
	filter := model.LoadFilter{Feed: feed, Before: v.number("before"), Limit: runsPerPage}
	list, err := c.Loads.List(v.ctx, v.by, filter)
	if err != nil {
		return runList{}, err
	}
	return runList{list.Runs, pagerAt(here, "before", spell(filter.Before), spell(list.Next))}, nil
}

func (c *console) heldRuns(v *visit) ([]model.LoadRun, error) {
	list, err := c.Loads.List(v.ctx, v.by, model.LoadFilter{State: model.LoadHeld})
	if err != nil {
		return nil, err
	}
	return list.Runs, nil
}

type loadPage struct {
	*model.LoadRun
	// ShownRejects is one page of them, and nil for a viewer.
	ShownRejects []model.Reject
	pager
}

func linkToRun(id int64) link { return linkTo("loads", spell(id)) }

func (v *visit) runID() (int64, error) {
	id, err := strconv.ParseInt(v.request.PathValue("run"), 10, 64)
	if err != nil {
		return 0, errNoSuchPage
	}
	return id, nil
}

func (c *console) showLoad(v *visit) error {
	id, err := v.runID()
	if err != nil {
		return err
	}
	var page loadPage
	page.LoadRun, err = c.Loads.Show(v.ctx, v.by, id)
	if err != nil {
		return err
	}
	if page.Rejected > 0 && v.by.Has(model.Reviewer) {
		after := v.number("after")
		list, err := c.Loads.Rejects(v.ctx, v.by, id, model.RejectFilter{After: after, Limit: rowsPerPage})
		if err != nil {
			return err
		}
		page.ShownRejects, page.pager = list.Rejects, pagerAt(linkToRun(id), "after", spell(after), spell(list.Next))
	}
	f := frame{Template: "load", Title: "Run " + spell(id), Section: "feeds"}
	if page.State == model.LoadRunning {
		f.Live = linkToRun(id).String()
	}
	return render(c, v, f, page)
}

// decideLoad needs no digest: a held run never changes, and is refused once its tables have.
func (c *console) decideLoad(v *visit) error {
	id, err := v.runID()
	if err != nil {
		return err
	}
	switch v.request.PathValue("action") {
	case "accept":
		_, err = c.Loads.Accept(v.ctx, v.by, id)
	case "reject":
		_, err = c.Loads.Reject(v.ctx, v.by, id)
	default:
		err = errNoSuchPage
	}
	if err != nil {
		return err
	}
	return v.redirect(linkToRun(id).String())
}
