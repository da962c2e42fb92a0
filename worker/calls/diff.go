package calls

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/resultfile"
	"github.com/datacall/datacall/worker/calls/compare"
	"github.com/datacall/datacall/worker/calls/precedent"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// maxListings bounds the diffs that one worker makes at once, and so their memory. An explanation takes all of the turns.
const maxListings = 2

// keptResult is a result whose pages are kept, with all that it was made from.
type keptResult struct {
	*results.Stored
	id     resultID
	bundle ledger.Bundle
	side   model.DiffSide
	body   *messages.Call
	report model.RunReport
	// tables are those that it read, as of its last check.
	tables []string
	// bodyError is set if a restore has lost the pattern.
	bodyError error
}

func (c *call) openKept(ctx context.Context, target model.Target) (*keptResult, error) {
	v, o, err := c.targetResult(target)
	if err != nil {
		return nil, err
	}
	kept := &keptResult{
		id: resultID{c.id, v.Version, o.run}, bundle: *o.bundle, body: new(messages.Call), tables: o.tables, bodyError: v.checkBodyKnown(),
	}
	c.tx.Queue(`SELECT convert_from(body, 'UTF8')::json FROM call_bodies WHERE call_id = $1 AND version = $2`, c.id, v.Version).
		QueryRow(func(row pgx.Row) error { return row.Scan(kept.body) })
	if err := c.loadRecords(ctx, v, o); err != nil {
		return nil, err
	}
	kept.Stored, err = c.openResult(ctx, v, o)
	if err != nil {
		return nil, err
	}
	kept.side = model.DiffSide{
		CallID: c.name(), Version: v.Version, Run: o.run, Digest: o.digest, Params: kept.body.Params, Omissions: kept.Omissions,
	}
	return kept, json.Unmarshal(o.report, &kept.report)
}

// openKept is [call.openKept] in a transaction of its own.
func (s *Service) openKept(ctx context.Context, id string, target model.Target) (kept *keptResult, err error) {
	err = s.inspect(ctx, id, func(c *call) error {
		kept, err = c.openKept(ctx, target)
		return err
	})
	return kept, err
}

