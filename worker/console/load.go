package console

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/loads"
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

// statusOfRun shows an accept that is under way as running, and a held run that can no longer be accepted as overtaken.
func statusOfRun(run model.LoadRun) status {
	switch {
	case run.Accepting != nil:
		return status{"running", stateWording{toneWorking, "", run.Accepting.By + " has accepted it, and its changes are being made."}}
	case run.OvertakenBy != 0:
		meaning := fmt.Sprintf(
			"Run %d has changed its tables since, so it cannot be accepted. Reject it, and load its file again.",
			run.OvertakenBy,
		)
		return status{"overtaken", stateWording{toneBad, "Reject", meaning}}
	case run.Action == loads.ActionUndo && run.State == model.LoadApplied:
		return status{"undo", stateWording{toneQuiet, "", "It undid " + run.Source + ", and put the rows back as they were before."}}
	}
	return status{strings.ReplaceAll(string(run.State), "_", " "), loadWordings[run.State]}
}

type loadPage struct {
	model.LoadRun
	// ShownRejects is one page of them, and nil for a viewer.
	ShownRejects []model.Reject
	pager
	// Answer is the answer to a template that the run collected, if any.
	Answer *model.Segment
	// Params are those of its feed, for someone who can upload corrections.
	Params []model.FeedParam
}

// AllChanges counts what the preview is a part of.
func (p loadPage) AllChanges() (count int64) {
	for _, table := range p.Tables {
		count += table.Inserted + table.Updated + table.Deleted
	}
	return count
}

// ShownChanges has the updates first, since those hide best among the rest.
func (p loadPage) ShownChanges() []model.Change {
	order := []string{"update", "delete", "insert"}
	return slices.SortedStableFunc(slices.Values(p.Preview), func(a, b model.Change) int {
		return slices.Index(order, a.Action) - slices.Index(order, b.Action)
	})
}

// TakesCorrections reports rejects that a corrected file can close, and whose settings are known.
func (p loadPage) TakesCorrections() bool {
	return p.State == model.LoadApplied && p.OpenRejects+p.DismissedRejects > 0 && (p.Feed != "" || p.Settings != nil)
}

func linkToRun(id int64) link { return linkTo("loads", spell(id)) }

func (v *visit) runID() (int64, error) {
	id, err := strconv.ParseInt(v.request.PathValue("run"), 10, 64)
	if err != nil {
		return 0, errNoSuchPage
	}
	return id, nil
}

func (c *console) findRun(v *visit) (*model.LoadRun, error) {
	id, err := v.runID()
	if err != nil {
		return nil, err
	}
	return c.Loads.Show(v.ctx, v.by, id)
}

func (c *console) showLoad(v *visit) error {
	run, err := c.findRun(v)
	if err != nil {
		return err
	}
	page := loadPage{LoadRun: *run}
	if run.Rejected > 0 && v.by.Has(model.Reviewer) {
		after := v.number("after")
		list, err := c.Loads.Rejects(v.ctx, v.by, run.ID, model.RejectFilter{After: after, Limit: rowsPerPage, Values: true})
		if err != nil {
			return err
		}
		page.ShownRejects, page.pager = list.Rejects, pagerAt(linkToRun(run.ID), "after", spell(after), spell(list.Next))
	}
	if err := c.addSource(v, &page); err != nil {
		return err
	}
	f := frame{Template: "load", Title: "Run " + spell(run.ID), Section: "feeds"}
	if page.Answer != nil {
		f.Section = "templates"
	}
	if run.State == model.LoadRunning || run.State == model.LoadHeld {
		f.Live = v.here()
	}
	return render(c, v, f, page)
}

// addSource finds the answer that the run collected, or the parameters that corrections to its feed need.
func (c *console) addSource(v *visit, page *loadPage) (err error) {
	if page.Action == "collect" {
		page.Answer, err = c.Elements.SegmentOfRun(v.ctx, page.ID)
		return err
	}
	if page.Feed == "" || !page.TakesCorrections() || !v.by.Has(model.Admin) {
		return nil
	}
	feed, err := c.Feeds.Show(v.ctx, v.by, page.Feed, 0)
	if err == nil {
		page.Params = feed.Params
	} else if c.Front.Explain(err).Status == http.StatusNotFound {
		return nil // The feed has been removed, and its runs stay.
	}
	return err
}

func (c *console) downloadRejects(v *visit) error {
	run, err := c.findRun(v)
	if err != nil {
		return err
	}
	file := v.workbook("rejects-of-run-" + spell(run.ID))
	return c.Front.Drain(v.ctx, file, func(ctx context.Context, w io.Writer) error {
		return c.Loads.WriteRejectsWorkbook(ctx, v.by, run.ID, run.OpenRejects > 0, w)
	})
}

func (c *console) downloadChanges(v *visit) error {
	id, err := v.runID()
	if err != nil {
		return err
	}
	return c.Front.Drain(v.ctx, v.workbook("changes-of-run-"+spell(id)), func(ctx context.Context, w io.Writer) error {
		return c.Loads.WriteChanges(ctx, v.by, id, tabular.XLSX, w)
	})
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
	case "stop":
		_, err = c.Loads.Stop(v.ctx, v.by, id)
	default:
		err = errNoSuchPage
	}
	if err != nil {
		return err
	}
	return v.redirect(linkToRun(id).String())
}
