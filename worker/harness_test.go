package worker_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/client"
)

func TestMain(m *testing.M) { localtest.Main(m) }

// patience is how long a test waits for something that should happen.
const patience = 40 * time.Second

// carrier is a worker in this process on real servers, with a client for each side.
type carrier struct {
	t      *testing.T
	db     *local.Database
	config worker.Config
	// api holds an admin's token, named "admin".
	api    *client.Client
	node   *node.Client
	url    string
	logs   syncBuffer
	stop   func()
	broker *local.NATS
}

// option changes a worker's settings before it starts.
type option func(*worker.Config)

func gatesOpen(config *worker.Config) {
	config.Policy.Rules = []policy.Rule{{Gates: policy.Gates, AnyPattern: true}}
}

// newCarrier makes the test parallel, and starts a worker with a database and a broker of its own.
func newCarrier(t *testing.T, options ...option) *carrier {
	t.Parallel()
	broker := localtest.NewNATS(t)
	c := joinBroker(t, broker.URL(), "acme", options...)
	c.broker = broker
	return c
}

// joinBroker starts a carrier on a broker that others may share.
func joinBroker(t *testing.T, natsURL, org string, options ...option) *carrier {
	c := &carrier{t: t, db: localtest.NewHDS(t), config: worker.DefaultConfig()}
	config := &c.config
	config.Org = org
	config.NATS.URL = natsURL
	config.API.Listen = "127.0.0.1:0"
	config.AdminURL = c.db.AdminURL
	config.DatabaseURL = c.db.WorkerURL
	config.PatternURL = c.db.PatternURL
	config.RehearsalURL = c.db.RehearsalURL
	config.Ledger.RetryDelay, config.ShutdownGrace = 20*time.Millisecond, 200*time.Millisecond
	config.Token = get(worker.BootstrapToken(t.Context(), *config, client.Caller{Name: "admin", Role: client.Admin}, false))(t).Secret
	c.start(options...)
	c.node = get(node.Connect(config.NATS.Connection, config.NATS.Settings))(t)
	t.Cleanup(c.node.Close)
	return c
}

// start runs a worker until c.stop is called or the test ends. c.api then talks to that one.
func (c *carrier) start(options ...option) {
	c.t.Helper()
	for _, option := range options {
		option(&c.config)
	}
	w := get(worker.Open(c.t.Context(), c.config, zerolog.New(&c.logs).Level(zerolog.DebugLevel)))(c.t)
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- w.Run(ctx) }()
	c.url = "http://" + w.Address().String()
	api := get(client.New(c.url, c.config.Token, ""))(c.t)
	c.api = api
	c.stop = sync.OnceFunc(func() {
		api.Close()
		cancel()
		if err := <-stopped; err != nil {
			c.t.Errorf("the worker stopped with: %v", err)
		}
		if c.t.Failed() {
			c.t.Logf("worker log:\n%.20000s", c.logs.String())
		}
	})
	c.t.Cleanup(c.stop)
	eventually(c.t, func() error {
		_, err := w.Ready(ctx)
		return err
	})
}

// as returns a client with a new token.
func (c *carrier) as(name string, role client.Role) *client.Client {
	token := get(c.api.CreateToken(c.t.Context(), client.Caller{Name: name, Role: role}))(c.t)
	api := get(client.New(c.url, token.Secret, ""))(c.t)
	c.t.Cleanup(api.Close)
	return api
}

// exec runs SQL as the administrator, in the base schema.
func (c *carrier) exec(sql string) {
	c.t.Helper()
	localtest.Exec(c.t, c.db.AdminURL, "SET search_path = openidl_base; "+sql)
}

// count runs a query as the superuser.
func (c *carrier) count(sql string) int {
	c.t.Helper()
	return localtest.Value[int](c.t, c.db.SuperuserURL, sql)
}

