package calls

import (
	"context"
	"encoding/json"
	"net/textproto"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
)

// send lets the held result leave: pages, then manifest, then the event that
// tells the node that all of it is there. It replaces an earlier run's result.
func (c *call) send(ctx context.Context, v *version, s step) error {
	s.action = messages.ActionSend
	o := v.outcome(v.Run)
	o.sentBy, o.atNode = s.actor, true
	if err := c.publishResult(ctx, v, o); err != nil {
		return err
	}
	if err := c.move(v, s); err != nil {
		return err
	}
	for _, earlier := range v.outcomes {
		if earlier != o && earlier.atNode {
			c.recall(v, earlier)
			earlier.state = messages.StateSuperseded

		}
	}
	c.tx.OnCommit(func() { c.service.metrics.rowsSent.Add(float64(o.rows)) })
	return nil
}

// publishResult is the only place where rows are handed to the outbox.
func (c *call) publishResult(ctx context.Context, v *version, o *outcome) error {
	if err := c.loadManifest(ctx, v, o); err != nil {
		return err
	}
	var manifest messages.Manifest
	if err := json.Unmarshal(o.manifest, &manifest); err != nil {
		return err
	}
	signed, subjects := c.service.signer.Sign(o.manifest), c.service.subjects
	c.tx.PublishParts(c.id, subjects.PagePrefix(c.id, v.Version, o.run), *o.bundle, manifest.Result(nil).PageCount())
	c.tx.Publish(ledger.Message{
		Lane: c.id, Subject: subjects.Manifest(c.id, v.Version, o.run), Body: signed.Body,
		Header: textproto.MIMEHeader{messages.HeaderKey: {signed.Key}, messages.HeaderSignature: {signed.Signature}},
	})
	return nil
}

// recall takes a result off the stream. It cannot undo what the node has read.
func (c *call) recall(v *version, o *outcome) {
	if o.atNode {
		c.tx.Recall(c.id, c.service.subjects.ResultPrefix(c.id, v.Version, o.run))
		o.atNode, o.changed = false, true
	}
}

// resend publishes again the results that should be on the stream, and every
// event. Nothing leaves that has not left before.
func (c *call) resend(ctx context.Context, actor string) error {
	if len(c.versions) == 0 {
		return nil
	}
	var entries []ledger.Entry
	c.tx.Entries(c.trail, &entries)
	// Everything still waiting is about to be queued again, so repeated requests do not pile up.
	c.tx.ClearLane(c.id)
	if err := c.tx.Flush(ctx); err != nil {
		return err
	}
	for _, v := range c.versions {
		for _, o := range v.outcomes {
			if o.atNode {
				if err := c.publishResult(ctx, v, o); err != nil {
					return err
				}
			}
		}
	}
	for _, entry := range entries {
		if event := (client.AuditEntry{Detail: []byte(entry.Detail)}).Details().Event; event != nil {
			c.service.announce(c.tx, c.id, event)
		}
	}
	c.record(c.version(0), step{action: "resend", actor: actor}, nil)
	return nil
}

// StreamSeen is told the identity of the out stream. A new one has lost what
// the old one held, so every call that is not finished with is published again.
func (s *Service) StreamSeen(ctx context.Context, identity string) error {
	known, err := s.ledger.Establish(ctx, "out_stream", identity)
	if err != nil || known == identity {
		return err
	}
	s.config.Log.Warn().Msg("the out stream was recreated; publishing open calls again")
	return s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Revise("out_stream", identity)
		tx.Schedule(ledger.Task{Kind: jobReplay})
		return nil
	})
}

// replay goes through the calls in order of id. Its payload is the last one done.
func (s *Service) replay(ctx context.Context, job *ledger.Job) error {
	const batch = 25
	for after := string(job.Payload); ; {
		rows, _ := s.ledger.Pool().Query(ctx, `SELECT id FROM calls WHERE id > $1
			AND (EXISTS (SELECT FROM call_versions WHERE call_id = id AND state <> 'closed')
				OR EXISTS (SELECT FROM call_outcomes WHERE call_id = id AND at_node))
			ORDER BY id LIMIT $2`, after, batch)
		ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil || len(ids) == 0 {
			return ledger.Outage(err)
		}
		after = ids[len(ids)-1]
		err = job.Transact(ctx, func(tx *ledger.Tx) error {
			for _, id := range ids {
				if err := s.change(ctx, tx, id, func(c *call) error { return c.resend(ctx, client.ActorWorker) }); err != nil {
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
