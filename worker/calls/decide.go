package calls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// withholdWait is how long a withhold waits for the broker, so that what is reported as done outlasts the database.
const withholdWait = 2 * time.Second

// Decide takes one of the carrier's actions, and describes the call afterwards.
// Repeating an action changes nothing. The call's lock makes two reviewers take turns.
func (s *Service) Decide(
	ctx context.Context, by model.Caller, name string, action messages.Action, decision model.Decision,
) (*model.Call, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	decision.Reason = strings.TrimSpace(decision.Reason)
	decision.Note = strings.TrimSpace(decision.Note)
	if err := checkRemarks(decision.Reason, decision.Note); err != nil {
		return nil, err
	}
	id, err := s.keyOf(ctx, name)
	if err != nil {
		return nil, err
	}
	decision.Allow = slices.Compact(slices.Sorted(slices.Values(decision.Allow)))
	var view *model.Call
	err = ledger.OnceCompared(ctx, func() error {
		if err := s.checkBefore(ctx, id, action, decision); err != nil {
			return err
		}
		return s.transact(ctx, id, func(c *call) (err error) {
			view, err = c.decide(ctx, by, action, decision)
			return err
		})
	})
	if outOfTurn, ok := errors.AsType[*messages.OutOfTurnError](err); ok {
		return nil, refuseOutOfTurn(name, outOfTurn.Error())
	}
	if err == nil && action == messages.ActionWithhold {
		view.Unpublished = !s.ledger.AwaitPublished(ctx, id, withholdWait)
	}
	return view, err
}

func checkRemarks(texts ...string) error {
	for _, text := range texts {
		if utf8.RuneCountInString(text) > messages.MaxReasonLength || strings.Contains(text, "\x00") {
			return model.Invalid("a reason or a note is text of at most %d characters", messages.MaxReasonLength)
		}
	}
	return nil
}

func refuseOutOfTurn(id, why string) error {
	refusal := model.Conflict("%s: %s", id, why)
	refusal.Code = "out_of_turn"
	return refusal
}

func (c *call) decide(ctx context.Context, by model.Caller, action messages.Action, decision model.Decision) (*model.Call, error) {
	v, run, err := c.target(decision.Target)
	if err != nil {
		return nil, err
	}
	d := &deciding{call: c, Decision: decision, action: action, person: by.Name, v: v, run: run}
	alreadyBy, err := d.applyOnce(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.closeAndDispose(); err != nil {
		return nil, err
	}
	// The description reads what this change has written.
	c.queueSave()
	view, err := c.describe(ctx, by, v)
	if err != nil {
		return nil, err
	}
	view.AlreadyBy = alreadyBy
	return view, nil
}

// checkBefore does what an action needs done before the call is locked, since it can take as long as a run.
func (s *Service) checkBefore(ctx context.Context, id string, action messages.Action, decision model.Decision) error {
	if err := checkActionFits(id, action); err != nil {
		return err
	}
	isGate := action == messages.ActionSend || action == messages.ActionRelease
	switch {
	case decision.Stale && !isGate:
		return model.Invalid("--stale goes only with send and release")
	case decision.Note != "" && action != messages.ActionSend:
		return model.Invalid("--note goes only with send; the node is told the --reason of a decline or withhold")
	case decision.LeaveOut && action != messages.ActionRerun:
		return model.Invalid("--leave-out goes only with rerun")
	case len(decision.Allow) > 0:
		return s.checkAllow(ctx, action, decision.Allow)
	case action == model.ActionRecheck:
		return s.recheckNow(ctx, id, decision.Target)
	case isGate:
		return s.recheckAtGate(ctx, id, action, decision)
	}
	return nil
}

// deciding is one person's action on one run.
type deciding struct {
	*call
	model.Decision
	action messages.Action
	person string
	v      *version
	run    int
	// filing is what a filing's send gate puts on the trail.
	filing *model.FilingEntry
}

func (d *deciding) apply(ctx context.Context) error {
	switch d.action {
	case messages.ActionLike:
		return d.signal(&d.liked, true, messages.EventLike)
	case messages.ActionUnlike:
		return d.signal(&d.liked, false, messages.EventUnlike)
	case messages.ActionConsent:
		return d.signal(&d.consented, true, messages.EventConsent)
	case model.ActionHold, model.ActionUnhold:
		return d.setHold(d.action == model.ActionHold)
	case model.ActionRecheck:
		return nil
	case model.ActionRehearse:
		return d.rehearse()
	case messages.ActionStop:
		return d.stop()
	case messages.ActionApprove:
		return d.approveOffer()
	case messages.ActionDecline:
		return d.declineVersion()
	case messages.ActionSend:
		return d.sendHeld(ctx)
	case messages.ActionRerun:
		return d.rerun(ctx)
	case messages.ActionRelease:
		return d.release()
	case messages.ActionWithhold:
		return d.withholdResult()
	case messages.ActionClose:
		return d.closeFiling()
	}
	return model.Invalid("the carrier has no action %q", d.action)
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
		return false, model.Conflict("%s has moved on, or the digest is not the one for this step: review it again", d.name())
	}
	if d.Digest == "" && digestRequired && !done {
		return false, model.Conflict(
			"say which version or result of %s you mean: review it with `datacall calls show %[1]s`, and pass its --digest", d.name())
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
	if why == staleWithheld && d.action == messages.ActionSend {
		return model.Conflict("the result of %s cannot be sent: %s. Expose that again, or decline the call", d.name(), why)
	}
	if why == "" || d.Stale {
		return nil
	}
	verb := d.action
	if d.isFiling() {
		verb = model.ActionFile
	}
	refusal := model.Conflict("the result of %s is stale: %s. Run it again with `datacall calls rerun %s`, or %s it as it is with --stale",
		d.name(), why, d.name(), verb)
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
		return model.Conflict("%s is %s, and the ledger keeps no result of it to hold", d.name(), d.v.State)
	}
	if d.onHold != on {
		d.onHold = on
		d.record(d.v, step{action: d.action, actor: d.person, note: d.Reason}, nil)
	}
	return nil
}

