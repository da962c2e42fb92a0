package calls

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// passGate is the job that takes a gate for policy, once the result is known not to be stale.
func (s *Service) passGate(ctx context.Context, job *ledger.Job) error {
	id, number := subjectOf(job)
	var run int
	err := s.inspect(ctx, id, func(c *call) error {
		v := c.version(number)
		if v.State == messages.StateHeld || v.State == messages.StateReceived {
			run = v.Run
		}
		return nil
	})
	if err != nil || run == 0 {
		return err
	}
	if _, err := s.recheck(ctx, resultID{id, number, run}); err != nil {
		return err
	}
	return job.Complete(ctx, func(tx *ledger.Tx) error {
		return s.change(ctx, tx, id, func(c *call) error {
			if v := c.version(number); v.Run == run {
				return c.applyPolicy(ctx, v, true)
			}
			return nil
		})
	})
}

// giveUpGate leaves to a person a result that could not be checked.
func (s *Service) giveUpGate(ctx context.Context, tx *ledger.Tx, job *ledger.Job, _ error) error {
	id, number := subjectOf(job)
	return s.change(ctx, tx, id, func(c *call) error {
		if v := c.version(number); v.State == messages.StateHeld || v.State == messages.StateReceived {
			c.askForReview(v)
		}
		return nil
	})
}

// sendByPolicy leaves to a person a result that the stream could never hold.
func (c *call) sendByPolicy(ctx context.Context, v *version) error {
	why, err := c.whyTooLarge(ctx, v)
	if err != nil {
		return err
	}
	if why != "" {
		c.tell(v, "call.held", "has a result that cannot be sent: it is larger than the out stream")
		c.record(v, step{action: "oversized", actor: model.ActorPolicy, run: v.Run, note: why}, nil)
		return nil
	}
	if !c.policyFor(v).OpensForAnyPattern(messages.ActionSend) {
		flagged, err := c.flagIfNearLater(ctx, v, v.outcome(v.Run))
		if err != nil {
			return err
		}
		if flagged {
			return c.applyPolicy(ctx, v, true)
		}
	}
	return c.send(ctx, v, step{actor: model.ActorPolicy})
}

// applyPolicy takes the gate that the current run's result waits at, or asks a person to.
// Unless the result has just been checked, a job checks it first.
func (c *call) applyPolicy(ctx context.Context, v *version, checked bool) error {
	// Only a person files.
	if c.isFiling() {
		c.tx.Start(jobFill, c.jobKey(v), nil)
		c.askForReview(v)
		return nil
	}
	gate := messages.ActionSend
	if !v.State.Allows(gate) {
		gate = messages.ActionRelease
	}
	if !v.State.Allows(gate) {
		return nil
	}
	ruled, err := c.askPolicy(ctx, gate, v)
	if err != nil {
		return err
	}
	o := v.outcome(v.Run)
	switch {
	case ruled == policy.ClosedByDisclosure:
		c.holdForDisclosure(v)
		c.askForReview(v)
	case ruled == policy.Closed || o.flagged || c.inDoubt || c.policyPaused:
		c.askForReview(v)
	case !checked && len(o.tables) > 0:
		c.tx.Start(jobGate, c.jobKey(v), nil)
	case o.stale != "":
		c.askForReview(v)
	case gate == messages.ActionSend:
		return c.sendByPolicy(ctx, v)
	default:
		return c.move(v, step{action: gate, actor: model.ActorPolicy})
	}
	return nil
}

// askPolicy reads what the rules need to know of v, and judges a gate.
func (c *call) askPolicy(ctx context.Context, gate messages.Action, v *version) (policy.Ruling, error) {
	rules := c.policyFor(v)
	switch {
	case rules.OpensForAnyPattern(gate):
		return policy.Open, nil
	case !rules.HasGate(gate):
		return policy.Closed, nil
	}
	c.queueSave()
	var known policy.Precedents
	var body messages.Call
	var measured *findings.Disclosure
	c.tx.Queue(`SELECT body, trusted IS TRUE, sent IS TRUE, EXISTS (SELECT FROM call_disclosure_holds WHERE pattern_digest = $3),
			(SELECT convert_from(report, 'UTF8')::json -> 'disclosure' FROM call_outcomes WHERE (call_id, version, run) = ($1, $2, $4))
		FROM call_bodies b LEFT JOIN approved_patterns ON digest = $3
		WHERE (b.call_id, b.version) = ($1, $2)`, c.id, v.Version, c.trustKey(v), v.Run).QueryRow(func(row pgx.Row) error {
		var message []byte
		if err := row.Scan(&message, &known.Approved, &known.Sent, &known.Paused, &measured); err != nil {
			return err
		}
		return json.Unmarshal(message, &body)
	})
	if err := c.tx.Flush(ctx); err != nil {
		return policy.Closed, err
	}
	return rules.Judge(gate, &body, known, measured), nil
}

// policyFor is the policy as it applies to a version.
func (c *call) policyFor(v *version) policy.Policy {
	return c.service.config.Policy.ForSigner(v.SignerKey)
}

// policyOfRun is [call.policyFor] for a run, which has not loaded its call.
func (s *Service) policyOfRun(ctx context.Context, key string, number int) (policy.Policy, error) {
	rules := s.config.Policy
	if len(rules.Requesters) == 0 {
		return rules, nil
	}
	var signer string
	err := s.ledger.Pool().
		QueryRow(ctx, `SELECT signer_key FROM call_versions WHERE (call_id, version) = ($1, $2)`, key, number).
		Scan(&signer)
	return rules.ForSigner(signer), ledger.Outage(err)
}
