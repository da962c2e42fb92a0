package worker_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

func TestCallWaitsAtEachGate(t *testing.T) {
	c := newCarrier(t)
	c.exec(`INSERT INTO personal_auto_policy (state, premium_amount) VALUES ('ND', 100.50), ('ND', 0.25), ('SD', NULL)`)
	c.publish(
		newCall("c1",
			`SELECT state, sum(premium_amount) AS premium FROM personal_auto_policy GROUP BY 1 ORDER BY 1; SELECT 1 AS none WHERE false`),
	)
	const want = "state,premium\nND,100.75\nSD,\nnone\n"

	c.awaitEvents("c1", "offered")
	c.pass("c1", messages.StateOffered, messages.ActionApprove)
	c.awaitEvents("c1", "offered approved running held")
	if _, err := c.node.Result(t.Context(), c.published("c1"), 0); !errors.As(err, new(*node.NoResultError)) {
		t.Fatalf("before the send, the node got %v", err)
	}
	var preview strings.Builder
	must(t, c.api.Rows(t.Context(), "c1", client.Preview{Format: tabular.CSV}, &preview))
	equal(t, "preview", preview.String(), want)

	sent := c.pass("c1", messages.StateHeld, messages.ActionSend)
	delivery, csv := c.receive("c1")
	equal(t, "result", csv, want)
	equal(t, "digest", delivery.Digest, sent.Digest)
	equal(t, "released before the gate", delivery.Released, false)

	c.pass("c1", messages.StateReceived, messages.ActionRelease)
	delivery, _ = c.receive("c1")
	equal(t, "released", delivery.Released, true)
	c.awaitEvents("c1", "offered approved running held sent received released")
	for line := range strings.Lines(c.logs.String()) {
		if strings.Contains(line, `"actor"`) {
			contains(t, line, `"call":"c1"`)
		}
	}
}

func TestALongRunSaysWhatItIsDoing(t *testing.T) {
	c := newCarrier(t, gatesOpen, func(config *worker.Config) { config.Ledger.Lease = 2 * time.Second })
	c.publish(newCall("long", "SELECT pg_sleep(600)"))
	c.awaitCall("long", func(call *client.Call) bool { return call.Progress == "running the pattern" })
	c.signedIn(client.Viewer).open("/console/calls/long").is(http.StatusOK, "Now running the pattern.")
	stopped := get(c.api.Decide(t.Context(), "long", messages.ActionStop, client.Decision{}))(t)
	equal(t, "progress of a run that has ended", stopped.Progress, "")
}

func TestLargeResultArrivesExactly(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	const rows = `SELECT n, md5(n::text) || E'"\\\n\u00e9' AS text, nullif(n % 3, 0) / 7.0 AS ratio FROM generate_series(1, 60000) n`
	c.publish(newCall("big", rows))
	delivery, csv := c.receive("big")
	var direct strings.Builder
	get(localtest.Connect(t, c.db.PatternURL).PgConn().CopyTo(t.Context(), &direct, "COPY ("+rows+") TO STDOUT (FORMAT csv, HEADER)"))(t)
	if delivery.PageCount() < 4 || csv != direct.String() {
		t.Fatalf("%d pages and %d bytes differ from COPY's %d bytes", delivery.PageCount(), len(csv), direct.Len())
	}
}

func TestPatternErrorStaysWithTheCarrier(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	c.publish(newCall("bad", "SELECT 1;\nSELECT\n  nonesuch FROM personal_auto_policy"))
	run := c.await("bad", messages.StateFailed).CurrentRun()
	equal(t, "place", fmt.Sprint(run.Failure.Script, " ", run.Failure.Statement, " ", run.Failure.Line), "extract 2 3")
	contains(t, run.Error, `column "nonesuch" does not exist`)
	equal(t, "attempts", run.Attempts, 1)
	failed := c.awaitEvents("bad", "offered approved running failed")[3]
	equal(t, "what the node is told", string(failed.Code)+failed.Reason, "run_failed")
	equal(t, "pages kept", c.count(`SELECT count(*) FROM datacall.parts`), 0)
}

func TestOtherHDSVersionIsRefusedWithTheReason(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	call := newCall("future", "SELECT 1")
	call.Pattern.Requires.HDS = "^9.0"
	c.publish(call)
	failed := c.awaitEvents("future", "offered approved running failed")[3]
	equal(t, "code", failed.Code, messages.CodeHDSVersion)
	contains(t, failed.Reason, "^9.0")
}

func TestPassingFaultsAreRetriedAndCounted(t *testing.T) {
	c := newCarrier(t, gatesOpen, func(config *worker.Config) { config.Calls.Attempts = 3 })
	for id, sql := range map[string]string{
		"deadlock": `DO $$ BEGIN RAISE 'again' USING ERRCODE = '40P01'; END $$; SELECT 1`,
		"suicide":  `SELECT pg_terminate_backend(pg_backend_pid())`,
	} {
		c.publish(newCall(id, sql))
		equal(t, id+" attempts", c.await(id, messages.StateFailed).CurrentRun().Attempts, 3)
		c.awaitEvents(id, "offered approved running failed")
	}
}

func TestConcurrencyIsBounded(t *testing.T) {
	c := newCarrier(t, gatesOpen, func(config *worker.Config) { config.Calls.Concurrency = 2 })
	for i := range 6 {
		c.publish(
			newCall(
				fmt.Sprint("n", i),
				`SELECT pg_sleep(0.1); SELECT count(*) <= 2 AS bounded FROM pg_stat_activity WHERE usename = current_user
					AND query LIKE '%pg_sleep%' AND xact_start IS NOT NULL`,
			),
		)
	}
	for i := range 6 {
		_, csv := c.receive(fmt.Sprint("n", i))
		contains(t, csv, "bounded\nt\n")
	}
}