// ended are the states that a version does not go on from by itself.
var ended = []messages.State{
	messages.StateDeclined, messages.StateCancelled, messages.StateExpired, messages.StateSuperseded, messages.StateClosed,
}

func (d *deciding) rehearse() error {
	if d.v.patternDigest == "" {
		return model.Conflict("%s is a draft, and has no pattern to rehearse", d.name())
	}
	if err := d.v.checkBodyKnown(); err != nil {
		return err
	}
	d.askForRehearsal(d.v, d.person)
	return nil
}

// onceOnly are the decisions that a run can have only once, so that a second person's comes too late.
var onceOnly = []messages.Action{
	messages.ActionApprove, messages.ActionDecline, messages.ActionStop, messages.ActionSend, messages.ActionRelease,
	messages.ActionWithhold,
}

// applyOnce applies the decision. If it had been made already, by someone else or for another reason, it returns who made it.
func (d *deciding) applyOnce(ctx context.Context) (alreadyBy string, err error) {
	if d.action == messages.ActionRerun && d.run == d.v.Run-1 {
		repeated, err := d.isRepeatedRerun(ctx)
		if repeated || err != nil {
			return "", err
		}
	}
	entries := d.trail.Length
	if err := d.apply(ctx); err != nil {
		return "", d.explainSuperseded(err)
	}
	if d.trail.Length > entries || !slices.Contains(onceOnly, d.action) {
		return "", nil
	}
	return d.noteRepeat(ctx)
}

func (d *deciding) explainSuperseded(err error) error {
	_, outOfTurn := errors.AsType[*messages.OutOfTurnError](err)
	if latest := d.version(0); outOfTurn && d.v != latest && d.v.State == messages.StateSuperseded {
		why := fmt.Sprintf("version %d has come, so version %d is superseded: review the new one", latest.Version, d.v.Version)
		return refuseOutOfTurn(d.name(), why)
	}
	return err
}

// isRepeatedRerun reports that the current run is the one that this very request started.
func (d *deciding) isRepeatedRerun(ctx context.Context) (bool, error) {
	audit, err := d.loadAudit(ctx)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(audit.Entries, func(entry model.AuditEntry) bool {
		detail := entry.Details()
		startedIt := entry.Action == string(d.action) && detail.Version == d.v.Version && detail.Run == d.v.Run
		return startedIt && entry.Actor == d.person && d.LeaveOut == (len(detail.LeaveOut) > 0)
	}), nil
}

// noteRepeat keeps a new reason on the trail. The node is not told it.
func (d *deciding) noteRepeat(ctx context.Context) (alreadyBy string, err error) {
	audit, err := d.loadAudit(ctx)
	if err != nil {
		return "", err
	}
	reason := cmp.Or(d.Reason, d.Note)
	reasonIsKnown := reason == ""
	for _, entry := range audit.Entries {
		detail := entry.Details()
		isDecision := entry.Action == string(d.action)
		isOfRun := detail.Version == d.v.Version && (detail.Run == d.run || d.action == messages.ActionApprove)
		if !isOfRun || !isDecision && entry.Action != string(model.EntryRemark) {
			continue
		}
		if isDecision {
			alreadyBy = entry.Actor
		}
		saysIt := detail.Note == reason || detail.Event != nil && detail.Event.Reason == reason
		reasonIsKnown = reasonIsKnown || saysIt && entry.Actor == d.person
	}
	if !reasonIsKnown {
		d.record(d.v, step{action: model.EntryRemark, actor: d.person, run: d.run, note: reason}, nil)
	} else if alreadyBy == d.person {
		return "", nil
	}
	return alreadyBy, nil
}
