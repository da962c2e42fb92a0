// Package localtest gives tests real servers: one Postgres per test binary with
// a database per test, and a NATS server per test.
//
//	func TestMain(m *testing.M) { localtest.Main(m) }
package localtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/datacall/datacall/deploy/local"
)

// shared is the test binary's Postgres.
var shared struct {
	managed   atomic.Bool
	databases atomic.Int64

	start    sync.Once
	dir      string
	postgres *local.Postgres
	err      error
}

// Main runs the tests, removes the shared Postgres and exits. Call it from TestMain.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is Main that returns the exit code. It takes a *testing.M, or a wrapper of one.
func Run(m interface{ Run() int }) int {
	shared.managed.Store(true)
	code := m.Run()
	var err error
	if shared.postgres != nil {
		// The data is about to go, so a checkpoint would be wasted.
		err = errors.Join(shared.postgres.Crash(), shared.postgres.Stop())
	}
	if err := errors.Join(err, os.RemoveAll(shared.dir)); err != nil {
		fmt.Fprintln(os.Stderr, "localtest:", err)
		return max(code, 1)
	}
	return code
}

// Postgres returns the shared server, started on first use. A test that stops
// or crashes a server takes its own from NewPostgres.
func Postgres(t testing.TB) *local.Postgres {
	t.Helper()
	if !shared.managed.Load() {
		t.Fatal("call localtest.Main from TestMain, so that the server is removed at the end")
	}
	shared.start.Do(func() {
		shared.dir, shared.err = os.MkdirTemp("", "datacall-test-")
		if shared.err == nil {
			shared.postgres, shared.err = local.StartPostgres(context.Background(), local.PostgresOptions{Dir: shared.dir})
		}
	})
	check(t, shared.err)
	return shared.postgres
}

// NewPostgres starts a server for this test alone.
func NewPostgres(t testing.TB) *local.Postgres {
	t.Helper()
	postgres, err := local.StartPostgres(t.Context(), local.PostgresOptions{Dir: t.TempDir()})
	check(t, err)
	t.Cleanup(func() { check(t, postgres.Stop()) })
	return postgres
}

// NewHDS returns a fresh, initialised and hardened database with roles of its own.
func NewHDS(t testing.TB) *local.Database {
	t.Helper()
	database, err := Postgres(t).CreateHDS(t.Context(), nextDatabaseName())
	check(t, err)
	return database
}

// NewDatabase returns a fresh database on which hds.Init has not run.
func NewDatabase(t testing.TB) *local.Database {
	t.Helper()
	database, err := Postgres(t).CreateDatabase(t.Context(), nextDatabaseName())
	check(t, err)
	return database
}

func nextDatabaseName() string { return fmt.Sprintf("test%d", shared.databases.Add(1)) }

// NewNATS starts a JetStream server for this test alone.
func NewNATS(t testing.TB) *local.NATS {
	t.Helper()
	nats, err := local.StartNATS(local.NATSOptions{Dir: t.TempDir()})
	check(t, err)
	t.Cleanup(func() { check(t, nats.Stop()) })
	return nats
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
