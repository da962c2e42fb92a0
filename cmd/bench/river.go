package main

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

type smallJob struct{ Number int64 }

func (smallJob) Kind() string { return "small" }

// startRiver returns a function that inserts a job and waits for its commit. The
// job runs the query, and stores the answer in the transaction that completes it.
func (b *bench) startRiver() (do, stop func()) {
	b.value("CREATE SCHEMA river", "CREATE TABLE river.answers (number bigint PRIMARY KEY, answer bigint)")
	pool := must(pgxpool.New(b.ctx, os.Getenv("DATACALL_ADMIN_URL")+"&pool_max_conns=20"))
	driver, quiet := riverpgxv5.New(pool), slog.New(slog.DiscardHandler)
	must(must(rivermigrate.New(driver, &rivermigrate.Config{Schema: "river", Logger: quiet})).Migrate(b.ctx, rivermigrate.DirectionUp, nil))

	var waiting sync.Map
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[smallJob]) error {
		var answer int64
		err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			if err := tx.QueryRow(ctx, "INSERT INTO river.answers SELECT $1, ("+smallQuery+") RETURNING answer", job.Args.Number).
				Scan(&answer); err != nil {
				return err
			}
			_, err := river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job)
			return err
		})
		done, _ := waiting.LoadAndDelete(job.Args.Number)
		done.(chan int64) <- answer
		return err
	}))
	queue := must(river.NewClient(driver, &river.Config{
		Schema: "river", Logger: quiet, Workers: workers, FetchCooldown: time.Millisecond, FetchPollInterval: 10 * time.Millisecond,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: atOnce}},
	}))
	check(queue.Start(b.ctx))
	var number atomic.Int64
	do = func() {
		job, done := smallJob{number.Add(1)}, make(chan int64, 1)
		waiting.Store(job.Number, done)
		must(queue.Insert(b.ctx, job, nil))
		agree("a River job", <-done, 100)
	}
	return do, func() {
		_ = queue.Stop(b.ctx)
		pool.Close()
	}
}
