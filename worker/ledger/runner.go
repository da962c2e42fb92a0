package ledger

import (
	"context"
	_ "embed"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

//go:embed claim.sql
var claimSQL string

// Run does jobs of the given kinds until ctx ends. It then gives running jobs
// their grace, hands back the unfinished ones, and returns.
func (l *Ledger) Run(ctx context.Context, kinds ...Kind) {
	// Leases and signals outlast ctx, for the jobs that are finishing.
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var support, dispatchers sync.WaitGroup
	held := &leases{ledger: l, jobs: map[*Job]*lease{}}
	support.Go(func() { held.keep(background) })
	support.Go(func() { l.listen(background) })
	support.Go(func() { l.broadcast(background) })
	for _, kind := range kinds {
		l.metrics.announce(kind.Name)
		dispatchers.Go(func() { l.dispatch(ctx, kind, held) })
	}
	<-ctx.Done()
	dispatchers.Wait()
	stop()
	support.Wait()
}

func (l *Ledger) dispatch(ctx context.Context, kind Kind, held *leases) {
	work, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	woken, finished := l.signals.channel(kind.Name), make(chan *Job, kind.Concurrency)
	running, alone := 0, false
	// backlog is true while there may be due jobs that found no free slot.
	backlog := true
	timer := time.NewTimer(l.options.Lease)
	defer timer.Stop()
	for ctx.Err() == nil {
		if free := kind.Concurrency - running; backlog && free > 0 && !alone {
			jobs, wait, err := l.claim(work, kind, free)
			if err != nil {
				l.log.Warn().Err(err).Str("job", kind.Name).Msg("cannot claim jobs")
				wait = l.retryDelay(1)
			}
			for _, job := range jobs {
				running, alone = running+1, job.alone
				go func() {
					l.attempt(work, kind, job, held)
					finished <- job
				}()
			}
			backlog = len(jobs) == free
			timer.Reset(wait)
		}
		select {
		case job := <-finished:
			running, alone = running-1, false
			backlog = backlog || job.alone
		case <-woken:
			backlog = true
		case <-timer.C:
			backlog = true
		case <-ctx.Done():
		}
	}
	defer time.AfterFunc(kind.Grace, interrupt).Stop()
	for range running {
		<-finished
	}
}

// claim also returns how long to wait before looking again. Signals cut that
// wait short, and its upper bound covers a signal that was lost.
func (l *Ledger) claim(ctx context.Context, kind Kind, free int) (jobs []*Job, wait time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, l.options.Lease/2)
	defer cancel()
	batch := new(pgx.Batch)
	batch.Queue(claimSQL, kind.Name, free, l.options.Lease, free == kind.Concurrency, kind.Attempts > 0).Query(func(rows pgx.Rows) error {
		jobs, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Job, error) {
			job := &Job{ledger: l, kind: kind.Name}
			err := row.Scan(&job.id, &job.Key, &job.Payload, &job.Attempt, &job.Failures, &job.Due, &job.takenOver, &job.alone)
			job.Log = l.log.With().Str("job", kind.Name).Str("key", job.Key).Int("attempt", job.Attempt).Logger()
			return job, err
		})
		return err
	})
	batch.Queue(`SELECT least(min(due_at) - now(), $2) FROM jobs WHERE kind = $1 AND due_at > now()`, kind.Name, l.options.Lease/2).
		QueryRow(func(row pgx.Row) error { return row.Scan(&wait) })
	if err := l.control.SendBatch(ctx, batch).Close(); err != nil {
		return nil, 0, err
	}
	return jobs, wait, nil
}
