package calls_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/model"
)

var openGates = policy.Rule{Gates: policy.Gates, AnyPattern: true}

func hashes(rows int) string {
	return fmt.Sprintf(`SELECT md5(n::text) FROM generate_series(1, %d) n`, rows)
}

func (c *carrier) awaitBackends(condition string, want int) {
	c.t.Helper()
	conn := localtest.Connect(c.t, c.db.SuperuserURL)
	c.eventually(func() error {
		var got int
		err := conn.QueryRow(c.t.Context(), `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND `+condition).
			Scan(&got)
		if err == nil && got != want {
			return fmt.Errorf("%d backends have %s", got, condition)
		}
		return err
	})
}

func TestEveryChangeOfStateIsOnTheTrail(t *testing.T) {
	c := newCarrier(t)
	c.offer("c", "SELECT 1")
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	c.pass("c", messages.StateHeld, messages.ActionRerun)
	c.pass("c", messages.StateHeld, messages.ActionSend)
	c.pass("c", messages.StateSent, messages.ActionRerun)
	get(c.try("c", messages.StateHeld, messages.ActionDecline, model.Decision{Reason: "still wrong"}))(t)
	c.pass("c", messages.StateDeclined, messages.ActionRerun)
	var states []messages.State
	for _, run := range c.pass("c", messages.StateHeld, messages.ActionSend).Runs {
		states = append(states, run.State)
	}
	equal(t, "runs", fmt.Sprint(states), "[superseded superseded declined sent]")
	equal(t, "trail", strings.ReplaceAll(c.trail("c"), " start finish", ""),
		"offer approve rerun replace send delete rerun decline delete rerun send replace")
	equal(t, "messages of the one result left", c.resultMessages("c"), 2)
}

func TestStopEndsARunForGood(t *testing.T) {
	c := newCarrier(t, openGates)
	c.offer("c", `DO $$ BEGIN LOOP BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN NULL; END; END LOOP; END $$; SELECT 1`)
	c.awaitBackends(`wait_event = 'PgSleep'`, 1)
	stopped := get(c.try("c", messages.StateRunning, messages.ActionStop, model.Decision{Reason: "too heavy"}))(t)
	equal(t, "error", stopped.CurrentRun().Error, "Stopped by ann: too heavy")
	c.awaitBackends(`wait_event = 'PgSleep'`, 0)
	c.pass("c", messages.StateFailed, messages.ActionStop)
	equal(t, "trail", c.trail("c"), "offer approve start stop")
	equal(t, "jobs", localtest.Value[int](t, c.db.WorkerURL, `SELECT count(*) FROM datacall.jobs WHERE kind = 'call_run'`), 0)

	c.offer("done", "SELECT 1")
	_, err := c.try("done", messages.StateSent, messages.ActionStop, model.Decision{})
	refused(t, err, "cannot stop a call that is sent")
}

func TestAResultLargerThanItsStreamIsNotSent(t *testing.T) {
	c := newCarrier(t, openGates)
	c.offer("large", hashes(150_000))
	_, err := c.try("large", messages.StateHeld, messages.ActionSend, model.Decision{})
	refused(t, err, "node carriers add acme --max-bytes")
	equal(t, "messages", c.resultMessages("large"), 0)
}

func TestResendDoublesNothing(t *testing.T) {
	c := newCarrier(t, openGates)
	c.offer("c", hashes(80_000))
	c.await("c", messages.StateSent)
	whole := c.resultMessages("c")
	out := get(c.js.Stream(t.Context(), subjects.OutStream()))(t)
	must(t, out.Purge(t.Context(), jetstream.WithPurgeSubject(subjects.PagePrefix("c", 1, 1)+"2")))
	equal(t, "messages with a page lost", c.resultMessages("c"), whole-1)
	c.notice(messages.Notice{Kind: messages.NoticeResend, CallID: "c", Version: 1})
	equal(t, "messages after a resend", c.resultMessages("c"), whole)
}

func TestAColumnWithheldSinceARunBeganDoesNotLeave(t *testing.T) {
	c := newCarrier(t)
	expose := func(request hds.ExposeRequest) {
		request.Tables = []string{"agent"}
		get(hds.Expose(t.Context(), c.db.AdminURL, c.db.Setup(), request))(t)
	}
	localtest.Exec(t, c.db.AdminURL, `CREATE TABLE openidl_base.agent AS SELECT 1 AS code, 'Jane Roe' AS name`)
	expose(hds.ExposeRequest{Allow: []string{"name"}})
	// The test's own lock keeps one run waiting, after it has read the column.
	locker := localtest.Connect(t, c.db.SuperuserURL)
	get(locker.Exec(t.Context(), `SELECT pg_advisory_lock(1)`))(t)
	for id, sql := range map[string]string{
		"held": `SELECT name FROM agent`, "other": `SELECT code FROM agent`,
		"running": `SELECT name FROM agent; SELECT pg_advisory_xact_lock(1)::text`,
	} {
		c.offer(id, sql)
		c.pass(id, messages.StateOffered, messages.ActionApprove)
	}
	c.await("held", messages.StateHeld)
	c.await("other", messages.StateHeld)
	c.awaitBackends(`wait_event = 'advisory'`, 1)
	expose(hds.ExposeRequest{Withhold: []string{"name"}})
	get(locker.Exec(t.Context(), `SELECT pg_advisory_unlock(1)`))(t)

	equal(t, "the run's failure", c.await("running", messages.StateFailed).CurrentRun().Failure.SQLState, "42501")
	_, err := c.try("held", messages.StateHeld, messages.ActionSend, model.Decision{Stale: true})
	refused(t, err, "no longer exposed")
	c.pass("other", messages.StateHeld, messages.ActionSend)
}

