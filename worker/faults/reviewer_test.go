//go:build unix

package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

// reviewer is a person at the carrier, who remembers what they withheld whatever the ledger does.
type reviewer struct {
	token    string
	withheld []string
	// tap has a message for each page and manifest that is published.
	tap *nats.Subscription
}

func (s *stage) appointReviewer() {
	s.token = get(worker.BootstrapToken(s.t.Context(), s.config(), client.Caller{Name: "ann", Role: client.Reviewer}, false))(s.t).Secret
	s.tap = get(s.js.Conn().SubscribeSync(subjects.Results("*")))(s.t)
	must(s.t, s.tap.SetPendingLimits(-1, -1))
}

func (s *stage) config() worker.Config {
	config := worker.DefaultConfig()
	_, err := config.LoadEnvironment(s.environment())
	must(s.t, err)
	return config
}

// serveRoster is `datacall node serve`, until the test ends.
func (s *stage) serveRoster() {
	var serving sync.WaitGroup
	serving.Go(func() { _ = s.node.Serve(s.t.Context(), func() {}, func(error) {}) })
	s.t.Cleanup(serving.Wait)
}

func (s *stage) apiOf(p *process) *client.Client {
	api := get(client.New("http://"+p.address, s.token, ""))(s.t)
	s.t.Cleanup(api.Close)
	return api
}

// ask tries any of the workers until the request passes.
func (s *stage) ask(request func(*client.Client) error) {
	s.t.Helper()
	eventually(s.t, func() error {
		api := s.apiOf(s.anyWorker())
		defer api.Close()
		return request(api)
	})
}

// shown returns a call once it is in one of the states.
func (s *stage) shown(id string, states ...messages.State) (shown *client.Call) {
	s.t.Helper()
	s.ask(func(api *client.Client) (err error) {
		shown, err = api.Call(s.t.Context(), id, 0)
		if err != nil {
			return fmt.Errorf("%s: %w", id, err)
		}
		return unless(slices.Contains(states, shown.State), "%s is %s, want one of %v", id, shown.State, states)
	})
	return shown
}

// decide takes an action on a call as it was shown. A withhold counts once the broker has it.
func (s *stage) decide(shown *client.Call, action messages.Action) {
	s.t.Helper()
	s.ask(func(api *client.Client) error {
		after, err := api.Decide(s.t.Context(), shown.ID, action, client.Decision{Digest: shown.Digest, Reason: "by the test"})
		if err != nil {
			return fmt.Errorf("%s %s: %w", action, shown.ID, err)
		}
		return unless(!after.Unpublished, "the broker does not have the withhold of %s", shown.ID)
	})
}

// sendOne publishes a new call, and returns its id once the node has its result.
func (s *stage) sendOne() string {
	s.t.Helper()
	c := small(-len(s.calls) - 1)
	s.publish(c)
	// A wiped in stream may have taken the call with it.
	s.ask(func(api *client.Client) error {
		_, err := api.Call(s.t.Context(), c.id, 0)
		if err != nil {
			must(s.t, s.offer(c))
		}
		return err
	})
	s.administer(func(ctx context.Context) error { return s.compareRows(ctx, c) })
	return c.id
}

func (s *stage) withhold(id string) {
	s.t.Helper()
	s.decide(s.shown(id, messages.StateSent), messages.ActionWithhold)
	s.checkNoWithheldRowReturned()
	s.withheld = append(s.withheld, id)
}

// checkNoWithheldRowReturned goes through what has been published since it was last called.
func (s *stage) checkNoWithheldRowReturned() {
	s.t.Helper()
	eventually(s.t, func() error { return s.js.Conn().FlushTimeout(time.Second) })
	for pending, _, _ := s.tap.Pending(); pending > 0; pending-- {
		subject := get(s.tap.NextMsg(time.Second))(s.t).Subject
		id, _, _, _ := subjects.ParseResult(subject)
		must(s.t, unless(!slices.Contains(s.withheld, id), "%s was published after it was withheld", subject))
	}
}

// freezeDecision stops a worker that has locked a call to withhold it. Another must take the same decision meanwhile.
func (s *stage) freezeDecision() {
	id, ctx := s.sendOne(), s.t.Context()
	shown := s.shown(id, messages.StateSent)
	locker := localtest.Connect(s.t, s.db.SuperuserURL)
	get(locker.Exec(ctx, `BEGIN; SELECT FROM datacall.calls WHERE id = '`+id+`' FOR UPDATE`))(s.t)
	frozen, api := s.workers[0], s.apiOf(s.workers[0])
	var deciding sync.WaitGroup
	deciding.Go(func() { _, _ = api.Decide(ctx, id, messages.ActionRerun, client.Decision{Digest: shown.Digest}) })
	s.await(backends+fmt.Sprintf(`%d = ANY (pg_blocking_pids(pid))`, locker.PgConn().PID()), 1)
	frozen.freeze()
	must(s.t, locker.Close(ctx))
	s.workers = s.workers[1:]
	s.withhold(id)
	s.workers = append(s.workers, frozen)
	frozen.signal(syscall.SIGCONT)
	deciding.Wait()
	s.shown(id, messages.StateWithheld)
}