// newCall is version 1 of a call whose pattern is named "report".
func newCall(id, sql string) *messages.Call {
	return &messages.Call{ID: id, Version: 1, Name: "report", Pattern: &messages.Pattern{Name: "report", Extract: sql}}
}

func (c *carrier) publish(call *messages.Call) {
	c.t.Helper()
	must(c.t, c.node.Publish(c.t.Context(), c.config.Org, call))
}

func (c *carrier) published(id string) node.Published {
	return node.Published{Org: c.config.Org, CallID: id}
}

// await returns the call once its latest version is in state.
func (c *carrier) await(id string, state messages.State) *client.Call {
	c.t.Helper()
	return c.awaitCall(id, func(call *client.Call) bool { return call.State == state })
}

func (c *carrier) awaitCall(id string, wanted func(*client.Call) bool) (call *client.Call) {
	c.t.Helper()
	eventually(c.t, func() (err error) {
		call, err = c.api.Call(c.t.Context(), id, 0)
		if err == nil && !wanted(call) {
			err = fmt.Errorf("%s version %d is %s, with runs %+v", id, call.Version, call.State, call.Runs)
		}
		return err
	})
	return call
}

// pass waits for state, and takes action on what is shown there.
func (c *carrier) pass(id string, state messages.State, action messages.Action) *client.Call {
	c.t.Helper()
	return get(c.api.Decide(c.t.Context(), id, action, client.Decision{Digest: c.await(id, state).Digest}))(c.t)
}

// receive verifies and confirms the result, and returns it as CSV.
func (c *carrier) receive(id string) (*node.Delivery, string) {
	c.t.Helper()
	delivery := get(c.node.Result(c.t.Context(), c.published(id), patience))(c.t)
	csv := asCSV(c.t, delivery.Result)
	must(c.t, c.node.Confirm(c.t.Context(), delivery))
	return delivery, csv
}

func asCSV(t *testing.T, result *messages.Result) string {
	t.Helper()
	var csv strings.Builder
	must(t, writers.WriteResult(t.Context(), &csv, result, writers.ResultOptions{Format: tabular.CSV}))
	return csv.String()
}

// awaitEvents waits until the node reads exactly these events, each a state, a kind or a refusal's code.
func (c *carrier) awaitEvents(id, want string) (events []messages.Event) {
	c.t.Helper()
	eventually(c.t, func() (err error) {
		events, err = c.node.Events(c.t.Context(), c.config.Org, id)
		var words []string
		for _, event := range events {
			switch event.Kind {
			case messages.EventState:
				words = append(words, string(event.State))
			case messages.EventRefusal:
				words = append(words, string(event.Code))
			default:
				words = append(words, string(event.Kind))
			}
		}
		if got := strings.Join(words, " "); err == nil && got != want {
			err = fmt.Errorf("the events of %s are %q, want %q", id, got, want)
		}
		return err
	})
	return events
}

// raw connects to the broker as a program of someone else's would.
func (c *carrier) raw() (*nats.Conn, jetstream.JetStream) {
	conn := get(nats.Connect(c.config.NATS.URL))(c.t)
	c.t.Cleanup(conn.Close)
	return conn, get(jetstream.New(conn))(c.t)
}

// fetch gets a path that needs no token.
func (c *carrier) fetch(path string) (status int, body string) {
	c.t.Helper()
	request := get(http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.url+path, nil))(c.t)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	must(c.t, err)
	defer response.Body.Close()
	return response.StatusCode, string(get(io.ReadAll(response.Body))(c.t))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// get unwraps a value and an error: get(f())(t).
func get[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		must(t, err)
		return value
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%.4000s", part, text)
		}
	}
}

// refused checks that the API answered with this status and these words.
func refused(t testing.TB, err error, status int, words ...string) {
	t.Helper()
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok || refusal.Status != status {
		t.Fatalf("got %v (%+v), want a refusal with status %d", err, refusal, status)
	}
	contains(t, refusal.Detail, words...)
}

func eventually(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