func TestEventsOfAnotherSignerOpenNoGate(t *testing.T) {
	c := newCarrier(t, policy.Rule{Gates: []messages.Action{messages.ActionSend}, AnyPattern: true})
	c.offer("c", "SELECT 1")
	c.resultMessages("c")
	stranger := get(messages.NewSigner(get(get(nkeys.CreateUser())(t).Seed())(t)))(t)
	for i, state := range []messages.State{messages.StateApproved, messages.StateSent, messages.StateReleased} {
		header, body := stranger.SignEvent(messages.SignedEvent{Event: messages.Event{
			Org: "acme", CallID: "c", Seq: i + 2, Kind: messages.EventState, Version: 1, Run: 1, State: state, At: time.Now(),
		}})
		if i > 0 {
			header.Set(messages.HeaderKey, c.SigningKey())
		}
		get(c.js.PublishMsg(t.Context(), &nats.Msg{Subject: subjects.Events("c"), Header: nats.Header(header), Data: body}))(t)
	}
	c.reconcile()
	equal(t, "trail", c.trail("c"), "offer doubt")

	// They may be the carrier's own, from before a change of key. So their numbers are not used, and policy leaves the call to a person.
	equal(t, "the next run", c.pass("c", messages.StateOffered, messages.ActionApprove).Run, 2)
	c.await("c", messages.StateHeld)
	equal(t, "the next event", get(c.Audit(t.Context(), "c"))(t).Entries[2].Details().Event.Seq, 5)
	equal(t, "messages", c.resultMessages("c"), 0)
}

func TestALostCallComesBackFromItsEventsAndMatchingPages(t *testing.T) {
	c := newCarrier(t, openGates)
	for _, id := range []string{"whole", "changed"} {
		c.offer(id, "SELECT 1")
		c.await(id, messages.StateSent)
		equal(t, "messages", c.resultMessages(id), 2)
	}
	localtest.Exec(t, c.db.WorkerURL, `SET search_path = datacall;
		DELETE FROM calls; DELETE FROM call_versions; DELETE FROM call_bodies; DELETE FROM call_outcomes; DELETE FROM audit; DELETE
		FROM parts`)
	get(c.js.Publish(t.Context(), subjects.PagePrefix("changed", 1, 1)+"1", []byte("another page")))(t)
	c.reconcile()
	equal(t, "a changed result is kept", c.await("changed", messages.StateSent).CurrentRun().Kept, false)
	must(t, get(c.Result(t.Context(), ann, "whole", model.Target{}, ""))(t).Verify(t.Context()))
	equal(t, "pages", localtest.Value[int](t, c.db.WorkerURL, `SELECT count(*) FROM datacall.parts`), 1)
	c.pass("changed", messages.StateSent, messages.ActionWithhold)
	equal(t, "messages once withheld", c.resultMessages("changed"), 0)

	c.offer("whole", "SELECT 'another pattern'")
	equal(t, "refusal", get(c.Refused(t.Context()))(t).Refused[0].Code, messages.CodeConflict)
	_, err := c.try("whole", messages.StateSent, messages.ActionRerun, model.Decision{})
	refused(t, err, "was lost in a restore")
	c.offer("whole", "SELECT 1")
	equal(t, "stale", c.pass("whole", messages.StateSent, model.ActionRecheck).Stale, false)
	equal(t, "the next run", c.pass("whole", messages.StateSent, messages.ActionRerun).Run, 2)
}

func TestALostCallGetsItsSignatureBackWithItsBody(t *testing.T) {
	c := newCarrier(t)
	requester := get(messages.NewSigner(get(get(nkeys.CreateUser())(t).Seed())(t)))(t)
	body := messages.Encode(&messages.Call{ID: "c", Version: 1, Pattern: &messages.Pattern{Extract: "SELECT 1"}})
	offer := func() {
		must(t, c.Receive(t.Context(), subjects.In("c", messages.InboundCall), body, requester.SignCall("acme", body)))
	}
	offer()
	c.resultMessages("c")
	localtest.Exec(t, c.db.WorkerURL, `SET search_path = datacall;
		DELETE FROM calls; DELETE FROM call_versions; DELETE FROM call_bodies; DELETE FROM audit`)
	c.reconcile()
	equal(t, "from its events alone", c.await("c", messages.StateOffered).SignerKey, "")
	offer()
	equal(t, "once it is given again", c.await("c", messages.StateOffered).SignerKey, requester.Key())
}
