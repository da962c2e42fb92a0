package calls

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/survey"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
)

// call is one call id with all its versions, locked in a transaction.
type call struct {
	service *Service
	tx      *ledger.Tx
	now     time.Time

	id                       string
	events                   int
	trail                    ledger.Trail
	liked, consented, onHold bool
	// The node has cancelled, or closed, every version up to these.
	cancelledThrough, closedThrough int
	disposition                     messages.Disposition
	// versions are in order.
	versions []*version
	changed  bool
}

// version has the state of its current run.
type version struct {
	client.CallSummary
	bodyDigest, approvalDigest, patternDigest messages.Digest
	approvedBy, reason                        string
	disposition                               messages.Disposition
	// vouchedBy is the last person to approve this pattern, in any call.
	vouchedBy string
	// trusted is true if that approval still stands.
	trusted bool
	// body is the message, in the transaction that stores it.
	body []byte
	// outcomes are in order of run.
	outcomes []*outcome
	// stored is false until the version's row exists.
	stored, changed bool
}

// outcome is how a run ended, and what has become of its result since.
type outcome struct {
	run       int
	state     messages.State
	changedAt time.Time
	// bundle is nil if the run failed, or its pages have been deleted.
	bundle *ledger.Bundle
	digest messages.Digest
	rows   int64
	// flagged results pass no gate without a person.
	flagged bool
	sentBy  string
	// atNode is true from the send until the pages are recalled from the stream.
	atNode bool
	// recordsDigest is that of the records that a failed run names, if a person may leave them out.
	recordsDigest messages.Digest

	// tables are those that the result read. They were in dataState at checkedAt.
	tables    []string
	dataState survey.DataState
	checkedAt time.Time
	// stale is why the result was stale then, or empty.
	stale string

	// manifest and report are filled only where they are needed.
	manifest, report []byte
	stored, changed  bool
}

// version returns the numbered version, the latest for zero, or nil.
func (c *call) version(number int) *version {
	for _, v := range slices.Backward(c.versions) {
		if v.Version == number || number == 0 {
			return v
		}
	}
	return nil
}

// target finds what a caller named.
func (c *call) target(t client.Target) (v *version, run int, err error) {
	v = c.version(t.Version)
	switch {
	case len(c.versions) == 0:
		return nil, 0, client.NotFound("there is no call %q", c.id)
	case v == nil:
		return nil, 0, client.NotFound("call %s has no version %d", c.id, t.Version)
	case t.Run == 0 || t.Run == v.Run:
		return v, v.Run, nil
	case v.outcome(t.Run) == nil:
		return nil, 0, client.NotFound("version %d of call %s has no run %d", v.Version, c.id, t.Run)
	}
	return v, t.Run, nil
}

// revised reports whether there is more than one thing that a decision could have meant.
func (c *call) revised(v *version) bool { return len(c.versions) > 1 || v.Run > 1 }

func (v *version) outcome(run int) *outcome {
	for _, o := range v.outcomes {
		if o.run == run {
			return o
		}
	}
	return nil
}

func (v *version) stateOf(run int) messages.State {
	if run == v.Run || run == 0 {
		return v.State
	}
	return v.outcome(run).state
}

// answered reports whether any run has been sent, which meets the deadline.
func (v *version) answered() bool {
	return slices.ContainsFunc(v.outcomes, func(o *outcome) bool { return o.sentBy != "" })
}

// correctionDeclined reports a rerun that was declined. The result that it was
// to correct is still at the node, so it can be tried again.
func (v *version) correctionDeclined() bool {
	return v.answered() && v.State == messages.StateDeclined
}

// mayRerun adds to the table of transitions that only the latest version runs, and only if it was approved and is still wanted.
func (c *call) mayRerun(v *version) bool {
	wanted := v.answered() || v.Version > c.cancelledThrough
	return v == c.version(0) && v.approvedBy != "" && wanted
}

// step is a transition about to be made.
type step struct {
	action messages.Action
	actor  string
	// run is the current one if zero.
	run int
	// code and reason go to the node, and note only to the audit trail.
	code         messages.Code
	reason, note string
	// stale says that a person meant to pass a gate whether or not the result is stale.
	stale bool
	// leaveOut are the valid records that a person has decided to exclude from a run.
	leaveOut []messages.Digest
}

// move is the only way that a state changes.
func (c *call) move(v *version, s step) error {
	if s.run == 0 {
		s.run = v.Run
	}
	from := v.stateOf(s.run)
	to, err := from.After(s.action)
	if err != nil {
		return err
	}
	if s.run == v.Run {
		c.leave(v, to)
		if to == messages.StateApproved {
			v.Run++
			s.run = v.Run
		}
		v.State = to
		v.ChangedAt = c.now
		v.reason = s.reason
		v.changed = true
	}
	event := messages.Event{Kind: messages.EventState, State: to, Run: s.run, Code: s.code, Reason: s.reason}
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
	c.record(v, s, &event)
	return nil
}

// leave ends what belonged to the state that v is leaving.
func (c *call) leave(v *version, to messages.State) {
	from, stayed := v.State, c.now.Sub(v.ChangedAt)
	c.tx.OnCommit(func() { c.service.metrics.moved(from, to, stayed) })
	if from == messages.StateOffered && to != messages.StateApproved {
		c.tx.Unschedule(jobRehearse, c.jobKey(v))
	}
	interrupted := to == messages.StateCancelled || to == messages.StateExpired || to == messages.StateSuperseded
	if interrupted && (from == messages.StateApproved || from == messages.StateRunning) {
		c.tx.Unschedule(jobRun, c.jobKey(v))
	}
}

// record writes an audit entry, and publishes event unless it is nil.
func (c *call) record(v *version, s step, event *messages.Event) {
	detail := client.AuditDetail{
		Version: v.Version, Run: s.run, Pattern: v.patternDigest, Approval: v.approvalDigest,
		Policy: c.service.policyDigest, Note: s.note, Event: event, Stale: s.stale, LeaveOut: s.leaveOut,
	}
	if o := v.outcome(s.run); o != nil {
		detail.Result = o.digest
	}
	if event != nil {
		c.events++
		event.Seq = c.events
		event.Version = v.Version
		event.At = c.now
		c.service.announce(c.tx, c.id, event)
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

func (s *Service) announce(tx *ledger.Tx, id string, event *messages.Event) {
	event.Org, event.CallID = s.config.Org, id
	tx.Publish(ledger.Message{Lane: id, Subject: s.subjects.Events(id), Body: messages.Encode(event)})
}

// jobKey names the jobs of a version. It has one run at a time.
func (c *call) jobKey(v *version) string { return fmt.Sprintf("%s/%d", c.id, v.Version) }

// subjectOf is the reverse of jobKey. It also puts the call on the job's log lines.
func subjectOf(job *ledger.Job) (id string, version int) {
	id, number, _ := strings.Cut(job.Key, "/")
	version, _ = strconv.Atoi(number)
	job.Log = job.Log.With().Str("call", id).Logger()
	return id, version
}
