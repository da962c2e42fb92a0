package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker/ledger"
)

// stream is a publisher in memory, whose refusals a test can script.
type stream struct {
	// refuse is asked before each message is stored, with mu held.
	refuse func(subject string) error

	// seen gets the subject of each message that is stored, and gaps each gap to reconcile.
	seen    chan string
	gaps    chan ledger.Gap
	changed chan struct{}

	mu                   sync.Mutex
	state                ledger.StreamState
	stored               []ledger.Message
	unacked, mostUnacked int
}

func newStream() *stream {
	return &stream{
		refuse: func(string) error { return nil }, state: ledger.StreamState{Identity: "first"},
		seen: make(chan string, 100), gaps: make(chan ledger.Gap, 100), changed: make(chan struct{}, 1),
	}
}

// serve runs a relay to the stream on a new ledger.
func (s *stream) serve(t *testing.T) (l *ledger.Ledger, url string) {
	url = localtest.NewHDS(t).WorkerURL
	l = open(t, url)
	relay, err := l.Relay(t.Context(), s, func(_ context.Context, gap ledger.Gap) error {
		s.gaps <- gap
		return nil
	})
	must(t, err)
	run(t, l, relay)
	return l, url
}

// alter changes the stream behind the relay's back.
func (s *stream) alter(edit func()) {
	s.mu.Lock()
	edit()
	s.mu.Unlock()
	s.changed <- struct{}{}
}

func (*stream) Connected() bool { return true }

func (s *stream) Changed() <-chan struct{} { return s.changed }

func (s *stream) Publish(_ string, message ledger.Message) ledger.Ack {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.refuse(message.Subject); err != nil {
		return func(context.Context) (uint64, error) { return 0, err }
	}
	s.stored = append(s.stored, message)
	s.state.Last++
	s.unacked++
	s.mostUnacked = max(s.mostUnacked, s.unacked)
	s.seen <- message.Subject
	position := s.state.Last
	return func(context.Context) (uint64, error) {

		s.mu.Lock()
		defer s.mu.Unlock()
		s.unacked--
		return position, nil
	}
}

func (s *stream) Purge(_ context.Context, prefix string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored = slices.DeleteFunc(s.stored, func(message ledger.Message) bool { return strings.HasPrefix(message.Subject, prefix) })
	return nil
}

func (*stream) Trim(context.Context, string) error {
	return errors.New("these tests replace no message")
}

func (s *stream) State(context.Context) (ledger.StreamState, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.state
	for _, message := range s.stored {
		state.Used += int64(len(message.Body))
	}
	return state, nil
}

func (s *stream) Subjects(_ context.Context, filter string) (map[string]uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := map[string]uint64{}
	for _, message := range s.stored {
		if strings.HasPrefix(message.Subject, strings.TrimSuffix(filter, "*")) {
			counts[message.Subject]++
		}
	}
	return counts, nil
}

// until returns the subjects stored from now to the last one given.
func (s *stream) until(t *testing.T, last string) (subjects []string) {
	t.Helper()
	for len(subjects) == 0 || subjects[len(subjects)-1] != last {
		subjects = append(subjects, next(t, s.seen))
	}
	return subjects
}

func publish(tx *ledger.Tx, lane string, subjects ...string) {
	for _, subject := range subjects {
		tx.Publish(ledger.Message{Lane: lane, Subject: subject})
	}
}

// publishBundle adds parts of the given sizes on LANE.page.N, and then LANE.manifest.
func publishBundle(tx *ledger.Tx, lane string, sizes ...int) ledger.Bundle {
	bundle := ledger.NewBundle()
	for i, size := range sizes {
		tx.PutPart(bundle, i+1, make([]byte, size))
	}
	tx.PublishParts(lane, lane+".page.", bundle, len(sizes))
	publish(tx, lane, lane+".manifest")
	return bundle
}

