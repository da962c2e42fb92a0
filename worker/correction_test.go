package worker_test

import (
	"fmt"
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/client"
)

// deliver takes a call through approve, send and receipt.
func (c *carrier) deliver(call *messages.Call) {
	c.t.Helper()
	c.publish(call)
	c.pass(call.ID, messages.StateOffered, messages.ActionApprove)
	c.pass(call.ID, messages.StateHeld, messages.ActionSend)
	c.receive(call.ID)
}

func TestOpenGatesDoNotRunWhatIsAlreadyCancelledOrReplaced(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	c.stop()
	c.publish(newCall("pushed", "SELECT 1"))
	for i := range 60 {
		c.publish(newCall(fmt.Sprint("between", i), "SELECT 1"))
	}
	must(t, c.node.Cancel(t.Context(), c.published("pushed")))
	c.start()
	c.awaitEvents("pushed", "offered cancelled")

	must(t, c.node.Enrol(t.Context(), node.Carrier{Org: "acme", Pull: true}))
	c.serveRoster()
	c.publish(newCall("pulled", "SELECT 1"))
	c.publish(newCall("replaced", "SELECT 1"))
	c.publish(secondVersion(newCall("replaced", "SELECT 2")))
	must(t, c.node.Cancel(t.Context(), c.published("pulled")))
	get(c.api.Refresh(t.Context()))(t)
	c.awaitEvents("pulled", "offered cancelled")
	c.awaitEvents("replaced", "offered offered superseded approved running held sent")
}

func TestACorrectionCanAlwaysBeTriedAgain(t *testing.T) {
	c := newCarrier(t)
	c.deliver(additiveCall("c", `SELECT 'ND' AS state, 1 AS n, 1e15::float8 AS premium`))
	c.pass("c", messages.StateReceived, messages.ActionRelease)
	c.pass("c", messages.StateReleased, messages.ActionRerun)
	held := c.await("c", messages.StateHeld)

	sum := get(c.node.Gather(t.Context(), []node.Published{c.published("c")}, 0))(t)
	equal(t, "combined", fmt.Sprint(asCSV(t, get(combined(t, sum))(t).Result), sum.Correcting),
		"state,n,premium,carriers,incomplete\nND,1,1000000000000000,1,\n[acme]")
	contains(t, fmt.Sprint(c.node.Cancel(t.Context(), c.published("c"))), "has sent a result")
	c.inject("c.notice", messages.Encode(&messages.Notice{Kind: messages.NoticeCancel, CallID: "c", Version: 1}))
	c.awaitIntake()

	declined := get(c.decide("c", messages.ActionDecline, client.Decision{Digest: held.Digest, Reason: "still wrong"}))(t)
	equal(t, "actions", fmt.Sprint(declined.Actions), "[rerun]")
	c.pass("c", messages.StateDeclined, messages.ActionRerun)
	equal(t, "run sent", c.pass("c", messages.StateHeld, messages.ActionSend).Run, 3)

	// A call that was never approved gains no way round that gate.
	c.publish(newCall("never", "SELECT 1"))
	c.await("never", messages.StateOffered)
	get(c.decide("never", messages.ActionDecline, client.Decision{Reason: "no"}))(t)
	_, err := c.decide("never", messages.ActionRerun, client.Decision{})
	contains(t, fmt.Sprint(err), "cannot rerun a call that is declined")
}

func TestCloseWaitsForEveryVersion(t *testing.T) {
	c := newCarrier(t)
	c.deliver(newCall("c", "SELECT 1"))
	c.publish(secondVersion(newCall("c", "SELECT 2")))
	c.await("c", messages.StateOffered)
	get(c.decide("c", messages.ActionDecline, client.Decision{Reason: "no"}))(t)
	c.awaitEvents("c", "offered approved running held sent received offered declined")
	contains(t, fmt.Sprint(c.node.CloseCall(t.Context(), c.published("c"), messages.DispositionDelete, nil)), "version 1 is received")

	get(c.decide("c", messages.ActionRelease, client.Decision{Target: client.Target{Version: 1}}))(t)
	c.awaitEvents("c", "offered approved running held sent received offered declined released")
	var archived []int
	must(t, c.node.CloseCall(t.Context(), c.published("c"), messages.DispositionArchive, func(d *node.Delivery) error {
		archived = append(archived, d.Manifest.Version)
		return nil
	}))
	equal(t, "archived", fmt.Sprint(archived), "[1]")
	c.awaitResultMessages("c", 0)
}

func TestPolicyDoesNotSendAgainWhatWasWithheld(t *testing.T) {
	c := newCarrier(t, func(config *worker.Config) { config.Policy.Rules = []policy.Rule{{Gates: policy.Gates}} })
	c.publish(newCall("c", "SELECT 1"))
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	c.pass("c", messages.StateHeld, messages.ActionSend)
	c.pass("c", messages.StateSent, messages.ActionWithhold)
	c.publish(secondVersion(newCall("c", "SELECT 1")))
	c.awaitIntake()
	equal(t, "version 2", get(c.api.Call(t.Context(), "c", 2))(t).State, messages.StateOffered)
}
