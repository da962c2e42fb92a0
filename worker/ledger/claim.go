package ledger

import (
	"context"
	_ "embed"
	"time"

	"github.com/jackc/pgx/v5"
)

//go:embed claim.sql
var claimSQL string

type claimed struct {
	jobs []*Job
	// overdue is true if a job whose lease has run out was left.
	overdue bool
	// wait is the time until the next look. Signals cut it short, and its upper bound covers one that was lost.
	wait time.Duration
}

func (l *Ledger) claim(ctx context.Context, kind Kind, free int) (found claimed, err error) {
	ctx, cancel := context.WithTimeout(ctx, l.options.Lease/2)
	defer cancel()
	batch := new(pgx.Batch)
	batch.Queue(claimSQL, kind.Name, free, l.options.Lease, free == kind.Concurrency, kind.Attempts > 0).Query(func(rows pgx.Rows) error {
		found.jobs, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Job, error) {
			job := &Job{ledger: l, kind: kind.Name}
			err := row.Scan(&job.id, &job.Key, &job.Payload, &job.Attempt, &job.Failures, &job.Due, &job.takenOver, &job.alone)
			return job, err
		})
		return err
	})
	batch.Queue(`SELECT least(min(due_at) - now(), $2),
			coalesce((SELECT leased FROM jobs WHERE kind = $1 AND due_at <= now() ORDER BY due_at LIMIT 1), false)
		FROM jobs WHERE kind = $1 AND due_at > now()`, kind.Name, l.options.Lease/2).
		QueryRow(func(row pgx.Row) error { return row.Scan(&found.wait, &found.overdue) })
	err = l.control.SendBatch(ctx, batch).Close()
	return found, err
}
