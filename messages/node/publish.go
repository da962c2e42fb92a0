package node

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
)

// Publish puts a call on a carrier's roster and, unless that carrier pulls,
// into its in stream. Publishing the same call again is harmless.
func (c *Client) Publish(ctx context.Context, org string, call *messages.Call) error {
	if err := checkIDs(org, call.ID); err != nil {
		return err
	}
	body := messages.Encode(call)
	if err := messages.Decode(body, new(messages.Call)); err != nil {
		return err
	}
	key := callKey(org, call.ID, call.Version)
	if err := c.enter(ctx, key.subject(), body, jetstream.WithExpectLastSequencePerSubject(0)); err != nil {
		known, lookErr := c.Call(ctx, org, call.ID, call.Version)
		if lookErr != nil || known == nil {
			return err
		}
		if known.Digest() != call.Digest() {
			return messages.Refuse(messages.CodeConflict,
				"version %d of call %s was published to %s with another body, and a version never changes: publish a new --version",
				call.Version, call.ID, org)
		}
	}
	return c.push(ctx, key, body)
}

func (c *Client) push(ctx context.Context, key itemKey, body []byte) error {
	carrier, err := c.recentCarrier(ctx, key.org)
	if err != nil || carrier.Pull {
		return err
	}
	subjects := messages.Subjects(key.org)
	ensure := func() error { return streams.Ensure(ctx, c.js, subjects, carrier.Settings) }
	if err := c.store(ctx, key.org, ensure, &nats.Msg{Subject: subjects.In(key.id, key.kind), Data: body}); err != nil {
		return fmt.Errorf("publish to %s: %w", key.org, err)
	}
	return nil
}

// notify goes through the roster too, so that a carrier that pulls gets it.
func (c *Client) notify(ctx context.Context, org string, notice messages.Notice) error {
	body := messages.Encode(&notice)
	if err := errors.Join(checkIDs(org, notice.CallID), messages.Decode(body, new(messages.Notice))); err != nil {
		return err
	}
	key := noticeKey(org, notice)
	if err := c.enter(ctx, key.subject(), body); err != nil {
		return err
	}
	return c.push(ctx, key, body)
}
