package calls

import (
	"context"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// outstanding reports whether the version still has a deadline to meet. A
// correction of a result that was sent has none.
func (v *version) outstanding() bool {
	return v.Deadline != nil && v.State.Allows(messages.ActionCancel) && !v.answered()
}

// isOverdue changes nothing that the carrier can do, since a late answer is still owed.
func (v *version) isOverdue(now time.Time) bool { return v.outstanding() && !now.Before(*v.Deadline) }

// summary is the version as lists show it.
func (v *version) summary() model.CallSummary {
	summary := v.CallSummary
	summary.Stale = v.isStale()
	summary.Paused = v.isPaused()
	summary.Overdue = v.isOverdue(time.Now())
	return summary
}

func (s *Service) firstDeadlineCheck(deadline time.Time) time.Time {
	return deadline.Add(-s.config.Options.RemindBefore)
}

// watchDeadline runs twice for a version: to remind the reviewers, and to tell them that it is overdue.
func (s *Service) watchDeadline(ctx context.Context, job *ledger.Job) error {
	id, number := subjectOf(job)
	return job.Complete(ctx, func(tx *ledger.Tx) error {
		return s.change(ctx, tx, id, func(c *call) error {
			v := c.version(number)
			switch {
			case v.isOverdue(c.now):
				c.tell(v, "call.overdue", "is past its deadline, and has not been sent")
			case v.outstanding():
				if job.Due.Before(*v.Deadline) {
					c.remind(v)
				}
				tx.RepeatJob(*v.Deadline)
			}
			return nil
		})
	})
}
