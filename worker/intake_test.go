package worker_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
)

// inject publishes to the in stream as it is, past the node's own checks.
func (c *carrier) inject(subject string, body []byte) {
	c.t.Helper()
	_, js := c.raw()
	get(js.Publish(c.t.Context(), "datacall."+c.config.Org+".in."+subject, body))(c.t)
}

// awaitIntake waits until every inbound message has been acknowledged.
func (c *carrier) awaitIntake() {
	c.t.Helper()
	_, js := c.raw()
	eventually(c.t, func() error {
		stream, err := js.Stream(c.t.Context(), messages.Subjects(c.config.Org).InStream())
		if err == nil && stream.CachedInfo().State.Msgs > 0 {
			err = fmt.Errorf("%d messages are not acknowledged", stream.CachedInfo().State.Msgs)
		}
		return err
	})
}

func TestBadMessagesAreRefusedAndBlockNothing(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	badParam := newCall("params", "SELECT :'day'")
	badParam.Pattern.Params = map[string]messages.Param{"day": {Type: messages.ParamDate}}
	badParam.Params = messages.Arguments{"day": "2022-06-31"}
	bad := []struct {
		subject, body string
		code          messages.Code
	}{
		{"garbage.call", "\x00\xff{", messages.CodeMalformed},
		{"empty.call", "", messages.CodeMalformed},
		{"huge.call", strings.Repeat("x", messages.MaxMessageBytes+1), messages.CodeTooLarge},
		{"newer.call", `{"schema":"datacall.call.v2"}`, messages.CodeUnknown},
		{"kind.approve", `{}`, messages.CodeUnknown},
		{"other.call", string(messages.Encode(newCall("another", "SELECT 1"))), messages.CodeMalformed},
		{"params.call", string(messages.Encode(badParam)), messages.CodeParams},
		{"b@d.call", `{}`, ""},
	}
	for _, message := range bad {
		c.inject(message.subject, []byte(message.body))
	}
	c.publish(newCall("good", "SELECT 1 AS one"))
	_, csv := c.receive("good")
	equal(t, "the call behind them", csv, "one\n1\n")

	c.awaitIntake()
	for _, message := range bad[:len(bad)-1] {
		id, _, _ := strings.Cut(message.subject, ".")
		equal(t, id+" answers", c.awaitEvents(id, string(message.code))[0].Refused, messages.DigestOf([]byte(message.body)))
	}
	equal(t, "recorded", len(get(c.api.Refused(t.Context()))(t).Refused), len(bad))
	equal(t, "calls", c.count(`SELECT count(*) FROM datacall.calls`), 1)
}

func TestAVersionNeverChanges(t *testing.T) {
	c := newCarrier(t)
	c.publish(newCall("c", "SELECT 1"))
	c.publish(newCall("c", "SELECT 1"))
	c.inject(
		"c.call",
		[]byte(
			`{"pattern": {"extract": "SELECT 1", "name": "report"}, "name": "report", "version": 1, "id": "c",
				"schema": "datacall.call.v1"}`,
		),
	)
	c.awaitIntake()
	c.awaitEvents("c", "offered")

	contains(t, fmt.Sprint(c.node.Publish(t.Context(), "acme", newCall("c", "SELECT 2"))), "another body")
	c.inject("c.call", messages.Encode(newCall("c", "SELECT 2")))
	c.awaitEvents("c", "offered conflict")
	equal(t, "pattern", c.await("c", messages.StateOffered).Pattern.Extract, "SELECT 1")
}

func TestMessagesOutOfOrderDoNoHarm(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	notice := func(n messages.Notice) { c.inject(n.CallID+".notice", messages.Encode(&n)) }

	notice(messages.Notice{Kind: messages.NoticeClose, CallID: "early", Version: 1, Disposition: messages.DispositionDelete})
	notice(messages.Notice{Kind: messages.NoticeCancel, CallID: "early", Version: 1})
	c.publish(newCall("early", "SELECT 1"))
	c.awaitEvents("early", "offered cancelled closed")

	second := newCall("late", "SELECT 2 AS v")
	second.Version = 2
	c.publish(second)
	delivery, _ := c.receive("late")
	c.await("late", messages.StateReleased)
	c.publish(newCall("late", "SELECT 1 AS v"))
	notice(messages.Notice{Kind: messages.NoticeCancel, CallID: "late", Version: 2})
	notice(messages.Notice{Kind: messages.NoticeReceipt, CallID: "late", Version: 2, Run: 1, Result: delivery.Digest})
	c.awaitIntake()
	c.awaitEvents("late", "offered approved running held sent received released offered superseded")
	_, csv := c.receive("late")
	equal(t, "result", csv, "v\n2\n")
}
