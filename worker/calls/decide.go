package calls

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
)

// Decide takes one of the carrier's actions, and describes the call afterwards.
// Repeating an action changes nothing. The call's lock makes two reviewers take turns.
func (s *Service) Decide(ctx context.Context, by client.Caller, id string, action messages.Action, decision client.Decision) (*client.Call, error) {
	if err := by.Need(client.Reviewer); err != nil {
		return nil, err
	}
	decision.Reason = strings.TrimSpace(decision.Reason)
	decision.Note = strings.TrimSpace(decision.Note)
	for _, text := range []string{decision.Reason, decision.Note} {
		if utf8.RuneCountInString(text) > messages.MaxReasonLength || strings.Contains(text, "\x00") {
			return nil, client.Invalid("a reason or a note is text of at most %d characters", messages.MaxReasonLength)
		}
	}
	if err := s.checkBefore(ctx, id, action, decision); err != nil {
		return nil, err
	}
	var view *client.Call
	err := s.transact(ctx, id, func(c *call) error {
		v, run, err := c.target(decision.Target)
		if err != nil {
			return err
		}

		d := &deciding{call: c, Decision: decision, action: action, person: by.Name, v: v, run: run}
		if err := d.apply(ctx); err != nil {
			return err
		}
		if err := c.settle(); err != nil {
			return err
		}
		view, err = c.describe(ctx, by, v)
		return err
	})
	if outOfTurn, ok := errors.AsType[*messages.OutOfTurnError](err); ok {
		refusal := client.Conflict("%s: %v", id, outOfTurn)
		refusal.Code = "out_of_turn"
		return nil, refusal
	}
	return view, err
}

// checkBefore does what an action needs done before the call is locked, since it can take as long as a run.
func (s *Service) checkBefore(ctx context.Context, id string, action messages.Action, decision client.Decision) error {
	isGate := action == messages.ActionSend || action == messages.ActionRelease
	switch {
	case decision.Stale && !isGate:
		return client.Invalid("--stale goes only with send and release")
	case decision.Note != "" && action != messages.ActionSend:
		return client.Invalid("--note goes only with send; the node is told the --reason of a decline or withhold")
	case decision.LeaveOut && action != messages.ActionRerun:
		return client.Invalid("--leave-out goes only with rerun")
	case action == client.ActionRecheck:
		return s.recheckNow(ctx, id, decision.Target)
	case isGate && !decision.Stale:
		return s.recheckAtGate(ctx, id, action, decision.Target)
	}
	return nil
}

// deciding is one person's action on one run.
type deciding struct {
	*call
	client.Decision
	action messages.Action
	person string
	v      *version
	run    int
}

func (d *deciding) apply(ctx context.Context) error {
	switch d.action {
	case messages.ActionLike:
		return d.signal(&d.liked, true, messages.EventLike)
	case messages.ActionUnlike:
		return d.signal(&d.liked, false, messages.EventUnlike)
	case messages.ActionConsent:
		return d.signal(&d.consented, true, messages.EventConsent)
	case client.ActionHold, client.ActionUnhold:
		return d.setHold(d.action == client.ActionHold)
	case client.ActionRecheck:
		return nil
	case client.ActionRehearse:
		if d.v.patternDigest == "" {
			return client.Conflict("%s is a draft, and has no pattern to rehearse", d.id)
		}
		d.askForRehearsal(d.v, d.person)
		return nil
	case messages.ActionApprove:
		return d.approveOffer()
	case messages.ActionDecline:
		return d.decline()
	case messages.ActionSend:
		return d.sendHeld(ctx)
	case messages.ActionRerun:
		return d.rerun(ctx)
	case messages.ActionRelease:
		return d.giveFinalConsent(messages.StateReleased)
	case messages.ActionWithhold:
		return d.giveFinalConsent(messages.StateWithheld)
	}
	return client.Invalid("the carrier has no action %q", d.action)
}

