package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker/ledger"
)

func TestMain(m *testing.M) { localtest.Main(m) }

// The lease is long, so that anything which waited for a poll would time out.
var options = ledger.Options{Lease: time.Hour, RetryDelay: time.Millisecond, Connections: 4}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string) *ledger.Ledger {
	l, err := ledger.Open(t.Context(), url, options, zerolog.Nop())
	must(t, err)
	t.Cleanup(l.Close)
	return l
}

func run(t *testing.T, l *ledger.Ledger, kinds ...ledger.Kind) {
	var running sync.WaitGroup
	running.Go(func() { l.Run(t.Context(), kinds...) })
	t.Cleanup(running.Wait)
}

func change(t *testing.T, l *ledger.Ledger, edit func(*ledger.Tx)) {
	t.Helper()
	must(t, l.Transact(t.Context(), func(tx *ledger.Tx) error {
		edit(tx)
		return nil
	}))
}

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(40 * time.Second):
		t.Fatal("nothing happened")
	}
	return value
}

// await asks until something has come about that sends no signal.
func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
	defer cancel()
	for !happened() {
		if ctx.Err() != nil {
			t.Fatalf("waited in vain for %s", what)
		}
		runtime.Gosched()
	}
}

func TestWorkersStartingTogetherMigrateOnce(t *testing.T) {
	url := localtest.NewHDS(t).WorkerURL
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			l, err := ledger.Open(t.Context(), url, options, zerolog.Nop())
			if err == nil {
				l.Close()
			}
			return err
		})
	}
	must(t, group.Wait())

	l, step := open(t, url), &fstest.MapFile{Data: []byte("-- +goose Up\nSELECT 1;")}
	must(t, l.Migrate(t.Context(), "x", fstest.MapFS{"migrations/1_a.sql": step, "migrations/2_b.sql": step}))
	if err := l.Migrate(t.Context(), "x", fstest.MapFS{"migrations/1_a.sql": step}); !strings.Contains(fmt.Sprint(err), "upgrade") {
		t.Fatalf("an older program opened a newer ledger: %v", err)
	}
}

func TestOnlyOrdinaryErrorsUseUpAttempts(t *testing.T) {
	url := localtest.NewHDS(t).WorkerURL
	plain := errors.New("plain")
	scripts := map[string][]error{
		"exhausted": {plain, ledger.Outage(plain), ledger.Interrupted(plain), plain, ledger.Outage(plain), plain},
		"permanent": {plain, ledger.Permanent(plain)},
		"breaking":  slices.Repeat([]error{ledger.Interrupted(plain)}, 23),
		"panicking": {},
	}
	ended := make(chan string, len(scripts))
	run(t, open(t, url), ledger.Kind{
		Name: "k", Concurrency: 2, Attempts: 3,
		Work: func(_ context.Context, job *ledger.Job) error { return scripts[job.Key][job.Attempt-1] },
		GiveUp: func(_ context.Context, tx *ledger.Tx, job *ledger.Job, _ error) error {
			tx.OnCommit(func() { ended <- fmt.Sprint(job.Key, " ", job.Attempt) })
			return nil
		},
	})
	// Scheduled by another worker, which has only NOTIFY to say so.
	scheduler := open(t, url)
	run(t, scheduler)
	var got []string
	for key := range scripts {
		change(t, scheduler, func(tx *ledger.Tx) { tx.Schedule(ledger.Task{Kind: "k", Key: key}) })
		got = append(got, next(t, ended))
	}
	slices.Sort(got)
	if want := "[breaking 23 exhausted 6 panicking 3 permanent 2]"; fmt.Sprint(got) != want {
		t.Fatalf("got %v, want %s", got, want)
	}
}

func TestStaleHolderCannotCommit(t *testing.T) {
	url := localtest.NewHDS(t).WorkerURL
	l := open(t, url)
	started := make(chan int)
	resume := make(chan struct{})
	committed := make(chan error)
	run(t, l, ledger.Kind{Name: "k", Concurrency: 1, Work: func(ctx context.Context, job *ledger.Job) error {
		started <- job.Attempt
		<-resume
		err := job.Complete(context.WithoutCancel(ctx), func(tx *ledger.Tx) error {
			tx.Queue(`INSERT INTO facts VALUES ($1, '')`, fmt.Sprint("by ", job.Attempt))
			return nil
		})
		committed <- err
		return err
	}})
	change(t, l, func(tx *ledger.Tx) { tx.Schedule(ledger.Task{Kind: "k"}) })
	next(t, started)
	change(t, l, func(tx *ledger.Tx) { tx.Schedule(ledger.Task{Kind: "k"}) })
	close(resume)
	if err := next(t, committed); !errors.Is(err, ledger.ErrLeaseLost) {
		t.Fatalf("the stale attempt got %v", err)
	}
	successor := next(t, started)
	must(t, next(t, committed))
	if got := localtest.Value[string](t, url, `SELECT string_agg(name, ',') FROM datacall.facts`); got != fmt.Sprint("by ", successor) {
		t.Fatalf("committed: %s", got)
	}
}

func TestStartClaimsWithTheCommitOnlyWhileASlotIsFree(t *testing.T) {
	l := open(t, localtest.NewHDS(t).WorkerURL)
	started, finish := make(chan string, 1), make(chan struct{})
	run(t, l, ledger.Kind{Name: "k", Concurrency: 1, Work: func(ctx context.Context, job *ledger.Job) error {
		started <- job.Key + " " + string(job.Hint)
		select {
		case <-finish:
		case <-ctx.Done():
		}
		return nil
	}})
	// The slot is not free while the worker looks for due jobs.
	startDirectly := func() {
		for range 100 {
			await(t, "a free slot", func() bool { return l.FreeSlots("k") == 1 })
			change(t, l, func(tx *ledger.Tx) { tx.Start("k", "direct", []byte("hint")) })
			if next(t, started) == "direct hint" {
				return
			}
			finish <- struct{}{}
		}
		t.Fatal("no job was claimed with its commit")
	}
	startDirectly()
	change(t, l, func(tx *ledger.Tx) { tx.Start("k", "queued", []byte("hint")) })
	finish <- struct{}{}
	if got := next(t, started); got != "queued " {
		t.Fatalf("with no slot free, got %q", got)
	}
	finish <- struct{}{}

	await(t, "a free slot", func() bool { return l.FreeSlots("k") == 1 })
	err := l.Transact(t.Context(), func(tx *ledger.Tx) error {
		tx.Start("k", "rolled back", nil)
		tx.Queue(`SELECT 1 / 0`)
		return nil
	})
	if err == nil {
		t.Fatal("a division by zero was committed")
	}
	startDirectly()
}
