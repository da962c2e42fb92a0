package node

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
)

// Resend asks a carrier for a call's events, and for the pages that the stream
// lacks. The call itself follows, for a carrier that has lost it.
func (c *Client) Resend(ctx context.Context, to Published) error {
	notice := messages.Notice{Kind: messages.NoticeResend, CallID: to.CallID, Version: max(to.Version, 1), At: time.Now().UTC()}
	if err := c.notify(ctx, to.Org, notice); err != nil {
		return err
	}
	return c.pushAgain(ctx, to)
}

// pushAgain pushes the latest version of a call, unless the node has cancelled or closed it.
func (c *Client) pushAgain(ctx context.Context, to Published) error {
	recipients, err := c.Recipients(ctx, to.CallID)
	if err != nil {
		return err
	}
	for _, latest := range recipients {
		if latest.Org != to.Org {
			continue
		}
		ended, endedErr := c.hasEnded(ctx, latest)
		key := callKey(latest.Org, latest.CallID, latest.Version)
		call, err := c.lookUpEntry(ctx, key.subject())
		if err := errors.Join(endedErr, err); err != nil {
			return err
		}
		if call.body != nil && !ended {
			return c.push(ctx, key, call)
		}
	}
	return nil
}

// DropDamagedPages takes off the stream each page of a call's latest result that
// does not match its manifest, so that [Client.Resend] brings it again.
func (c *Client) DropDamagedPages(ctx context.Context, of Published) (dropped int, err error) {
	delivery, _ := c.look(ctx, of) // Without a result that looks whole, there is nothing to check.
	if delivery == nil {
		return 0, nil
	}
	subjects := messages.Subjects(of.Org)
	out, err := c.js.Stream(ctx, subjects.OutStream())
	if err != nil {
		return 0, err
	}
	prefix := subjects.PagePrefix(of.CallID, delivery.Manifest.Version, delivery.Manifest.Run)
	for number, described := range delivery.Manifest.Pages() {
		page, err := delivery.Page(ctx, number)
		if err != nil {
			return dropped, err
		}
		if messages.DigestOf(page) == described.SHA256 {
			continue
		}
		if err := out.Purge(ctx, jetstream.WithPurgeSubject(prefix+strconv.Itoa(number))); err != nil {
			return dropped, err
		}
		dropped++
	}
	return dropped, nil
}