func (d *deciding) state() messages.State { return d.v.stateOf(d.run) }

// resultDigest is that of the run's result, or of the records that its failure names.
func (d *deciding) resultDigest() messages.Digest {
	if o := d.v.outcome(d.run); o != nil {
		return cmp.Or(o.digest, o.recordsDigest)
	}
	return ""
}

// due reports whether the action is still to be done. It refuses one that is
// out of turn, or that names another digest than want.
func (d *deciding) due(done bool, want messages.Digest, digestRequired bool) (bool, error) {
	if _, err := d.state().After(d.action); err != nil && !done {
		return false, err
	}
	if d.Digest != "" && d.Digest != want {
		return false, client.Conflict("%s has moved on, or the digest is not the one for this step: review it again", d.id)
	}
	if d.Digest == "" && digestRequired && !done {
		return false, client.Conflict("say which version or result of %s you mean: review it with `datacall calls show %s`, and pass its --digest", d.id, d.id)
	}
	return !done, nil
}

func (d *deciding) signal(flag *bool, value bool, kind messages.EventKind) error {
	if _, err := d.v.State.After(d.action); err != nil || *flag == value {
		return err
	}
	*flag = value
	d.record(d.v, step{action: d.action, actor: d.person}, &messages.Event{Kind: kind, State: d.v.State})
	return nil
}

// checkNotStale refuses a gate for a stale result, unless the person has said that they mean it.
func (d *deciding) checkNotStale() error {
	why := d.v.outcome(d.run).stale
	if why == "" || d.Stale {
		return nil
	}
	refusal := client.Conflict("the result of %s is stale: %s. Run it again with `datacall calls rerun %s`, or %s it as it is with --stale",
		d.id, why, d.id, d.action)
	refusal.Code = "stale"
	return refusal
}

// hasNothingToHold reports a call that keeps no result, and will make none.
func (c *call) hasNothingToHold() bool {
	for _, v := range c.versions {
		if !slices.Contains(ended, v.State) || slices.ContainsFunc(v.outcomes, func(o *outcome) bool { return o.bundle != nil }) {
			return false
		}
	}
	return true
}

func (d *deciding) setHold(on bool) error {
	if on && d.hasNothingToHold() {
		return client.Conflict("%s is %s, and the ledger keeps no result of it to hold", d.id, d.v.State)
	}
	if d.onHold != on {
		d.onHold = on
		d.record(d.v, step{action: d.action, actor: d.person, note: d.Reason}, nil)
	}
	return nil
}

var ended = []messages.State{messages.StateDeclined, messages.StateCancelled, messages.StateExpired, messages.StateSuperseded, messages.StateClosed}

func (d *deciding) approveOffer() error {
	done := d.v.approvedBy != "" && !slices.Contains(ended, d.v.State)
	if due, err := d.due(done, d.v.approvalDigest, d.revised(d.v)); !due {
		return err
	}
	d.tx.Queue(`INSERT INTO approved_patterns
		SELECT $3, coalesce(convert_from(body, 'UTF8')::json -> 'pattern' ->> 'name', ''), call_id, version, $4, $5
		FROM call_bodies WHERE call_id = $1 AND version = $2
		ON CONFLICT (digest) DO UPDATE SET (call_id, version, approved_by, approved_at, trusted) = ($1, $2, $4, $5, true)`,
		d.id, d.v.Version, d.v.patternDigest, d.person, d.now)
	return d.approve(d.v, d.person)
}

func (c *call) approve(v *version, actor string) error {
	v.approvedBy = actor
	return c.startRun(v, step{action: messages.ActionApprove, actor: actor})
}

func (c *call) startRun(v *version, s step) error {
	c.scheduleRun(v, s.leaveOut)
	return c.move(v, s)
}

