package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/messages"
)

const (
	smallQuery  = "SELECT count(*) FROM small"
	atOnce      = 8
	burstCalls  = 4000
	singleCalls = 300
)

func (b *bench) smallCalls() {
	b.value("CREATE TABLE small AS SELECT n FROM generate_series(1, 100) n", "ANALYZE small")
	b.output(b.datacall("expose", "small"))
	b.restartWorker("-o", fmt.Sprint("calls.concurrency=", atOnce))
	pattern := &messages.Pattern{Extract: smallQuery}
	call := func() { b.answer(b.nextCall(), pattern, nil) }

	// Latency comes first, on a ledger that is not being vacuumed after a burst.
	fmt.Printf("\nOne small call on an idle worker, %d times\n", singleCalls)
	floor := b.pgbench(1)
	line("pgbench, the query alone", short(time.Duration(float64(time.Second)/floor)), "", "")
	latency("datacall, publish to manifest", call)
	id := b.nextCall()
	b.answer(id, pattern, nil)
	agree("a small call", b.output(b.datacall("node", "results", id, "--format", "csv")), "count\n100\n")
	var job func()
	if b.peers {
		var stop func()
		job, stop = b.startRiver()
		defer stop()
		latency("River, insert to completion", job)
	}

	fmt.Printf("\nSmall calls with the gates open, %d at a time\n", atOnce)
	floor = b.pgbench(atOnce)
	rate := func(name string, perSecond float64, peak int64) {
		line(name, fmt.Sprintf("%.0f/s", perSecond), fmt.Sprintf("%.3f ×", perSecond/floor), megabytes(peak))
	}
	rate("pgbench, the query alone", floor, 0)
	rate("datacall", throughput(call), b.workerPeak())
	if b.peers {
		rate("River, 1 ms cooldown, JobCompleteTx", throughput(job), 0)
	}
}

// smallCallsDuring shows whether large work, done over and over, holds up small calls.
func (b *bench) smallCallsDuring(what string, work func()) {
	var done atomic.Bool
	var background errgroup.Group
	background.Go(func() error {
		return catch(func() {
			for !done.Load() {
				work()
			}
		})
	})
	latency("a small call during "+what, func() { b.answer(b.nextCall(), &messages.Pattern{Extract: "SELECT 1"}, nil) })
	done.Store(true)
	check(background.Wait())
}

func latency(name string, do func()) {
	times := make([]time.Duration, singleCalls+20)
	for i := range times {
		time.Sleep(10 * time.Millisecond)
		started := time.Now()
		do()
		times[i] = time.Since(started)
	}
	line(name, short(percentile(times[20:], 50)), "p99", short(percentile(times[20:], 99)))
}

func throughput(do func()) float64 {
	var group errgroup.Group
	started := time.Now()
	for range atOnce {
		group.Go(func() error {
			return catch(func() {
				for range burstCalls / atOnce {
					do()
				}
			})
		})
	}
	check(group.Wait())
	return burstCalls / time.Since(started).Seconds()
}

func (b *bench) pgbench(clients int) float64 {
	printed := b.output(exec.CommandContext(b.ctx, "pgbench", "-n", "-M", "extended", "-T", "2", "-c", fmt.Sprint(clients),
		"-f", b.writeText("small.sql", smallQuery), os.Getenv("DATACALL_ADMIN_URL")))
	return must(strconv.ParseFloat(regexp.MustCompile(`tps = ([0-9.]+)`).FindStringSubmatch(printed)[1], 64))
}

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
			if err := tx.QueryRow(ctx, "INSERT INTO river.answers SELECT $1, ("+smallQuery+") RETURNING answer", job.Args.Number).Scan(&answer); err != nil {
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