// openNamed is [Service.openKept] for a call that a person named.
func (s *Service) openNamed(ctx context.Context, name string, target model.Target) (*keptResult, error) {
	id, err := s.keyOf(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.openKept(ctx, id, target)
}

// Diff compares a result with an earlier one, or with what its figures would now be.
func (s *Service) Diff(ctx context.Context, by model.Caller, id string, query model.DiffQuery) (*results.Listing[model.Diff], error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	own, err := s.openNamed(ctx, id, query.Target)
	if err != nil {
		return nil, err
	}
	earlier, err := s.findEarlier(ctx, own, query)
	if err != nil {
		return nil, err
	}
	if err := s.listings.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.listings.Release(1)

	listing, err := results.NewListing(own.Omissions, func(rows *resultfile.File) (*model.Diff, error) {
		options := compare.Options{Sink: rows, Limit: query.Limit}
		if earlier != nil {
			return compareKept(ctx, earlier, own, options)
		}
		diff, _, err := s.compareWithNow(ctx, own, options)
		return diff, refuseRun(id, "its pattern", err)
	})
	if err != nil {
		return nil, err
	}
	listing.Set = query.Set
	for i, set := range listing.Summary.Sets {
		listing.Rows.Sets[i].Name = set.Name
	}
	return listing, nil
}

// findEarlier returns nil where own is to be compared with its figures as they would now be.
func (s *Service) findEarlier(ctx context.Context, own *keptResult, query model.DiffQuery) (earlier *keptResult, err error) {
	id, against := own.id.Call, model.Target{Version: query.AgainstVersion, Run: query.AgainstRun}
	isNamed := query.Against != "" || against != model.Target{}
	switch {
	case query.Now && isNamed:
		return nil, model.Invalid("--now and --against each say what to compare with: give only one")
	case query.Now:
		return nil, nil
	case query.Against != "":
		return s.openNamed(ctx, query.Against, against)
	case isNamed:
		against.Version = cmp.Or(against.Version, own.side.Version)
		return s.openKept(ctx, id, against)
	}
	err = s.inspect(ctx, id, func(c *call) error {
		if last, found := c.lastKeptBefore(own.side); found {
			earlier, err = c.openKept(ctx, last)
		} else {
			earlier, err = c.earlierAnswer(ctx, own)
		}
		return err
	})
	if err == nil && earlier == nil && !own.Stale {
		return nil, model.Conflict("%s has no earlier run whose rows are kept, and its pattern no earlier answer: "+
			"name another call with --against, or compare with today's figures with --now", own.side.CallID)
	}
	return earlier, err
}

func (c *call) lastKeptBefore(own model.DiffSide) (last model.Target, found bool) {
	for _, v := range slices.Backward(c.versions) {
		for _, o := range slices.Backward(v.outcomes) {
			isEarlier := v.Version < own.Version || v.Version == own.Version && o.run < own.Run
			if isEarlier && o.bundle != nil {
				return model.Target{Version: v.Version, Run: o.run}, true
			}
		}
	}
	return model.Target{}, false
}

// earlierAnswer is nil if there is none.
func (c *call) earlierAnswer(ctx context.Context, own *keptResult) (*keptResult, error) {
	if own.body.Pattern == nil {
		return nil, nil
	}
	return c.service.openAnswer(ctx, c.tx, precedent.Question{Result: precedent.Result(own.id), Body: own.body})
}

func (s *Service) openAnswer(ctx context.Context, tx *ledger.Tx, question precedent.Question) (*keptResult, error) {
	answer, err := precedent.FindAnswer(ctx, tx, question)
	if err != nil || answer == nil {
		return nil, err
	}
	c := s.queueLoad(tx, answer.Call, "")
	if err := tx.Flush(ctx); err != nil {
		return nil, err
	}
	return c.openKept(ctx, model.Target{Version: answer.Version, Run: answer.Run})
}

func compareKept(ctx context.Context, earlier, later *keptResult, options compare.Options) (*model.Diff, error) {
	diff, err := compare.Results(ctx, earlier.Result, later.Result, options)
	if errors.Is(err, ledger.ErrNoPart) {
		return nil, model.Conflict("the rows of one of the results were deleted while they were being compared")
	}
	if err != nil {
		return nil, err
	}
	diff.Before, diff.After = earlier.side, later.side
	return diff, nil
}

// compareWithNow runs own's pattern as it was run then. A failure of that run is a [*runError].
func (s *Service) compareWithNow(ctx context.Context, own *keptResult, options compare.Options) (*model.Diff, *sqlexec.Outcome, error) {
	if own.bodyError != nil {
		return nil, nil, own.bodyError
	}
	file := resultfile.New(own.body.Pattern.Results)
	defer file.Close()
	asThen := sqlexec.RunOptions{LeaveOut: findings.LeaveOut{Records: own.report.LeftOut}, Allow: own.report.Allowed}
	ran, err := s.config.Sandbox.RunWith(ctx, own.body.Pattern, own.body.Params, asThen, results.LikeStored(&own.Manifest, file))
	if err != nil {
		return nil, nil, cmp.Or(file.Err(), error(&runError{err}))
	}
	rows, err := file.Result()
	if err != nil {
		return nil, nil, err
	}
	now := &keptResult{Stored: &results.Stored{Result: rows}, side: model.DiffSide{
		CallID: own.side.CallID, Version: own.side.Version, Params: own.side.Params,
		Omissions: messages.Omissions{Excluded: len(ran.Excluded)},
	}}
	diff, err := compareKept(ctx, own, now, options)
	if err != nil || own.report.Unblanked == "" {
		return diff, ran, err
	}
	// The pages of a result with blanks no longer have all of its figures.
	figures, err := compare.DigestOf(ctx, rows)
	diff.Same = figures == own.report.Unblanked
	return diff, ran, err
}

// refuseRun words a [*runError] for a reviewer who waits, and leaves other errors as they are.
func refuseRun(id, what string, err error) error {
	failed, fromRun := errors.AsType[*runError](err)
	switch {
	case !fromRun:
		return err
	case fault.Classify(failed.cause) == fault.Permanent:
		return model.Conflict("%s: %s fails on the data as it is now: %v", id, what, failed.cause)
	}
	return model.Unavailable("%s: %s could not be run just now: try again", id, what)
}
