package ledger

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// leaseKeeper renews every job that this worker holds, and stops those that it has lost.
type leaseKeeper struct {
	ledger *Ledger
	mu     sync.Mutex
	jobs   map[*Job]*lease
}

type lease struct {
	lose func()
	// expiry stops the job when renewals have failed for a whole lease.
	expiry *time.Timer
}

func (k *leaseKeeper) track(ctx context.Context, job *Job) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	current := &lease{lose: func() { cancel(ErrLeaseLost) }}
	current.expiry = time.AfterFunc(k.ledger.options.Lease, current.lose)
	job.leaseEnd.Store(new(time.Now().Add(k.ledger.options.Lease)))
	k.mu.Lock()
	defer k.mu.Unlock()
	k.jobs[job] = current
	return ctx, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.jobs, job)
		current.expiry.Stop()
		cancel(nil)
	}
}

// SetProgress says what the job is doing. It is stored with the next renewal of the lease, so a quick job pays nothing for it.
func (j *Job) SetProgress(step string) { j.progress.Store(&step) }

// Progress reads what a running job was doing at its last renewal, or nothing, at the next flush.
func (tx *Tx) Progress(kind, key string, step *string) {
	tx.Queue(`SELECT coalesce((SELECT progress FROM jobs WHERE (kind, key) = ($1, $2) AND leased), '')`, kind, key).
		QueryRow(func(row pgx.Row) error { return row.Scan(step) })
}

// lapsed reads the clock, since a worker that wakes from a freeze may run before its timers do.
func (j *Job) lapsed() bool { return time.Now().After(*j.leaseEnd.Load()) }

func (k *leaseKeeper) renewUntilDone(ctx context.Context) {
	ticker := time.NewTicker(k.ledger.options.Lease / 4)
	defer ticker.Stop()
	withdrawn := k.ledger.signals.channel(topicLeases)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-withdrawn:
		}
		err := k.renew(ctx)
		if err != nil && ctx.Err() == nil {
			k.ledger.log.Warn().Err(err).Msg("cannot renew leases")
		}
	}
}

func (k *leaseKeeper) renew(ctx context.Context) error {
	var jobs []*Job
	var ids []int64
	var attempts []int
	var steps []*string
	k.mu.Lock()
	for job := range k.jobs {
		jobs = append(jobs, job)
		ids = append(ids, job.id)
		attempts = append(attempts, job.Attempt)
		steps = append(steps, job.progress.Load())
	}
	k.mu.Unlock()
	if len(jobs) == 0 {
		return nil
	}

	length, started := k.ledger.options.Lease, time.Now()
	ctx, cancel := context.WithTimeout(ctx, length/2)
	defer cancel()
	// A locked row is being committed by its holder: it is skipped, and not lost.
	rows, _ := k.ledger.control.Query(ctx, `
		WITH mine AS (
			SELECT id, attempt, place FROM unnest($1::bigint[], $2::integer[]) WITH ORDINALITY AS held (id, attempt, place)
		), renewed AS (
			UPDATE jobs SET due_at = now() + $3, progress = coalesce(($4::text[])[array_position($1, id)], '')
			WHERE id IN (SELECT id FROM jobs JOIN mine USING (id, attempt) WHERE leased FOR UPDATE OF jobs SKIP LOCKED)
		)
		SELECT place - 1 FROM jobs JOIN mine USING (id, attempt)`, ids, attempts, length, steps)
	kept, err := pgx.CollectRows(rows, pgx.RowTo[int])
	if err != nil {
		return err
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	for place, job := range jobs {
		current := k.jobs[job]
		switch {
		case current == nil:
		case slices.Contains(kept, place):
			current.expiry.Reset(length - time.Since(started))
			job.leaseEnd.Store(new(started.Add(length)))
		default:
			current.lose()
		}
	}
	return nil
}
