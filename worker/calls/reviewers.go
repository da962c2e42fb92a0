package calls

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
	"github.com/datacall/datacall/worker/notify"
)

// needs says what each state that waits for a person asks of them.
var needs = map[messages.State]string{
	messages.StateDraft:    "is a draft, open to like, consent or decline",
	messages.StateOffered:  "waits for approval",
	messages.StateHeld:     "has a result that waits to be sent",
	messages.StateFailed:   "has failed",
	messages.StateReceived: "waits for release",
}

// askForReview is called when v has entered a state that waits for a person.
func (c *call) askForReview(v *version) {
	c.tell(v, "call."+string(v.State), needs[v.State])
}

func (c *call) remind(v *version) {
	c.tell(v, "call.deadline", "is near its deadline, and has not been sent")
}

// tell uses only what the node wrote and how the call stands, so no value from the data can be in it.
func (c *call) tell(v *version, event, news string) {
	reviewers := c.service.config.Options.Reviewers
	if reviewers.Empty() {
		return
	}
	subject := fmt.Sprintf("Data call %s %s", c.name(), news)
	var text strings.Builder
	fmt.Fprintf(&text, "%s.\n\n", subject)
	if v.Name != "" {
		fmt.Fprintf(&text, "Name: %s\n", v.Name)
	}
	if v.Requester != "" {
		fmt.Fprintf(&text, "Requester: %s\n", v.Requester)
	}
	fmt.Fprintf(&text, "Version: %d\nState: %s\n", v.Version, v.State)
	summary := v.summary()
	if summary.Stale {
		text.WriteString("Its result is stale.\n")
	}
	if v.Deadline != nil {
		fmt.Fprintf(&text, "Deadline: %s\n", v.Deadline.UTC().Format(time.RFC3339))
	}
	fmt.Fprintf(&text, "\nReview it with: datacall calls show %s\n", c.name())
	data, _ := json.Marshal(summary) // Nothing in it can fail to encode.
	c.service.config.Notifier.Send(c.tx, reviewers, notify.Message{Event: event, Subject: subject, Text: text.String(), Data: data})
}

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
	summary.Sent = v.sentRun()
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
