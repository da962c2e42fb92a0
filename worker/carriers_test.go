package worker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/messages/streams"
	"github.com/datacall/datacall/sqlexec/combine"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/client"
)

func additiveCall(id, sql string) *messages.Call {
	call := newCall(id, sql)
	call.Pattern.Results = []messages.ResultSpec{{Keys: []string{"state"}, Count: "n", Additive: []string{"n", "premium"}}}
	return call
}

const byState = `SELECT state, count(*) AS n, sum(premium_amount) AS premium, avg(premium_amount) AS mean FROM personal_auto_policy
	GROUP BY 1`

func combined(t *testing.T, gathered *node.Gathering) (*combine.Combination, error) {
	var parts []combine.Part
	for _, delivery := range gathered.Deliveries {
		parts = append(parts, combine.Part{Org: delivery.Manifest.Org, Result: delivery.Result})
	}
	report, err := combine.Results(t.Context(), parts, combine.Options{})
	if err == nil {
		t.Cleanup(report.Close)
	}
	return report, err
}

func TestManyCarriersWithOneOffline(t *testing.T) {
	t.Parallel()
	broker := localtest.NewNATS(t)
	var carriers []*carrier
	for i := range 7 {
		c := joinBroker(t, broker.URL(), fmt.Sprintf("c%02d", i), gatesOpen, func(config *worker.Config) {
			config.Ledger.Connections, config.Calls.Concurrency = 1, 1
			switch config.Org {
			case "c01":
				config.Policy.Rules[0].Gates = []messages.Action{messages.ActionApprove, messages.ActionSend}
			case "c02":
				config.Policy.MinCell = results.MinCell{Size: 2, Action: results.CellSuppress}
			}
		})
		c.exec(`INSERT INTO personal_auto_policy (state, premium_amount) VALUES ('ND', 0.10), ('ND', 9007199254740993.01), ('SD', 0.2)`)
		must(t, c.node.Enrol(t.Context(), node.Carrier{Org: c.config.Org, Key: get(c.api.Carrier(t.Context()))(t).SigningKey}))
		carriers = append(carriers, c)
	}
	offline := carriers[0]
	suppressing := carriers[2]
	hosted := carriers[3].node
	offline.stop()
	for _, c := range carriers {
		c.publish(additiveCall("all", byState))
	}
	suppressing.pass("all", messages.StateHeld, messages.ActionSend)
	suppressing.receive("all")
	suppressing.pass("all", messages.StateReceived, messages.ActionRelease)
	for _, c := range carriers[3:] {
		c.receive("all")
		c.await("all", messages.StateReleased)
	}

	recipients := get(hosted.Recipients(t.Context(), "all"))(t)
	sum := get(hosted.Gather(t.Context(), recipients, patience))(t)
	report := get(combined(t, sum))(t)
	equal(t, "sum", asCSV(t, report.Result), "state,n,premium,carriers,incomplete\n"+
		"ND,8,36028797018963972.44,5,suppressed: n premium\nSD,4,0.8,5,suppressed: n premium\n(suppressed),3,9007199254740993.31,1,\n")
	equal(t, "who", fmt.Sprint(len(sum.Included), sum.Missing, sum.Suppressed, report.Dropped, report.Omissions),
		"5 [c00 (unacknowledged) c01 (not released)] [c02] [mean] {0 6 0}")
	standings := get(hosted.Standings(t.Context(), recipients))(t)
	equal(t, "standings", fmt.Sprintln(len(standings), standings[0].State, standings[0].Online, standings[6].State),
		"7 unacknowledged false released\n")

	// The carrier that has yet to release is shown the total, which nothing can replace.
	frozen := get(hosted.Freeze(t.Context(), sum, report.Result))(t)
	contains(t, fmt.Sprint(hosted.Share(t.Context(), frozen, "c03")), "its own result is in the total")
	must(t, hosted.Share(t.Context(), frozen, "c01"))
	undecided := carriers[1]
	undecided.awaitCall("all", func(call *client.Call) bool { return call.TotalCarriers == 5 })
	var beside strings.Builder
	must(t, undecided.api.Total(t.Context(), "all", client.Preview{Format: tabular.CSV}, &beside))
	contains(t, beside.String(), "state,n,others_n,premium,others_premium,others_carriers,others_incomplete\n", "SD,1,4,0.2,0.8,5,")
	reviewer := undecided.signedIn(client.Reviewer)
	sheet := reviewer.follow(reviewer.open("/console/calls/all"), "Download your figures beside it").sheet()
	contains(t, fmt.Sprint(sheet), "[[state n others_n ", "[SD 1 4 0.2 0.8 5")
	sum.Deliveries = sum.Deliveries[1:]
	equal(t, "a second total", get(hosted.Freeze(t.Context(), sum, get(combined(t, sum))(t).Result))(t).Total.Carriers, 5)
	sum.Deliveries[0].Manifest.CallID = "again"
	_, err := hosted.Freeze(t.Context(), sum, report.Result)
	contains(t, fmt.Sprint(err), "the call all has the same pattern and parameters")
	frozen.Total.Carriers--
	must(t, hosted.Share(t.Context(), frozen, "c01"))
	undecided.awaitEvents("all", "offered approved running held sent received conflict")

	must(t, hosted.CheckStillReleased(t.Context(), frozen))
	get(suppressing.api.Decide(t.Context(), "all", messages.ActionWithhold, client.Decision{Reason: "It was wrong"}))(t)
	contains(t, fmt.Sprint(hosted.CheckStillReleased(t.Context(), frozen)), "c02 has withdrawn")

	offline.start()
	offline.await("all", messages.StateSent)
}