func expectSubjects(t *testing.T, got []string, want string) {
	t.Helper()
	if strings.Join(got, " ") != want {
		t.Fatalf("got %v, want %s", got, want)
	}
}

func TestRelayKeepsOrderAndIsNeverBlockedForGood(t *testing.T) {
	s := newStream()
	// It takes nothing after a large message, until that is purged.
	s.refuse = func(subject string) error {
		if subject == "oversized" {
			return ledger.ErrUnpublishable
		}
		if slices.ContainsFunc(s.stored, func(message ledger.Message) bool { return strings.HasPrefix(message.Subject, "large.") }) {
			return errors.New("full")
		}
		return nil
	}
	l, url := s.serve(t)
	change(t, l, func(tx *ledger.Tx) { publish(tx, "a", "first", "oversized", "large.1", "waiting", "large.2") })
	expectSubjects(t, s.until(t, "large.1"), "first large.1")
	change(t, l, func(tx *ledger.Tx) {
		tx.Recall("a", "large.")
		publish(tx, "a", "last")
	})
	// large.2 may have been on its way when it was recalled, and is then purged in turn.
	expectSubjects(t, slices.DeleteFunc(s.until(t, "last"), func(subject string) bool { return subject == "large.2" }), "waiting last")
	if got := localtest.Value[string](t, url, `SELECT subject FROM datacall.unpublishable`); got != "oversized" {
		t.Fatalf("set aside: %s", got)
	}
}

func TestWhatFollowsPartsWaitsForThemAll(t *testing.T) {
	s, refused := newStream(), false
	s.refuse = func(subject string) error {
		if subject != "a.page.2" || refused {
			return nil
		}
		refused = true
		return errors.New("full")
	}
	l, _ := s.serve(t)
	change(t, l, func(tx *ledger.Tx) { publishBundle(tx, "a", 1_000, 2_000, 3_000) })
	expectSubjects(t, s.until(t, "a.manifest"), "a.page.1 a.page.3 a.page.2 a.manifest")
}

func TestPartsGoTogetherOnlyOverALinkThatKeepsUp(t *testing.T) {
	for took, together := range map[time.Duration]bool{time.Millisecond: true, 2 * time.Second: false} {
		if got := ledger.NextFlightBytes(100_000, took); got > 100_000 != together {
			t.Errorf("after a part took %v, the next flight has up to %d bytes", took, got)
		}
	}
	s := newStream()
	l, _ := s.serve(t)
	change(t, l, func(tx *ledger.Tx) { publishBundle(tx, "a", 20_000, 20_000, 20_000) })
	s.until(t, "a.manifest")
	s.alter(func() {
		if s.mostUnacked != 2 {
			t.Errorf("%d parts were on their way at once, and two fill the first flight", s.mostUnacked)
		}
	})
}

func TestBundlesWaitForRoomAndHoldUpNoOtherLane(t *testing.T) {
	s := newStream()
	s.state.Limit = 100_000
	l, _ := s.serve(t)
	change(t, l, func(tx *ledger.Tx) { publishBundle(tx, "first", 30_000, 30_000) })
	s.until(t, "first.manifest")
	// More lanes wait than can be in flight, and half of any one of them would fit.
	change(t, l, func(tx *ledger.Tx) {
		for i := range 40 {
			publishBundle(tx, fmt.Sprint("waiting", i), 30_000, 30_000)
		}
		publish(tx, "small", "small")
	})
	expectSubjects(t, s.until(t, "small"), "small")

	change(t, l, func(tx *ledger.Tx) { tx.Recall("first", "first.") })
	lane, _, _ := strings.Cut(next(t, s.seen), ".")
	expectSubjects(t, s.until(t, lane+".manifest"), lane+".page.2 "+lane+".manifest")
	change(t, l, func(tx *ledger.Tx) { publish(tx, "small", "small") })
	expectSubjects(t, s.until(t, "small"), "small")
}

