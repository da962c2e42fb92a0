package node

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
)

// Earlier is what a new version of a call follows.
type Earlier struct {
	// Call is the highest of the lower versions, or empty if there is none.
	Call   *messages.Call
	Signed bool
	// Orgs are the carriers that have any lower version, and for which the node has not cancelled or closed it.
	Orgs []string
}

// Earlier reads the roster's versions of a call that are below one.
func (c *Client) Earlier(ctx context.Context, id string, version int) (*Earlier, error) {
	earlier := &Earlier{Call: new(messages.Call)}
	if err := messages.CheckID("the call id", id); err != nil || version <= 1 {
		return earlier, err
	}
	var highest itemKey
	latest := map[string]int{}
	err := c.scan(ctx, rosterStream, itemKey{"*", id, messages.InboundCall, "*"}.subject(), 0, true, func(message jetstream.Msg) error {
		key := parseItem(message.Subject())
		if key.version() >= version {
			return nil
		}
		latest[key.org] = max(latest[key.org], key.version())
		if key.version() > highest.version() {
			highest = key
		}
		return nil
	})
	if err != nil || len(latest) == 0 {
		return earlier, err
	}
	for _, org := range slices.Sorted(maps.Keys(latest)) {
		ended, err := c.hasEnded(ctx, Published{org, id, latest[org]})
		if err != nil {
			return nil, err
		}
		if !ended {
			earlier.Orgs = append(earlier.Orgs, org)
		}
	}
	stored, err := c.lookUpEntry(ctx, highest.subject())
	if err != nil {
		return nil, err
	}
	earlier.Signed = stored.signature.Key != ""
	return earlier, messages.Decode(stored.body, earlier.Call)
}

// hasEnded reports a version that the node has cancelled or closed.
func (c *Client) hasEnded(ctx context.Context, version Published) (bool, error) {
	cancelled, cancelErr := c.notified(ctx, version, messages.NoticeCancel)
	closed, closeErr := c.notified(ctx, version, messages.NoticeClose)
	return cancelled != nil || closed != nil, errors.Join(cancelErr, closeErr)
}
