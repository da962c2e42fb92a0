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

// List describes every call on the roster from the carriers' events, oldest first.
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
	listings, place := []Listing{}, map[string]int{}
	events := map[string]map[string][]messages.Event{}
	for _, entry := range all {
		if events[entry.Org] == nil {
			events[entry.Org], err = c.eventsByCall(ctx, entry.Org, "*")
			if err != nil {
				return nil, err
			}
		}
		call := calls[entry]
		at, seen := place[entry.CallID]
		if !seen {
			at = len(listings)
			place[entry.CallID] = len(listings)
			listings = append(listings, Listing{CallID: entry.CallID, Overdue: []string{}})
		}
		listing := &listings[at]
		standing := newStanding(entry, messages.StatusOf(events[entry.Org][entry.CallID]), false)
		if call.Version > listing.Version {
			listing.Version = call.Version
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
