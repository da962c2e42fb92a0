package ledger

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/rs/zerolog"
)

const fenceSQLState = "DC001"

// Kind describes a type of job and the code that does it.
type Kind struct {
	Name string
	// Concurrency bounds how many run at once on this worker.
	Concurrency int
	// Attempts bounds failures, a worker's death included. Zero is no bound.
	Attempts int
	// Grace is how long a job may go on once the worker is told to stop.
	Grace time.Duration
	// Work does the job. If it returns nil without having called [Job.Complete]
	// or [Job.Repeat], the job is completed for it. Its errors are logged, so
	// they must hold no data. See [Permanent], [Outage] and [Interrupted].
	Work func(ctx context.Context, job *Job) error
	// GiveUp, if set, records that the job will not be tried again. It runs in
	// the transaction that removes the job.
	GiveUp func(ctx context.Context, tx *Tx, job *Job, cause error) error
}

// Task is a job to be scheduled. Kind and Key identify it.
type Task struct {
	Kind, Key string
	Payload   []byte
	// Due is when it may start. Zero is now.
	Due time.Time
}

// Schedule adds a task. It replaces one of the same kind and key, and stops that one if it is running.
func (tx *Tx) Schedule(task Task) { tx.schedule(task, replaceJob) }

const replaceJob = `UPDATE SET payload = excluded.payload, due_at = excluded.due_at,
	leased = excluded.leased, attempt = jobs.attempt + 1, failures = 0`

// Start is [Tx.Schedule] for a task that is due now. If this worker has a free
// slot and no backlog, the commit is also its claim, and the job gets hint.
func (tx *Tx) Start(kind, key string, hint []byte) {
	l := tx.ledger
	r := l.takeSlot(kind)
	if r == nil {
		tx.Schedule(Task{Kind: kind, Key: key})
		return
	}
	job := &Job{Key: key, Hint: hint, ledger: l, kind: kind}
	tx.Queue(`INSERT INTO jobs (kind, key, due_at, leased, attempt) VALUES ($1, $2, clock_timestamp() + $3, true, 1)
		ON CONFLICT (kind, key) DO `+replaceJob+` RETURNING id, attempt, now()`, kind, key, l.options.Lease).
		QueryRow(func(row pgx.Row) error { return row.Scan(&job.id, &job.Attempt, &job.Due) })
	tx.OnCommit(func() { r.start(job, 1) })
	tx.onRollback = append(tx.onRollback, func() { r.release(1) })
}

// Ensure adds a task, unless one of the same kind and key exists.
func (tx *Tx) Ensure(task Task) { tx.schedule(task, "NOTHING") }

func (tx *Tx) schedule(task Task, onConflict string) {
	var due *time.Time
	if !task.Due.IsZero() {
		due = &task.Due
	}
	tx.Queue(`INSERT INTO jobs (kind, key, payload, due_at) VALUES ($1, $2, $3, coalesce($4, now()))
		ON CONFLICT (kind, key) DO `+onConflict, task.Kind, task.Key, task.Payload, due)
	tx.signal(task.Kind)
}

// Unschedule removes a task, and stops it on whichever worker is running it.
func (tx *Tx) Unschedule(kind, key string) {
	tx.Queue(`DELETE FROM jobs WHERE kind = $1 AND key = $2`, kind, key)
	tx.signal(topicLeases)
}

// Job is one claim on a task. Its transactions commit only while the claim holds.
type Job struct {
	Key     string
	Payload []byte
	// Hint is what [Tx.Start] had at hand, to save a read. It is not stored, so it may be nil.
	Hint []byte
	// Attempt counts claims, and fences out earlier ones.
	Attempt int
	// Failures counts the attempts used up before this one.
	Failures int
	// Due is when the job became due.
	Due time.Time
	// Log is where the job's fate is reported. Work may add fields to it.
	Log zerolog.Logger

	ledger   *Ledger
	id       int64
	kind     string
	progress atomic.Pointer[string]
	// takenOver is true if the previous holder's lease ran out.
	takenOver bool
	// alone is true for a job that may be what kills workers.
	alone bool
	// finished is true once a commit has removed the job, or ended its turn.
	finished bool
	// leaseEnd is when the lease ends, unless it is renewed.
	leaseEnd atomic.Pointer[time.Time]
}

// Transact commits change, which may be nil, only if the job is still this
// worker's. The fence comes last, so the job's row is locked only during the
// commit, and after any row that change locks.
func (j *Job) Transact(ctx context.Context, change func(*Tx) error) error {
	return j.ledger.Transact(ctx, func(tx *Tx) error {
		tx.job = j
		if change != nil {
			if err := change(tx); err != nil {
				return err
			}
		}
		done := tx.complete && tx.repeat.IsZero()
		tx.Queue(`SELECT fence($1, $2, $3)`, j.id, j.Attempt, done)
		if tx.checkpoint != nil {
			tx.Queue(`UPDATE jobs SET payload = $2 WHERE id = $1`, j.id, tx.checkpoint)
		}
		if !tx.repeat.IsZero() {
			tx.Queue(`UPDATE jobs SET due_at = $2, leased = false, failures = 0, attempt = attempt + 1 WHERE id = $1`, j.id, tx.repeat)
			tx.signal(j.kind)
		}
		tx.OnCommit(func() { j.finished = done || !tx.repeat.IsZero() })
		return nil
	})
}

// Complete is [Job.Transact], and removes the job in the same commit.
func (j *Job) Complete(ctx context.Context, change func(*Tx) error) error {
	return j.Transact(ctx, func(tx *Tx) error {
		tx.complete = true
		if change == nil {
			return nil
		}
		return change(tx)
	})
}

// Repeat ends this turn of a recurring job, and makes it due again.
func (j *Job) Repeat(ctx context.Context, due time.Time) error {
	return j.Transact(ctx, func(tx *Tx) error {
		tx.RepeatJob(due)
		return nil
	})
}

// RepeatJob makes a job's transaction end its turn, as [Job.Repeat] does.
func (tx *Tx) RepeatJob(due time.Time) { tx.repeat = due }

// Checkpoint makes a job's transaction replace its payload, for a later attempt to go on from.
func (tx *Tx) Checkpoint(payload []byte) { tx.checkpoint = payload }

// sessionName marks an attempt's long transactions, for its successor to end.
func (j *Job) sessionName(attempt int) string {
	return fmt.Sprintf("datacall job %d.%d", j.id, attempt)
}
