package calls

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/survey"
	"github.com/datacall/datacall/worker/calls/compare"
	"github.com/datacall/datacall/worker/model"
)

// A result is stale if its figures would now differ. These say why, and hold nothing from the data.
const (
	staleFigures = "the figures would now differ"
	staleFailure = "the data has changed, and the pattern now fails on it"
	// staleWithheld cannot be overruled with --stale, since the result may hold what the carrier has since withheld.
	staleWithheld = "the pattern reads a table or column that is no longer exposed"
)

// insufficientPrivilege is the SQLSTATE of a read that is not allowed.
const insufficientPrivilege = "42501"

// inUseStates are those of a result that may yet leave, or that the node may use.
var inUseStates = []messages.State{messages.StateHeld, messages.StateSent, messages.StateReceived, messages.StateReleased}

// inUse lists the version's results that are watched for staleness, in order of run.
func (v *version) inUse() []*outcome {
	if v.State == messages.StateClosed {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(v.outcomes), func(o *outcome) bool { return !slices.Contains(inUseStates, o.state) })
}

// isStale speaks for the latest result that is in use.
func (v *version) isStale() bool {
	inUse := v.inUse()
	return len(inUse) > 0 && inUse[len(inUse)-1].stale != ""
}

// recheckNow is the action recheck: for the named run, or else for each of the version's results in use.
func (s *Service) recheckNow(ctx context.Context, id string, target model.Target) error {
	var due []resultID
	err := s.inspect(ctx, id, func(c *call) error {
		v, run, err := c.target(target)
		if err != nil {
			return err
		}
		for _, o := range v.outcomes {
			wanted := o.run == run || target.Run == 0 && slices.Contains(v.inUse(), o)
			if wanted && o.bundle != nil {
				due = append(due, resultID{id, v.Version, o.run})
			}
		}
		if len(due) == 0 {
			return model.Conflict("%s is %s, and has no result to check", c.name(), v.stateOf(run))
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, result := range due {
		if _, err := s.recheckFor(ctx, result); err != nil {
			return err
		}
	}
	return nil
}

// recheckAtGate makes sure that a person's send or release knows of every change that came before it.
// With --stale, the person goes ahead even if that cannot be found out now.
func (s *Service) recheckAtGate(ctx context.Context, id string, gate messages.Action, decision model.Decision) error {
	var due *resultID
	err := s.inspect(ctx, id, func(c *call) error {
		v, run, err := c.target(decision.Target)
		if err == nil && v.stateOf(run).Allows(gate) && len(v.outcome(run).tables) > 0 {
			due = &resultID{id, v.Version, run}
		}
		return err
	})
	if err != nil || due == nil {
		return err
	}
	// Even --stale needs the check, which also finds a column that has been withheld since the run.
	found, err := s.recheckFor(ctx, *due)
	if err == nil && found.newlyDiffers {
		refusal := model.Conflict("the books have changed since this result was reviewed, and its tables do not agree with them. " +
			"See the differences with `datacall calls show`, and try again if it is to go all the same")
		refusal.Code = "books"
		return refusal
	}
	return err
}

// recheckFor is [Service.recheck] for a person who waits.
func (s *Service) recheckFor(ctx context.Context, id resultID) (check, error) {
	found, err := s.recheck(ctx, id)
	if _, fromRun := errors.AsType[*runError](err); fromRun {
		return found, model.Unavailable("whether the result of %s is stale could not be checked just now: try again", id.Call)
	}
	return found, err
}

// recheck finds out whether a result is stale and how it stands against the books, and records that.
// It runs the pattern again only if its tables have changed, and sends nothing.
func (s *Service) recheck(ctx context.Context, id resultID) (found check, err error) {
	var known outcome
	var started time.Time
	err = s.inspect(ctx, id.Call, func(c *call) error {
		v, o := c.find(id)
		if o == nil {
			return nil
		}
		if err := v.checkBodyKnown(); err != nil {
			return err
		}
		c.tx.Queue(`SELECT now()`).QueryRow(func(row pgx.Row) error { return row.Scan(&started) })
		known = *o
		return c.tx.Flush(ctx)
	})
	if err != nil || known.bundle == nil || len(known.tables) == 0 {
		return found, err
	}

	now, err := s.config.Sandbox.Present(ctx, known.tables)
	if err != nil {
		return found, verdictOn(err)
	}
	found = check{at: started, tables: known.tables, stale: known.stale, state: now.State, books: now.Books}
	if !found.state.SameAs(known.dataState) {
		if err := s.runAndCompare(ctx, id, &found); err != nil {
			return found, err
		}
	}
	err = s.transact(ctx, id.Call, func(c *call) (err error) {
		v, o := c.find(id)
		// Of two checks that ran side by side, the later is kept.
		if o == nil || o.digest != known.digest || found.at.Before(o.checkedAt) {
			return nil
		}
		c.recordCheck(v, o, found)
		found.newlyDiffers, err = c.updateBooks(ctx, v, o, found.books)
		return err
	})
	return found, err
}

// check is what was true of a result at one time.
type check struct {
	at     time.Time
	tables []string
	state  survey.DataState
	stale  string
	// changes are set where a run has found that the figures would differ.
	changes *model.Diff
	// books is nil if it could not be told. newlyDiffers means that it has a difference which the review lacked.
	books        *books.Review
	newlyDiffers bool
}

func (s *Service) runAndCompare(ctx context.Context, id resultID, found *check) error {
	own, err := s.openKept(ctx, id.Call, model.Target{Version: id.Version, Run: id.Run})
	if err != nil {
		return err
	}
	diff, ran, err := s.compareWithNow(ctx, own, compare.Options{})
	if failed, fromRun := errors.AsType[*runError](err); fromRun {
		err = failed.cause
	} else if err != nil {
		return err
	}
	failure, _ := errors.AsType[*findings.PatternError](err)
	switch {
	case failure != nil && failure.SQLState == insufficientPrivilege:
		found.stale = staleWithheld
		return nil
	case err != nil && fault.Classify(err) == fault.Permanent:
		found.stale = staleFailure
		return nil
	case err != nil:
		return verdictOn(err)
	case diff.Same:
		found.stale = ""
	default:
		found.stale, found.changes = staleFigures, diff
	}
	// Dynamic SQL may read other tables than it did.
	found.at, found.state = ran.SnapshotAt, ran.DataState
	found.books = &books.Review{Standing: ran.Books, Differences: ran.Differences}
	if len(ran.Tables) > 0 || slices.Equal(found.tables, unknownTables) {
		found.tables = ran.Tables
	}
	return nil
}

func (c *call) recordCheck(v *version, o *outcome, found check) {
	wasStale := o.stale != ""
	o.checkedAt = found.at
	o.tables = found.tables
	o.dataState = found.state
	o.stale = found.stale
	o.changed = true
	if found.changes != nil {
		keepChanges(c.tx, found.changes, c.id)
	}

	isStale := o.stale != ""
	switch {
	case isStale && !wasStale:
		c.record(v, step{action: model.EntryStale, actor: model.ActorWorker, run: o.run, note: o.stale}, nil)
		if slices.Contains(v.inUse(), o) {
			c.tell(v, "call.stale", "has a stale result: "+o.stale)
		}
	case wasStale && !isStale:
		c.record(v, step{action: model.EntryCurrent, actor: model.ActorWorker, run: o.run}, nil)
	}
}

// updateBooks brings a held result's review up to date with the totals, and reports whether a total differs that did not.
// Once the result has been sent, its review stays as it was signed.
func (c *call) updateBooks(ctx context.Context, v *version, o *outcome, now *books.Review) (newlyDiffers bool, err error) {
	// The figures of a stale result are not those of the tables that were tied.
	if now == nil || o.state != messages.StateHeld || o.stale != "" {
		return false, nil
	}
	report, err := c.loadReport(ctx, v, o)
	if err != nil {
		return false, err
	}
	then := books.Review{Standing: report.Books, Differences: report.Differences}
	if now.Standing == then.Standing && !now.Adds(then) || then.Status == "" && now.Status == books.Unchecked {
		return false, nil
	}

	wasDoubt := func(hold string) bool { return slices.Contains(then.Doubts(), hold) }
	report.Holds = append(slices.DeleteFunc(report.Holds, wasDoubt), now.Doubts()...)
	report.Books, report.Differences = now.Standing, now.Differences
	o.flagged = o.flagged || now.Differ > 0
	c.record(v, step{action: model.EntryBooks, actor: model.ActorWorker, run: o.run, note: now.String()}, nil)
	newlyDiffers = now.Adds(then)
	if newlyDiffers {
		c.tell(v, "call.held", "has a result whose tables do not agree with the books")
	}
	return newlyDiffers, c.saveReport(v, o, report)
}
