//go:build unix

package faults

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/messages/streams"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

const (
	org      = "acme"
	subjects = messages.Subjects(org)
	lease    = time.Second
	patience = 2 * time.Minute
)

// rig is a carrier's servers, with the calls published so far.
type rig struct {
	t        *testing.T
	db       *local.Database
	observer *pgxpool.Pool
	js       jetstream.JetStream
	node     *node.Client
	// What workers connect to, which a test may point through a proxy.
	workerURL, patternURL, natsURL string
	workers                        []*process
	calls                          []call
}

// call is a pattern, and the query that gives the same rows directly.
type call struct{ id, pattern, direct string }

func newRig(t *testing.T, db *local.Database, natsURL string, replicas int) *rig {
	r := &rig{t: t, db: db, workerURL: db.WorkerURL, patternURL: db.PatternURL, natsURL: natsURL}
	localtest.Exec(t, db.AdminURL, `CREATE TABLE openidl_base.premium AS
		SELECT n % 7 AS territory, n / 100.0 AS premium_amount FROM generate_series(1, 200) n`)
	get(hds.Expose(t.Context(), db.AdminURL, db.Setup(), hds.ExposeRequest{Tables: []string{"premium"}}))(t)
	r.observer = get(pgxpool.New(context.Background(), db.SuperuserURL+"&search_path=openidl_base"))(t)
	t.Cleanup(r.observer.Close)
	connection := streams.Connection{URL: natsURL}
	conn := get(connection.Connect("test", nats.ReconnectWait(50*time.Millisecond)))(t)
	t.Cleanup(conn.Close)
	r.js = get(jetstream.New(conn))(t)
	r.node = get(node.Connect(connection, streams.Settings{Replicas: replicas}))(t)
	t.Cleanup(r.node.Close)

	// A short ack wait, so that what a killed worker had fetched comes again soon.
	eventually(t, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		if err := streams.Ensure(ctx, r.js, subjects, streams.Settings{Replicas: replicas}); err != nil {
			return err
		}
		consumer := jetstream.ConsumerConfig{Durable: messages.WorkerConsumer, AckWait: lease, MaxDeliver: -1}
		_, err := r.js.UpdateConsumer(ctx, subjects.InStream(), consumer)
		return err
	})
	return r
}

func (r *rig) environment() []string {
	return []string{
		"DATACALL_ORG=" + org, "DATACALL_NATS_URL=" + r.natsURL,
		"DATACALL_DATABASE_URL=" + r.workerURL, "DATACALL_PATTERN_URL=" + r.patternURL, "DATACALL_REHEARSAL_URL=" + r.db.RehearsalURL,
		"DATACALL_LEDGER_LEASE=" + lease.String(), "DATACALL_LEDGER_RETRY_DELAY=50ms", "DATACALL_SHUTDOWN_GRACE=100ms",
		"DATACALL_POLICY_RULES=[{gates: [approve, send], any_pattern: true}]",
	}
}

// The shapes of call: plain, through a scratch table that others have too, and of several pages.
func small(n int) call {
	sql := fmt.Sprintf(`SELECT territory, sum(premium_amount) + %d AS total FROM premium GROUP BY 1 ORDER BY 1`, n)
	return call{fmt.Sprint("small-", n), sql, sql}
}

func scratch(n int) call {
	sql := small(n).direct
	return call{fmt.Sprint("scratch-", n), "CREATE TABLE totals AS " + sql + "; SELECT * FROM totals ORDER BY 1", sql}
}

func large(n int) call {
	sql := fmt.Sprintf(`SELECT md5((n + %d)::text) FROM generate_series(1, 60000) n`, n)
	return call{fmt.Sprint("large-", n), sql, sql}
}

// slow is a call that pauses before its last statement, with its scratch table locked.
func slow(n int, pause time.Duration) call {
	c := scratch(n)
	c.pattern = strings.Replace(c.pattern, "; ", fmt.Sprintf("; DO $$ BEGIN PERFORM pg_sleep(%f); END $$; ", pause.Seconds()), 1)
	return c
}

