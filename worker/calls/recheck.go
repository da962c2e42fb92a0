package calls

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/survey"
	"github.com/datacall/datacall/worker/calls/compare"
	"github.com/datacall/datacall/worker/ledger"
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
	// Even --stale needs the check, which also finds a column that has been withheld since the run.
	return s.recheckFor(ctx, *due)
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
		known = *o
		return c.tx.Flush(ctx)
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
		if err := s.runAndCompare(ctx, id, &found); err != nil {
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
	// changes are set where a run has found that the figures would differ.
	changes *model.Diff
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
	if len(ran.Tables) > 0 || slices.Equal(found.tables, unknownTables) {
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

const (
	// restFactor is how many times as long as a turn took the watch then rests, at least.
	restFactor = 4
	// maxUnchecked catches what Postgres's statistics miss, as in a foreign table.
	maxUnchecked = 24 * time.Hour
	// isWatched repeats the index call_outcomes_watched, so that it is used.
	isWatched = `o.state IN ('held', 'sent', 'received', 'released') AND o.tables <> '{}'`
)

// watch rechecks the results whose tables have been written. It is one job for all
// workers, takes at most a fifth of the time, and gives way to any call that is to run and to any lock.
func (s *Service) watch(ctx context.Context, job *ledger.Job) error {
	started, interval := time.Now(), s.config.Options.RecheckInterval
	turn, end := s.background.begin(session.Yielding(ctx))
	defer end()

	due, err := s.dueForRecheck(turn)
	if err != nil && turn.Err() == nil {
		return err
	}

	for _, result := range due {
		err := s.recheck(turn, result)
		if turn.Err() != nil {
			break
		}
		if err != nil {
			job.Log.Warn().Err(err).Str("call", result.Call).Msg("cannot check whether a result is stale")
		}
		if time.Since(started) > interval {
			break
		}
	}
	return job.Repeat(ctx, time.Now().Add(max(interval, restFactor*time.Since(started))))
}

// dueForRecheck returns none while calls wait or run. Held results come first, and
// chance orders the rest, so that one which cannot be checked holds up no other.
func (s *Service) dueForRecheck(ctx context.Context) ([]resultID, error) {
	var worthLooking bool
	err := s.ledger.Pool().QueryRow(ctx, `SELECT EXISTS (SELECT FROM call_outcomes o WHERE `+isWatched+`)
		AND NOT EXISTS (SELECT FROM call_versions WHERE state IN ('approved', 'running'))`).Scan(&worthLooking)
	if err != nil || !worthLooking {
		return nil, ledger.Outage(err)
	}
	if err := s.noteActivity(ctx); err != nil {
		return nil, err
	}
	rows, _ := s.ledger.LongPool().Query(ctx, `SELECT call_id, version, o.run
		FROM call_outcomes o JOIN call_versions v USING (call_id, version)
		WHERE `+isWatched+` AND v.state <> 'closed' AND bundle IS NOT NULL AND body_digest <> ''
		  AND checked_at < greatest(now() - $1::interval, (SELECT max(noticed_at) FROM call_table_activity))
		  AND (checked_at < now() - $1::interval
		       OR EXISTS (SELECT FROM call_table_activity WHERE table_name = ANY (o.tables) AND noticed_at > checked_at))
		ORDER BY o.state <> 'held', random() LIMIT 1000`, maxUnchecked)
	due, err := pgx.CollectRows(rows, pgx.RowToStructByPos[resultID])
	return due, ledger.Outage(err)
}

// noteActivity dates each table whose stamp has changed. One that has been dropped gets an empty stamp.
func (s *Service) noteActivity(ctx context.Context) error {
	activity, err := s.config.Sandbox.Activity(ctx)
	if err != nil {
		return verdictOn(err)
	}
	var tables, stamps []string
	for _, table := range activity {
		tables = append(tables, table.Table)
		stamps = append(stamps, table.Stamp)
	}
	_, err = s.ledger.LongPool().Exec(ctx, `INSERT INTO call_table_activity
		SELECT table_name, coalesce(seen.stamp, ''), now()
		FROM unnest($1::text[], $2::text[]) AS seen (table_name, stamp) FULL JOIN call_table_activity AS known USING (table_name)
		WHERE coalesce(seen.stamp, '') IS DISTINCT FROM known.stamp
		ON CONFLICT (table_name) DO UPDATE SET stamp = excluded.stamp, noticed_at = excluded.noticed_at`, tables, stamps)
	return ledger.Outage(err)
}

// background is work that stops when a call is to run on this worker.
type background struct {
	mutex sync.Mutex
	stop  context.CancelFunc
}

func (b *background) begin(ctx context.Context) (context.Context, context.CancelFunc) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	ctx, b.stop = context.WithCancel(ctx)
	return ctx, b.stop
}

func (b *background) giveWay() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.stop != nil {
		b.stop()
	}
}
