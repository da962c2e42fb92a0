package broker

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// slowestLink is the least that a link must carry, in bytes a second.
	slowestLink = 4 << 10
	// slowestPage is a little over what a full page takes on that link.
	slowestPage = 5 * time.Minute
	// silence is how long a link with nothing to carry may take to answer.
	silence = 3 * requestTimeout
)

// uplink is the connection for the outbox. Purges share it with pages, so that
// none can overtake a page that it is to remove.
type uplink struct {
	conn *nats.Conn
	js   jetstream.JetStream
	// echo is a subject that the broker answers for the out stream.
	echo string
	// up is kept here because the connection's own state is locked while a page is being written.
	up atomic.Bool
	// underWay counts the bytes of the exchanges that have not ended.
	underWay atomic.Int64
}

func (b *Broker) connectUplink() (err error) {
	u := &uplink{echo: b.options.APIPrefix() + "STREAM.INFO." + b.subjects.OutStream()}
	b.uplink, b.acks = u, newAcks(b.fromOutStream)
	connected := func(*nats.Conn) {
		u.up.Store(true)
		ring(b.changed)
	}
	lost := func(*nats.Conn, error) {
		u.up.Store(false)
		b.acks.abandon()
		ring(b.changed)
	}
	// A ping waits behind a page, so these find only an idle link dead. See [uplink.watch] for a busy one.
	const pingInterval = 20 * time.Second
	u.conn, err = b.dial("datacall outbox",
		nats.PingInterval(pingInterval), nats.MaxPingsOutstanding(int(slowestPage/pingInterval)), nats.FlusherTimeout(slowestPage),
		nats.ConnectHandler(connected), nats.ReconnectHandler(connected), nats.DisconnectErrHandler(lost))
	if err != nil {
		return err
	}
	if u.conn.IsConnected() {
		u.up.Store(true)
	}
	u.js, err = b.options.JetStream(u.conn, jetstream.WithDefaultTimeout(slowestPage))
	if err != nil {
		return err
	}
	_, err = u.conn.Subscribe(b.acks.inbox+"*", b.acks.receive)
	return err
}

var errNoAnswer = errors.New("the broker did not answer")

// exchange runs ask, which waits for an answer from the broker and moves about that
// many bytes. Its context ends when the answer is lost, and not while it is merely slow.
func (u *uplink) exchange(ctx context.Context, bytes int, ask func(context.Context) error) error {
	u.underWay.Add(int64(bytes))
	defer u.underWay.Add(-int64(bytes))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	late := time.AfterFunc(requestTimeout, func() {
		u.watch(ctx)
		cancel(errNoAnswer)
	})
	defer late.Stop()
	err := ask(ctx)
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}

// watch returns once a late answer will not come. It sends small requests down the
// same path: when one is answered, all that was ahead of it has arrived. A link that
// answers none in the time that its load could take is dead, and is connected anew.
func (u *uplink) watch(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answered := make(chan struct{}, 1)
	began, load := time.Now(), int64(0)
	for {
		load = max(load, u.underWay.Load())
		if time.Since(began) >= min(silence+time.Duration(load/slowestLink)*time.Second, slowestPage) {
			_ = u.conn.ForceReconnect() // It fails only once the connection is closed.
			return
		}
		go func() {
			_, _ = u.conn.RequestWithContext(ctx, u.echo, nil) // A refusal says as much as an answer.
			ring(answered)
		}()
		select {
		case <-answered:
			pause(ctx, requestTimeout)
			return
		case <-time.After(requestTimeout):
		case <-ctx.Done():
			return
		}
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
