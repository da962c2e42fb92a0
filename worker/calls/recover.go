package calls

import (
	"context"
	"fmt"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls/history"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

const (
	// unknownPerson stands for whoever made a recovered decision. Events do not name people.
	unknownPerson = "(recovered)"
	// maxSkip bounds how far an event in doubt can push the next event's or run's number.
	maxSkip = 1000
)

// recoverCall brings one call up to date with the stream. A recovered event only
// records history or closes a gate: nothing here publishes rows or starts a run.
func (r *recovery) recoverCall(ctx context.Context, id string) error {
	lacking, err := r.lackingResults(ctx, id)
	if err != nil {
		return err
	}
	return r.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		copies, err := r.copyResults(ctx, tx, lacking)
		if err != nil {
			return err
		}
		tx.Queue(`INSERT INTO calls (id) VALUES ($1) ON CONFLICT DO NOTHING`, id)
		return r.changeUncompared(ctx, tx, id, func(c *call) error {
			difference, err := r.compare(ctx, c)
			if err != nil {
				return err
			}
			touched := c.adopt(difference, copies)
			c.doubt(difference.Doubtful)
			if err := c.goOnFrom(difference, touched); err != nil {
				return err
			}
			r.pauseMissingResults(c)
			for _, unused := range copies {
				tx.DeleteBundle(*unused.bundle)
			}
			return nil
		})
	})
}

// adopted is a version that has been set to what its events say.
type adopted struct {
	*version
	// announced is false if none of its events was ever published.
	announced bool
	// runLost is true if its run was under way or held, and the ledger has neither the job nor the result.
	runLost bool
}

// adopt makes the call what its merged events say, and writes them to its trail.
func (c *call) adopt(difference history.Difference, copies map[messages.Digest]*outcome) (touched []adopted) {
	if len(difference.Recovered) == 0 {
		return nil
	}
	told := history.Of(difference.Merged)
	c.liked, c.consented = told.Liked, told.Consented
	var numbers []int
	for _, event := range slices.Concat(difference.Recovered, difference.Void) {
		numbers = append(numbers, event.Version)
	}
	slices.Sort(numbers)
	for _, number := range slices.Compact(numbers) {
		touched = append(touched, c.adoptVersion(number, told.Versions[number], copies))
	}
	for _, event := range difference.Void {
		note := fmt.Sprintf("event %d (%s, %s) was never published, and the stream has another", event.Seq, event.Kind, event.State)
		c.record(c.version(event.Version), step{action: model.EntryVoid, actor: model.ActorWorker, run: event.Run, note: note}, nil)
	}
	for _, event := range difference.Recovered {
		note := "taken back from the stream: " + string(event.State)
		c.audit(c.version(event.Version), step{action: model.EntryRecover, actor: model.ActorWorker, run: event.Run, note: note},
			&event.Event)
	}
	last := difference.Merged[len(difference.Merged)-1].Seq
	if len(difference.Void) > 0 || last > c.events {
		c.events = last
	}
	return touched
}

// adoptVersion takes nil for a version that the node has heard nothing of.
func (c *call) adoptVersion(number int, told *history.Version, copies map[messages.Digest]*outcome) adopted {
	v := c.version(number)
	if v == nil {
		v = c.addLostVersion(number, told)
	}
	result := adopted{version: v, announced: told != nil}
	if told == nil {
		told = &history.Version{State: v.firstState(), ChangedAt: c.now}
	}
	keepsItsJob := isUnderWay(v.State) && isUnderWay(told.State) && v.Run == told.Run
	if !keepsItsJob {
		c.tx.Unschedule(jobRun, c.jobKey(v))
	}
	v.Run = told.Run
	v.State = told.State
	v.ChangedAt = told.ChangedAt
	v.reason = told.Reason
	v.disposition = told.Disposition
	v.changed = true
	if v.Run == 0 {
		v.approvedBy = ""
	} else if v.approvedBy == "" {
		v.approvedBy = unknownPerson
	}
	if v.State == messages.StateCancelled {
		c.cancelledThrough = max(c.cancelledThrough, number)
	}
	if told.Refused {
		c.distrustPattern(v)
	}
	c.adoptRuns(v, told, copies)
	result.runLost = v.State.Allows(messages.ActionLose) && !keepsItsJob && v.outcome(v.Run) == nil
	return result
}

// addLostVersion stands in for a version until the node gives it again: see [call.restoreBody].
func (c *call) addLostVersion(number int, told *history.Version) *version {
	v := &version{approvalDigest: told.Approval, patternDigest: told.Pattern}
	v.CallSummary = model.CallSummary{ID: c.id, Version: number, OfferedAt: told.OfferedAt}
	v.body = messages.Encode(&messages.Call{ID: c.id, Version: number})
	c.addVersion(v)
	return v
}

