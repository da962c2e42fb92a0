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

// A topic says which loop has new work. Each kind of job is one, and so are these.
const (
	topicLeases = "*leases"
	topicOutbox = "*outbox"
)

// broadcastPause lets a burst of commits share one NOTIFY.
const broadcastPause = 5 * time.Millisecond

// signals wake the loops that wait for a topic: this worker's at once, and other workers' through NOTIFY.
// Every loop also polls now and then, so a signal that is lost costs only time.
//
// NOTIFY is sent after the commit. Sent inside it, it would make all commits take turns.
type signals struct {
	// sender tells this worker's notifications from the others'.
	sender string
	// hasUnsent wakes [Ledger.broadcast].
	hasUnsent chan struct{}

	mu sync.Mutex
	// channels wake this worker's loops, by topic.
	channels map[string]chan struct{}
	// unsent are the topics that other workers have yet to be told of.
	unsent map[string]bool
	// localOnly is a topic that needs no NOTIFY, because its only listener is on this worker.
	localOnly string
}

func newSignals() *signals {
	return &signals{
		sender: rand.Text(), hasUnsent: make(chan struct{}, 1), channels: map[string]chan struct{}{}, unsent: map[string]bool{},
	}
}

// signal sends topic if the transaction commits.
func (tx *Tx) signal(topic string) { tx.OnCommit(func() { tx.ledger.signals.send(topic) }) }

// wake never blocks. A loop that is busy finds one wake-up waiting, however many were sent.
func wake(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// channel returns what a topic's loop waits on. Only one loop may.
func (s *signals) channel(topic string) chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.channels[topic] == nil {
		s.channels[topic] = make(chan struct{}, 1)
	}
	return s.channels[topic]
}

// send wakes the topic's loop on every worker.
func (s *signals) send(topic string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wake(s.channels[topic])
	if topic != s.localOnly {
		s.unsent[topic] = true
		wake(s.hasUnsent)
	}
}

// setLocalOnly stops telling other workers of one topic. With "", they are told of all again.
func (s *signals) setLocalOnly(topic string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.localOnly = topic
}

// wakeLocal wakes this worker's loops for the wanted topics.
func (s *signals) wakeLocal(wanted func(topic string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for topic, channel := range s.channels {
		if wanted(topic) {
			wake(channel)
		}
	}
}

// takePayload returns the sender and the unsent topics, separated by spaces, and counts those as sent.
func (s *signals) takePayload() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	words := slices.AppendSeq([]string{s.sender}, maps.Keys(s.unsent))
	clear(s.unsent)
	return strings.Join(words, " ")
}

// broadcast tells other workers of this one's signals. It does so once more
// after ctx ends, so that they take up the jobs that were handed back.
func (l *Ledger) broadcast(ctx context.Context) {
	for {
		select {
		case <-l.signals.hasUnsent:
			l.notify(ctx)
			time.Sleep(broadcastPause)
		case <-ctx.Done():
			l.notify(ctx)
			return
		}
	}
}

func (l *Ledger) notify(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if _, err := l.control.Exec(ctx, `SELECT pg_notify('datacall', $1)`, l.signals.takePayload()); err != nil {
		l.log.Debug().Err(err).Msg("cannot signal other workers")
	}
}

// listen passes on other workers' signals until ctx ends, and connects again when it has to.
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
	config.RuntimeParams["application_name"] = peerNamePrefix + l.settings
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN datacall"); err != nil {
		return err
	}
	// Any signal may have been missed while there was no connection.
	l.signals.wakeLocal(func(string) bool { return true })
	for {
		payload, err := l.nextNotification(ctx, conn)
		if err != nil {
			return err
		}
		words := strings.Split(payload, " ")
		sender, topics := words[0], words[1:]
		if sender != l.signals.sender {
			l.signals.wakeLocal(func(topic string) bool { return slices.Contains(topics, topic) })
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
