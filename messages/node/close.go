package node

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
)

// Cancel withdraws a call from a carrier. It is refused once the carrier has sent a result.
func (c *Client) Cancel(ctx context.Context, to Published) error {
	standing, err := c.Standing(ctx, to)
	if err != nil || standing.State == messages.StateCancelled {
		return err
	}
	if standing.State != StateUnacknowledged {
		if _, err := standing.State.After(messages.ActionCancel); err != nil {
			return err
		}
	}
	return c.notify(ctx, to.Org, messages.Notice{Kind: messages.NoticeCancel, CallID: to.CallID, Version: standing.Version})
}

// CloseCall ends a call with a carrier. Unless the disposition is retain, the
// result leaves the stream at once, whether or not the carrier is there to
// remove it. For archive, keep is first given each result that is on the stream.
func (c *Client) CloseCall(ctx context.Context, to Published, disposition messages.Disposition, keep func(*Delivery) error) error {
	standing, err := c.Standing(ctx, to)
	if err != nil {
		return err
	}
	closing, err := c.closing(ctx, to.Org, to.CallID, standing.Version)
	if err != nil {
		return err
	}
	if closing != "" && closing != disposition {
		return fmt.Errorf("it was already closed with the disposition %s", closing)
	}
	if standing.State == StateUnacknowledged {
		// It has nothing to dispose of yet, and closes when a cancellation or the deadline ends it.
		standing.State = messages.StateCancelled
	}
	if _, err := standing.State.After(messages.ActionClose); err != nil && closing == "" {
		return err
	}
	if disposition == messages.DispositionArchive && closing == "" {
		if err := c.eachReleased(ctx, to, keep); err != nil {
			return err
		}
	}
	notice := messages.Notice{Kind: messages.NoticeClose, CallID: to.CallID, Version: standing.Version, Disposition: disposition}
	if err := c.notify(ctx, to.Org, notice); err != nil || disposition == messages.DispositionRetain {
		return err
	}
	subjects := messages.Subjects(to.Org)
	out, err := c.js.Stream(ctx, subjects.OutStream())
	if err != nil {
		return err
	}
	return out.Purge(ctx, jetstream.WithPurgeSubject(subjects.Results(to.CallID)))
}

// closing is the disposition that the node has closed a version with, if any.
func (c *Client) closing(ctx context.Context, org, id string, version int) (messages.Disposition, error) {
	body, err := c.lookUp(ctx, noticeKey(org, messages.Notice{Kind: messages.NoticeClose, CallID: id, Version: version}).subject())
	if body == nil {
		return "", err
	}
	var notice messages.Notice
	err = messages.Decode(body, &notice)
	return notice.Disposition, err
}

// eachReleased gives keep the released result of each version. One without final consent is not the node's to archive.
func (c *Client) eachReleased(ctx context.Context, to Published, keep func(*Delivery) error) error {
	events, err := c.Events(ctx, to.Org, to.CallID)
	if err != nil {
		return err
	}
	for _, event := range events {
		if sent := latestSent(events, event.Version); event.State != messages.StateReleased || event.Kind != messages.EventState || sent == nil || sent.Run != event.Run {
			continue
		}
		delivery, err := c.Result(ctx, Published{to.Org, to.CallID, event.Version}, 10*time.Second)
		if err != nil {
			return err
		}
		if err := keep(delivery); err != nil {
			return err
		}
	}
	return nil
}
