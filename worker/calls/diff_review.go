package calls

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls/compare"
	"github.com/datacall/datacall/worker/calls/precedent"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// This file has the comparisons that nobody asks for: those of a review, and that of policy.

const (
	// maxPagesInReview is the most that a review compares by itself. A job compares more, and keeps what it finds.
	maxPagesInReview = 4
	// againstNow stands, in call_changes, for a result's figures as they would now be.
	againstNow messages.Digest = ""
)

// isInReview reports a result on which a person still has a say.
func isInReview(view *model.Call) bool {
	isOpen := view.State == messages.StateHeld || view.State == messages.StateSent || view.State == messages.StateReceived
	return isOpen && view.CurrentRun() != nil && view.CurrentRun().Kept
}

// addChanges compares the result under review with the earlier answer. The rest of a review stands without that.
func (s *Service) addChanges(ctx context.Context, by model.Caller, id string, view *model.Call) {
	if !isInReview(view) {
		return
	}
	changes, err := s.changesToReview(ctx, id, model.Target{Version: view.Version, Run: view.Run})
	if err != nil {
		view.ChangesError = "it could not be compared with the earlier answer just now; `datacall calls diff` tries again"
		return
	}
	view.Changes = shownTo(by, changes)
}

func (s *Service) changesToReview(ctx context.Context, id string, target model.Target) (*model.Diff, error) {
	earlier, own, err := s.openWithAnswer(ctx, id, target)
	if err != nil || earlier == nil {
		return nil, err
	}
	if earlier.PageCount()+own.PageCount() <= maxPagesInReview {
		return compareKept(ctx, earlier, own, compare.Options{})
	}
	var kept *model.Diff
	err = s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		queueKeptChanges(tx, own.Digest, earlier.side.Digest, &kept)
		if err := tx.Flush(ctx); err != nil || kept != nil {
			return err
		}
		kept = &model.Diff{Before: earlier.side, After: own.side, Sets: []model.SetDiff{}, Pending: true}
		tx.Ensure(ledger.Task{Kind: jobCompare, Key: fmt.Sprintf("%s/%d", id, target.Version)})
		return nil
	})
	return kept, err
}

func (s *Service) openWithAnswer(ctx context.Context, id string, target model.Target) (earlier, own *keptResult, err error) {
	err = s.inspect(ctx, id, func(c *call) error {
		own, err = c.openKept(ctx, target)
		if err == nil {
			earlier, err = c.earlierAnswer(ctx, own)
		}
		return err
	})
	return earlier, own, err
}

// compareLarge is the job for results that a review cannot wait for.
func (s *Service) compareLarge(ctx context.Context, job *ledger.Job) error {
	id, number := subjectOf(job)
	earlier, own, err := s.openWithAnswer(ctx, id, model.Target{Version: number})
	if _, movedOn := errors.AsType[*model.Error](err); movedOn {
		return nil
	}
	if err != nil || earlier == nil {
		return err
	}
	diff, err := compareKept(ctx, earlier, own, compare.Options{})
	if err != nil {
		return err
	}
	return job.Complete(ctx, func(tx *ledger.Tx) error {
		keepChanges(tx, diff, own.id.Call, earlier.id.Call)
		return nil
	})
}

// keepChanges stores nothing once the rows of either result are deleted, since the summary quotes them. calls are those of both.
func keepChanges(tx *ledger.Tx, diff *model.Diff, calls ...string) {
	result, against := diff.After.Digest, diff.Before.Digest
	if result == againstNow {
		result, against = against, result
	}
	summary, _ := json.Marshal(diff) // Nothing in it can fail to encode.
	tx.Queue(`INSERT INTO call_changes SELECT $1, $2, $3
		WHERE (SELECT bool_and(bundle IS NOT NULL) FROM call_outcomes WHERE call_id = ANY ($4) AND digest IN ($1, $2) AND digest <> '')
		ON CONFLICT (result, against) DO UPDATE SET summary = excluded.summary`, result, against, summary, calls)
}

func queueKeptChanges(tx *ledger.Tx, result, against messages.Digest, into **model.Diff) {
	tx.Queue(`SELECT coalesce((SELECT summary FROM call_changes WHERE (result, against) = ($1, $2)), 'null')`, result, against).
		QueryRow(func(row pgx.Row) error {
			var summary []byte
			if err := row.Scan(&summary); err != nil {
				return err
			}
			return json.Unmarshal(summary, into)
		})
}

// forgetChanges goes with the deletion of a result's rows.
func (c *call) forgetChanges(o *outcome) {
	c.tx.Queue(`DELETE FROM call_changes WHERE result = $1 OR against = $1`, o.digest)
}

// staleChanges are what the last check found of the latest result in use, or nil.
func (c *call) staleChanges(ctx context.Context, by model.Caller, v *version) (*model.Diff, error) {
	inUse := v.inUse()
	if len(inUse) == 0 || inUse[len(inUse)-1].stale != staleFigures {
		return nil, nil
	}
	var kept *model.Diff
	queueKeptChanges(c.tx, inUse[len(inUse)-1].digest, againstNow, &kept)
	err := c.tx.Flush(ctx)
	return shownTo(by, kept), err
}

// shownTo leaves a viewer only the counts.
func shownTo(by model.Caller, diff *model.Diff) *model.Diff {
	if diff == nil || by.Has(model.Reviewer) {
		return diff
	}
	for i := range diff.Sets {
		diff.Sets[i].Moved, diff.Sets[i].Largest = nil, nil
	}
	return diff
}

// weighChange makes a result wait for a person if it has moved further from the earlier answer than policy allows.
func (s *Service) weighChange(ctx context.Context, tx *ledger.Tx, id string, body *messages.Call, made *extraction) error {
	limit := s.config.Policy.MaxChange
	if limit == nil {
		return nil
	}
	const afterEveryRun = math.MaxInt32
	question := precedent.Question{Result: precedent.Result{Call: id, Version: body.Version, Run: afterEveryRun}, Body: body}
	if !isFiling(id) {
		// The node sees whether its call is held, and must not learn of a filing that way.
		question.NotPrefixed = filingPrefix
	}
	answer, err := s.openAnswer(ctx, tx, question)
	if err != nil || answer == nil {
		return err
	}
	// The new pages are not yet committed.
	through := func(bundle ledger.Bundle) messages.PageSource {
		return func(_ context.Context, number int) ([]byte, error) { return tx.Part(ctx, bundle, number) }
	}
	earlier, later := answer.Manifest.Result(through(answer.bundle)), made.manifest.Result(through(made.bundle))
	diff, err := compare.Results(ctx, earlier, later, compare.Options{})
	if err != nil {
		return err
	}
	if moved := compare.MovedOver(diff, *limit); moved != "" {
		made.report.Holds = append(made.report.Holds, fmt.Sprintf("%s since %s", moved, answer.side))
	}
	return nil
}
