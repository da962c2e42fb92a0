package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/calls"
	"github.com/datacall/datacall/worker/client"
)

func (c *carrier) decide(id string, action messages.Action, decision client.Decision) (*client.Call, error) {
	return c.api.Decide(c.t.Context(), id, action, decision)
}

func secondVersion(call *messages.Call) *messages.Call {
	call.Version = 2
	return call
}

// serveRoster answers call-outs as the node until the test ends.
func (c *carrier) serveRoster() {
	ready, stopped := make(chan struct{}), make(chan error, 1)
	go func() {
		stopped <- c.node.Serve(c.t.Context(), func() { close(ready) }, func(err error) { c.t.Log(err) })
	}()
	c.t.Cleanup(func() { must(c.t, <-stopped) })
	<-ready
}

func TestWholeConversationIsTheSamePushedOrPulled(t *testing.T) {
	for name, pull := range map[string]bool{"pushed": false, "pulled": true} {
		t.Run(name, func(t *testing.T) {
			c := newCarrier(t)
			c.exec(`INSERT INTO personal_auto_policy (premium_amount) VALUES (10)`)
			must(t, c.node.Enrol(t.Context(), node.Carrier{Org: "acme", Pull: pull, Key: get(c.api.Carrier(t.Context()))(t).SigningKey}))
			c.serveRoster()
			// exchange lets the carrier learn of what the node just said.
			exchange := func() {
				t.Helper()
				c.awaitIntake()
				if pull {
					equal(t, "fetched", get(c.api.Refresh(t.Context()))(t).Fetched, 1)
				}
				equal(t, "fetched again", get(c.api.Refresh(t.Context()))(t).Fetched, 0)
			}

			c.publish(&messages.Call{ID: "c", Version: 1, Name: "report"})
			exchange()
			signals := []messages.Action{messages.ActionLike, messages.ActionLike, messages.ActionUnlike, messages.ActionConsent}
			for _, action := range signals {
				c.pass("c", messages.StateDraft, action)
			}
			_, err := c.decide("c", messages.ActionApprove, client.Decision{})
			refused(t, err, http.StatusConflict, "is draft", "decline, like, unlike, consent")

			c.publish(secondVersion(newCall("c", `SELECT sum(premium_amount) AS premium FROM personal_auto_policy`)))
			exchange()
			equal(t, "consent carries over", c.pass("c", messages.StateOffered, messages.ActionApprove).Consented, true)
			c.pass("c", messages.StateHeld, messages.ActionSend)
			c.receive("c")
			exchange()

			c.exec(`UPDATE personal_auto_policy SET premium_amount = 12`)
			c.pass("c", messages.StateReceived, messages.ActionRerun)
			c.pass("c", messages.StateHeld, messages.ActionSend)
			delivery, csv := c.receive("c")
			equal(t, "result", fmt.Sprint(csv, delivery.Manifest.Run, delivery.Trusted), "premium\n12\n2 true")
			exchange()
			c.pass("c", messages.StateReceived, messages.ActionRelease)

			must(t, c.node.CloseCall(t.Context(), c.published("c"), messages.DispositionDelete, nil))
			exchange()
			c.awaitEvents("c", "draft like unlike consent offered superseded approved running held sent received "+
				"approved running held sent received released closed closed")
			equal(t, "outstanding", get(c.api.Refresh(t.Context()))(t).Outstanding, 0)
			equal(t, "the carrier's copies", c.count(`SELECT count(*) FROM datacall.parts`), 2)
			c.awaitResultMessages("c", 0)
		})
	}
}

// awaitResultMessages waits until the stream holds that many pages and manifests of a call.
func (c *carrier) awaitResultMessages(id string, want int) {
	c.t.Helper()
	_, js := c.raw()
	subjects := messages.Subjects(c.config.Org)
	eventually(c.t, func() error {
		info := get(
			get(js.Stream(c.t.Context(), subjects.OutStream()))(c.t).Info(c.t.Context(), jetstream.WithSubjectFilter(subjects.Results(id))),
		)(
			c.t,
		)
		if len(info.State.Subjects) != want {
			return fmt.Errorf("the stream holds %v, want %d", info.State.Subjects, want)
		}
		return nil
	})
}

func TestRefreshOnAnInterval(t *testing.T) {
	c := newCarrier(t, gatesOpen, func(config *worker.Config) { config.Calls.RefreshInterval = 50 * time.Millisecond })
	_, err := c.api.Refresh(t.Context())
	refused(t, err, http.StatusServiceUnavailable, "node serve")
	must(t, c.node.Enrol(t.Context(), node.Carrier{Org: "acme", Pull: true}))
	c.serveRoster()
	c.publish(newCall("c", "SELECT 1"))
	c.receive("c")
	c.await("c", messages.StateReleased)
}

