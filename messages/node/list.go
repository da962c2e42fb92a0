package node

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/datacall/datacall/messages"
)

// Listing is one call across its carriers.
type Listing struct {
	CallID   string     `json:"id"`
	Version  int        `json:"version"`
	Name     string     `json:"name"`
	Deadline *time.Time `json:"deadline,omitempty"`
	Carriers []Standing `json:"carriers"`
	// Overdue are the carriers that let the deadline pass without sending or declining.
	Overdue []string `json:"overdue"`
}

// List describes every call from the carriers' events: those on the roster, oldest first, and then those that
// another client published, of which the node knows no name or deadline.
func (c *Client) List(ctx context.Context) ([]Listing, error) {
	calls := map[Published]messages.Call{}
	all, err := c.published(ctx, "*", func(version Published, body []byte) error {
		var call messages.Call
		err := json.Unmarshal(body, &call) // Publish has checked it.
		calls[version] = messages.Call{Version: call.Version, Name: call.Name, Deadline: call.Deadline}
		return err
	})
	if err != nil {
		return nil, err
	}
	orgs, err := c.CarriersWithStreams(ctx)
	if err != nil {
		return nil, err
	}
	onRoster := map[Published]bool{}
	for _, entry := range all {
		onRoster[Published{Org: entry.Org, CallID: entry.CallID}] = true
	}
	events := map[string]map[string][]messages.Event{}
	for _, org := range orgs {
		events[org], err = c.eventsByCall(ctx, org, "*")
		if err != nil {
			return nil, err
		}
		found, err := c.onStreamsOf(ctx, org, "*", events[org])
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(found, func(p Published) bool { return onRoster[Published{Org: org, CallID: p.CallID}] })...)
	}

	listings, place := []Listing{}, map[string]int{}
	for _, entry := range all {
		call := calls[entry]
		at, seen := place[entry.CallID]
		if !seen {
			at = len(listings)
			place[entry.CallID] = len(listings)
			listings = append(listings, Listing{CallID: entry.CallID, Overdue: []string{}})
		}
		listing := &listings[at]
		standing := standingFrom(entry, events[entry.Org][entry.CallID])
		if standing.Version > listing.Version {
			listing.Version = standing.Version
			listing.Name = call.Name
			listing.Deadline = nil
			if !call.Deadline.IsZero() {
				listing.Deadline = &call.Deadline
			}
		}
		listing.Carriers = append(listing.Carriers, standing)
		excused := slices.Contains([]messages.State{messages.StateDeclined, messages.StateCancelled, messages.StateClosed}, standing.State)
		if standing.missed(call.Deadline) && !excused {
			listing.Overdue = append(listing.Overdue, entry.Org)
		}
	}
	return listings, nil
}
