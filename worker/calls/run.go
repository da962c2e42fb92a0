package calls

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/progress"
	"github.com/datacall/datacall/sqlexec/survey"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

const (
	// maxListedRecords bounds the excluded records that a report names. All are counted.
	maxListedRecords = 1000
	maxListedGaps    = 100
	quickRun         = 25 * time.Millisecond
)

// run is one attempt at an approved version. The pages, the outcome and the
// job's removal share one transaction, so a run has one result or none.
func (s *Service) run(ctx context.Context, job *ledger.Job) error {
	id, number := subjectOf(job)
	body, err := s.body(ctx, id, number, job.Hint)
	if err != nil {
		return err
	}
	options, err := optionsOf(job)
	if err != nil {
		return ledger.Permanent(err)
	}
	// A job that was not started just now may be a restored one, whose run has long since ended.
	if job.Hint == nil && !isFiling(id) {
		if err := job.Transact(ctx, requireCompared); err != nil {
			return err
		}
	}
	s.background.giveWay()
	ctx = progress.With(ctx, job.SetProgress)
	return job.Complete(ctx, func(tx *ledger.Tx) error {
		if s.config.Policy.MaxChange != nil {
			tx.Long() // It idles while results are compared.
		}
		stopAnnouncing := s.announceIfSlow(ctx, job, id, number)
		made, err := s.extract(ctx, tx, id, body, options)
		stopAnnouncing()
		if err != nil {
			return err
		}
		if err := s.weighChange(ctx, tx, id, body, made); err != nil {
			return err
		}
		made.report.Attempts = job.Failures + 1
		loads.QueueProvenance(tx, made.report.Tables, made.report.Snapshot, &made.report.Loads)
		return s.change(ctx, tx, id, func(c *call) error {
			v := c.version(number)
			if err := c.start(v); err != nil {
				return err
			}
			return c.finish(ctx, v, made)
		})
	})
}

func requireCompared(tx *ledger.Tx) error {
	tx.RequireCompared()
	return nil
}

// announceIfSlow commits the start of a run that outlasts quickRun. A quicker
// one saves that commit, and records its start together with its outcome.
func (s *Service) announceIfSlow(ctx context.Context, job *ledger.Job, id string, number int) (stop func()) {
	announced := make(chan struct{})
	timer := time.AfterFunc(quickRun, func() {
		defer close(announced)
		// If this fails, the outcome records the start.
		_ = job.Transact(ctx, func(tx *ledger.Tx) error {
			return s.change(ctx, tx, id, func(c *call) error { return c.start(c.version(number)) })
		})
	})
	return func() {
		if !timer.Stop() {
			<-announced
		}
	}
}

// start makes sure that v is running, unless something has ended it meanwhile.
func (c *call) start(v *version) error {
	switch v.State {
	case messages.StateApproved:
		return c.move(v, step{action: messages.ActionStart, actor: model.ActorWorker})
	case messages.StateRunning:
		return nil
	}
	return ledger.ErrLeaseLost
}

// extraction is a result whose pages are in the transaction.
type extraction struct {
	bundle   ledger.Bundle
	manifest messages.Manifest
	report   model.RunReport
	state    survey.DataState
	guard    *guard
	// current means that no change to its tables can have been missed while it was made.
	current bool
}