func TestDecisionsBindToWhatWasShown(t *testing.T) {
	c := newCarrier(t)
	c.publish(newCall("c", "SELECT 1 AS v"))
	first := c.pass("c", messages.StateOffered, messages.ActionApprove)
	c.await("c", messages.StateHeld)
	c.publish(secondVersion(newCall("c", "SELECT clock_timestamp() AS v")))
	offered := c.await("c", messages.StateOffered)
	contains(t, offered.Precedent.Diff, "-SELECT 1 AS v", "+SELECT clock_timestamp() AS v")
	equal(t, "pages of the superseded version", c.count(`SELECT count(*) FROM datacall.parts`), 0)

	_, err := c.decide("c", messages.ActionApprove, client.Decision{})
	refused(t, err, http.StatusConflict, "--digest")
	_, err = c.decide("c", messages.ActionApprove, client.Decision{Digest: first.ApprovalDigest})
	refused(t, err, http.StatusConflict, "moved on")
	_, err = c.decide("c", messages.ActionSend, client.Decision{Target: client.Target{Version: 1}})
	refused(t, err, http.StatusConflict, "is superseded")

	c.pass("c", messages.StateOffered, messages.ActionApprove)
	seen := c.await("c", messages.StateHeld)
	c.pass("c", messages.StateHeld, messages.ActionRerun)
	c.awaitCall("c", func(call *client.Call) bool { return call.Run == 2 && call.State == messages.StateHeld })
	_, err = c.decide("c", messages.ActionSend, client.Decision{Digest: seen.Digest})
	refused(t, err, http.StatusConflict, "moved on")
	c.pass("c", messages.StateHeld, messages.ActionSend)
	delivery, _ := c.receive("c")
	equal(t, "run", delivery.Manifest.Run, 2)
}

func TestRerunReplacesAReleasedResultOnlyOnceSent(t *testing.T) {
	c := newCarrier(t)
	c.publish(newCall("c", "SELECT count(*) FROM personal_auto_policy"))
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	c.pass("c", messages.StateHeld, messages.ActionSend)
	c.receive("c")
	c.pass("c", messages.StateReceived, messages.ActionRelease)

	c.exec(`INSERT INTO personal_auto_policy (state) VALUES ('ND')`)
	c.pass("c", messages.StateReleased, messages.ActionRerun)
	delivery, csv := c.receive("c")
	equal(t, "while run 2 is held", fmt.Sprintf("%s %v %s", csv, delivery.Released, delivery.Rerun), "count\n0\n true held")

	c.pass("c", messages.StateHeld, messages.ActionSend)
	delivery, csv = c.receive("c")
	equal(t, "once run 2 is sent", fmt.Sprintf("%s %v", csv, delivery.Released), "count\n1\n false")
	c.awaitResultMessages("c", 2)
}

func TestTwoReviewersProduceOneDecision(t *testing.T) {
	c := newCarrier(t)
	ann, bob := c.as("ann", client.Reviewer), c.as("bob", client.Reviewer)
	for i := range 10 {
		id := fmt.Sprint("c", i)
		c.publish(newCall(id, "SELECT 1"))
		c.await(id, messages.StateOffered)
		var both sync.WaitGroup
		var approved, declined error
		both.Go(func() { _, approved = ann.Decide(t.Context(), id, messages.ActionApprove, client.Decision{}) })
		both.Go(func() {
			_, declined = bob.Decide(t.Context(), id, messages.ActionDecline, client.Decision{Reason: "too broad"})
		})
		both.Wait()
		if (approved == nil) == (declined == nil) {
			t.Fatalf("approve: %v; decline: %v", approved, declined)
		}
		if declined == nil {
			equal(t, "reason", c.awaitEvents(id, "offered declined")[1].Reason, "too broad")
			continue
		}
		get(bob.Decide(t.Context(), id, messages.ActionApprove, client.Decision{}))(t)
		c.awaitEvents(id, "offered approved running held")
		equal(t, "approver", c.await(id, messages.StateHeld).ApprovedBy, "ann")
	}
}

func TestWhatEndsACallStopsItsQuery(t *testing.T) {
	c := newCarrier(t, gatesOpen, func(config *worker.Config) { config.Ledger.Lease = time.Hour })
	const stubborn = `DO $$ BEGIN LOOP BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN NULL; END; END LOOP; END $$;
		SELECT 1`

	c.publish(newCall("cancelled", stubborn))
	c.await("cancelled", messages.StateRunning)
	c.awaitSleepers(1)
	must(t, c.node.Cancel(t.Context(), c.published("cancelled")))
	c.awaitEvents("cancelled", "offered approved running cancelled")
	c.awaitSleepers(0)

	c.publish(newCall("replaced", stubborn))
	c.await("replaced", messages.StateRunning)
	c.awaitSleepers(1)
	c.publish(secondVersion(newCall("replaced", "SELECT 1")))
	c.awaitEvents("replaced", "offered approved running offered superseded approved running held sent")
	c.awaitSleepers(0)
	contains(t, fmt.Sprint(c.node.Cancel(t.Context(), c.published("replaced"))), "cannot cancel a call that is sent")

}

