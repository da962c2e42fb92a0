package worker_test

import (
	"bytes"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/messages/streams"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/calls/policy"
)

func newRequester(t *testing.T) *messages.Signer {
	return get(messages.NewSigner(get(get(nkeys.CreateUser())(t).Seed())(t)))(t)
}

func pinning(requester *messages.Signer) option {
	return func(config *worker.Config) {
		config.Policy.Requesters = []policy.Requester{{Name: "ND", Key: requester.Key()}}
		config.Policy.Rules = []policy.Rule{{Gates: policy.Gates, AnyPattern: true, Key: "ND"}}
	}
}

func (c *carrier) publishSigned(call *messages.Call, requester *messages.Signer) {
	c.t.Helper()
	must(c.t, c.node.PublishSigned(c.t.Context(), c.config.Org, call, requester))
}

func TestARuleOpensOnlyForItsKey(t *testing.T) {
	department, stranger := newRequester(t), newRequester(t)
	c := newCarrier(t, pinning(department))
	c.publishSigned(newCall("signed", "SELECT 1"), department)
	equal(t, "signed", c.await("signed", messages.StateSent).Signature(), "signed by ND")

	forged := newCall("forged", "SELECT 1")
	forged.Requester = "ND"
	c.publish(forged)
	equal(t, "unsigned", c.await("forged", messages.StateOffered).Signature(), "unsigned")
	c.publishSigned(forged, stranger)
	c.awaitIntake()
	equal(t, "a stranger's", c.await("forged", messages.StateOffered).Signature(), "signed with a key that is not pinned")

	// A copy that came first, or comes later, does not keep the real signature out.
	c.publishSigned(forged, department)
	c.await("forged", messages.StateSent)
	c.publishSigned(forged, stranger)
	c.awaitIntake()
	equal(t, "after a later copy", c.await("forged", messages.StateSent).SignedBy, "ND")
}

func TestASignedCallCannotBeReplayed(t *testing.T) {
	department := newRequester(t)
	c := newCarrier(t, pinning(department))
	_, js := c.raw()
	replay := func(id string, body []byte, signature messages.CallSignature, want messages.Code) {
		subject := messages.Subjects("acme").In(id, messages.InboundCall)
		get(js.PublishMsg(t.Context(), &nats.Msg{Subject: subject, Data: body, Header: nats.Header(signature.Header())}))(t)
		c.awaitEvents(id, string(want))
	}
	body := messages.Encode(newCall("first", "SELECT 1"))
	replay("first", body, department.SignCall("brisk", body), messages.CodeBadSignature)
	replay("moved", body, department.SignCall("acme", body), messages.CodeMalformed)
	replay(
		"renamed",
		bytes.Replace(body, []byte("first"), []byte("renamed"), 1),
		department.SignCall("acme", body),
		messages.CodeBadSignature,
	)
}

func TestSignaturesSurviveTheRosterItsBackupAndAFetch(t *testing.T) {
	department := newRequester(t)
	c := newCarrier(t, pinning(department), func(config *worker.Config) { config.Policy.RefuseUnsigned = true })
	lost := get(node.Connect(streams.Connection{URL: localtest.NewNATS(t).URL()}, streams.Settings{}))(t)
	t.Cleanup(lost.Close)
	must(t, lost.Enrol(t.Context(), node.Carrier{Org: "acme", Pull: true}))
	must(t, lost.PublishSigned(t.Context(), "acme", newCall("signed", "SELECT 1"), department))
	must(t, lost.Publish(t.Context(), "acme", newCall("plain", "SELECT 1")))
	var backup bytes.Buffer
	get(lost.SaveRoster(t.Context(), &backup))(t)
	get(c.node.RestoreRoster(t.Context(), &backup))(t)

	c.serveRoster()
	get(c.api.Refresh(t.Context()))(t)
	equal(t, "fetched", c.await("signed", messages.StateSent).SignedBy, "ND")
	c.awaitEvents("plain", string(messages.CodeUnsigned))
	c.publishSigned(newCall("plain", "SELECT 1"), department)
	get(c.api.Refresh(t.Context()))(t)
	c.await("plain", messages.StateSent)
	equal(t, "refusals that still stand", len(get(c.api.Refused(t.Context()))(t).Refused), 0)
}
