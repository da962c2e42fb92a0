package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
)

// ErrOtherDomain reports a stream that gets a carrier's messages, and that its requests do not reach.
// Messages cross a leaf node's link and requests do not, so a withheld result would stay on that stream.
var ErrOtherDomain = errors.New("the carrier's messages reach a stream in another JetStream domain, which it could not purge")

// probeWait is how long a stream beyond a leaf node has to answer.
const probeWait = time.Second

// CountListeners returns how many streams take the carrier's messages, in any domain.
// It sends one message that each of them refuses, and counts the refusals.
func CountListeners(ctx context.Context, conn *nats.Conn, subjects messages.Subjects) (int, error) {
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return 0, err
	}
	defer func() { _ = replies.Unsubscribe() }()
	probe := &nats.Msg{
		Subject: subjects.Probe(), Reply: replies.Subject, Data: []byte("{}"),
		Header: nats.Header{jetstream.ExpectedStreamHeader: {"none"}},
	}
	if err := conn.PublishMsg(probe); err != nil {
		return 0, fmt.Errorf("probe the streams: %w", err)
	}
	waiting, cancel := context.WithTimeout(ctx, probeWait)
	defer cancel()
	for listeners := 0; ; listeners++ {
		_, err := replies.NextMsgWithContext(waiting)
		if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
			return listeners, ctx.Err()
		}
		if err != nil {
			return listeners, err
		}
	}
}
