package node

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/messages"
)

// StateUnacknowledged is how the node sees a version that its carrier has not reported on.
const StateUnacknowledged messages.State = "unacknowledged"

// askTimeout is how long a carrier has to answer before its events are relied on.
const askTimeout = 2 * time.Second

// Events returns a call's events in order, each once, however they were delivered.
// Refusals, which have no place in the order, are put in by their time.
func (c *Client) Events(ctx context.Context, org, id string) ([]messages.Event, error) {
	if err := checkIDs(org, id); err != nil {
		return nil, err
	}
	byCall, err := c.eventsByCall(ctx, org, id)
	return append([]messages.Event{}, byCall[id]...), err
}

// eventsByCall takes "*" for every call. It skips what is not a valid event of the subject that it is on.
func (c *Client) eventsByCall(ctx context.Context, org, id string) (map[string][]messages.Event, error) {
	subjects, byCall := messages.Subjects(org), map[string][]messages.Event{}
	err := c.scan(ctx, subjects.OutStream(), subjects.Events(id), 0, false, func(message jetstream.Msg) error {
		var event messages.Event
		if messages.Decode(message.Data(), &event) == nil && event.Org == org && message.Subject() == subjects.Events(event.CallID) {
			byCall[event.CallID] = append(byCall[event.CallID], event)
		}
		return nil
	})
	for id, events := range byCall {
		byCall[id] = inOrder(events)
	}
	return byCall, err
}

func inOrder(events []messages.Event) []messages.Event {
	slices.SortStableFunc(events, func(a, b messages.Event) int { return cmp.Or(a.Seq-b.Seq, cmp.Compare(a.Refused, b.Refused)) })
	events = slices.CompactFunc(events, func(a, b messages.Event) bool { return a.Seq == b.Seq && a.Refused == b.Refused })
	refusals := 0
	for refusals < len(events) && events[refusals].Seq == 0 {
		refusals++
	}
	ordered := slices.Clone(events[refusals:])
	for _, refusal := range events[:refusals] {
		at := slices.IndexFunc(ordered, func(event messages.Event) bool { return event.At.After(refusal.At) })
		if at < 0 {
			at = len(ordered)
		}
		ordered = slices.Insert(ordered, at, refusal)
	}
	return ordered
}

// Standing is where a call stands with one carrier.
type Standing struct {
	Org string `json:"org"`
	messages.Status
	// Online is true if the carrier answered just now, and false if this is from its events.
	Online bool `json:"online"`
	// Refusal is why the carrier did not take a version that is unacknowledged, if it has said.
	Refusal string `json:"refusal,omitempty"`
}

// ask returns nil unless the carrier answers, and has the call.
func (c *Client) ask(ctx context.Context, org, id string) (status *messages.Status, online bool) {
	answer, err := c.question(ctx, org, messages.Question{CallID: id})
	if err != nil || answer.Error != "" {
		return nil, false
	}
	return answer.Status, true
}

// Standing asks the carrier, and falls back on its events.
func (c *Client) Standing(ctx context.Context, of Published) (Standing, error) {
	if err := checkIDs(of.Org, of.CallID); err != nil {
		return Standing{}, err
	}
	status, online := c.ask(ctx, of.Org, of.CallID)
	if status != nil && status.Version >= of.Version {
		return Standing{Org: of.Org, Status: *status, Online: true}, nil
	}
	events, err := c.Events(ctx, of.Org, of.CallID)
	if err != nil {
		return Standing{}, err
	}
	standing := standingFrom(of, events)
	standing.Online = online
	return standing, nil
}

func standingFrom(of Published, events []messages.Event) Standing {
	status := messages.StatusOf(events)
	if status.Version >= of.Version && status.State != "" {
		return Standing{Org: of.Org, Status: status}
	}
	standing := Standing{Org: of.Org}
	standing.Status = messages.Status{
		Version: max(of.Version, 1), State: StateUnacknowledged, Liked: status.Liked, Consented: status.Consented,
	}
	for _, event := range events {
		// A call that does not fit its schema is refused before its version is read.
		if refusesACall(event) && (event.Version == 0 || event.Version == standing.Version) {
			standing.Refusal = explainRefusal(event)
		}
	}
	return standing
}

// Standings asks all the recipients at once, so one that is offline costs one timeout.
func (c *Client) Standings(ctx context.Context, recipients []Published) ([]Standing, error) {
	standings := make([]Standing, len(recipients))
	group, ctx := errgroup.WithContext(ctx)
	for i, recipient := range recipients {
		group.Go(func() (err error) {
			standings[i], err = c.Standing(ctx, recipient)
			return err
		})
	}
	return standings, group.Wait()
}
