package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

const (
	twoYears = `INSERT INTO personal_auto_policy (state, accounting_date, premium_amount, vin)
		VALUES ('ND', '2024-12-15', 10, 'A'), ('ND', '2025-01-15', 20, 'B')`
	premiumOf2025 = `SELECT sum(premium_amount) AS premium FROM personal_auto_policy WHERE accounting_date >= '2025-01-01'`
	latePremium   = `INSERT INTO personal_auto_policy (state, accounting_date, premium_amount) VALUES ('ND', '2025-01-15', 5)`
)

func recheckEvery(interval time.Duration) option {
	return func(config *worker.Config) { config.Calls.RecheckInterval = interval }
}

func (c *carrier) isStale(id string) bool {
	c.t.Helper()
	return get(c.decide(id, client.ActionRecheck, client.Decision{}))(c.t).Stale
}

func TestStaleMeansThatTheFiguresWouldDiffer(t *testing.T) {
	c := newCarrier(t, recheckEvery(time.Hour))
	c.exec(twoYears)
	c.deliver(newCall("c", premiumOf2025))
	c.publish(newCall("clock", "SELECT clock_timestamp(), count(*) FROM personal_auto_policy"))
	c.pass("clock", messages.StateOffered, messages.ActionApprove)
	c.await("clock", messages.StateHeld)
	equal(t, "stale with no change", c.isStale("clock"), false)

	for _, step := range []struct {
		sql   string
		stale bool
	}{
		{`UPDATE personal_auto_policy SET vin = 'C', premium_amount = 11 WHERE vin = 'A'`, false},
		{`UPDATE personal_auto_policy SET premium_amount = 20.00 WHERE vin = 'B'`, false},
		{latePremium, true},
		{`DELETE FROM personal_auto_policy WHERE premium_amount = 5`, false},
		{`ALTER TABLE personal_auto_policy RENAME premium_amount TO amount`, true},
	} {
		c.exec(step.sql)
		equal(t, "stale after "+step.sql, c.isStale("c"), step.stale)
	}
	var trail []string
	for _, entry := range get(c.api.Audit(t.Context(), "c"))(t).Entries[6:] {
		trail = append(trail, entry.Action)
	}
	equal(t, "trail", strings.Join(trail, " "), "stale current stale")
	c.awaitEvents("c", "offered approved running held sent received")
}

func TestAChangeInPlainSQLIsNoticedUnasked(t *testing.T) {
	c := newCarrier(t, recheckEvery(20*time.Millisecond))
	c.exec(twoYears)
	c.deliver(newCall("c", premiumOf2025))
	c.exec(latePremium)
	c.awaitCall("c", func(call *client.Call) bool { return call.Stale })
	equal(t, "listed as stale", get(c.api.Calls(t.Context(), client.CallFilter{}))(t).Calls[0].Stale, true)
	var download strings.Builder
	must(t, c.api.Rows(t.Context(), "c", client.Preview{Format: tabular.JSON}, &download))
	contains(t, download.String(), `"stale":true`, `["20"]`)
}

func TestAPersonMustMeanToSendOrReleaseAStaleResult(t *testing.T) {
	c := newCarrier(t, recheckEvery(time.Hour))
	c.exec(twoYears)
	c.publish(newCall("c", premiumOf2025))
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	c.await("c", messages.StateHeld)
	c.exec(latePremium)

	_, err := c.decide("c", messages.ActionSend, client.Decision{})
	refused(t, err, http.StatusConflict, "is stale", "--stale")
	get(c.decide("c", messages.ActionSend, client.Decision{Stale: true}))(t)
	c.receive("c")
	c.await("c", messages.StateReceived)
	_, err = c.decide("c", messages.ActionRelease, client.Decision{})
	refused(t, err, http.StatusConflict, "is stale")
	get(c.decide("c", messages.ActionRelease, client.Decision{Stale: true}))(t)
	entries := get(c.api.Audit(t.Context(), "c"))(t).Entries
	equal(t, "the trail says so", entries[len(entries)-1].Details().Stale, true)

	_, err = c.decide("c", messages.ActionWithhold, client.Decision{})
	refused(t, err, http.StatusUnprocessableEntity, "needs a reason")
	get(c.decide("c", messages.ActionWithhold, client.Decision{Reason: "late premium"}))(t)
	c.awaitResultMessages("c", 0)
	c.pass("c", messages.StateWithheld, messages.ActionRerun)
	corrected := c.await("c", messages.StateHeld)
	get(c.decide("c", messages.ActionSend, client.Decision{Digest: corrected.Digest, Note: "adds $5", Reason: "internal"}))(t)
	events := c.awaitEvents("c", "offered approved running held sent received released withheld approved running held sent")
	equal(t, "notes", events[7].Reason+"; "+events[11].Reason, "late premium; adds $5")
}

func TestPolicyPassesNoGateForAStaleResult(t *testing.T) {
	c := newCarrier(t, gatesOpen, recheckEvery(time.Hour))
	c.exec(twoYears)
	c.publish(newCall("release", premiumOf2025))
	c.publish(newCall("unchanged", "SELECT max(state) FROM personal_auto_policy"))
	c.await("release", messages.StateSent)
	c.await("unchanged", messages.StateSent)

	// The late premium comes while this one runs.
	gate := localtest.Connect(t, c.db.AdminURL)
	get(gate.Exec(t.Context(), "SELECT pg_advisory_lock(1)"))(t)
	c.publish(newCall("send", premiumOf2025+"; SELECT pg_advisory_lock(1)"))
	c.await("send", messages.StateRunning)
	c.awaitCount(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`, 1)
	c.exec(latePremium)
	get(gate.Exec(t.Context(), "SELECT pg_advisory_unlock(1)"))(t)

	c.receive("release")
	c.receive("unchanged")
	c.await("unchanged", messages.StateReleased)
	c.awaitCount(`SELECT count(*) FROM datacall.jobs WHERE kind IN ('call_gate', 'call_run')`, 0)
	for id, state := range map[string]messages.State{"send": messages.StateHeld, "release": messages.StateReceived} {
		call := c.await(id, state)
		equal(t, id, fmt.Sprint(call.State, call.Stale), fmt.Sprint(state, true))
	}
}
