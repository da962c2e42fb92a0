package feeds

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

// scheduler is who makes scheduled runs. No token can have this name.
const scheduler = "(schedule)"

// reschedule leaves alone what has not changed, so that applying a feed neither stops its run nor makes it punctual.
func (s *Service) reschedule(tx *ledger.Tx, before, d *Definition, now time.Time) {
	if d.Template {
		d = &Definition{Name: d.Name}
	}
	if before.Template {
		before = new(Definition)
	}
	if before.Schedule != d.Schedule {
		next := d.Schedule.next(now, now)
		noteNextRun(tx, d.Name, next)
		if next.IsZero() {
			tx.Unschedule(jobSchedule, d.Name)
		} else {
			tx.Schedule(ledger.Task{Kind: jobSchedule, Key: d.Name, Due: next})
		}
	}
	if before.Schedule != d.Schedule || before.LateAfter != d.LateAfter || !slices.Equal(before.mapping().Tables(), d.mapping().Tables()) {
		s.expect(tx, d, now)
	}
}

func noteNextRun(tx *ledger.Tx, name string, next time.Time) {
	tx.Queue(`UPDATE feeds SET next_run = CASE WHEN $3 THEN $2::timestamptz END WHERE name = $1`, name, next, !next.IsZero())
}

// expect sets when a feed that is up to date now will be late.
func (s *Service) expect(tx *ledger.Tx, d *Definition, now time.Time) {
	lateAt := d.Schedule.next(now, now)
	if d.LateAfter > 0 {
		lateAt = now.Add(d.LateAfter)
	} else if !lateAt.IsZero() {
		lateAt = lateAt.Add(s.config.Options.LateGrace)
	}
	loads.Expect(tx, d.Name, d.mapping().Tables(), lateAt)
}

// takeTurn runs a feed on all that its source has new. A run that fails has
// been recorded and told of, and the next turn tries again.
func (s *Service) takeTurn(ctx context.Context, turn *ledger.Job) error {
	f, err := read(ctx, s.ledger.Pool(), turn.Key, 0)
	if isMissing(err) {
		return nil
	} else if err != nil {
		return ledger.Outage(err)
	}
	spec, err := s.spec(f, model.FeedRun{})
	if err != nil {
		return err
	}
	spec.Report.By = scheduler
	idle := false
	var comeBack time.Time
	for again := true; again; {
		run, err := s.runSource(ctx, f, spec, true)
		if arriving, ok := errors.AsType[*arrivingError](err); ok {
			comeBack = arriving.settlesAt
			break
		}
		_, refused := errors.AsType[*model.Error](err)
		if ctx.Err() != nil || err != nil && !refused {
			return errors.Join(ctx.Err(), err)
		}
		idle = err == nil && run.State == model.LoadIdle
		again = err == nil && run.MoreFiles > 0 && run.State == model.LoadApplied
	}
	standings, err := s.loads.Standings(ctx, f.Name)
	if err != nil {
		return ledger.Outage(err)
	}
	return turn.Transact(ctx, func(tx *ledger.Tx) error {
		repeat(tx, turn, f, comeBack)
		// A turn that finds nothing new is on time, unless what came before is still missing.
		if idle && f.LateAfter == 0 && len(standings[0].Held) == 0 && !standings[0].Behind {
			s.expect(tx, f.Definition, time.Now())
		}
		return nil
	})
}

// repeat sets the next turn: the schedule's, or an extra one at comeBack if that is set and sooner.
func repeat(tx *ledger.Tx, turn *ledger.Job, f *stored, comeBack time.Time) {
	// Counting from the planned time keeps an extra turn from moving the schedule.
	next := turn.Due
	if f.nextRun != nil {
		next = *f.nextRun
	}
	isExtra := next.After(turn.Due)
	if !isExtra {
		next = f.Schedule.next(next, time.Now())
	}
	noteNextRun(tx, f.Name, next)
	if !comeBack.IsZero() && comeBack.Before(next) {
		next = comeBack
	}
	tx.RepeatJob(next)
}

// skipTurn keeps the schedule of a feed whose turn kept failing.
func (s *Service) skipTurn(ctx context.Context, tx *ledger.Tx, turn *ledger.Job, _ error) error {
	f, err := read(ctx, s.ledger.Pool(), turn.Key, 0)
	if err == nil {
		repeat(tx, turn, f, time.Time{})
	} else if isMissing(err) {
		return nil
	}
	return err
}
