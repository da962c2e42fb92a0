package calls

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/survey"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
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
	// inDoubt and runsUsed come from events on the stream that the worker could not take for its own.
	inDoubt  bool
	runsUsed int
	// policyPaused is true for every call after a restore that the stream could not make good, until a person resumes.
	policyPaused bool
	// shadowed is true for the node's call if a filing has its id.
	shadowed bool
	// found is true if the call's row was there to be read.
	found   bool
	changed bool
}

// version has the state of its current run.
type version struct {
	model.CallSummary
	bodyDigest, approvalDigest, patternDigest messages.Digest
	approvedBy, reason                        string
	disposition                               messages.Disposition
	// vouchedBy is the last person to approve this pattern, in any call.
	vouchedBy string
	// allowed are the withheld columns that its approver let its runs read, as table.column.
	allowed []string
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
	// paused keeps a result that belongs on the stream from being published, until a person says so.
	paused bool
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

// versionBefore returns the nearest earlier version whose body is known, or nil.
func (c *call) versionBefore(v *version) *version {
	for _, earlier := range slices.Backward(c.versions) {
		if earlier.Version < v.Version && !earlier.bodyLost() {
			return earlier
		}
	}
	return nil
}

// addVersion keeps the versions in order.
func (c *call) addVersion(v *version) {
	if previous := c.version(0); previous != nil {
		previous.changed = true // It may no longer be the latest.
	}
	v.ID, v.Filing = c.name(), c.isFiling()
	c.versions = append(c.versions, v)
	slices.SortFunc(c.versions, func(a, b *version) int { return a.Version - b.Version })
}

// resultID names one run's result.
type resultID struct {
	Call         string
	Version, Run int
}

// find returns nil for a version or an outcome that the call does not have.
func (c *call) find(id resultID) (*version, *outcome) {
	v := c.version(id.Version)
	if v == nil {
		return nil, nil
	}
	return v, v.outcome(id.Run)
}

// target finds what a caller named.
func (c *call) target(t model.Target) (v *version, run int, err error) {
	v = c.version(t.Version)
	switch {
	case len(c.versions) == 0:
		return nil, 0, model.NotFound("there is no call %q", c.name())
	case v == nil:
		return nil, 0, model.NotFound("call %s has no version %d", c.name(), t.Version)
	case t.Run == 0 || t.Run == v.Run:
		return v, v.Run, nil
	case v.outcome(t.Run) == nil:
		return nil, 0, model.NotFound("version %d of call %s has no run %d", v.Version, c.name(), t.Run)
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
	if o := v.outcome(run); o != nil {
		return o.state
	}
	return messages.StateSuperseded // An earlier run that was lost in a restore.
}

// firstState is the one that the version arrived in.
func (v *version) firstState() messages.State {
	if v.patternDigest == "" {
		return messages.StateDraft
	}
	return messages.StateOffered
}

// isUnderWay reports a state in which the run has a job.
func isUnderWay(state messages.State) bool {
	return state == messages.StateApproved || state == messages.StateRunning
}

// answered reports whether any run has been sent, which meets the deadline.
func (v *version) answered() bool {
	return slices.ContainsFunc(v.outcomes, func(o *outcome) bool { return o.sentBy != "" })
}

// mayRerun adds to the table of transitions that only the latest version runs, and only if it was approved and
// is still wanted. Of declined runs only a correction is, since the result that it was to correct is still at the node.
func (c *call) mayRerun(v *version) bool {
	wanted := v.answered() || v.Version > c.cancelledThrough && v.State != messages.StateDeclined
	return v == c.version(0) && v.approvedBy != "" && wanted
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
