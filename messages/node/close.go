package node

import (
	"context"
	"errors"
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
	if _, err := standing.assumed().After(messages.ActionCancel); err != nil {
		return err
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
	to.Version = standing.Version
	closed, closedErr := c.notified(ctx, to, messages.NoticeClose)
	cancelled, err := c.notified(ctx, to, messages.NoticeCancel)
	if err := errors.Join(closedErr, err); err != nil {
		return err
	}
	if closed != nil && closed.Disposition != disposition {
		return fmt.Errorf("it was already closed with the disposition %s", closed.Disposition)
	}
	state := standing.assumed()
	if cancelled != nil && state.Allows(messages.ActionCancel) {
		state = messages.StateCancelled // The carrier has yet to read that.
	}
	if _, err := state.After(messages.ActionClose); err != nil && closed == nil {
		return err
	}
	if disposition == messages.DispositionArchive && closed == nil {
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

// assumed is the state that a notice will find: one that follows its call finds that offered.
func (s Standing) assumed() messages.State {
	if s.State == StateUnacknowledged {
		return messages.StateOffered
	}
	return s.State
}

// notified returns the node's own notice of a kind about a version, or nil.
func (c *Client) notified(ctx context.Context, about Published, kind messages.NoticeKind) (*messages.Notice, error) {
	notice := &messages.Notice{Kind: kind, CallID: about.CallID, Version: about.Version}
	body, err := c.lookUp(ctx, noticeKey(about.Org, *notice).subject())
	if body == nil {
		return nil, err
	}
	return notice, messages.Decode(body, notice)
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