// decline needs the digest of a held result, so that a decline meant for the
// offer does not undo another reviewer's approval.
func (d *deciding) decline() error {
	held, want := d.state() == messages.StateHeld, d.resultDigest()
	if want == "" {
		want = d.v.approvalDigest
	}
	if held && d.Digest == "" {
		return client.Conflict("%s was approved by %s and is held: to decline its result, pass that result's --digest", d.id, d.v.approvedBy)
	}
	if due, err := d.due(d.state() == messages.StateDeclined, want, false); !due {
		return err
	}
	if d.Reason == "" {
		return client.Invalid("a decline needs a reason, which the node is told")
	}
	if held {
		d.distrustPattern()
	}
	d.consented = false
	return d.move(d.v, step{action: d.action, actor: d.person, reason: d.Reason})
}

// distrustPattern follows a person's no to a result: policy must not send its like again.
func (d *deciding) distrustPattern() {
	d.tx.Queue(`UPDATE approved_patterns SET trusted = false WHERE digest = $1`, d.v.patternDigest)
}

func (d *deciding) sendHeld(ctx context.Context) error {
	done := slices.Contains([]messages.State{messages.StateSent, messages.StateReceived, messages.StateReleased}, d.state())
	if due, err := d.due(done, d.resultDigest(), d.revised(d.v)); !due {
		return err
	}
	approver := d.v.approvedBy
	if approver == client.ActorPolicy {
		approver = d.v.vouchedBy
	}
	if d.service.config.Policy.SeparateSender && strings.EqualFold(approver, d.person) {
		return client.Forbidden("%s approved this pattern, and policy.separate_sender requires someone else to send its result", approver)
	}
	if err := d.checkNotStale(); err != nil {
		return err
	}
	return d.send(ctx, d.v, step{actor: d.person, reason: d.Note, note: d.Reason, stale: d.Stale})
}

func (d *deciding) rerun(ctx context.Context) error {
	if d.v != d.version(0) || d.run != d.v.Run {
		return client.Conflict("only the latest version and run of %s can be run again", d.id)
	}
	underWay := d.v.Run > 1 && (d.v.State == messages.StateApproved || d.v.State == messages.StateRunning)
	if underWay && !d.LeaveOut {
		return nil
	}
	if d.v.correctionDeclined() {
		d.v.State = messages.StateFailed // As good as failed, for what can come next.
	}
	if due, err := d.due(false, d.resultDigest(), d.LeaveOut && d.revised(d.v)); !due {
		return err
	}
	if !d.mayRerun(d.v) {
		return client.Conflict("%s is %s, and was never approved or has been cancelled: only a new version can run", d.id, d.v.State)
	}

	s := step{action: d.action, actor: d.person, note: d.Reason}
	o := d.v.outcome(d.run)
	if d.LeaveOut {
		var err error
		s.leaveOut, err = d.shownRecords(ctx, d.v, o)
		if err != nil {
			return err
		}
		if len(s.leaveOut) == 0 {
			return client.Conflict("run %d of %s names no records that a person can leave out", d.run, d.id)
		}
	}
	if o != nil && o.state == messages.StateHeld {
		o.state, o.changed = messages.StateSuperseded, true
	}
	return d.startRun(d.v, s)
}

func (d *deciding) giveFinalConsent(goal messages.State) error {
	if due, err := d.due(d.state() == goal, d.resultDigest(), false); !due {
		return err
	}
	s := step{action: d.action, actor: d.person, run: d.run}
	if goal == messages.StateReleased {
		if err := d.checkNotStale(); err != nil {
			return err
		}
		s.note, s.stale = d.Reason, d.Stale
		return d.move(d.v, s)
	}
	if d.state() == messages.StateReleased && d.Reason == "" {
		return client.Invalid("the node may have used this result, so to withdraw it needs a reason, which the node is told")
	}
	d.distrustPattern()
	d.recall(d.v, d.v.outcome(d.run))
	s.reason = d.Reason
	return d.move(d.v, s)
}
