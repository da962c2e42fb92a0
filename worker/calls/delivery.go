package calls

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// send lets the held result leave: pages, then manifest, then the event that
// tells the node that all of it is there. It replaces an earlier run's result.
func (c *call) send(ctx context.Context, v *version, s step) error {
	s.action = messages.ActionSend
	if c.isFiling() {
		return c.file(v, s)
	}
	o := v.outcome(v.Run)
	o.sentBy, o.atNode = s.actor, true
	if err := c.publishResult(ctx, v, o, false); err != nil {
		return err
	}
	if err := c.move(v, s); err != nil {
		return err
	}
	for _, earlier := range v.outcomes {
		if earlier == o || !earlier.atNode {
			continue
		}
		if err := c.replace(v, earlier, s.actor); err != nil {
			return err
		}
	}
	c.tx.OnCommit(func() { c.service.metrics.rowsSent.Add(float64(o.rows)) })
	return nil
}

// replace ends a result that a later run takes the place of. The node gets no event, since that run's say as much.
func (c *call) replace(v *version, o *outcome, actor string) error {
	c.recall(v, o)
	return c.move(v, step{action: messages.ActionReplace, actor: actor, run: o.run, silent: true})
}

// withhold tells the node before it purges. Should the database be lost in between, the event says why the pages must go.
func (c *call) withhold(v *version, o *outcome, s step) error {
	s.action, s.run = messages.ActionWithhold, o.run
	c.distrustPattern(v)
	if err := c.move(v, s); err != nil {
		return err
	}
	c.recall(v, o)
	return nil
}

// publishResult is the only place where rows are handed to the outbox. If it is done again, pages that the stream has are skipped.
func (c *call) publishResult(ctx context.Context, v *version, o *outcome, again bool) error {
	stored, err := c.openResult(ctx, v, o)
	if err != nil {
		return err
	}
	publishPages := c.tx.PublishParts
	if again {
		publishPages = c.tx.PublishMissingParts
	}
	subjects := c.service.subjects
	publishPages(c.id, subjects.PagePrefix(c.id, v.Version, o.run), *o.bundle, stored.PageCount())
	c.tx.Publish(ledger.Message{
		Lane: c.id, Subject: subjects.Manifest(c.id, v.Version, o.run), Header: stored.Signed.Header(), Body: o.manifest, Again: again,
	})
	return nil
}

// whyTooLarge is empty unless the held result could never fit the out stream.
func (c *call) whyTooLarge(ctx context.Context, v *version) (string, error) {
	if c.isFiling() {
		return "", nil
	}
	o := v.outcome(v.Run)
	stored, err := c.openResult(ctx, v, o)
	if err != nil || stored.PageCount() <= 1 {
		return "", err
	}
	if c.service.config.Stream == nil {
		return "this worker has no nats.url, and cannot tell whether the out stream holds it", nil
	}
	var size int64
	c.tx.MeasureBundle(*o.bundle, &size)
	if err := c.tx.Flush(ctx); err != nil {
		return "", err
	}
	capacity := c.service.config.Stream.Capacity(ctx)
	if size <= capacity {
		return "", nil
	}
	return fmt.Sprintf("it takes %s, and the out stream can hold %s: ask the node for `node carriers add %s --max-bytes SIZE`",
		humanize.IBytes(uint64(size)), humanize.IBytes(uint64(capacity)), c.service.config.Org), nil
}

// recall takes a result off the stream. It cannot undo what the node has read.
func (c *call) recall(v *version, o *outcome) {
	if !o.atNode {
		return
	}
	c.tx.Recall(c.id, c.service.subjects.ResultPrefix(c.id, v.Version, o.run))
	o.atNode = false
	o.paused = false
	o.changed = true
}

// resend publishes again the results that should be on the stream, and every
// event. Nothing leaves that has not left before, nor anything that is paused.
func (c *call) resend(ctx context.Context, actor string) error {
	if len(c.versions) == 0 {
		return nil
	}
	events, err := c.loadEvents(ctx)
	if err != nil {
		return err
	}
	// Everything still waiting is about to be queued again, so repeated requests do not pile up.
	c.tx.ClearLane(c.id)
	for _, v := range c.versions {
		for _, o := range v.outcomes {
			if !o.atNode || o.paused || o.bundle == nil {
				continue
			}
			if err := c.publishResult(ctx, v, o, true); err != nil {
				return err
			}
		}
	}
	for _, event := range events {
		c.service.announce(c.tx, event)
	}
	c.record(c.version(0), step{action: "resend", actor: actor}, nil)
	return nil
}

// replay publishes every open call again, to a stream that has lost messages.
// It goes in order of id, and its payload is the last one done.
func (s *Service) replay(ctx context.Context, job *ledger.Job) error {
	const batch = 25
	for after := string(job.Payload); ; {
		rows, _ := s.ledger.Pool().Query(ctx, `SELECT id FROM calls WHERE id > $1 AND NOT starts_with(id, $3)
			AND (EXISTS (SELECT FROM call_versions WHERE call_id = id AND state <> 'closed')
				OR EXISTS (SELECT FROM call_outcomes WHERE call_id = id AND at_node))
			ORDER BY id LIMIT $2`, after, batch, filingPrefix)
		ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil || len(ids) == 0 {
			return ledger.Outage(err)
		}
		after = ids[len(ids)-1]
		err = job.Transact(ctx, func(tx *ledger.Tx) error {
			for _, id := range ids {
				if err := s.change(ctx, tx, id, func(c *call) error { return c.resend(ctx, model.ActorWorker) }); err != nil {
					return err
				}
			}
			tx.Checkpoint([]byte(after))
			return nil
		})
		if err != nil {
			return err
		}
	}
}