// resume does what the manual asks after a restore: it withholds again what the ledger has forgotten, and lets the rest go.
func (s *stage) resume(forgettable ...string) {
	s.t.Helper()
	s.ask(func(api *client.Client) error {
		_, err := api.Refresh(s.t.Context())
		return err
	})
	for _, id := range forgettable {
		shown := s.shown(id, messages.StateWithheld, messages.StateDeclined, messages.StateSent, messages.StateHeld, messages.StateFailed)
		if shown.State == messages.StateSent {
			s.decide(shown, messages.ActionWithhold)
		} else if shown.State.Allows(messages.ActionDecline) {
			s.decide(shown, messages.ActionDecline)
		}
	}
	s.ask(func(api *client.Client) error {
		_, err := api.Resume(s.t.Context())
		return err
	})
}

// finishCalls runs again what a restore lost, and sends what policy has left to a person.
func (s *stage) finishCalls() {
	s.t.Helper()
	s.resume()
	s.await(`SELECT count(*) FROM datacall.call_versions`, len(s.calls))
	for _, c := range s.calls {
		if slices.Contains(s.withheld, c.id) {
			continue
		}
		shown := s.shown(c.id, messages.StateSent, messages.StateHeld, messages.StateFailed)
		if shown.State == messages.StateFailed || !shown.CurrentRun().Kept {
			cause := shown.CurrentRun().Error
			must(s.t, unless(cause == "" || strings.Contains(cause, "went back in time"), "%s failed: %s", c.id, cause))
			s.decide(shown, messages.ActionRerun)
			shown = s.shown(c.id, messages.StateSent, messages.StateHeld)
		}
		s.decide(shown, messages.ActionSend)
	}
}

// verifyAgreement is [rig.verify] for calls that a reviewer and restores have had a hand in.
func (s *stage) verifyAgreement() {
	s.t.Helper()
	s.await(`SELECT count(*) FROM datacall.jobs WHERE kind IN ('call_run', 'call_replay')`, 0)
	s.await(`SELECT count(*) FROM datacall.outbox`, 0)
	s.checkNoWithheldRowReturned()
	s.checkNoEventNumberIsReused()
	for _, c := range s.calls {
		s.administer(func(ctx context.Context) error { return s.compareWithNode(ctx, c) })
	}
	s.verifyNothingIsLeft()
}

func (s *stage) compareWithNode(ctx context.Context, c call) error {
	var carrier messages.Status
	var count int
	err := s.observer.QueryRow(ctx, `SELECT state, run, events FROM datacall.call_versions JOIN datacall.calls ON id = call_id
		WHERE id = $1`,
		c.id).
		Scan(&carrier.State, &carrier.Run, &count)
	events, eventsErr := s.node.Events(ctx, org, c.id)
	if err := errors.Join(err, eventsErr); err != nil {
		return err
	}
	told := messages.StatusOf(events)
	if told.State != carrier.State || told.Run != carrier.Run || len(events) != count {
		return fmt.Errorf("%s: the carrier has %+v after %d events, and the node %+v after %d", c.id, carrier, count, told, len(events))
	}
	if !slices.Contains(s.withheld, c.id) {
		return s.compareRows(ctx, c)
	}
	_, err = s.node.Result(ctx, node.Published{Org: org, CallID: c.id}, 0)
	_, absent := errors.AsType[*node.NoResultError](err)
	return errors.Join(unless(absent, "the node has a result of %s", c.id), s.checkOffTheStream(ctx, c.id))
}

func (s *stage) checkOffTheStream(ctx context.Context, id string) error {
	out, err := s.js.Stream(ctx, subjects.OutStream())
	if err != nil {
		return err
	}
	info, err := out.Info(ctx, jetstream.WithSubjectFilter(subjects.Results(id)))
	if err != nil {
		return err
	}
	return unless(len(info.State.Subjects) == 0, "the stream has %v", info.State.Subjects)
}

// checkNoEventNumberIsReused reads the stream itself, since the node's client drops repeats.
func (s *stage) checkNoEventNumberIsReused() {
	ctx := s.t.Context()
	filter := jetstream.OrderedConsumerConfig{FilterSubjects: []string{subjects.Events("*")}}
	consumer := get(s.js.OrderedConsumer(ctx, subjects.OutStream(), filter))(s.t)
	all := get(consumer.Messages())(s.t)
	defer all.Stop()
	bodies := map[string]string{}
	for more := true; more; {
		message := get(all.Next())(s.t)
		var event messages.Event
		must(s.t, messages.Decode(message.Data(), &event))
		key, body := fmt.Sprint(event.CallID, " ", event.Seq), string(message.Data())
		must(s.t, unless(bodies[key] == "" || bodies[key] == body, "one number has two events:\n%s\n%s", bodies[key], body))
		bodies[key] = body
		more = get(message.Metadata())(s.t).NumPending > 0
	}
}