func TestOnlyMissingPartsAreSentAgain(t *testing.T) {
	s := newStream()
	l, _ := s.serve(t)
	var bundle ledger.Bundle
	change(t, l, func(tx *ledger.Tx) { bundle = publishBundle(tx, "a", 10, 30_000, 30_000) })
	s.until(t, "a.manifest")
	must(t, s.Purge(t.Context(), "a.page.2"))
	change(t, l, func(tx *ledger.Tx) {
		tx.PublishMissingParts("a", "a.page.", bundle, 3)
		publish(tx, "a", "last")
	})
	expectSubjects(t, s.until(t, "last"), "a.page.2 last")
}

func TestRelayHasWhatItDidNotPublishReconciled(t *testing.T) {
	s := newStream()
	l, url := s.serve(t)
	expectGap := func(want ledger.Gap) {
		t.Helper()
		if got := next(t, s.gaps); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		awaitBookmark(t, url, want.Last)
	}
	change(t, l, func(tx *ledger.Tx) { publish(tx, "a", "one", "two") })
	awaitBookmark(t, url, 2)

	s.alter(func() { s.state.Last += 3 })
	expectGap(ledger.Gap{First: 3, Last: 5})
	s.alter(func() { s.state.Last = 4 })
	expectGap(ledger.Gap{First: 1, Last: 4, StreamLost: true})
	s.alter(func() { s.state.Identity, s.state.Last = "second", 9 })
	expectGap(ledger.Gap{First: 1, Last: 9, StreamLost: true})

	// A restore writes every table anew. The first change to be refused wakes the relay.
	localtest.Exec(t, url, `BEGIN; CLUSTER datacall.facts USING facts_pkey; TRUNCATE datacall.clearance; COMMIT`)
	err := l.Transact(t.Context(), func(tx *ledger.Tx) error {
		tx.RequireCompared()
		return nil
	})
	if !errors.Is(err, ledger.ErrUncompared) {
		t.Fatalf("a change to a restored ledger gave %v", err)
	}
	expectGap(ledger.Gap{First: 10, Last: 9, ServerChanged: true})
}

func awaitBookmark(t *testing.T, url string, position uint64) {
	t.Helper()
	conn := localtest.Connect(t, url)
	await(t, "the bookmark", func() (reached bool) {
		must(t, conn.QueryRow(t.Context(), `SELECT position = $1 FROM datacall.bookmark`, position).Scan(&reached))
		return reached
	})
}

func TestReadOnlyConnectionsAreDropped(t *testing.T) {
	postgres := localtest.NewPostgres(t)
	db, err := postgres.CreateHDS(t.Context(), "hds")
	must(t, err)
	l := open(t, db.WorkerURL)
	write := func() error {
		return l.Transact(t.Context(), func(tx *ledger.Tx) error {
			tx.Schedule(ledger.Task{Kind: "k"})
			return nil
		})
	}
	must(t, errors.Join(write(), l.Ping(t.Context())))
	localtest.Exec(t, db.SuperuserURL, `ALTER SYSTEM SET default_transaction_read_only = on`)
	localtest.Exec(t, db.SuperuserURL, `SELECT pg_reload_conf()`)
	await(t, "the reload", func() bool {
		return localtest.Value[bool](t, db.WorkerURL, `SELECT current_setting('transaction_read_only')::bool`)
	})
	if err := write(); !ledger.IsOutage(err) {
		t.Fatalf("a write to a demoted server gave %v, want an outage", err)
	}
	if l.Ping(t.Context()) == nil {
		t.Fatal("a demoted server passes for ready")
	}
	// New sessions can write, as when the address has moved to the new primary. The old ones still cannot.
	localtest.Exec(t, db.SuperuserURL+"&default_transaction_read_only=off", `ALTER ROLE hds_worker SET default_transaction_read_only = off`)
	must(t, errors.Join(write(), l.Ping(t.Context())))
}
