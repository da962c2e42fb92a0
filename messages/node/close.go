package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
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
	if standing.Answered {
		return errors.New("cannot cancel a call that has sent a result: the carrier is correcting it")
	}
	notice := messages.Notice{Kind: messages.NoticeCancel, CallID: to.CallID, Version: standing.Version}
	if standing.State == StateUnacknowledged {
		return c.cancelUnread(ctx, to.Org, notice)
	}
	return c.notify(ctx, to.Org, notice)
}

// cancelUnread moves a call that waits in the in stream to behind its
// cancellation, so that a carrier whose gates are open does not run it first.
func (c *Client) cancelUnread(ctx context.Context, org string, notice messages.Notice) error {
	subjects, key := messages.Subjects(org), callKey(org, notice.CallID, notice.Version)
	call, err := c.lookUpEntry(ctx, key.subject())
	if err != nil {
		return err
	}
	if in, err := c.js.Stream(ctx, subjects.InStream()); err == nil && call.body != nil {
		if err := in.Purge(ctx, jetstream.WithPurgeSubject(subjects.In(key.id, key.kind))); err != nil {
			return err
		}
	}
	err = c.notify(ctx, org, notice)
	if err != nil || call.body == nil {
		return err
	}
	return c.push(ctx, key, call)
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
	overdue, err := c.overdue(ctx, to, standing)
	if err != nil {
		return err
	}
	if overdue && state.Allows(messages.ActionExpire) {
		state = messages.StateExpired // The carrier expires it on reading the notice.
	}
	if _, err := state.After(messages.ActionClose); err != nil && closed == nil {
		return err
	}
	if closed == nil {
		if err := c.prepareClose(ctx, to, disposition, keep); err != nil {
			return err
		}
	}
	notice := messages.Notice{Kind: messages.NoticeClose, CallID: to.CallID, Version: standing.Version, Disposition: disposition}
	err = c.notify(ctx, to.Org, notice)
	if err != nil || disposition == messages.DispositionRetain {
		return err
	}
	subjects := messages.Subjects(to.Org)
	out, err := c.js.Stream(ctx, subjects.OutStream())
	if err != nil {
		return err
	}
	return out.Purge(ctx, jetstream.WithPurgeSubject(subjects.Results(to.CallID)))
}

// overdue reports a version whose deadline has passed with no result sent.
func (c *Client) overdue(ctx context.Context, of Published, standing Standing) (bool, error) {
	call, err := c.Call(ctx, of.Org, of.CallID, of.Version)
	if call == nil || err != nil {
		return false, err
	}
	return standing.missed(call.Deadline), nil
}

func (s Standing) missed(deadline time.Time) bool {
	return !deadline.IsZero() && time.Now().After(deadline) && !s.Answered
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

// prepareClose refuses while an earlier version's result still waits for final
// consent, and archives each released one. No other is the node's to keep.
func (c *Client) prepareClose(ctx context.Context, to Published, disposition messages.Disposition, keep func(*Delivery) error) error {
	events, err := c.Events(ctx, to.Org, to.CallID)
	if err != nil {
		return err
	}
	byVersion := map[int][]messages.Event{to.Version: nil}
	for _, event := range events {
		byVersion[event.Version] = append(byVersion[event.Version], event)
	}
	for _, version := range slices.Sorted(maps.Keys(byVersion)) {
		state := messages.StatusOf(byVersion[version]).State
		awaitsConsent := state == messages.StateSent || state == messages.StateReceived
		if version < to.Version && awaitsConsent {
			return fmt.Errorf("cannot close it while version %d is %s: the carrier must release or withhold that first", version, state)
		}
		if disposition != messages.DispositionArchive {
			continue
		}
		// Result also waits for a release whose event is still on its way.
		delivery, err := c.Result(ctx, Published{to.Org, to.CallID, version}, 0)
		if err == nil && delivery.Released {
			err = keep(delivery)
		}
		if _, absent := errors.AsType[*NoResultError](err); err != nil && !absent {
			return err
		}
	}
	return nil
}
