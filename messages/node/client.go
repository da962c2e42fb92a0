// Package node is the hosted node's side of the protocol: it publishes calls,
// keeps the roster of what each carrier should have, and verifies what comes back.
package node

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
)

// Client is safe for concurrent use.
type Client struct {
	conn *nats.Conn
	js   jetstream.JetStream
	// settings size the streams of carriers that are not enrolled.
	settings streams.Settings

	// provisioned holds the ids of carriers whose streams have been ensured, and rosterStream.
	provisioned  sync.Map
	rosterHandle atomic.Value
	// recent holds a reading for each carrier that is pushed to.
	recent sync.Map
	// verifying has an element for each result that is being verified.
	verifying chan struct{}
}

// Connect opens a client.
func Connect(connection streams.Connection, settings streams.Settings) (*Client, error) {
	conn, err := connection.Connect("datacall node", nats.ReconnectWait(500*time.Millisecond))
	if err != nil {
		return nil, err
	}
	js, err := connection.JetStream(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return Over(conn, js, settings), nil
}

// Over returns a client on a connection that is already open.
func Over(conn *nats.Conn, js jetstream.JetStream, settings streams.Settings) *Client {
	return &Client{conn: conn, js: js, settings: settings, verifying: make(chan struct{}, verifyingAtOnce)}
}

// Close ends the connection.
func (c *Client) Close() { c.conn.Close() }

// store publishes to a stream. ensure creates that stream, and is called
// before this client's first message for name and whenever the stream has gone.
func (c *Client) store(ctx context.Context, name string, ensure func() error, message *nats.Msg, options ...jetstream.PublishOpt) error {
	for fresh := false; ; {
		if _, done := c.provisioned.Load(name); !done {
			if err := ensure(); err != nil {
				return err
			}
			c.provisioned.Store(name, true)
			fresh = true
		}
		_, err := c.js.PublishMsg(ctx, message, options...)
		if fresh || !errors.Is(err, jetstream.ErrNoStreamResponse) {
			return err
		}
		c.provisioned.Delete(name)
	}
}

// scan calls visit for each message now in the stream that matches filter,
// from sequence from on, until visit returns errStop. A missing stream has none.
func (c *Client) scan(ctx context.Context, stream, filter string, from uint64, headersOnly bool, visit func(jetstream.Msg) error) error {
	consumer, err := c.js.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{
		FilterSubject: filter, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: max(from, 1), HeadersOnly: headersOnly,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 30 * time.Second,
	})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read %s: %w", stream, err)
	}
	info := consumer.CachedInfo()
	defer func() { _ = c.js.DeleteConsumer(ctx, stream, info.Name) }() // It expires by itself if this fails.

	most := uint64(256)
	if stream == rosterStream && !headersOnly {
		most = 16 // A call can have 1 MB, and the broker drops a client that has 64 MB waiting.
	}
	for read, pending := uint64(0), info.NumPending; pending > 0; {
		batch, err := consumer.Fetch(int(min(pending, most)), jetstream.FetchMaxWait(3*time.Second))
		if err != nil {
			return fmt.Errorf("read %s: %w", stream, err)
		}
		before := read
		for message := range batch.Messages() {
			meta, err := message.Metadata()
			read++
			if err != nil || meta.Sequence.Consumer != read {
				return fmt.Errorf("read %s: a message was lost on the way; try again", stream)
			}
			pending = meta.NumPending
			err = visit(message)
			if errors.Is(err, errStop) {
				return nil
			} else if err != nil {
				return err
			}
		}
		if read == before {
			return fmt.Errorf("read %s: %w", stream, errors.Join(batch.Error(), errors.New("the broker stopped answering")))
		}
	}
	return nil
}

var errStop = errors.New("enough has been read")

// last returns the newest message on a subject, or nil.
func last(ctx context.Context, stream jetstream.Stream, subject string) (*jetstream.RawStreamMsg, error) {
	message, err := stream.GetLastMsgForSubject(ctx, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return message, err
}

func checkIDs(org, id string) error {
	return errors.Join(messages.CheckID("the carrier id", org), messages.CheckID("the call id", id))
}