func (s *Service) extract(
	ctx context.Context,
	tx *ledger.Tx,
	key string,
	body *messages.Call,
	options sqlexec.RunOptions,
) (*extraction, error) {
	started := time.Now()
	rules, err := s.policyOfRun(ctx, key, body.Version)
	if err != nil {
		return nil, err
	}
	store := &pageStore{ctx: ctx, tx: tx, bundle: ledger.NewBundle()}
	pager := messages.NewPager(body.Pattern.Results, store)
	guard, sink := s.newGuard(key, rules, body, pager, &options)
	ran, err := s.config.Sandbox.RunWith(ctx, body.Pattern, body.Params, options, sink)
	// The guard needs the transaction, which a page on its way to the store is using.
	pagerErr := pager.Wait()
	var guardErr error
	if err == nil && pagerErr == nil {
		guardErr = guard.finish(ctx, tx, ran.Tables)
	}
	sets, lastPageErr := pager.Finish()
	pagerErr = cmp.Or(pagerErr, lastPageErr)
	switch {
	case store.err != nil:
		return nil, store.err
	case err != nil:
		return nil, verdictOn(err)
	case guardErr != nil:
		return nil, guardErr
	case pagerErr != nil:
		return nil, ledger.Permanent(&runError{pagerErr})
	}

	made := &extraction{bundle: store.bundle, state: ran.DataState, guard: guard, manifest: messages.Manifest{
		Coverage:   ran.Coverage,
		HDSVersion: ran.HDSVersion, Packs: ran.Packs, SnapshotAt: ran.SnapshotAt.UTC(), Sets: sets,
		Omissions: messages.Omissions{Excluded: len(ran.Excluded)},
	}}
	made.report = model.RunReport{
		Omissions: made.manifest.Omissions, Coverage: ran.Coverage, BrokenEdits: ran.BrokenEdits,
		Allowed: options.Allow, Tables: ran.Tables, Snapshot: ran.Snapshot, Holds: ran.Doubts(),
	}
	made.report.DataState = string(ran.DataState)
	made.report.Books, made.report.Differences = ran.Books, ran.Differences
	made.report.Holds = slices.Concat(made.report.Holds, ran.WithheldDoubts, ran.Books.Doubts())
	if len(ran.Gaps) > 0 {
		made.report.Gaps = ran.Gaps[:min(len(ran.Gaps), maxListedGaps)]
		made.report.Holds = append(made.report.Holds, fmt.Sprintf("the records of some companies and states stop (%d)", len(ran.Gaps)))
	}
	guard.addTo(made)
	if len(ran.Excluded) > 0 {
		made.report.Amounts, made.report.LeftOut = ran.Amounts, validRecords(ran.Excluded)
		made.report.Holds = append(made.report.Holds, fmt.Sprintf("records were excluded (%d)", len(ran.Excluded)))
		made.report.ExcludedRecords = ran.Excluded[:min(len(ran.Excluded), maxListedRecords)]
	}
	for _, set := range sets {
		made.report.Rows += set.Rows
	}
	// A quick run is as fresh as a second look would be.
	made.current = time.Since(started) < quickRun || s.isStillCurrent(ctx, made)
	return made, nil
}

// isStillCurrent looks only where policy might send the result at once. Otherwise the gate's own check comes later.
func (s *Service) isStillCurrent(ctx context.Context, made *extraction) bool {
	if len(made.report.Holds) > 0 || len(made.report.Tables) == 0 || !s.config.Policy.HasGate(messages.ActionSend) {
		return false
	}
	now, err := s.config.Sandbox.Present(ctx, made.report.Tables)
	return err == nil && now.State.SameAs(made.state) && now.Books.Differ == 0
}

func (c *call) finish(ctx context.Context, v *version, made *extraction) error {
	made.weighProvenance()
	m := &made.manifest
	m.Org = c.service.config.Org
	m.CallID = strings.TrimPrefix(c.id, filingPrefix)
	m.Version = v.Version
	m.Run = v.Run
	m.Approval = v.approvalDigest
	manifest := messages.Encode(m)
	if len(manifest) > messages.MaxMessageBytes {
		return ledger.Permanent(&runError{errors.New("the result has too many columns and pages for one manifest")})
	}
	o := c.addOutcome(v, made.report)
	o.bundle = &made.bundle
	o.manifest = manifest
	o.digest = messages.DigestOf(manifest)

	o.tables = made.report.Tables
	o.dataState = made.state
	o.checkedAt = m.SnapshotAt
	c.keepPrints(v, made)
	if err := c.move(v, step{action: messages.ActionFinish, actor: model.ActorWorker}); err != nil {
		return err
	}
	c.tx.OnCommit(func() { c.service.metrics.excluded.Add(float64(m.Excluded)) })
	return c.applyPolicy(ctx, v, made.current)
}

