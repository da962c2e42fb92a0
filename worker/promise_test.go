package worker_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
)

// wiretap records every message that crosses the broker, on any subject.
func (c *carrier) wiretap() (heard func() []*nats.Msg, hangUp func()) {
	conn, _ := c.raw()
	subscription := get(conn.SubscribeSync(">"))(c.t)
	must(c.t, conn.Flush())
	var all []*nats.Msg
	return func() []*nats.Msg {
		must(c.t, conn.Flush())
		for pending, _, _ := subscription.Pending(); pending > 0; pending-- {
			all = append(all, get(subscription.NextMsg(time.Second))(c.t))
		}
		return all
	}, func() { must(c.t, errors.Join(subscription.Unsubscribe(), conn.Flush())) }
}

func TestNothingFromTheDataLeavesBeforeSend(t *testing.T) {
	const mark = "MARKED7391"
	c := newCarrier(t)
	c.exec(`INSERT INTO personal_auto_policy (territory, state) VALUES ('` + mark + `', 'ND'), ('1', 'ND');
		INSERT INTO personal_auto_claim (state) VALUES ('` + mark + `')`)
	heard, _ := c.wiretap()
	viewer := c.as("viewer", client.Viewer)
	const value = `(SELECT max(territory) FROM personal_auto_policy)`
	raise := func(level, code string) string {
		return fmt.Sprintf(`DO $$ BEGIN RAISE %s '%%', %s USING ERRCODE = '%s', HINT = %[2]s; END $$; SELECT 1`, level, value, code)
	}
	for id, pattern := range map[string]struct {
		sql string
		end messages.State
	}{
		"rows":     {`SELECT territory FROM personal_auto_policy`, messages.StateHeld},
		"column":   {`DO $$ BEGIN EXECUTE format('CREATE TABLE t (%I int)', ` + value + `); END $$; SELECT * FROM t`, messages.StateHeld},
		"notice":   {raise("WARNING", "01000"), messages.StateHeld},
		"excluded": {`SELECT state::int FROM personal_auto_claim`, messages.StateHeld},
		"valid":    {`SELECT territory::int FROM personal_auto_policy`, messages.StateFailed},
		"error":    {raise("EXCEPTION", "P0001"), messages.StateFailed},
		"retried":  {raise("EXCEPTION", "40001"), messages.StateFailed},
		"outage":   {raise("EXCEPTION", "57P01"), messages.StateFailed},
	} {
		c.publish(newCall(id, pattern.sql))
		c.pass(id, messages.StateOffered, messages.ActionApprove)
		ended := c.await(id, pattern.end)
		if ended.State == messages.StateFailed {
			contains(t, ended.CurrentRun().Error, mark)
		}
		c.awaitEvents(id, "offered approved running "+string(ended.State))
		must(t, c.node.Resend(t.Context(), c.published(id)))
		get(c.node.Standing(t.Context(), c.published(id)))(t)
		seen := get(json.Marshal([]any{get(viewer.Call(t.Context(), id, 0))(t), get(viewer.Audit(t.Context(), id))(t)}))(t)
		equal(t, id+": a viewer sees the value", strings.Contains(string(seen), mark), false)
	}
	c.awaitIntake()
	c.awaitCount(`SELECT count(*) FROM datacall.outbox`, 0)

	_, metrics := c.fetch("/metrics")
	equal(t, "the value is in the log or metrics", strings.Contains(c.logs.String()+metrics, mark), false)
	events := 0
	for _, message := range heard() {
		whole := fmt.Sprint(message.Subject, message.Header, string(message.Data))
		if strings.Contains(message.Subject, ".result.") || strings.Contains(whole, mark) {
			t.Fatalf("%s carried %q", message.Subject, message.Data)
		}
		var fields map[string]json.RawMessage
		if strings.HasPrefix(message.Subject, "datacall.acme.out.") {
			must(t, json.Unmarshal(message.Data, &fields))
			events++
		}
		for field := range maps.Keys(fields) {
			if !slices.Contains([]string{"schema", "org", "id", "seq", "kind", "at", "version", "run", "state", "code"}, field) {
				t.Fatalf("an event before the send has %s: %s", field, message.Data)
			}
		}
	}
	equal(t, "the wiretap heard each call's four events", events >= 4*len(get(c.api.Calls(t.Context(), client.CallFilter{}))(t).Calls),
		true)
	c.sendAndOverhear("rows", heard)
}

