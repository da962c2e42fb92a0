package calls

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls/precedent"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// rehearsalWait is how long after an offer Show waits for its rehearsal, which usually takes milliseconds.
const rehearsalWait = 2 * time.Second

// Show describes a version of a call; zero is the latest.
func (s *Service) Show(ctx context.Context, by model.Caller, name string, number int) (*model.Call, error) {
	id, err := s.keyOf(ctx, name)
	if err != nil {
		return nil, err
	}
	for {
		view, err := s.show(ctx, by, id, number)
		if err != nil {
			return nil, err
		}
		if !awaitsRehearsal(view) {
			s.addChanges(ctx, by, id, view)
			return view, s.addFormReport(ctx, by, id, view)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func awaitsRehearsal(view *model.Call) bool {
	return view.State == messages.StateOffered && view.Rehearsal == nil && time.Since(view.OfferedAt).Abs() <= rehearsalWait
}

func (s *Service) show(ctx context.Context, by model.Caller, id string, number int) (view *model.Call, err error) {
	err = s.inspect(ctx, id, func(c *call) error {
		v, _, err := c.target(model.Target{Version: number})
		if err != nil {
			return err
		}
		view, err = c.describe(ctx, by, v)
		return err
	})
	return view, err
}

func (c *call) describe(ctx context.Context, by model.Caller, v *version) (*model.Call, error) {
	view := &model.Call{
		CallSummary: v.summary(), ApprovalDigest: v.approvalDigest, PatternDigest: v.patternDigest, NeedsDigest: c.revised(v),
		Actions: c.actions(v), Liked: c.liked, Consented: c.consented, OnHold: c.onHold,
		ApprovedBy: v.approvedBy, Reason: v.reason, Disposition: v.disposition, Runs: []model.Run{},
	}
	for _, other := range c.versions {
		view.Versions = append(view.Versions, other.Version)
	}
	c.tx.Queue(`SELECT coalesce((SELECT carriers FROM call_totals WHERE (call_id, version) = ($1, $2)), 0)`, c.id, v.Version).
		QueryRow(func(row pgx.Row) error { return row.Scan(&view.TotalCarriers) })
	if v.State == messages.StateRunning {
		c.tx.Progress(jobRun, c.jobKey(v), &view.Progress)
	}
	var body messages.Call
	c.tx.Queue(`SELECT body, coalesce(rehearsal, 'null') FROM call_bodies WHERE call_id = $1 AND version = $2`, c.id, v.Version).
		QueryRow(func(row pgx.Row) error {
			var message, report []byte
			if err := row.Scan(&message, &report); err != nil {
				return err
			}
			return errors.Join(json.Unmarshal(message, &body), json.Unmarshal(report, &view.Rehearsal))
		})
	c.tx.Queue(`SELECT run, report FROM call_outcomes WHERE call_id = $1 AND version = $2 ORDER BY run`, c.id, v.Version).
		Query(func(rows pgx.Rows) (err error) {
			view.Runs, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (model.Run, error) { return v.scanRun(row, by) })
			return err
		})
	if err := c.tx.Flush(ctx); err != nil {
		return nil, err
	}
	view.Purpose = body.Purpose
	view.Params = body.Params
	view.Pattern = body.Pattern
	view.Digest = v.approvalDigest
	if run := view.CurrentRun(); run != nil {
		view.Omissions, view.Coverage = run.Omissions, run.Coverage
		view.Digest = cmp.Or(run.Digest, v.outcome(run.Run).recordsDigest)
	}
	var err error
	if c.isFiling() {
		view.Actions = filingActions(v, view.Actions)
		view.Record, err = c.loadFilingRecord(ctx, v)
	}
	if err == nil {
		view.StaleChanges, err = c.staleChanges(ctx, by, v)
	}
	if err == nil && v.State == messages.StateOffered && !v.bodyLost() {
		view.Precedent, err = precedent.Find(ctx, c.tx, &body)
	}
	if earlier := c.versionBefore(v); err == nil && earlier != nil && v.State == v.firstState() && !v.bodyLost() {
		view.Revision, err = precedent.Since(ctx, c.tx, c.id, earlier.Version, &body)
	}
	view.NeedsOtherSender = v.State == messages.StateHeld && c.needsOtherSender(v, by.Name)
	return view, err
}

// actions are those that the carrier can take on the version now.
func (c *call) actions(v *version) []messages.Action {
	actions := v.State.Actions(messages.Carrier)
	if !c.mayRerun(v) {
		actions = slices.DeleteFunc(actions, func(action messages.Action) bool { return action == messages.ActionRerun })
	}
	if o := v.outcome(v.Run); o != nil && o.paused {
		actions = append(actions, messages.ActionSend)
	}
	return actions
}

// scanRun reads a run's number and report. Only a reviewer gets the parts that can hold values from the data.
func (v *version) scanRun(row pgx.Row, by model.Caller) (model.Run, error) {
	var number int
	var report []byte
	if err := row.Scan(&number, &report); err != nil {
		return model.Run{}, err
	}
	o := v.outcome(number)
	run := model.Run{
		Run: o.run, State: o.state, Digest: o.digest, SentBy: o.sentBy, Kept: o.bundle != nil,
		Stale: o.stale != "", StaleReason: o.stale,
	}
	if o.checkedAt.Unix() > 0 {
		run.CheckedAt = o.checkedAt.UTC()
	}
	err := json.Unmarshal(report, &run.RunReport)
	if !by.Has(model.Reviewer) {
		run.Findings = model.Findings{}
		if run.Disclosure != nil {
			run.Disclosure.Cells = nil
		}
	}
	return run, err
}

// Audit returns a call's trail, and whether its chain is whole.
func (s *Service) Audit(ctx context.Context, name string) (audit *model.Audit, err error) {
	id, err := s.keyOf(ctx, name)
	if err != nil {
		return nil, err
	}
	err = s.inspect(ctx, id, func(c *call) error {
		if _, _, err := c.target(model.Target{}); err != nil {
			return err
		}
		audit, err = c.loadAudit(ctx)
		return err
	})
	return audit, err
}

func (c *call) loadAudit(ctx context.Context) (*model.Audit, error) {
	var entries []ledger.Entry
	c.tx.Entries(c.trail, &entries)
	if err := c.tx.Flush(ctx); err != nil {
		return nil, err
	}
	audit := &model.Audit{CallID: c.name(), Verified: true, Head: c.trail.Head}
	if err := c.trail.Verify(entries); err != nil {
		audit.Verified, audit.Problem = false, err.Error()
	}
	for _, e := range entries {
		entry := model.AuditEntry{Seq: e.Seq, At: e.At.UTC(), Actor: e.Actor, Action: e.Action, Detail: []byte(e.Detail), Hash: e.Hash}
		if !json.Valid(entry.Detail) {
			entry.Detail = nil // Tampered with, which Problem reports.
		}
		audit.Entries = append(audit.Entries, entry)
	}
	return audit, nil
}

// Compare is for a pattern that is being checked, before any call carries it.
func (s *Service) Compare(ctx context.Context, proposal model.Proposal) (*model.Comparison, error) {
	comparison := new(model.Comparison)
	return comparison, s.ledger.Transact(ctx, func(tx *ledger.Tx) (err error) {
		comparison.Precedent, err = precedent.Find(ctx, tx, &messages.Call{Pattern: &proposal.Pattern, Params: proposal.Params})
		return err
	})
}

// Result opens a run's result for a reviewer. A digest, if given, must be that result's.
func (s *Service) Result(
	ctx context.Context, by model.Caller, name string, target model.Target, digest messages.Digest,
) (stored *results.Stored, err error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	id, err := s.keyOf(ctx, name)
	if err != nil {
		return nil, err
	}
	err = s.inspect(ctx, id, func(c *call) error {
		v, o, err := c.targetResult(target)
		if err != nil {
			return err
		}
		if digest != "" && digest != o.digest {
			return model.Conflict("%s has moved on to another result", c.name())
		}
		stored, err = c.openResult(ctx, v, o)
		return err
	})
	return stored, err
}

// targetResult refuses a run that has no rows to read.
func (c *call) targetResult(target model.Target) (*version, *outcome, error) {
	v, run, err := c.target(target)
	if err != nil {
		return nil, nil, err
	}
	o, state := v.outcome(run), v.stateOf(run)
	switch {
	case isUnderWay(state):
		return nil, nil, model.Conflict("%s is %s, and has no result yet: try again once it is held", c.name(), state)
	case o == nil || o.digest == "":
		return nil, nil, model.Conflict("%s is %s, and has no result", c.name(), state)
	case o.bundle == nil:
		return nil, nil, model.Conflict("%s is %s, and the rows of run %d have been deleted", c.name(), v.State, run)
	}
	return v, o, nil
}

// openResult is for an outcome whose pages are kept.
func (c *call) openResult(ctx context.Context, v *version, o *outcome) (*results.Stored, error) {
	if err := c.loadRecords(ctx, v, o); err != nil {
		return nil, err
	}
	stored := &results.Stored{Digest: o.digest, State: o.state, Stale: o.stale != ""}
	var report model.RunReport
	if err := errors.Join(json.Unmarshal(o.manifest, &stored.Manifest), json.Unmarshal(o.report, &report)); err != nil {
		return nil, err
	}
	stored.Disclosure, stored.Books = report.Disclosure, report.Books
	stored.Result = stored.Manifest.Result(c.service.pagesOf(*o.bundle))
	if o.sentBy != "" {
		stored.Signed = new(c.service.signer.Sign(o.manifest))
	}
	return stored, nil
}

func (s *Service) pagesOf(bundle ledger.Bundle) messages.PageSource {
	return func(ctx context.Context, number int) ([]byte, error) { return s.ledger.Part(ctx, bundle, number) }
}
