package ledger

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// Topics other than the names of job kinds.
const (
	topicLeases = "*leases"
	topicOutbox = "*outbox"
)

// broadcastPause lets a burst of commits share one NOTIFY.
const broadcastPause = 5 * time.Millisecond

// signals wake this worker's loops at once, and other workers' through NOTIFY.
// NOTIFY is sent after the commit and not in it, where it would make all
// commits take turns. A signal is only a hint, so losing one costs only time.
type signals struct {
	sender string
	// outgoing rings when unsent has topics.
	outgoing chan struct{}

	mu       sync.Mutex
	channels map[string]chan struct{}
	unsent   map[string]bool
	// kept is a topic that no other worker listens to.
	kept string
}

func newSignals() *signals {
	return &signals{sender: rand.Text(), outgoing: make(chan struct{}, 1), channels: map[string]chan struct{}{}, unsent: map[string]bool{}}
}

func (tx *Tx) signal(topic string) { tx.OnCommit(func() { tx.ledger.signals.send(topic) }) }

func ring(bell chan struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// channel returns the topic's bell, which has one listener.
func (s *signals) channel(topic string) chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.channels[topic] == nil {
		s.channels[topic] = make(chan struct{}, 1)
	}
	return s.channels[topic]
}

func (s *signals) send(topic string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ring(s.channels[topic])
	if topic != s.kept {
		s.unsent[topic] = true
		ring(s.outgoing)
	}
}

// keep stops telling other workers of a topic, in place of the one kept so far.
func (s *signals) keep(topic string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = topic
}

func (s *signals) receive(wanted func(topic string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for topic, bell := range s.channels {
		if wanted(topic) {
			ring(bell)
		}
	}
}

// broadcast sends once more after ctx ends, so that others take up the jobs handed back.
func (l *Ledger) broadcast(ctx context.Context) {
	s := l.signals
	for last := false; !last; time.Sleep(broadcastPause) {
		select {
		case <-s.outgoing:
		case <-ctx.Done():
			last = true
		}
		s.mu.Lock()
		words := slices.AppendSeq([]string{s.sender}, maps.Keys(s.unsent))
		clear(s.unsent)
		s.mu.Unlock()
		notify, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		if _, err := l.control.Exec(notify, `SELECT pg_notify('datacall', $1)`, strings.Join(words, " ")); err != nil {
			l.log.Debug().Err(err).Msg("cannot signal other workers")
		}
		cancel()
	}
}

func (l *Ledger) listen(ctx context.Context) {
	for {
		err := l.listenOnce(ctx)
		if !sleep(ctx, l.retryDelay(1)) {
			return
		}
		l.log.Debug().Err(err).Msg("listening again for other workers")
	}
}

func (l *Ledger) listenOnce(ctx context.Context) error {
	config := l.control.Config().ConnConfig
	config.RuntimeParams["application_name"] = badgePrefix + l.badge
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN datacall"); err != nil {
		return err
	}
	l.signals.receive(func(string) bool { return true })
	for {
		payload, err := l.nextNotification(ctx, conn)
		if err != nil {
			return err
		}
		words := strings.Split(payload, " ")
		if words[0] != l.signals.sender {
			l.signals.receive(func(topic string) bool { return slices.Contains(words, topic) })
		}
	}
}

// nextNotification checks a quiet connection, which a failover may have left on a server that nobody writes to.
func (l *Ledger) nextNotification(ctx context.Context, conn *pgx.Conn) (payload string, err error) {
	for {
		quiet, cancel := context.WithTimeout(ctx, l.options.Lease)
		notification, err := conn.WaitForNotification(quiet)
		cancel()
		if err == nil {
			return notification.Payload, nil
		}
		checking, cancel := context.WithTimeout(ctx, l.options.Lease)
		err = pingWritable(checking, conn)
		cancel()
		if err != nil {
			return "", err
		}
	}
}

// sleep reports whether ctx is still alive after the wait.
func sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return ctx.Err() == nil
}
