package calls

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// Retention bounds how long the ledger keeps a result's rows. The audit trail always stays.
type Retention struct {
	// Held is how long a result waits to be sent before its call expires.
	Held time.Duration `yaml:"held"`
	// Closed is how long a result stays after closure. The node's disposition does not shorten it.
	Closed time.Duration `yaml:"closed"`
}

// closeAndDispose ends every change: it closes what the node has asked to close, and
// disposes of the pages that are no longer to be kept. Running it twice is harmless.
func (c *call) closeAndDispose() error {
	for _, v := range c.versions {
		if reason := c.reasonToExpire(v); reason != "" {
			if err := c.move(v, step{action: messages.ActionExpire, actor: model.ActorWorker, reason: reason}); err != nil {
				return err
			}
		}
		if v.Version <= c.closedThrough && v.State.Allows(messages.ActionClose) {
			if err := c.close(v); err != nil {
				return err
			}
		}
		c.dispose(v)
	}
	return nil
}

// reasonToExpire is empty for a version that stays as it is.
func (c *call) reasonToExpire(v *version) string {
	retention := c.service.config.Options.Retention.Held
	switch {
	case v.State == messages.StateHeld && !c.onHold && c.now.Sub(v.outcome(v.Run).changedAt) >= retention:
		return "the result was not sent within the carrier's retention period"
	case v.Version <= c.closedThrough && v.isOverdue(c.now):
		return "the node closed the call after its deadline"
	}
	return ""
}

func (c *call) close(v *version) error {
	v.disposition = c.disposition
	c.dropTotal(v)
	if v.disposition != messages.DispositionRetain {
		for _, o := range v.outcomes {
			c.recall(v, o)
		}
	}
	return c.move(v, step{action: messages.ActionClose, actor: model.ActorNode})
}

func (c *call) dispose(v *version) {
	for _, o := range v.outcomes {
		why := c.reasonToDelete(v, o)
		if why == "" || o.bundle == nil || c.onHold {
			continue
		}
		c.recall(v, o)
		c.tx.DeleteBundle(*o.bundle)
		if c.isFiling() {
			c.discardFill(v, o.run)
		}
		c.forgetChanges(o)
		o.bundle, o.changed = nil, true
		c.record(v, step{action: "delete", actor: model.ActorWorker, run: o.run, note: why}, nil)
	}
}

// isComparedWith reports the result that a rerun has replaced, for as long as a reviewer may ask what the rerun changed.
func (v *version) isComparedWith(o *outcome) bool {
	isUndecided := isUnderWay(v.State) || v.State == messages.StateHeld
	return isUndecided && o.run == v.Run-1 && o.state == messages.StateSuperseded
}

// reasonToDelete is empty for pages that stay. Those that were sent are the
// carrier's record of what it filed, and follow its own retention.
func (c *call) reasonToDelete(v *version, o *outcome) string {
	retention := c.service.config.Options.Retention.Closed
	switch {
	case o.sentBy == "" && o.state != messages.StateHeld && !v.isComparedWith(o):
		return "it will never be sent"
	case v.State == messages.StateClosed && v.disposition != messages.DispositionArchive && c.now.Sub(v.ChangedAt) >= retention:
		return fmt.Sprintf("the retention period of %s has passed", retention)
	}
	return ""
}

// enforceRetention makes an empty change to each call that time alone has affected, so that [call.closeAndDispose] sees it.
func (s *Service) enforceRetention(ctx context.Context, job *ledger.Job) error {
	retention := s.config.Options.Retention
	rows, _ := s.ledger.Pool().Query(ctx, `SELECT DISTINCT call_id
		FROM call_versions v JOIN call_outcomes o USING (call_id, version) JOIN calls c ON c.id = call_id
		WHERE o.bundle IS NOT NULL AND NOT c.on_hold AND (
			v.state = 'held' AND v.changed_at <= now() - $1::interval OR
			v.state = 'closed' AND v.disposition <> 'archive' AND v.changed_at <= now() - $2::interval)`, retention.Held, retention.Closed)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return ledger.Outage(err)
	}
	for _, id := range ids {
		if err := s.transact(ctx, id, func(*call) error { return nil }); err != nil {
			return err
		}
	}
	return job.Repeat(ctx, time.Now().Add(min(time.Hour, retention.Held/4, retention.Closed/4)))
}