func (c *call) addOutcome(v *version, report model.RunReport) *outcome {
	report.FinishedAt = c.now
	o := newOutcome(v.Run, report)
	v.outcomes = append(v.outcomes, o)
	return o
}

func newOutcome(run int, report model.RunReport) *outcome {
	o := &outcome{run: run, rows: report.Rows, flagged: len(report.Holds) > 0, recordsDigest: recordsDigest(report.Failure)}
	o.report, _ = json.Marshal(report) // Nothing in it can fail to encode.
	return o
}

// fail ends the current run with no result. The carrier gets the report, and the node only a code.
func (c *call) fail(v *version, s step, report model.RunReport) error {
	c.addOutcome(v, report)
	s.code = cmp.Or(s.code, messages.CodeRunFailed)
	return c.move(v, s)
}

// giveUpRun records the failure of a run that will not be tried again.
func (s *Service) giveUpRun(ctx context.Context, tx *ledger.Tx, job *ledger.Job, cause error) error {
	id, number := subjectOf(job)
	report := model.RunReport{Attempts: min(job.Failures+1, s.config.Options.Attempts)}
	cause = reveal(cause)
	report.Error = cause.Error()
	report.Failure, _ = errors.AsType[*findings.PatternError](cause)
	failure := step{action: messages.ActionFail, actor: model.ActorWorker}
	if mismatch, ok := errors.AsType[*findings.VersionError](cause); ok {
		failure.code, failure.reason = messages.CodeHDSVersion, mismatch.Error()
	}
	return s.change(ctx, tx, id, func(c *call) error {
		v := c.version(number)
		if err := c.start(v); err != nil {
			return err
		}
		if err := c.fail(v, failure, report); err != nil {
			return err
		}
		c.askForReview(v)
		return nil
	})
}

// runError keeps an error's text, which can quote the data, out of the log.
type runError struct{ cause error }

func (*runError) Error() string {
	return "the run failed; `datacall calls show` has the cause once it is final"
}

// reveal is for the ledger, which is the carrier's alone.
func reveal(err error) error {
	if hidden, ok := errors.AsType[*runError](err); ok {
		err = hidden.cause
	}
	if passing, ok := errors.AsType[*fault.PassingError](err); ok {
		return passing.Cause
	}
	return err
}

func verdictOn(err error) error {
	switch fault.Classify(err) {
	case fault.Outage:
		return ledger.Outage(err) // No SQL has run, so the text is only about the connection.
	case fault.Interrupted:
		return ledger.Interrupted(&runError{err})
	case fault.Passing:
		return &runError{err}
	default:
		return ledger.Permanent(&runError{err})
	}
}

// pageStore writes pages into the run's transaction. A small result waits in
// the batch, and costs no round trip of its own.
type pageStore struct {
	ctx    context.Context
	tx     *ledger.Tx
	bundle ledger.Bundle
	queued int
	err    error
}

func (p *pageStore) Put(number int, data []byte) error {
	const flushBytes = 256 << 10
	p.tx.PutPart(p.bundle, number, data)
	p.queued += len(data)
	if p.queued >= flushBytes {
		p.tx.Long()
		p.queued, p.err = 0, p.tx.Flush(p.ctx)
	}
	return p.err
}

func (p *pageStore) Clear() error {
	p.tx.DeleteBundle(p.bundle)
	return nil
}

// weighProvenance makes a result whose tables may lack records wait for a person, and counts the rejects in its manifest.
func (made *extraction) weighProvenance() {
	basis, report := &made.report.Loads, &made.report
	made.manifest.Rejected, report.Rejected = int(basis.Rejected), int(basis.Rejected)
	if open := basis.Rejected - basis.Dismissed; open > 0 {
		reason := fmt.Sprintf("its tables lack rejected records that were neither corrected nor dismissed (%d)", open)
		report.Holds = append(report.Holds, reason)
	}
	if len(basis.Held) > 0 {
		report.Holds = append(report.Holds, "loads into its tables were held: "+strings.Join(basis.Held, ", "))
	}
	if len(basis.Late) > 0 {
		report.Holds = append(report.Holds, "feeds into its tables were late: "+strings.Join(basis.Late, ", "))
	}
}
