package calls

import (
	"cmp"
	"encoding/json"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// step is a transition about to be made, or another entry for the trail.
type step struct {
	action messages.Action
	actor  string
	// run is the current one if zero.
	run int
	// code and reason go to the node, and note only to the audit trail.
	code         messages.Code
	reason, note string
	// silent is true for a transition of which the node gets no event.
	silent bool
	// stale says that a person meant to pass a gate whether or not the result is stale.
	stale bool
	// leaveOut are the valid records that a person has decided to exclude from a run.
	leaveOut []messages.Digest
	filing   *model.FilingEntry
	// allow are the withheld columns that an approval grants.
	allow []string
}

// move makes a transition of [messages.Transitions], with its audit entry and event. The only other
// way that a state changes is [call.adopt], which takes back transitions that were made here and then lost.
func (c *call) move(v *version, s step) error {
	if s.run == 0 {
		s.run = v.Run
	}
	to, err := v.stateOf(s.run).After(s.action)
	if err != nil {
		return err
	}
	if s.run == v.Run {
		c.noteForDisclosure(v, v.State, s)
		c.enter(v, to, s)
		s.run = v.Run
	}
	event := &messages.Event{Kind: messages.EventState, State: to, Run: s.run, Code: s.code, Reason: s.reason}
	if o := v.outcome(s.run); o != nil {
		o.state = to
		o.changedAt = c.now
		o.changed = true
		if o.sentBy != "" {
			event.Result = o.digest
		}
	}
	if to == messages.StateClosed {
		event.Disposition = v.disposition
	}
	if s.silent {
		event = nil
	}
	c.record(v, s, event)
	return nil
}

// enter changes the version's own state, and ends the jobs of the state that it leaves.
func (c *call) enter(v *version, to messages.State, s step) {
	from, stayed := v.State, c.now.Sub(v.ChangedAt)
	c.tx.OnCommit(func() { c.service.metrics.moved(from, to, stayed) })
	if from == messages.StateOffered && to != messages.StateApproved {
		c.tx.Unschedule(jobRehearse, c.jobKey(v))
	}
	byTheRunItself := s.action == messages.ActionStart || s.action == messages.ActionFinish || s.action == messages.ActionFail
	if isUnderWay(from) && !byTheRunItself {
		c.tx.Unschedule(jobRun, c.jobKey(v))
	}
	if to == messages.StateApproved {
		v.Run = max(v.Run, c.runsUsed) + 1
	}
	v.State = to
	v.ChangedAt = c.now
	v.reason = s.reason
	v.changed = true
}

// record writes an audit entry. Unless event is nil, it gives that the next number and publishes it.
// A filing has no events.
func (c *call) record(v *version, s step, event *messages.Event) {
	if c.isFiling() {
		if event != nil {
			s.note = cmp.Or(s.note, event.Reason)
		}
		event = nil
	}
	if event != nil {
		c.events++
		event.Schema = messages.SchemaEvent
		event.Org = c.service.config.Org
		event.CallID = c.id
		event.Seq = c.events
		event.Version = v.Version
		event.At = c.now
		c.service.announce(c.tx, messages.SignedEvent{Event: *event, Approval: v.approvalDigest, Pattern: v.patternDigest})
	}
	c.audit(v, s, event)
}

// audit writes an entry of the trail, and a line of the log.
func (c *call) audit(v *version, s step, event *messages.Event) {
	detail := model.AuditDetail{
		Version: v.Version, Run: s.run, Pattern: v.patternDigest, Approval: v.approvalDigest,
		Policy: c.service.policyDigest, Note: s.note, Event: event, Stale: s.stale, LeaveOut: s.leaveOut,
		Filing: s.filing, Allow: s.allow,
	}
	if o := v.outcome(s.run); o != nil {
		detail.Result = o.digest
	}
	encoded, _ := json.Marshal(detail) // Nothing in it can fail to encode.
	c.tx.Append(&c.trail, c.now, s.actor, string(s.action), encoded)
	c.changed = true
	state := v.stateOf(s.run)
	c.tx.OnCommit(func() {
		c.service.config.Log.Info().Str("call", c.id).Int("version", detail.Version).Int("run", detail.Run).
			Str("actor", s.actor).Str("state", string(state)).Msg(string(s.action))
	})
}

// announce signs an event, and hands it to the outbox.
func (s *Service) announce(tx *ledger.Tx, event messages.SignedEvent) {
	header, body := s.signer.SignEvent(event)
	tx.Publish(ledger.Message{Lane: event.CallID, Subject: s.subjects.Events(event.CallID), Header: header, Body: body})
}
