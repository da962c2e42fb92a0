package calls

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// This file has a person's decisions that change a call's state.

func (d *deciding) approveOffer() error {
	done := d.v.approvedBy != "" && !slices.Contains(ended, d.v.State)
	otherColumns := len(d.Allow) > 0 && !slices.Equal(d.Allow, d.v.allowed)
	if done && otherColumns && d.v.State == messages.StateFailed {
		return d.rerunAllowing()
	}
	due, err := d.due(done, d.v.approvalDigest, d.revised(d.v))
	if err == nil && done && otherColumns {
		return model.Conflict(
			"%s was approved without that --allow: only a version that has failed, or a new one, can be given other columns",
			d.name(),
		)
	}
	if !due {
		return err
	}
	if err := d.v.checkBodyKnown(); err != nil {
		return err
	}
	d.v.allowed = d.Allow
	// Policy can allow no column, so its approval of such a pattern would only fail, and stand in the way of a person's.
	trusted := len(d.Allow) == 0
	d.tx.Queue(`INSERT INTO approved_patterns
		SELECT $3, coalesce(convert_from(body, 'UTF8')::json -> 'pattern' ->> 'name', ''), call_id, version, $4, $5, $6
		FROM call_bodies WHERE call_id = $1 AND version = $2
		ON CONFLICT (digest) DO UPDATE SET (call_id, version, approved_by, approved_at, trusted) = ($1, $2, $4, $5, $6)`,
		d.id, d.v.Version, d.trustKey(d.v), d.person, d.now, trusted)
	return d.approve(d.v, d.person)
}

// rerunAllowing gives a failed version the columns that its approval lacked. Only the node could give its call a new version.
func (d *deciding) rerunAllowing() error {
	d.action = messages.ActionRerun
	if _, err := d.due(false, d.v.approvalDigest, len(d.versions) > 1); err != nil {
		return err
	}
	d.Digest = "" // It was the approval's, and a rerun's is that of a result.
	due, err := d.isRerunDue()
	if !due {
		return err
	}
	d.v.allowed = d.Allow
	d.v.approvedBy = d.person
	d.distrustPattern(d.v)
	return d.startRun(d.v, step{action: messages.ActionRerun, actor: d.person, allow: d.Allow})
}

func (c *call) approve(v *version, actor string) error {
	v.approvedBy = actor
	return c.startRun(v, step{action: messages.ActionApprove, actor: actor, allow: v.allowed})
}

func (c *call) startRun(v *version, s step) error {
	c.scheduleRun(v, s.leaveOut)
	return c.move(v, s)
}

// stop removes the run's job, which ends its query on whichever worker has it. The node learns only that it failed.
func (d *deciding) stop() error {
	due, err := d.due(d.state() == messages.StateFailed, d.v.approvalDigest, false)
	if !due {
		return err
	}
	var report model.RunReport
	report.Error = strings.TrimSuffix("Stopped by "+d.person+": "+d.Reason, ": ")
	return d.fail(d.v, step{action: d.action, actor: d.person, note: d.Reason}, report)
}

// declineVersion needs the digest of a held result, so that a decline meant for the
// offer does not undo another reviewer's approval.
func (d *deciding) declineVersion() error {
	if d.state() == messages.StateHeld && d.Digest == "" {
		return model.Conflict("%s was approved by %s and is held: to decline its result, pass that result's --digest",
			d.name(), d.v.approvedBy)
	}
	due, err := d.due(d.state() == messages.StateDeclined, cmp.Or(d.resultDigest(), d.v.approvalDigest), false)
	if !due {
		return err
	}
	if d.Reason == "" {
		return model.Invalid("a decline needs a reason, which the node is told")
	}
	return d.decline(d.v, step{actor: d.person, reason: d.Reason})
}

func (c *call) decline(v *version, s step) error {
	if v.State == messages.StateHeld {
		c.distrustPattern(v)
	}
	c.consented = false
	s.action = messages.ActionDecline
	return c.move(v, s)
}

// distrustPattern follows a person's no to a result: policy must not send its like again.
func (c *call) distrustPattern(v *version) {
	c.tx.Queue(`UPDATE approved_patterns SET trusted = false, sent = false WHERE digest = $1`, c.trustKey(v))
}

// sendHeld also takes a sent result that is paused, and publishes that again.
func (d *deciding) sendHeld(ctx context.Context) error {
	o := d.v.outcome(d.run)
	paused := o != nil && o.paused
	done := paused || slices.Contains([]messages.State{messages.StateSent, messages.StateReceived, messages.StateReleased}, d.state())
	due, err := d.due(done, d.resultDigest(), d.revised(d.v))
	if err == nil && paused {
		return d.resume(ctx, d.v, o, d.person)
	}
	if !due {
		return err
	}
	if d.needsOtherSender(d.v, d.person) {
		return model.Forbidden("%s approved this pattern, and policy.separate_sender requires someone else to send its result", d.person)
	}
	if err := d.checkNotStale(); err != nil {
		return err
	}
	why, err := d.whyTooLarge(ctx, d.v)
	if err != nil {
		return err
	}
	if why != "" {
		return model.Conflict("the result of %s cannot be sent: %s", d.name(), why)
	}
	return d.send(ctx, d.v, step{actor: d.person, reason: d.Note, note: d.Reason, stale: d.Stale, filing: d.filing})
}

