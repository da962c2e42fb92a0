package node

import (
	"context"
	"time"

	"github.com/datacall/datacall/messages"
)

// IsAwaited reports whether the carrier has yet to send a result, or to release one.
func (s Standing) IsAwaited() bool {
	return s.assumed().Allows(messages.ActionCancel) || s.State == messages.StateSent || s.State == messages.StateReceived
}

// Remind has a carrier's reviewers told that the node is waiting for them.
func (c *Client) Remind(ctx context.Context, to Published) error {
	notice := messages.Notice{Kind: messages.NoticeRemind, CallID: to.CallID, Version: max(to.Version, 1), At: time.Now().UTC()}
	return c.notify(ctx, to.Org, notice)
}
