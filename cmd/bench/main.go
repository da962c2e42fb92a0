// Bench runs each workload beside its floor and its peer, on one stack and in
// one run, checks that their answers agree, and prints medians, ratios and peak
// memory. It needs Linux, Postgres with pgbench, npm and pgloader.
//
//	go -C cmd/bench run . [-seed N] [-rows N] [-runs N] [WORKLOAD]…
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
)

type workload struct {
	name string
	run  func(*bench)
}

var workloads = []workload{
	{"export", (*bench).export},
	{"shapes", (*bench).shapes},
	{"combine", (*bench).combine},
	{"report", (*bench).report},
	{"scans", (*bench).reportsBesideScans},
	{"isolation", (*bench).isolation},
	{"checks", (*bench).checks},
	{"explain", (*bench).explain},
	{"diff", (*bench).diff},
	{"quarter", (*bench).quarter},
	{"quarter-partitioned", (*bench).partitionedQuarter},
	{"load", (*bench).load},
	{"feed", (*bench).feeds},
	{"plan", (*bench).statisticalPlan},
	{"lookup", (*bench).lookup},
	{"load-shapes", (*bench).loadShapes},
	{"load-edits", (*bench).loadEdits},
	{"lines", (*bench).lines},
	{"upserts", (*bench).upserts},
	{"schedules", (*bench).schedules},
	{"formats", (*bench).formats},
	{"forms", (*bench).forms},
	{"elements", (*bench).elements},
	{"surveys", (*bench).surveys},
	{"records", (*bench).records},
	{"snapshots", (*bench).snapshots},
	{"tokens", (*bench).tokens},
	{"console", (*bench).console},
	{"small", (*bench).smallCalls},
	{"commands", (*bench).commands},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	debug.SetGCPercent(800) // This process plays the node and River, and its small heap would be collected constantly.
	b := &bench{ctx: ctx}
	flag.Uint64Var(&b.seed, "seed", 1, "which data to generate")
	flag.IntVar(&b.rows, "rows", 1_000_000, "the size of the large workloads")
	flag.IntVar(&b.runs, "runs", 5, "timed runs of each contender; more than one follow a warm-up")
	flag.BoolVar(&b.peers, "peers", true, "run the peers too")
	flag.Parse()
	if err := b.runAll(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// failure is what check panics with. Any error ends the whole run, so the workloads need not pass them up.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// catch returns the failure that ended work, if any.
func catch(work func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			failed, ok := cause.(failure)
			if !ok {
				panic(cause)
			}
			err = failed.error
		}
	}()
	work()
	return nil
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// agree ends the run if two contenders did not give the same answer.
func agree[T comparable](what string, got, want T) {
	if got != want {
		check(fmt.Errorf("%s: got %v, want %v", what, got, want))
	}
}

func (b *bench) runAll(names []string) error {
	chosen := workloads
	if len(names) > 0 {
		chosen = slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !slices.Contains(names, w.name) })
	}
	if len(chosen) < len(names) {
		return fmt.Errorf("%v has a name that is not a workload", names)
	}
	defer b.stop()
	return catch(func() {
		b.start()
		fmt.Printf("seed %d, %d rows, median of %d runs, Postgres %s\n", b.seed, b.rows, b.runs, b.value("SHOW server_version"))
		for _, w := range chosen {
			w.run(b)
		}
	})
}
