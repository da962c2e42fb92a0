package calls

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/survey"
	"github.com/datacall/datacall/worker/calls/results"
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
		if err := s.recheckFor(ctx, result); err != nil {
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
	err = s.recheckFor(ctx, *due)
	if _, refused := errors.AsType[*model.Error](err); refused && decision.Stale {
		return nil
	}
	return err
}

// recheckFor is [Service.recheck] for a person who waits.
func (s *Service) recheckFor(ctx context.Context, id resultID) error {
	err := s.recheck(ctx, id)
	if _, fromRun := errors.AsType[*runError](err); fromRun {
		return model.Unavailable("whether the result of %s is stale could not be checked just now: try again", id.Call)
	}
	return err
}

// recheck finds out whether a result is stale, and records that. It runs the
// pattern again only if its tables have changed, and sends nothing.
func (s *Service) recheck(ctx context.Context, id resultID) error {
	var known outcome
	var started time.Time
	err := s.inspect(ctx, id.Call, func(c *call) error {
		v, o := c.find(id)
		if o == nil {
			return nil
		}
		if err := v.checkBodyKnown(); err != nil {
			return err
		}
		c.tx.Queue(`SELECT now()`).QueryRow(func(row pgx.Row) error { return row.Scan(&started) })
		err := c.loadRecords(ctx, v, o)
		known = *o
		return err
	})
	if err != nil || known.bundle == nil || len(known.tables) == 0 {
		return err
	}

	found := check{at: started, tables: known.tables, stale: known.stale}
	found.state, err = s.config.Sandbox.DataState(ctx, known.tables)
	if err != nil {
		return verdictOn(err)
	}
	if !found.state.SameAs(known.dataState) {
		if err := s.runAndCompare(ctx, id, &known, &found); err != nil {
			return err
		}
	}
	return s.transact(ctx, id.Call, func(c *call) error {
		if v, o := c.find(id); o != nil && o.digest == known.digest {
			c.recordCheck(v, o, found)
		}
		return nil
	})
}

// check is what was true of a result at one time.
type check struct {
	at     time.Time
	tables []string
	state  survey.DataState
	stale  string
}

func (s *Service) runAndCompare(ctx context.Context, id resultID, known *outcome, found *check) error {
	body, err := s.body(ctx, id.Call, id.Version, nil)
	if err != nil {
		return err
	}
	var manifest messages.Manifest
	var report model.RunReport
	if err := errors.Join(json.Unmarshal(known.manifest, &manifest), json.Unmarshal(known.report, &report)); err != nil {
		return err
	}
	// The pages of a result with blanks no longer have its figures.
	before := report.Unblanked
	if before == "" {
		figures, err := results.FiguresOf(ctx, manifest.Result(s.pagesOf(*known.bundle)))
		if err != nil {
			return err
		}
		before = figures.Digest()
	}

	now := new(results.Figures)
	options := sqlexec.RunOptions{LeaveOut: findings.LeaveOut{Records: report.LeftOut}, Allow: report.Allowed}
	ran, err := s.config.Sandbox.RunWith(ctx, body.Pattern, body.Params, options, results.LikeStored(&manifest, now))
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
	case now.Digest() == before:
		found.stale = ""
	default:
		found.stale = staleFigures
	}
	// Dynamic SQL may read other tables than it did.
	found.at, found.state = ran.SnapshotAt, ran.DataState
	if len(ran.Tables) > 0 || slices.Equal(known.tables, unknownTables) {
		found.tables = ran.Tables
	}
	return nil
}

// recordCheck keeps the later of two checks that ran side by side.
func (c *call) recordCheck(v *version, o *outcome, found check) {
	if found.at.Before(o.checkedAt) {
		return
	}
	wasStale := o.stale != ""
	o.checkedAt = found.at
	o.tables = found.tables
	o.dataState = found.state
	o.stale = found.stale
	o.changed = true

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