func (c *call) adoptRuns(v *version, told *history.Version, copies map[messages.Digest]*outcome) {
	for _, o := range slices.Clone(v.outcomes) {
		if !o.fits(told.Find(o.run)) {
			c.dropOutcome(v, o)
		}
	}
	for _, run := range told.Runs {
		o := v.outcome(run.Number)
		if o == nil && run.Result == "" && run.State != messages.StateFailed {
			continue
		}
		if o == nil {
			o = c.addRecoveredOutcome(v, run, copies)
		}
		pastRetention := o.sentBy != "" && o.stored && o.bundle == nil && !o.atNode
		o.state = run.State
		o.changedAt = run.ChangedAt
		o.atNode = run.AtNode && !pastRetention
		o.paused = o.paused && o.atNode
		o.changed = true
		if run.Result == "" {
			o.sentBy = ""
		} else if o.sentBy == "" {
			o.sentBy = unknownPerson
		}
	}
}

// fits reports whether the ledger's outcome can be that of the run which the events tell of.
// Until a result is sent the node knows nothing of it, so any result of that run will do.
func (o *outcome) fits(run *history.Run) bool {
	switch {
	case run == nil || isUnderWay(run.State):
		return false
	case run.Result != "":
		return o.digest == run.Result
	case run.State == messages.StateFailed:
		return o.digest == ""
	case run.State == messages.StateHeld:
		return o.bundle != nil
	}
	return true
}

// doubt keeps clear of the numbers that events in doubt have used, and leaves the call's results to a person.
func (c *call) doubt(events []messages.Event) {
	if len(events) == 0 {
		return
	}
	eventLimit := c.events + maxSkip
	for _, event := range events {
		c.events = max(c.events, min(event.Seq, eventLimit))
		c.runsUsed = max(c.runsUsed, min(event.Run, maxSkip))
	}
	c.inDoubt, c.changed = true, true
	if v := c.version(0); v != nil {
		note := fmt.Sprintf("the stream has later events that are unsigned, signed with another key or at odds with the ledger (%d)",
			len(events))
		c.record(v, step{action: model.EntryDoubt, actor: model.ActorWorker, note: note}, nil)
	}
}

// goOnFrom makes the events that follow a recovery. They take the next free numbers.
func (c *call) goOnFrom(difference history.Difference, touched []adopted) error {
	if len(difference.Void) > 0 {
		c.tx.ClearLane(c.id)
		for _, event := range difference.Merged {
			c.service.announce(c.tx, event)
		}
	}
	for _, v := range touched {
		if !v.announced {
			c.recordOffer(v.version)
		}
		if !v.runLost {
			continue
		}
		lose := step{action: messages.ActionLose, actor: model.ActorWorker}
		if err := c.fail(v.version, lose, lostRunReport()); err != nil {
			return err
		}
	}
	for _, event := range difference.Void {
		if err := c.repeatRefusal(event.Event); err != nil {
			return err
		}
	}
	return c.endOvertaken()
}

// repeatRefusal makes a void decline or withhold again, where it still can be: a person's no stands.
func (c *call) repeatRefusal(void messages.Event) error {
	v := c.version(void.Version)
	o := v.outcome(void.Run)
	s := step{actor: unknownPerson, reason: void.Reason}
	switch {
	case void.Kind != messages.EventState:
	case void.State == messages.StateDeclined && v.State.Allows(messages.ActionDecline):
		return c.decline(v, s)
	case void.State == messages.StateWithheld && o != nil && o.digest == void.Result && o.state.Allows(messages.ActionWithhold):
		return c.withhold(v, o, s)
	}
	return nil
}

// pauseMissingResults publishes no sent result that the stream does not have whole. It may
// be missing because it was withheld, by a decision whose event was lost with the database.
func (r *recovery) pauseMissingResults(c *call) {
	c.tx.Unpublish(c.id, r.subjects.ResultsPrefix(c.id))
	for _, v := range c.versions {
		for _, o := range v.outcomes {
			missing := o.atNode && !r.results[resultID{c.id, v.Version, o.run}]
			if !missing || o.paused || o.bundle == nil {
				continue
			}
			o.paused, o.changed = true, true
			const note = "the stream lacks this result, and the ledger cannot tell whether it was withheld"
			c.record(v, step{action: model.EntryPause, actor: model.ActorWorker, run: o.run, note: note}, nil)
		}
	}
}

// restoreBody completes a version that was recovered from its events, with the message that the node has given again.
func (c *call) restoreBody(v, offered *version) error {
	if offered.approvalDigest != v.approvalDigest {
		return messages.Refuse(messages.CodeConflict, "version %d of call %s had another pattern or parameters: publish a new version",
			v.Version, c.id)
	}
	c.deleteVersionRows(v)
	v.body = offered.body
	v.bodyDigest = offered.bodyDigest
	v.Name = offered.Name
	v.Requester = offered.Requester
	v.SignerKey = offered.SignerKey
	v.Jurisdiction = offered.Jurisdiction
	v.Line = offered.Line
	v.Deadline = offered.Deadline
	c.record(v, step{action: model.EntryRecover, actor: model.ActorNode, note: "the node gave the call again"}, nil)
	return nil
}

// bodyLost reports a version that is known only from its events.
func (v *version) bodyLost() bool { return v.bodyDigest == "" }

// checkBodyKnown refuses what cannot be done without the version's pattern.
func (v *version) checkBodyKnown() error {
	if !v.bodyLost() {
		return nil
	}
	return model.Conflict("the pattern of %s was lost in a restore: run `datacall calls refresh`, or ask the node for `node resend %[1]s`",
		v.ID)
}
