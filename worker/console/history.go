package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

type event struct {
	model.AuditEntry
	model.AuditDetail
	What string
}

// Timeline is the audit trail in words.
func (p *callPage) Timeline() (events []event) {
	for _, entry := range p.Audit.Entries {
		action := messages.Action(entry.Action)
		what := cmp.Or(eventWordings[action], entry.Action)
		if p.Call.Filing {
			what = cmp.Or(filingEventWordings[action], what)
		}
		events = append(events, event{entry, entry.Details(), what})
	}
	return events
}

// state is the one that the entry's run entered, or empty.
func (e event) state() messages.State {
	if e.Event != nil && e.Event.Kind == messages.EventState && e.Action != string(model.EntryVoid) {
		return e.Event.State
	}
	for _, transition := range messages.Transitions {
		if string(transition.Action) == e.Action {
			return transition.To
		}
	}
	return ""
}

// Ending is what had become of a version before it was closed, or nil.
func (p *callPage) Ending() *event {
	if p.State != messages.StateClosed {
		return nil
	}
	for _, e := range slices.Backward(p.Timeline()) {
		if e.Version == p.Call.Version && e.Run == p.Call.Run && e.state().Allows(messages.ActionClose) {
			return &e
		}
	}
	return nil
}

// holding is a result that has left, and that its receiver may use or waits to.
type holding struct {
	model.Target
	State messages.State
	Link  string
}

// OtherHoldings are the results that have left, in any version, apart from the one on the page.
func (p *callPage) OtherHoldings() []holding {
	states := map[model.Target]messages.State{}
	for _, e := range p.Timeline() {
		if state := e.state(); state != "" && state != messages.StateClosed {
			states[model.Target{Version: e.Version, Run: e.Run}] = state
		}
	}
	var held []holding
	for run, state := range maps.All(states) {
		if run != p.shown() && state.Allows(messages.ActionWithhold) {
			held = append(held, holding{run, state, linkToCall(p.Call.ID, run).String()})
		}
	}
	slices.SortFunc(held, func(a, b holding) int { return cmp.Or(a.Version-b.Version, a.Run-b.Run) })
	return held
}

// stampOf changes whenever a call's page would, as a look at a figure does not make it.
func stampOf(audit *model.Audit) string {
	for _, entry := range slices.Backward(audit.Entries) {
		if entry.Action != string(model.EntryExplain) {
			return fmt.Sprint(entry.Seq, entry.Hash)
		}
	}
	return ""
}

// showStamp is what an open page asks for, to learn cheaply that it is out of date.
func (c *console) showStamp(v *visit) error {
	audit, err := c.Calls.Audit(v.ctx, v.request.PathValue("id"))
	if err != nil {
		return err
	}
	v.response.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = fmt.Fprint(v.response, stampOf(audit)) // The browser has gone if this fails.
	return nil
}
