package console

import (
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

type callsPage struct {
	Filter model.CallFilter
	// States are those that the filter offers.
	States []messages.State
	Calls  []model.CallSummary
	// Held are the loads that also wait for a person.
	Held []model.LoadRun
	// Unfiltered is this list with no filter.
	Unfiltered string
	pager
}

// Filtered reports whether an empty list might be the filter's doing.
func (p callsPage) Filtered() bool { return p.Filter != model.CallFilter{Waiting: p.Filter.Waiting} }

func (c *console) showInbox(v *visit) error {
	held, err := c.heldRuns(v)
	if err != nil {
		return err
	}
	waiting := slices.DeleteFunc(slices.Clone(messages.States), func(state messages.State) bool { return stateWordings[state].Needs == "" })
	return c.listCalls(
		v,
		frame{Title: "Inbox", Section: "inbox"},
		linkTo(),
		callsPage{Filter: model.CallFilter{Waiting: true}, States: waiting, Held: held},
	)
}

func (c *console) showAllCalls(v *visit) error {
	return c.listCalls(v, frame{Title: "All calls", Section: "calls"}, linkTo("calls"), callsPage{States: messages.States})
}

func (c *console) listCalls(v *visit, f frame, here link, page callsPage) error {
	filter := &page.Filter
	filter.State = messages.State(v.text("state"))
	filter.Search = v.text("search")
	filter.Jurisdiction = v.text("jurisdiction")
	filter.After = v.text("after")
	list, err := c.Calls.List(v.ctx, *filter)
	if err != nil {
		return err
	}
	page.Calls, page.Unfiltered = list.Calls, here.String()
	here = here.with("state", string(filter.State)).with("search", filter.Search).with("jurisdiction", filter.Jurisdiction)
	f.Live = v.here()
	f.Template, page.pager = "calls", pagerAt(here, "after", filter.After, list.Next)
	return render(c, v, f, page)
}

func (c *console) refreshCalls(v *visit) error {
	refreshed, err := c.Calls.Refresh(v.ctx, v.by)
	if err != nil {
		return err
	}
	return render(c, v, frame{Template: "refreshed", Title: "The node has answered", Section: "inbox"}, refreshed)
}
