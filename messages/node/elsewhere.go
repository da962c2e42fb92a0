package node

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
)

// CarriersWithStreams lists every carrier that has an out stream, enrolled or not.
func (c *Client) CarriersWithStreams(ctx context.Context) (orgs []string, err error) {
	names := c.js.StreamNames(ctx)
	for name := range names.Name() {
		org := strings.TrimSuffix(strings.TrimPrefix(name, "DATACALL_"), "_OUT")
		if messages.CheckID("", org) == nil && messages.Subjects(org).OutStream() == name {
			orgs = append(orgs, org)
		}
	}
	slices.Sort(orgs)
	return orgs, names.Err()
}

// OnStreams finds calls from the carriers' streams alone, and so also those that another client published. id may be "*".
// A call that its carrier has yet to read has version zero.
func (c *Client) OnStreams(ctx context.Context, id string) (found []Published, err error) {
	orgs, err := c.CarriersWithStreams(ctx)
	if err != nil {
		return nil, err
	}
	for _, org := range orgs {
		events, err := c.eventsByCall(ctx, org, id)
		if err != nil {
			return nil, err
		}
		calls, err := c.onStreamsOf(ctx, org, id, events)
		if err != nil {
			return nil, err
		}
		found = append(found, calls...)
	}
	return found, nil
}

func (c *Client) onStreamsOf(ctx context.Context, org, id string, events map[string][]messages.Event) (found []Published, err error) {
	unread, err := c.unreadCalls(ctx, messages.Subjects(org), id)
	if err != nil {
		return nil, err
	}
	versions := map[string]int{}
	for _, id := range unread {
		versions[id] = 0
	}
	for id, ofCall := range events {
		if version := messages.StatusOf(ofCall).Version; version > 0 {
			versions[id] = version
		}
	}
	for _, id := range slices.Sorted(maps.Keys(versions)) {
		found = append(found, Published{Org: org, CallID: id, Version: versions[id]})
	}
	return found, nil
}

func (c *Client) unreadCalls(ctx context.Context, subjects messages.Subjects, id string) (ids []string, err error) {
	in, err := c.js.Stream(ctx, subjects.InStream())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	info, err := in.Info(ctx, jetstream.WithSubjectFilter(subjects.In(id, messages.InboundCall)))
	if err != nil {
		return nil, err
	}
	for subject := range info.State.Subjects {
		if id, _ := subjects.ParseIn(subject); messages.CheckID("", id) == nil {
			ids = append(ids, id)
		}
	}
	return ids, nil
}