func TestCombineRefusesWhatCannotBeAdded(t *testing.T) {
	a := newCarrier(t, gatesOpen)
	b := joinBroker(t, a.broker.URL(), "brisk", gatesOpen)
	for _, c := range []*carrier{a, b} {
		c.exec(`INSERT INTO personal_auto_policy (state, premium_amount) VALUES ('ND', 1)`)
	}
	combine := func(id string, forA, forB *messages.Call) string {
		for c, call := range map[*carrier]*messages.Call{a: forA, b: forB} {
			c.publish(call)
			c.receive(id)
			c.await(id, messages.StateReleased)
		}
		gathered, err := a.node.Gather(t.Context(), get(a.node.Recipients(t.Context(), id))(t), time.Second)
		if err == nil {
			_, err = combined(t, gathered)
		}
		return fmt.Sprint(err)
	}
	contains(t, combine("mixed", additiveCall("mixed", byState), secondVersion(additiveCall("mixed", byState))), "mixed versions")
	contains(t, combine("plain", newCall("plain", byState), newCall("plain", byState)), "no additive column")
	const nan = `SELECT 'ND' AS state, 1 AS n, 'NaN'::numeric AS premium`
	contains(t, combine("nan", additiveCall("nan", nan), additiveCall("nan", nan)), `cannot add "NaN"`)
}

func TestEnrollingNeverShrinksAStreamBelowWhatItHolds(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	c.publish(newCall("c", "SELECT 1"))
	c.awaitEvents("c", "offered approved running held sent")
	err := c.node.Enrol(t.Context(), node.Carrier{Org: "acme", Settings: streams.Settings{MaxBytes: 500}})
	contains(t, fmt.Sprint(err), "DATACALL_acme_OUT holds", "--max-bytes")
	c.awaitEvents("c", "offered approved running held sent")
}

func TestNodeListsMoreCallsThanTheBrokerWouldBuffer(t *testing.T) {
	hosted := get(node.Connect(streams.Connection{URL: localtest.NewNATS(t).URL()}, streams.Settings{}))(t)
	defer hosted.Close()
	must(t, hosted.Enrol(t.Context(), node.Carrier{Org: "acme", Pull: true}))
	for i := range 150 {
		must(t, hosted.Publish(t.Context(), "acme", newCall(fmt.Sprint("c", i), "SELECT 1 -- "+strings.Repeat("x", 900_000))))
	}
	equal(t, "calls", len(get(hosted.List(t.Context()))(t)), 150)
}

func TestTheNodeListsCallsThatAnotherClientPublished(t *testing.T) {
	c := newCarrier(t)
	c.inject("read.call", messages.Encode(newCall("read", "SELECT 1")))
	c.awaitEvents("read", "offered")
	c.stop()
	c.inject("unread.call", messages.Encode(newCall("unread", "SELECT 1")))
	var listed []string
	for _, call := range get(c.node.List(t.Context()))(t) {
		listed = append(listed, call.CallID+" "+string(call.Carriers[0].State))
	}
	equal(t, "listed", strings.Join(listed, ", "), "read offered, unread unacknowledged")
}

func TestACarrierListsItsOwnTablesOnlyIfItOptsIn(t *testing.T) {
	c := newCarrier(t, func(config *worker.Config) { config.Policy.ListOwnTables = true })
	c.exec(`CREATE TABLE agents (region text, pay numeric); CREATE TABLE unexposed (n integer)`)
	c.exec(`GRANT SELECT (region) ON agents TO ` + pgx.Identifier{get(pgx.ParseConfig(c.db.PatternURL))(t).User}.Sanitize())
	listed := fmt.Sprint(get(c.node.Store(t.Context(), "acme"))(t).Tables)
	contains(t, listed, "{agents [{region text}]}")
	equal(t, "an unexposed table is listed", strings.Contains(listed, "unexposed"), false)
	c.stop()
	c.start(func(config *worker.Config) { config.Policy.ListOwnTables = false })
	equal(t, "own tables", len(get(c.node.Store(t.Context(), "acme"))(t).Tables), 0)
}