// offer returns once the broker has the call.
func (r *rig) offer(c call) error {
	return retry(func() error {
		ctx, cancel := context.WithTimeout(r.t.Context(), 3*time.Second)
		defer cancel()
		return r.node.Publish(ctx, org, &messages.Call{ID: c.id, Version: 1, Pattern: &messages.Pattern{Extract: c.pattern}})
	})
}

func (r *rig) publish(calls ...call) {
	r.t.Helper()
	for _, c := range calls {
		r.calls = append(r.calls, c)
		must(r.t, r.offer(c))
	}
}

func (r *rig) count(sql string) (count int, err error) {
	err = r.observer.QueryRow(r.t.Context(), sql).Scan(&count)
	return count, err
}

func (r *rig) await(sql string, want int) {
	r.t.Helper()
	eventually(r.t, func() error {
		got, err := r.count(sql)
		return errors.Join(err, unless(got == want, "%s gives %d, want %d", sql, got, want))
	})
}

const (
	backends = `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND `
	sleeping = backends + `wait_event = 'PgSleep'`
)

// verify is what must hold after any fault. It stops the workers.
func (r *rig) verify() {
	r.t.Helper()
	r.await(`SELECT count(*) FROM datacall.call_versions WHERE state NOT IN ('approved', 'running')`, len(r.calls))
	r.await(`SELECT count(*) FROM datacall.call_outcomes WHERE run = 1`, len(r.calls))
	r.await(`SELECT count(*) FROM datacall.call_outcomes WHERE run <> 1`, 0)
	r.await(`SELECT count(*) FROM datacall.jobs WHERE kind IN ('call_run', 'call_replay')`, 0)
	for _, c := range r.calls {
		eventually(r.t, func() error { return r.compare(c) })
	}
	r.verifyNothingIsLeft()
}

// verifyNothingIsLeft stops the workers, and looks for what they should have cleared away.
func (r *rig) verifyNothingIsLeft() {
	r.t.Helper()
	r.await(`SELECT count(*) FROM datacall.outbox`, 0)
	r.await(`SELECT count(*) FROM datacall.parts p WHERE NOT EXISTS (SELECT FROM datacall.call_outcomes o WHERE o.bundle = p.bundle)`, 0)
	r.await(backends+`usename LIKE '%\_pattern' AND backend_xid IS NOT NULL`, 0)
	for _, p := range r.workers {
		if !p.dead() {
			p.awaitProbe(http.StatusOK)
			p.stop()
		}
	}
	r.await(backends+`usename ~ '_(worker|pattern|rehearsal)$'`, 0)
	r.await(`SELECT count(*) FROM pg_class WHERE relname = 'totals'`, 0)
}

// compare holds the node's copy to the manifest and to a direct query. A call with no direct query must have failed.
func (r *rig) compare(c call) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), 10*time.Second)
	defer cancel()
	events, err := r.node.Events(ctx, org, c.id)
	if err != nil {
		return err
	}
	var story strings.Builder
	for _, event := range events {
		fmt.Fprintf(&story, "%d:%s ", event.Seq, event.State)
	}
	if c.direct == "" {
		return unless(story.String() == "1:offered 2:approved 3:running 4:failed ", "%s has the events %s", c.id, &story)
	} else if story.String() != "1:offered 2:approved 3:running 4:held 5:sent " {
		return fmt.Errorf("%s has the events %s", c.id, &story)
	}
	return r.compareRows(ctx, c)
}

func (r *rig) compareRows(ctx context.Context, c call) error {
	delivery, err := r.node.Result(ctx, node.Published{Org: org, CallID: c.id}, 0)
	if err != nil {
		return err
	}
	var got, want strings.Builder
	if err := writers.WriteResult(ctx, &got, delivery.Result, writers.ResultOptions{Format: tabular.CSV}); err != nil {
		return err
	}
	err = r.observer.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		_, err := conn.Conn().PgConn().CopyTo(ctx, &want, "COPY ("+c.direct+") TO STDOUT (FORMAT csv, HEADER)")
		return err
	})
	return errors.Join(err, unless(got.String() == want.String(), "%s differs from a direct query", c.id))
}

func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func retry(check func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	must(t, retry(check))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// get unwraps a value and an error: get(f())(t).
func get[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		must(t, err)
		return value
	}
}
