package node

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
)

// Publish puts a call on a carrier's roster and, unless that carrier pulls,
// into its in stream. Publishing the same call again is harmless.
func (c *Client) Publish(ctx context.Context, org string, call *messages.Call) error {
	return c.PublishSigned(ctx, org, call, nil)
}

// PublishSigned is [Client.Publish] with a requester's signature, unless requester is nil.
// A version that is published again takes the new signature, or else keeps the one it has.
func (c *Client) PublishSigned(ctx context.Context, org string, call *messages.Call, requester *messages.Signer) error {
	if err := checkIDs(org, call.ID); err != nil {
		return err
	}
	body := messages.Encode(call)
	if err := messages.Decode(body, new(messages.Call)); err != nil {
		return err
	}
	key, published := callKey(org, call.ID, call.Version), entry{body: body}
	if requester != nil {
		published.signature = requester.SignCall(org, body)
	}
	err := c.enter(ctx, key.subject(), published, jetstream.WithExpectLastSequencePerSubject(0))
	if err == nil {
		return c.push(ctx, key, published)
	}

	stored, _ := c.lookUpEntry(ctx, key.subject()) // If nothing is there, the first error says why.
	var known messages.Call
	if messages.Decode(stored.body, &known) != nil {
		return err
	}
	if known.Digest() != call.Digest() {
		return messages.Refuse(messages.CodeConflict,
			"version %d of call %s was published to %s with another body, and a version never changes: publish a new --version",
			call.Version, call.ID, org)
	}
	if requester == nil || published.signature == stored.signature {
		return c.push(ctx, key, stored)
	}
	if err := c.enter(ctx, key.subject(), published); err != nil {
		return err
	}
	return c.push(ctx, key, published)
}

func (c *Client) push(ctx context.Context, key itemKey, e entry) error {
	carrier, err := c.recentCarrier(ctx, key.org)
	if err != nil || carrier.Pull {
		return err
	}
	subjects := messages.Subjects(key.org)
	ensure := func() error { return streams.Ensure(ctx, c.js, subjects, carrier.Settings) }
	if err := c.store(ctx, key.org, ensure, e.message(subjects.In(key.id, key.kind))); err != nil {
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
	if err := c.enter(ctx, key.subject(), entry{body: body}); err != nil {
		return err
	}
	return c.push(ctx, key, entry{body: body})
}
