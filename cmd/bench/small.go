package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/messages"
)

const (
	smallQuery  = "SELECT count(*) FROM small"
	atOnce      = 8
	burstCalls  = 2400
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
	line("pgbench, the query alone", fmt.Sprintf("%.0f/s", b.pgbench(atOnce)), "", "")
	contenders := []contender{{name: "datacall", run: func() int64 {
		burst(call)
		return b.workerPeak()
	}}}
	if b.peers {
		// It is not marked as a peer, since it is quick enough to take every turn.
		contenders = append(contenders, contender{name: "River, 1 ms cooldown, JobCompleteTx", run: func() int64 {
			burst(job)
			return 0
		}})
	}
	timings := b.time(contenders...)
	for _, t := range timings {
		line(
			t.name,
			fmt.Sprintf("%.0f/s", burstCalls/t.median.Seconds()),
			ratio(timings[len(timings)-1].median, t.median),
			megabytes(t.peak),
		)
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

func burst(do func()) {
	var group errgroup.Group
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
}

func (b *bench) pgbench(clients int) float64 {
	printed := b.output(exec.CommandContext(b.ctx, "pgbench", "-n", "-M", "extended", "-T", "2", "-c", fmt.Sprint(clients),
		"-f", b.writeText("small.sql", smallQuery), os.Getenv("DATACALL_ADMIN_URL")))
	return must(strconv.ParseFloat(regexp.MustCompile(`tps = ([0-9.]+)`).FindStringSubmatch(printed)[1], 64))
}
