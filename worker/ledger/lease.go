package ledger

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// leases renews every job that this worker holds, and stops those that it has lost.
type leases struct {
	ledger *Ledger
	mu     sync.Mutex
	jobs   map[*Job]*lease
}

type lease struct {
	lose func()
	// expiry stops the job when renewals have failed for a whole lease.
	expiry *time.Timer
}

func (h *leases) hold(ctx context.Context, job *Job) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	held := &lease{lose: func() { cancel(ErrLeaseLost) }}
	held.expiry = time.AfterFunc(h.ledger.options.Lease, held.lose)
	job.heldUntil.Store(new(time.Now().Add(h.ledger.options.Lease)))
	h.mu.Lock()
	defer h.mu.Unlock()
	h.jobs[job] = held
	return ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.jobs, job)
		held.expiry.Stop()
		cancel(nil)
	}
}

// lapsed reads the clock, since a worker that wakes from a freeze may run before its timers do.
func (j *Job) lapsed() bool { return time.Now().After(*j.heldUntil.Load()) }

func (h *leases) keep(ctx context.Context) {
	ticker := time.NewTicker(h.ledger.options.Lease / 4)
	defer ticker.Stop()
	withdrawn := h.ledger.signals.channel(topicLeases)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-withdrawn:
		}
		if err := h.renew(ctx); err != nil && ctx.Err() == nil {
			h.ledger.log.Warn().Err(err).Msg("cannot renew leases")
		}
	}
}

func (h *leases) renew(ctx context.Context) error {
	var jobs []*Job
	var ids []int64
	var attempts []int
	h.mu.Lock()
	for job := range h.jobs {
		jobs = append(jobs, job)
		ids = append(ids, job.id)
		attempts = append(attempts, job.Attempt)
	}
	h.mu.Unlock()
	if len(jobs) == 0 {
		return nil
	}

	length, started := h.ledger.options.Lease, time.Now()
	ctx, cancel := context.WithTimeout(ctx, length/2)
	defer cancel()
	// A locked row is being committed by its holder: it is skipped, and not lost.
	rows, _ := h.ledger.control.Query(ctx, `
		WITH mine AS (
			SELECT id, attempt, place FROM unnest($1::bigint[], $2::integer[]) WITH ORDINALITY AS held (id, attempt, place)
		), renewed AS (
			UPDATE jobs SET due_at = now() + $3
			WHERE id IN (SELECT id FROM jobs JOIN mine USING (id, attempt) WHERE leased FOR UPDATE OF jobs SKIP LOCKED)
		)
		SELECT place - 1 FROM jobs JOIN mine USING (id, attempt)`, ids, attempts, length)
	kept, err := pgx.CollectRows(rows, pgx.RowTo[int])
	if err != nil {
		return err
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	for place, job := range jobs {
		held := h.jobs[job]
		switch {
		case held == nil:
		case slices.Contains(kept, place):
			held.expiry.Reset(length - time.Since(started))
			job.heldUntil.Store(new(started.Add(length)))
		default:
			held.lose()
		}
	}
	return nil
}
