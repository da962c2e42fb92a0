package calls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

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
