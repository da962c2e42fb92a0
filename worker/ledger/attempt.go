package ledger

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// attempt runs a claimed job, and is the one place where its error becomes
// done, retry, wait or give up.
func (r *runner) attempt(job *Job) {
	l := r.ledger
	kind := r.kind
	work := r.work
	job.Log = l.log.With().Str("job", kind.Name).Str("key", job.Key).Int("attempt", job.Attempt).Logger()
	ctx, done := r.leases.track(work, job)
	defer done()
	exhausted := func(failures int) bool { return kind.Attempts > 0 && failures >= kind.Attempts }

	if job.takenOver {
		l.metrics.retries.WithLabelValues(kind.Name, causeLeaseExpired).Inc()
		l.endPredecessor(ctx, job)
	}
	err := Permanent(ErrAbandoned)
	if !exhausted(job.Failures) {
		err = guarded(func() error { return kind.Work(ctx, job) })
	}
	if err == nil && !job.finished {
		err = job.Complete(ctx, nil)
	}
	if job.finished {
		return
	}

	verdict := verdictOf(err)
	stopped := ctx.Err() != nil || errors.Is(err, ErrLeaseLost)
	excused := verdict == interrupted && job.Attempt <= freeInterruptions
	// A free ending uses up no attempt.
	free := stopped || verdict == outage || excused
	if !free && (verdict == permanent || exhausted(job.Failures+1)) {
		job.Log.Error().Err(err).Msg("giving up")
		err = giveUp(ctx, kind, job, err)
		if err == nil {
			return
		}
		free = true
	}
	switch {
	case stopped:
		job.Log.Debug().Msg("job stopped")
		l.handBack(work, job, 0, 0)
	case free:
		job.Log.Warn().Err(err).Msg("waiting out an outage")
		l.metrics.retries.WithLabelValues(kind.Name, causeOutage).Inc()
		l.handBack(work, job, 0, l.retryDelay(1))
	default:
		job.Log.Warn().Err(err).Msg("will retry")
		l.metrics.retries.WithLabelValues(kind.Name, causeError).Inc()
		l.handBack(work, job, 1, l.retryDelay(job.Failures+1))
	}
	l.signals.send(kind.Name)
}

func giveUp(ctx context.Context, kind Kind, job *Job, cause error) error {
	return job.Complete(ctx, func(tx *Tx) error {
		if kind.GiveUp == nil {
			return nil
		}
		return guarded(func() error { return kind.GiveUp(ctx, tx, job, cause) })
	})
}

// guarded keeps one job's panic from ending the others.
func guarded(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return run()
}

// endPredecessor frees whatever a frozen worker still has locked for this job.
func (l *Ledger) endPredecessor(ctx context.Context, job *Job) {
	_, err := l.control.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = $1 AND usename = current_user AND datname = current_database()`, job.sessionName(job.Attempt-1))
	if err != nil {
		job.Log.Warn().Err(err).Msg("cannot end the previous attempt's transaction")
	}
}

// handBack makes the job due again. If another worker has taken it over, and so
// charged it with a death that did not happen, that failure is refunded.
// It keeps trying through an outage. At a shutdown it gives up, and the lease runs out instead.
func (l *Ledger) handBack(work context.Context, job *Job, failures int, delay time.Duration) {
	err := backoff.Retry(func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(work), l.options.Lease/2)
		defer cancel()
		_, err := l.control.Exec(ctx, `UPDATE jobs SET
				failures = CASE attempt WHEN $2 THEN failures + $3 ELSE greatest(failures - 1, 0) END,
				due_at   = CASE attempt WHEN $2 THEN now() + $4 ELSE due_at END,
				leased   = leased AND attempt <> $2
			WHERE id = $1 AND (leased OR attempt <> $2)`, job.id, job.Attempt, failures, delay)
		return err
	}, backoff.WithContext(l.newBackOff(l.options.Lease/10), work))
	if err != nil {
		job.Log.Warn().Err(err).Msg("cannot hand the job back; it comes due when its lease ends")
	}
}
