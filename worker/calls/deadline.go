package calls

import (
	"context"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
)

// outstanding reports whether the version still has a deadline to meet. A
// correction of a result that was sent in time has none.
func (v *version) outstanding() bool {
	return v.Deadline != nil && v.State.Allows(messages.ActionExpire) && !v.answered()
}

func (c *call) expireOverdue() error {
	for _, v := range c.versions {
		if v.outstanding() && !c.now.Before(*v.Deadline) {
			if err := c.move(v, step{action: messages.ActionExpire, actor: client.ActorWorker, reason: "the deadline has passed"}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Service) firstDeadlineCheck(deadline time.Time) time.Time {
	return deadline.Add(-s.config.Options.RemindBefore)
}

// watchDeadline runs twice for a version: to remind the reviewers, and to expire it.
func (s *Service) watchDeadline(ctx context.Context, job *ledger.Job) error {
	id, number := subjectOf(job)
	return job.Transact(ctx, func(tx *ledger.Tx) error {
		return s.change(ctx, tx, id, func(c *call) error {
			if err := c.expireOverdue(); err != nil {
				return err
			}
			if v := c.version(number); v.outstanding() {
				if job.Due.Before(*v.Deadline) {
					c.remind(v)
				}
				tx.RepeatJob(*v.Deadline)
			}
			return nil
		})
	})
}
