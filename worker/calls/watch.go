package calls

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/worker/ledger"
)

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
		_, err := s.recheck(turn, result)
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