func TestALateAnswerIsStillOwed(t *testing.T) {
	c := newCarrier(t)
	for _, id := range []string{"late", "dropped"} {
		call := newCall(id, "SELECT 1")
		call.Deadline = time.Now().Add(-time.Second)
		c.publish(call)
		equal(t, "overdue", c.pass(id, messages.StateOffered, messages.ActionApprove).Overdue, true)
	}
	c.pass("late", messages.StateHeld, messages.ActionRerun)
	equal(t, "overdue once sent", c.pass("late", messages.StateHeld, messages.ActionSend).Overdue, false)
	c.await("dropped", messages.StateHeld)
	for _, listed := range get(c.api.Calls(t.Context(), client.CallFilter{}))(t).Calls {
		equal(t, listed.ID+" is listed as overdue", listed.Overdue, listed.ID == "dropped")
	}

	closing := &messages.Notice{Kind: messages.NoticeClose, CallID: "dropped", Version: 1, Disposition: messages.DispositionDelete}
	c.inject("dropped.notice", messages.Encode(closing))
	c.awaitEvents("dropped", "offered approved running held expired closed")
	_, err := c.decide("dropped", client.ActionHold, client.Decision{})
	refused(t, err, http.StatusConflict, "keeps no result")
}

func TestAFailedCallCanBeDeclinedWithItsReason(t *testing.T) {
	c := newCarrier(t)
	c.publish(newCall("c", "SELECT premum FROM personal_auto_policy"))
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	c.await("c", messages.StateFailed)
	get(c.decide("c", messages.ActionDecline, client.Decision{Reason: "premum is misspelt"}))(t)
	equal(t, "reason", c.awaitEvents("c", "offered approved running failed declined")[4].Reason, "premum is misspelt")
}

func TestWithholdingTakesPagesOffTheStream(t *testing.T) {
	c := newCarrier(t)
	c.publish(newCall("c", "SELECT 1"))
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	c.pass("c", messages.StateHeld, messages.ActionSend)
	c.awaitResultMessages("c", 2)
	c.pass("c", messages.StateSent, messages.ActionWithhold)
	must(t, c.node.Resend(t.Context(), c.published("c")))
	c.awaitIntake()
	c.awaitCount(`SELECT count(*) FROM datacall.outbox`, 0)
	c.awaitResultMessages("c", 0)
	_, err := c.node.Result(t.Context(), c.published("c"), patience)
	contains(t, fmt.Sprint(err), "withheld")
}

func TestNodeGetsLostPagesAgainAndRefusesChangedOnes(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	c.publish(newCall("c", "SELECT md5(n::text) FROM generate_series(1, 60000) n"))
	_, want := c.receive("c")
	_, js := c.raw()
	subjects := messages.Subjects("acme")
	second := subjects.PagePrefix("c", 1, 1) + "2"
	must(t, get(js.Stream(t.Context(), subjects.OutStream()))(t).Purge(t.Context(), jetstream.WithPurgeSubject(second)))
	_, got := c.receive("c")
	equal(t, "the result is the same", got == want, true)

	c.awaitCount(`SELECT count(*) FROM datacall.outbox`, 0)
	get(js.Publish(t.Context(), second, []byte("forged")))(t)
	err := get(c.node.Result(t.Context(), c.published("c"), patience))(t).Verify(t.Context())
	contains(t, fmt.Sprint(err), "page 2")

	stranger := get(get(nkeys.CreateUser())(t).PublicKey())(t)
	must(t, c.node.Enrol(t.Context(), node.Carrier{Org: "acme", Key: stranger}))
	_, err = c.node.Result(t.Context(), c.published("c"), patience)
	contains(t, fmt.Sprint(err), "is signed by")
}

