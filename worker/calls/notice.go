package calls

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

// receiveNotice is harmless for a notice that comes late or twice. One that
// comes early is remembered, and takes effect when its turn comes.
func (s *Service) receiveNotice(ctx context.Context, in *inbound) error {
	var notice messages.Notice
	if err := messages.Decode(in.body, &notice); err != nil {
		return err
	}
	if err := in.checkID(notice.CallID); err != nil {
		return err
	}
	return s.take(ctx, in, false, func(c *call) error {
		switch notice.Kind {
		case messages.NoticeReceipt:
			return c.receipt(ctx, notice)
		case messages.NoticeResend:
			return c.resend(ctx, model.ActorNode)
		case messages.NoticeRemind:
			return c.passOnReminder(ctx, in)
		case messages.NoticeTotal:
			return c.keepTotal(ctx, notice)
		case messages.NoticeTotalPage:
			c.keepTotalPage(notice)
		case messages.NoticeCancel:
			c.cancelledThrough, c.changed = max(c.cancelledThrough, notice.Version), true
			return c.endOvertaken()
		case messages.NoticeClose:
			if notice.Version > c.closedThrough {
				c.closedThrough = notice.Version
				c.disposition = notice.Disposition
				c.changed = true
			}
		}
		return nil
	})
}

func (c *call) receipt(ctx context.Context, notice messages.Notice) error {
	v := c.version(notice.Version)
	var o *outcome
	if v != nil {
		o = v.outcome(notice.Run)
	}
	// One answer for every mismatch: otherwise a receipt could test guesses at a held result's digest.
	if o == nil || o.sentBy == "" || o.digest != notice.Result {
		return messages.Refuse(messages.CodeConflict, "the receipt does not match a result that was sent")
	}
	if !o.state.Allows(messages.ActionReceive) {
		return nil
	}
	err := c.move(v, step{action: messages.ActionReceive, actor: model.ActorNode, run: o.run})
	if err != nil || o.run != v.Run {
		return err
	}
	return c.applyPolicy(ctx, v, false)
}

// passOnReminder tells the reviewers once for each notice, and only if they have something to do.
func (c *call) passOnReminder(ctx context.Context, in *inbound) error {
	var isRepeat bool
	c.tx.Queue(`SELECT EXISTS (SELECT FROM inbox WHERE (digest, subject) = ($1, $2))`, messages.DigestOf(in.body), in.subject).
		QueryRow(func(row pgx.Row) error { return row.Scan(&isRepeat) })
	if err := c.tx.Flush(ctx); err != nil {
		return err
	}
	v := c.version(0)
	if isRepeat || v == nil || needs[v.State] == "" {
		return nil
	}
	c.record(v, step{action: "remind", actor: model.ActorNode}, nil)
	c.tell(v, "call.reminder", needs[v.State]+", and the node has sent a reminder")
	return nil
}