// needsOtherSender reports that the person approved the version's pattern, and policy keeps them from sending its result.
func (c *call) needsOtherSender(v *version, person string) bool {
	approver := v.approvedBy
	if approver == model.ActorPolicy {
		approver = v.vouchedBy
	}
	return c.service.config.Policy.SeparateSender && strings.EqualFold(approver, person)
}

func (d *deciding) rerun(ctx context.Context) error {
	due, err := d.isRerunDue()
	if !due {
		return err
	}
	s := step{action: d.action, actor: d.person, note: d.Reason}
	o := d.v.outcome(d.run)
	if d.LeaveOut {
		s.leaveOut, err = d.shownRecords(ctx, d.v, o)
		if err != nil {
			return err
		}
		if len(s.leaveOut) == 0 {
			return model.Conflict("run %d of %s names no records that a person can leave out", d.run, d.name())
		}
	}
	if d.v.approvedBy == unknownPerson {
		d.v.approvedBy = d.person // So that policy.separate_sender has someone to keep apart.
	}
	if err := d.startRun(d.v, s); err != nil {
		return err
	}
	if o != nil && o.state == messages.StateHeld {
		return d.replace(d.v, o, d.person)
	}
	return nil
}

func (d *deciding) isRerunDue() (bool, error) {
	if d.v != d.version(0) || d.run != d.v.Run {
		return false, model.Conflict("only the latest version and run of %s can be run again", d.name())
	}
	if d.v.Run > 1 && isUnderWay(d.v.State) && !d.LeaveOut {
		return false, nil
	}
	if d.v.State == messages.StateDeclined && !d.v.answered() {
		return false, refuseOutOfTurn(d.name(), "cannot rerun a call that is declined, unless that was a correction")
	}
	due, err := d.due(false, d.resultDigest(), d.LeaveOut && d.revised(d.v))
	if !due {
		return false, err
	}
	if !d.mayRerun(d.v) {
		return false, model.Conflict(
			"%s is %s, and was never approved or has been cancelled: only a new version can run",
			d.name(),
			d.v.State,
		)
	}
	err = d.v.checkBodyKnown()
	return err == nil, err
}

func (d *deciding) release() error {
	due, err := d.due(d.state() == messages.StateReleased, d.resultDigest(), false)
	if !due {
		return err
	}
	if err := d.checkNotStale(); err != nil {
		return err
	}
	return d.move(d.v, step{action: d.action, actor: d.person, run: d.run, note: d.Reason, stale: d.Stale})
}

func (d *deciding) withholdResult() error {
	due, err := d.due(d.state() == messages.StateWithheld, d.resultDigest(), false)
	if !due {
		return err
	}
	if d.isFiling() && d.Reason == "" {
		return model.Invalid("to withdraw what was filed needs a reason, for the trail")
	}
	if d.state() == messages.StateReleased && d.Reason == "" {
		return model.Invalid("the node may have used this result, so to withdraw it needs a reason, which the node is told")
	}
	return d.withhold(d.v, d.v.outcome(d.run), step{actor: d.person, reason: d.Reason})
}

// validRecords are the digests of those that only a person can leave out.
func validRecords(records []findings.ExcludedRecord) (digests []messages.Digest) {
	for _, record := range records {
		if record.Valid {
			digests = append(digests, record.Digest)
		}
	}
	return digests
}

// recordsDigest is what a decision to leave out a failure's records binds to. It is empty if none can be made.
func recordsDigest(failure *findings.PatternError) messages.Digest {
	if failure == nil || !failure.CanLeaveOut {
		return ""
	}
	return messages.DigestOf(fmt.Append(nil, validRecords(failure.Records)))
}

// shownRecords are the valid records that a run failed on, or that a person had it leave out.
func (c *call) shownRecords(ctx context.Context, v *version, o *outcome) ([]messages.Digest, error) {
	if o == nil {
		return nil, nil
	}
	report, err := c.loadReport(ctx, v, o)
	if err != nil {
		return nil, err
	}
	if o.recordsDigest != "" {
		return validRecords(report.Failure.Records), nil
	}
	return report.LeftOut, nil
}

// runPayload is what a person has decided about a run, where there is anything.
type runPayload struct {
	LeaveOut []messages.Digest `json:"leave_out,omitempty"`
	Allow    []string          `json:"allow,omitempty"`
}

func (c *call) scheduleRun(v *version, leaveOut []messages.Digest) {
	if len(leaveOut)+len(v.allowed) == 0 {
		c.tx.Start(jobRun, c.jobKey(v), v.body)
		return
	}
	payload, _ := json.Marshal(runPayload{LeaveOut: leaveOut, Allow: v.allowed}) // Strings always encode.
	c.tx.Schedule(ledger.Task{Kind: jobRun, Key: c.jobKey(v), Payload: payload})
}

func optionsOf(job *ledger.Job) (options sqlexec.RunOptions, err error) {
	var payload runPayload
	if len(job.Payload) > 0 {
		err = json.Unmarshal(job.Payload, &payload)
	}
	return sqlexec.RunOptions{LeaveOut: findings.LeaveOut{Records: payload.LeaveOut}, Allow: payload.Allow}, err
}

// checkAllow refuses columns that an approval cannot grant.
func (s *Service) checkAllow(ctx context.Context, action messages.Action, columns []string) error {
	if action != messages.ActionApprove {
		return model.Invalid("--allow goes only with approve")
	}
	err := s.config.Sandbox.CheckAllowed(ctx, columns)
	if refusal, ok := errors.AsType[*findings.PatternError](err); ok {
		return model.Invalid("%s", refusal.Message)
	}
	return ledger.Outage(err)
}