// sendAndOverhear shows that the wiretap would have heard a held result leave.
func (c *carrier) sendAndOverhear(id string, heard func() []*nats.Msg) {
	c.t.Helper()
	c.pass(id, messages.StateHeld, messages.ActionSend)
	c.receive(id)
	isPage := func(message *nats.Msg) bool { return strings.Contains(message.Subject, ".out."+id+".result.1.1.page.") }
	equal(c.t, "the wiretap heard a page", slices.ContainsFunc(heard(), isPage), true)
}

func (c *carrier) awaitCount(sql string, want int) {
	c.t.Helper()
	eventually(c.t, func() error {
		if got := c.count(sql); got != want {
			return fmt.Errorf("%s gives %d, want %d", sql, got, want)
		}
		return nil
	})
}

func TestNoMessageOpensAGate(t *testing.T) {
	c := newCarrier(t)
	waiting := map[string]messages.State{"offered": messages.StateOffered, "held": messages.StateHeld, "received": messages.StateReceived}
	for id := range waiting {
		c.publish(newCall(id, "SELECT 1"))
	}
	c.pass("held", messages.StateOffered, messages.ActionApprove)
	c.pass("received", messages.StateOffered, messages.ActionApprove)
	c.pass("received", messages.StateHeld, messages.ActionSend)
	c.receive("received")

	conn, _ := c.raw()
	heard, _ := c.wiretap()
	for id, state := range waiting {
		digest := c.await(id, state).Digest
		bodies := [][]byte{
			messages.Encode(&messages.Notice{Kind: messages.NoticeReceipt, CallID: id, Version: 1, Run: 1, Result: digest}),
			messages.Encode(&messages.Notice{Kind: messages.NoticeResend, CallID: id, Version: 1}),
			messages.Encode(&messages.Notice{Kind: messages.NoticeClose, CallID: id, Version: 1, Disposition: messages.DispositionRetain}),
			messages.Encode(&messages.Question{CallID: id}),
			messages.Encode(newCall(id, "SELECT 1")),
		}
		subjects := []string{"in." + id + ".call", "in." + id + ".notice", "out." + id + ".event", "ask.status", "ask.roster", "config"}
		for gate, state := range map[string]messages.State{
			"approve": messages.StateApproved, "send": messages.StateSent, "release": messages.StateReleased,
		} {
			subjects = append(subjects, "in."+id+"."+gate)
			bodies = append(
				bodies,
				messages.Encode(&messages.Notice{Kind: messages.NoticeKind(gate), CallID: id, Version: 1, Run: 1, Result: digest}),
				messages.Encode(
					&messages.Event{
						Org: "acme", CallID: id, Seq: 9, Kind: messages.EventState, Version: 1, Run: 1, State: state, At: time.Now(),
					},
				),
			)
		}
		for _, subject := range subjects {
			for _, body := range bodies {
				must(t, conn.PublishRequest("datacall.acme."+subject, "_INBOX.test", body))
			}
		}
	}
	// A question must not turn the worker's own rights against another subject.
	must(t, conn.PublishRequest("datacall.acme.ask.status", "elsewhere", messages.Encode(&messages.Question{CallID: "held"})))
	must(t, conn.Flush())
	get(c.node.Standing(t.Context(), c.published("held")))(t)
	c.awaitIntake()
	c.awaitCount(`SELECT count(*) FROM datacall.outbox`, 0)

	for id, state := range waiting {
		equal(t, id, get(c.api.Call(t.Context(), id, 0))(t).State, state)
	}
	for _, message := range heard() {
		if strings.Contains(message.Subject, "held.result.") || message.Subject == "elsewhere" {
			t.Fatalf("the worker published on %s", message.Subject)
		}
	}
	isSigned := func(message *nats.Msg) bool { return message.Header.Get(messages.HeaderSignature) != "" }
	equal(t, "the wiretap heard the worker", slices.ContainsFunc(heard(), isSigned), true)
}
