package main

import (
	"fmt"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
)

type nodeEvents struct {
	Call recipientFlags `embed:""`
}

func (c *nodeEvents) Run(a *app) error {
	hosted, recipients, err := c.Call.open(a)
	if err != nil {
		return err
	}
	type listing struct {
		Events []messages.Event `json:"events"`
	}
	all := listing{[]messages.Event{}}
	for _, recipient := range recipients {
		events, err := hosted.Events(a.ctx, recipient.Org, recipient.CallID)
		if err != nil {
			return err
		}
		all.Events = append(all.Events, events...)
	}
	return present(a, all, func(listing) {
		g := newGrid("CARRIER", "#", "TIME", "VERSION", "RUN", "EVENT", "DETAIL")
		for _, e := range all.Events {
			what := string(e.Kind)
			if e.Kind == messages.EventState {
				what = string(e.State)
			}
			g.row(e.Org, blankZero(e.Seq), e.At, blankZero(e.Version), blankZero(e.Run), what, eventDetail(e))
		}
		g.print()
	})
}

func eventDetail(e messages.Event) string {
	return strings.Trim(fmt.Sprintf("%s%s: %s", e.Code, e.Disposition, e.Reason), ": ")
}

func blankZero(number int) string { return strings.TrimPrefix(fmt.Sprint(number), "0") }

type nodeStatus struct {
	Call recipientFlags `embed:""`
}

func (c *nodeStatus) Run(a *app) error {
	hosted, recipients, err := c.Call.open(a)
	if err != nil {
		return err
	}
	standings, err := hosted.Standings(a.ctx, recipients)
	if err != nil {
		return err
	}
	type status struct {
		ID       string          `json:"id"`
		Carriers []node.Standing `json:"carriers"`
	}
	return present(a, status{c.Call.ID, standings}, func(status) {
		g := newGrid("CARRIER", "STATE", "VERSION", "RUN", "SINCE", "LIKED", "CONSENTED", "SOURCE")
		for _, s := range standings {
			source := "its events; it is offline"
			if s.Online {
				source = "asked just now"
			}
			g.row(s.Org, s.State, s.Version, blankZero(s.Run), s.At, s.Liked, s.Consented, source)
		}
		g.print()
		for _, s := range standings {
			if s.Refusal != "" {
				say("%s refused it: %s", s.Org, s.Refusal)
			}
		}
	})
}

type nodeList struct{}

func (*nodeList) Run(a *app) error {
	hosted, err := a.node()
	if err != nil {
		return err
	}
	calls, err := hosted.List(a.ctx)
	if err != nil {
		return err
	}
	type listing struct {
		Calls []node.Listing `json:"calls"`
	}
	return present(a, listing{calls}, func(listing) {
		g := newGrid("ID", "VERSION", "NAME", "DEADLINE", "CARRIERS", "OVERDUE")
		for _, call := range calls {
			counts := map[messages.State]int{}
			for _, carrier := range call.Carriers {
				counts[carrier.State]++
			}
			var tally []string
			for _, state := range append([]messages.State{node.StateUnacknowledged}, messages.States...) {
				if counts[state] > 0 {
					tally = append(tally, fmt.Sprintf("%d %s", counts[state], state))
				}
			}
			g.row(call.CallID, call.Version, call.Name, call.Deadline, tally, call.Overdue)
		}
		g.print()
	})
}