func TestShutdownHandsARunBackWithoutUsingAnAttempt(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	c.exec(`INSERT INTO personal_auto_policy (months_covered) VALUES (600)`)
	c.publish(newCall("slow", `SELECT pg_sleep(months_covered)::text AS slept FROM personal_auto_policy`))
	c.awaitSleepers(1)
	c.stop()
	c.awaitSleepers(0)
	c.exec(`UPDATE personal_auto_policy SET months_covered = NULL`)
	c.start(func(config *worker.Config) { config.Ledger.Lease = time.Hour })
	equal(t, "attempts", c.await("slow", messages.StateSent).CurrentRun().Attempts, 1)
	c.awaitEvents("slow", "offered approved running held sent")
}

// awaitSleepers waits until that many patterns are inside pg_sleep.
func (c *carrier) awaitSleepers(want int) {
	c.t.Helper()
	conn := localtest.Connect(c.t, c.db.SuperuserURL)
	eventually(c.t, func() error {
		var got int
		err := conn.QueryRow(c.t.Context(), `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
			AND wait_event = 'PgSleep'`).
			Scan(&got)
		if err == nil && got != want {
			err = fmt.Errorf("%d patterns are sleeping, want %d", got, want)
		}
		return err
	})
}

func TestWorkerRefusesAPatternRoleThatCanWrite(t *testing.T) {
	c := newCarrier(t)
	c.stop()
	role := localtest.Value[string](t, c.db.PatternURL, "SELECT current_user")
	c.exec("GRANT UPDATE (state) ON personal_auto_policy TO " + role)
	_, err := worker.Open(t.Context(), c.config, zerolog.Nop())
	contains(t, fmt.Sprint(err), role, "personal_auto_policy")
}

func TestProbes(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	c.publish(newCall("m", "SELECT generate_series(1, 3)"))
	c.receive("m")
	c.await("m", messages.StateReleased)
	_, metrics := c.fetch("/metrics")
	contains(t, metrics, `datacall_calls{state="released"} 1`, `datacall_calls{state="held"} 0`, "datacall_sent_rows_total 3",
		"datacall_ready 1", "datacall_outbox_age_seconds")

	must(t, c.broker.Stop())
	eventually(t, func() error {
		if status, body := c.fetch("/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(body, "broker") {
			return fmt.Errorf("without the broker, /readyz is %d %s", status, body)
		}
		return nil
	})
	status, _ := c.fetch("/healthz")
	equal(t, "/healthz", status, http.StatusOK)
}

func TestResultWithExcludedRecordsWaitsWhateverThePolicy(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	c.exec(`INSERT INTO personal_auto_policy (months_covered) SELECT n % 30000 FROM generate_series(1, 30001) n`)
	// Pages are stored before the bad record is met, and one row is too large for any.
	c.publish(
		newCall(
			"c",
			`SELECT md5(months_covered::text), 1 / months_covered, repeat('x', 2000000 * (months_covered = 7)::int)
				FROM personal_auto_policy`,
		),
	)
	held := c.await("c", messages.StateHeld)
	equal(t, "excluded", held.Excluded, 2)
	contains(t, fmt.Sprint(held.CurrentRun().ExcludedRecords), "id=30000", "edit months-covered", "larger than a page")
	c.pass("c", messages.StateHeld, messages.ActionSend)
	delivery, _ := c.receive("c")
	equal(t, "manifest", fmt.Sprint(delivery.Excluded, delivery.Sets[0].Rows), "2 29999")
	equal(t, "pages kept", c.count(`SELECT count(*) FROM datacall.parts`), delivery.PageCount())
	c.awaitIntake()
	c.await("c", messages.StateReceived)
}

func TestSummaryOfEachColumn(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	c.publish(
		newCall(
			"c",
			`SELECT n, (n % 3 - 1) * 9.75 - (n = 9)::int * 100 AS amount, nullif(n % 2, 0)::text AS code, 10.0::float8 ^ (n % 30) AS f,
		CASE n WHEN 5 THEN 'Infinity' ELSE n::numeric END AS odd FROM generate_series(1, 1200) n`,
		),
	)
	c.await("c", messages.StateSent)
	var got strings.Builder
	for _, column := range get(c.api.Summary(t.Context(), "c", client.Target{}))(t).Sets[0].Columns {
		fmt.Fprintln(&got, column.Name, column.Nulls, column.Distinct, column.MoreDistinct, column.Min, column.Max, "="+column.Sum)
	}
	equal(t, "summary", got.String(), "n 0 1000 true 1 1200 =720600\namount 0 4 false -109.75 9.75 =-100.00\ncode 600 1 false 1 1 =\n"+
		"f 0 30 false 1 1e+29 =\nodd 0 1000 true 1 Infinity =\n")
}

// The first set's page is stored in the background, in the transaction that then compares the figures with earlier ones.
func TestMeasuredResultOfSeveralSetsKeepsEveryPage(t *testing.T) {
	c := newCarrier(t)
	c.exec(`INSERT INTO personal_auto_policy (policy_identifier, premium_amount) SELECT n, 10 FROM generate_series(1, 300) n`)
	c.publish(newCall("sets", `SELECT sum(premium_amount) AS premium FROM personal_auto_policy; SELECT count(*) FROM personal_auto_policy`))
	c.pass("sets", messages.StateOffered, messages.ActionApprove)
	sent := c.pass("sets", messages.StateHeld, messages.ActionSend)
	equal(t, "verdict", string(sent.CurrentRun().Disclosure.Verdict), "cleared")
	_, csv := c.receive("sets")
	equal(t, "result", csv, "premium\n3000\ncount\n300\n")
}
