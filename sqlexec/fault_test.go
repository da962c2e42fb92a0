package sqlexec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"go.uber.org/goleak"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/session"
)

// start runs a pattern in the background.
func (f fixture) start(ctx context.Context, sql string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := f.Run(ctx, extract(sql), nil, &recorder{})
		done <- err
	}()
	return done
}

func expectFault(t *testing.T, err error, want fault.Kind) {
	t.Helper()
	if err == nil || fault.Classify(err) != want {
		t.Errorf("got %v (%v), want a fault that is %v", err, fault.Classify(err), want)
	}
}

var sleeper = fmt.Sprintf(unstoppable, "perform pg_sleep(60);")

func TestAPatternCannotFakeAnOutage(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	for _, code := range []string{"57P01", "57P03", "08006"} {
		f.expectFailure(t, extract(fmt.Sprintf("do $$ begin raise 'x' using errcode = '%s'; end $$", code)), code)
	}
	for _, code := range []string{"40001", "53300"} {
		expectFault(t, <-f.start(t.Context(), fmt.Sprintf("do $$ begin raise 'x' using errcode = '%s'; end $$", code)), fault.Passing)
	}
	for range 10 {
		expectFault(t, <-f.start(t.Context(), "select pg_terminate_backend(pg_backend_pid()), pg_sleep(5)"), fault.Passing)
	}
	f.expectFailure(t, extract("select pg_cancel_backend(pg_backend_pid()), pg_sleep(5)"), "57014")
}

func TestADeadlockPassesAndQuotesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	gate := localtest.Connect(t, f.db.AdminURL)
	if _, err := gate.Exec(t.Context(), "SELECT pg_advisory_lock(1)"); err != nil {
		t.Fatal(err)
	}
	const crossed = "create table %s (); select pg_advisory_xact_lock_shared(1); create table %s (); select 'SECRET'"
	first, second := f.start(t.Context(), fmt.Sprintf(crossed, "a", "b")), f.start(t.Context(), fmt.Sprintf(crossed, "b", "a"))
	eventually(t, func() bool {
		return localtest.Value[int](t, f.db.SuperuserURL, inTransactionSQL+" AND wait_event = 'advisory'") == 2
	})
	if err := gate.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	err := errors.Join(<-first, <-second)
	expectFault(t, err, fault.Passing)
	if err.Error() != "the pattern met a passing database fault" {
		t.Errorf("got %v", err)
	}
}

func TestCancellingAndClosingEndTheBackend(t *testing.T) {
	db := localtest.NewHDS(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	f := open(t, db, session.Limits{})
	ctx, cancel := context.WithCancel(t.Context())
	for _, stop := range []func(){cancel, f.Close} {
		done := f.start(ctx, sleeper)
		awaitSleepers(t, db, 1)
		stop()
		if err := <-done; !errors.Is(err, context.Canceled) || fault.Classify(err) != fault.Interrupted {
			t.Errorf("got %v", err)
		}
		f.expectNoTransactions(t)
		ctx = t.Context()
	}
	expectFault(t, <-f.start(ctx, "select 1"), fault.Interrupted)
	expectFault(t, f.Ping(ctx), fault.Interrupted)
}

func TestServerFaults(t *testing.T) {
	t.Parallel()
	server := localtest.NewPostgres(t)
	db, err := server.CreateHDS(t.Context(), "faults")
	if err != nil {
		t.Fatal(err)
	}
	f := open(t, db, session.Limits{})
	during := func(fault func() error) error {
		done := f.start(t.Context(), sleeper)
		awaitSleepers(t, db, 1)
		if err := fault(); err != nil {
			t.Fatal(err)
		}
		return <-done
	}
	expectFault(t, during(func() error {
		localtest.Exec(t, db.SuperuserURL, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
		return nil
	}), fault.Passing)
	expectFault(t, during(func() error { return server.Restart(t.Context()) }), fault.Interrupted)
	expectFault(t, during(server.Crash), fault.Interrupted)
	expectFault(t, <-f.start(t.Context(), "select 1"), fault.Outage)
	expectFault(t, f.Ping(t.Context()), fault.Outage)

	// Sessions that died in the pool cost no attempt.
	for _, revive := range []func(context.Context) error{server.Start, server.Restart} {
		if err := errors.Join(revive(t.Context()), f.Ping(t.Context())); err != nil {
			t.Fatal(err)
		}
		f.expect(t, extract("select 1"), nil, "1")
	}
}

func TestClassifyOtherConnectionsErrors(t *testing.T) {
	for err, want := range map[error]fault.Kind{
		&pgconn.PgError{Code: "57P01"}: fault.Interrupted,
		&pgconn.PgError{Code: "53100"}: fault.Passing,
		&pgconn.PgError{Code: "23505"}: fault.Permanent,
		io.ErrUnexpectedEOF:            fault.Interrupted,
		syscall.ENOSPC:                 fault.Permanent,
	} {
		if got := fault.Classify(fmt.Errorf("keep the result: %w", err)); got != want {
			t.Errorf("%v is %v, want %v", err, got, want)
		}
	}
}