func TestDispositionsRetentionAndHolds(t *testing.T) {
	c := newCarrier(t)
	kept := func(id string, want bool) {
		t.Helper()
		c.awaitCall(id, func(call *client.Call) bool { return call.CurrentRun().Kept == want })
	}
	for id, disposition := range map[string]messages.Disposition{
		"retain": "retain", "archive": "archive", "onhold": "delete", "delete": "delete", "unsent": "",
	} {
		c.publish(newCall(id, "SELECT 1"))
		c.pass(id, messages.StateOffered, messages.ActionApprove)
		if id == "unsent" {
			c.await(id, messages.StateHeld)
			continue
		}
		c.pass(id, messages.StateHeld, messages.ActionSend)
		c.receive(id)
		c.pass(id, messages.StateReceived, messages.ActionRelease)
		if id == "onhold" {
			c.pass(id, messages.StateReleased, client.ActionHold)
		}
		archived := 0
		must(t, c.node.CloseCall(t.Context(), c.published(id), disposition, func(d *node.Delivery) error {
			archived++
			return d.Verify(t.Context())
		}))
		equal(t, id+" was archived", archived == 1, id == "archive")
		equal(t, id+" is kept", c.await(id, messages.StateClosed).CurrentRun().Kept, true)
	}
	c.awaitResultMessages("onhold", 0)
	c.awaitResultMessages("archive", 0)
	c.receive("retain")

	c.stop()
	c.start(func(config *worker.Config) {
		config.Calls.Retention = calls.Retention{Held: time.Second, Closed: time.Second}
	})
	kept("delete", false)
	kept("retain", false)
	c.awaitResultMessages("retain", 0)
	c.awaitEvents("unsent", "offered approved running held expired")
	kept("unsent", false)
	kept("archive", true)
	kept("onhold", true)
	c.pass("onhold", messages.StateClosed, client.ActionUnhold)
	kept("onhold", false)
	equal(t, "pages left", c.count(`SELECT count(*) FROM datacall.parts`), 1)
	equal(t, "the trail stays", get(c.api.Audit(t.Context(), "onhold"))(t).Verified, true)

	c.stop()
	c.start(func(config *worker.Config) { config.Calls.Retention = calls.DefaultOptions.Retention })
	c.pass("unsent", messages.StateExpired, messages.ActionRerun)
	c.await("unsent", messages.StateHeld)
}

func TestAuditTrailSaysWhoDidWhatAndShowsTampering(t *testing.T) {
	c := newCarrier(t)
	ann := c.as("ann", client.Reviewer)
	for id, tamper := range map[string]struct{ sql, problem string }{
		"changed": {`UPDATE datacall.audit SET actor = 'bob' WHERE seq = 2 AND`, "entry 2 has been changed"},
		"removed": {`DELETE FROM datacall.audit WHERE seq = 2 AND`, "entry 2 is missing"},
		"cut":     {`DELETE FROM datacall.audit WHERE seq = 5 AND`, "does not end where"},
	} {
		c.publish(newCall(id, "SELECT 1"))
		c.await(id, messages.StateOffered)
		get(ann.Decide(t.Context(), id, messages.ActionApprove, client.Decision{}))(t)
		sent := c.pass(id, messages.StateHeld, messages.ActionSend)

		audit := get(c.api.Audit(t.Context(), id))(t)
		var story []string
		for _, entry := range audit.Entries {
			story = append(story, entry.Actor+" "+entry.Action)
		}
		equal(t, "trail", fmt.Sprint(strings.Join(story, ", "), audit.Verified),
			"node offer, ann approve, worker start, worker finish, admin sendtrue")
		detail := audit.Entries[4].Details()
		equal(t, "digests", fmt.Sprint(detail.Result, detail.Pattern, len(detail.Policy)), fmt.Sprint(sent.Digest, sent.PatternDigest, 64))

		localtest.Exec(t, c.db.SuperuserURL, tamper.sql+` subject = 'call/`+id+`'`)
		audit = get(c.api.Audit(t.Context(), id))(t)
		equal(t, "verified", audit.Verified, false)
		contains(t, audit.Problem, tamper.problem)
	}
}

func TestListPages(t *testing.T) {
	c := newCarrier(t)
	for i, days := range []int{0, 9, 3, 0, 5} {
		call := newCall(fmt.Sprint("c", i), "SELECT 1")
		if days > 0 {
			call.Deadline = time.Now().AddDate(0, 0, days)
		}
		c.publish(call)
		c.await(call.ID, messages.StateOffered)
	}
	get(c.decide("c4", messages.ActionDecline, client.Decision{Reason: "no"}))(t)
	for want, filter := range map[string]client.CallFilter{
		"c4 c3 c2 c1 c0": {}, "c2 c1 c0 c3": {Waiting: true}, "c4": {State: messages.StateDeclined}, "c3": {Search: "C3"},
	} {
		var ids []string
		for filter.Limit = 2; len(ids) == 0 || filter.After != ""; {
			page := get(c.api.Calls(t.Context(), filter))(t)
			for _, call := range page.Calls {
				ids = append(ids, call.ID)
			}
			filter.After = page.Next
		}
		equal(t, "list", strings.Join(ids, " "), want)
	}
}
