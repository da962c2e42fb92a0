package calls_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/worker/broker"
	"github.com/datacall/datacall/worker/calls"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
	"github.com/datacall/datacall/worker/notify"
)

func TestMain(m *testing.M) { localtest.Main(m) }

const (
	subjects    = messages.Subjects("acme")
	streamBytes = 2 << 20
)

var ann = model.Caller{Name: "ann", Role: model.Reviewer}

// carrier is a service with its jobs and its relay. Tests give it the node's messages themselves.
type carrier struct {
	*calls.Service
	t      *testing.T
	db     *local.Database
	ledger *ledger.Ledger
	js     jetstream.JetStream
	broker *broker.Broker
}

func newCarrier(t *testing.T, rules ...policy.Rule) *carrier {
	return newCarrierWith(t, policy.Policy{Rules: rules})
}

func newCarrierWith(t *testing.T, rules policy.Policy) *carrier {
	t.Parallel()
	ctx, log := t.Context(), zerolog.Nop()
	c := &carrier{t: t, db: localtest.NewHDS(t)}
	c.connectBroker()
	c.ledger = get(ledger.Open(ctx, c.db.WorkerURL, ledger.DefaultOptions, log))(t)
	t.Cleanup(c.ledger.Close)
	// A run reads the tables of loads, for what its result was made from.
	history := get(loads.Open(ctx, loads.Config{Options: loads.DefaultOptions, Schemas: hds.DefaultSchemas, Ledger: c.ledger, Log: log}))(t)
	t.Cleanup(history.Close)
	sandbox := get(sqlexec.Open(ctx, sqlexec.Config{
		PatternURL: c.db.PatternURL, RehearsalURL: c.db.RehearsalURL, WorkerURL: c.db.WorkerURL,
		Org: "acme", Schemas: hds.DefaultSchemas, Limits: session.DefaultLimits, Concurrency: 2,
	}))(t)
	t.Cleanup(sandbox.Close)
	c.Service = get(calls.Open(ctx, calls.Config{
		Org: "acme", Options: calls.DefaultOptions, Policy: rules, Ledger: c.ledger, Sandbox: sandbox,
		Notifier: get(notify.New(notify.Options{}))(t), Node: c.broker, Stream: c.broker, Log: log,
	}))(t)
	relay := get(c.ledger.Relay(ctx, c.broker, c.Reconcile))(t)
	var running sync.WaitGroup
	running.Go(func() { c.ledger.Run(ctx, append(c.Jobs(), relay)...) })
	t.Cleanup(running.Wait)
	c.eventually(func() error { return c.ledger.Compared(ctx) })
	return c
}

func (c *carrier) connectBroker() {
	url := localtest.NewNATS(c.t).URL()
	conn := get(nats.Connect(url))(c.t)
	c.t.Cleanup(conn.Close)
	c.js = get(jetstream.New(conn))(c.t)
	must(c.t, streams.Ensure(c.t.Context(), c.js, subjects, streams.Settings{MaxBytes: streamBytes}))
	c.broker = get(broker.Connect("acme", broker.Options{Connection: streams.Connection{URL: url}}, zerolog.Nop()))(c.t)
	c.t.Cleanup(c.broker.Close)
}

func (c *carrier) offer(id, sql string) {
	c.t.Helper()
	call := &messages.Call{ID: id, Version: 1, Pattern: &messages.Pattern{Extract: sql}}
	must(c.t, c.Receive(c.t.Context(), subjects.In(id, messages.InboundCall), messages.Encode(call), messages.CallSignature{}))
}

func (c *carrier) notice(notice messages.Notice) {
	c.t.Helper()
	must(
		c.t,
		c.Receive(c.t.Context(), subjects.In(notice.CallID, messages.InboundNotice), messages.Encode(&notice), messages.CallSignature{}),
	)
}

func (c *carrier) await(id string, state messages.State) (call *model.Call) {
	c.t.Helper()
	c.eventually(func() (err error) {
		call, err = c.Show(c.t.Context(), ann, id, 0)
		if err == nil && call.State != state {
			wrong := fmt.Errorf("%s is %s, with runs %+v", id, call.State, call.Runs)
			if call.State == messages.StateFailed {
				return backoff.Permanent(wrong)
			}
			return wrong
		}
		return err
	})
	return call
}

// try waits for state, and takes action on what is shown there.
func (c *carrier) try(id string, state messages.State, action messages.Action, decision model.Decision) (*model.Call, error) {
	c.t.Helper()
	decision.Digest = c.await(id, state).Digest
	return c.Decide(c.t.Context(), ann, id, action, decision)
}

func (c *carrier) pass(id string, state messages.State, action messages.Action) *model.Call {
	c.t.Helper()
	return get(c.try(id, state, action, model.Decision{}))(c.t)
}

// trail lists the actions of a call's audit entries.
func (c *carrier) trail(id string) string {
	c.t.Helper()
	var actions []string
	for _, entry := range get(c.Audit(c.t.Context(), id))(c.t).Entries {
		actions = append(actions, entry.Action)
	}
	return strings.Join(actions, " ")
}

// resultMessages counts a call's pages and manifests on the stream, once all that it had to publish is there.
func (c *carrier) resultMessages(id string) (count uint64) {
	c.t.Helper()
	equal(c.t, "the outbox drains", c.ledger.AwaitPublished(c.t.Context(), id, time.Minute), true)
	for _, copies := range get(c.broker.Subjects(c.t.Context(), subjects.Results(id)))(c.t) {
		count += copies
	}
	return count
}

// reconcile has the whole stream compared with the ledger.
func (c *carrier) reconcile() {
	c.t.Helper()
	must(c.t, c.Reconcile(c.t.Context(), ledger.Gap{First: 1, Last: get(c.broker.State(c.t.Context()))(c.t).Last}))
}

func (c *carrier) eventually(check func() error) {
	c.t.Helper()
	must(c.t, backoff.Retry(check, backoff.WithMaxRetries(backoff.NewConstantBackOff(10*time.Millisecond), 4000)))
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

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func refused(t *testing.T, err error, words string) {
	t.Helper()
	refusal, ok := errors.AsType[*model.Error](err)
	if !ok || !strings.Contains(refusal.Detail, words) {
		t.Fatalf("got %v, want a refusal with %q", err, words)
	}
}
