// Package broker carries all of the worker's NATS traffic. It knows subjects
// and streams, and leaves what messages mean to the handlers it is given.
package broker

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
	"github.com/datacall/datacall/worker/ledger"
)

// requestTimeout bounds each exchange with the broker or the node.
const requestTimeout = 5 * time.Second

// Options are the worker's NATS settings.
type Options struct {
	streams.Connection `yaml:",inline"`
	// Settings apply to streams that the worker has to create.
	streams.Settings `yaml:",inline"`
}

// Broker is a connection that outlasts any outage.
type Broker struct {
	options  Options
	subjects messages.Subjects
	conn     *nats.Conn
	js       jetstream.JetStream
	log      zerolog.Logger

	// recheck rings when the streams or the consumer may have changed.
	recheck chan struct{}
	// trouble is nil while the worker is consuming.
	trouble atomic.Pointer[error]
	lag     prometheus.Gauge
}

// Connect does not wait for the broker: approved calls and feeds go on without it.
func Connect(org string, options Options, log zerolog.Logger) (*Broker, error) {
	b := &Broker{options: options, subjects: messages.Subjects(org), log: log, recheck: make(chan struct{}, 1)}
	b.trouble.Store(new(errors.New("not yet consuming")))
	b.lag = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "datacall_consumer_lag_messages", Help: "Inbound messages that no worker has recorded yet.",
	})
	connected := func(*nats.Conn) {
		log.Info().Msg("connected to the broker")
		b.checkSoon()
	}
	var err error
	b.conn, err = options.Connect("datacall worker "+org,
		nats.RetryOnFailedConnect(true), nats.IgnoreAuthErrorAbort(), nats.ReconnectWait(500*time.Millisecond),
		nats.PingInterval(5*time.Second), nats.NoCallbacksAfterClientClose(),
		// The outbox is the buffer. One here could send a page after it was recalled.
		nats.ReconnectBufSize(-1),
		nats.ConnectHandler(connected), nats.ReconnectHandler(connected),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn().Err(err).Msg("lost the broker") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn().Err(err).Msg("broker error") }))
	if err != nil {
		return nil, err
	}
	// An ack has a timeout of its own. The client's only frees what nobody waits for any more.
	b.js, err = jetstream.New(b.conn, jetstream.WithDefaultTimeout(requestTimeout), jetstream.WithPublishAsyncTimeout(5*time.Minute))
	return b, err
}

// Close ends the connection.
func (b *Broker) Close() { b.conn.Close() }

// Connected reports whether there is a connection now.
func (b *Broker) Connected() bool { return b.conn.IsConnected() }

// Ready is nil while the worker can take calls.
func (b *Broker) Ready() error {
	if !b.Connected() {
		return b.notConnected()
	}
	if trouble := b.trouble.Load(); trouble != nil {
		return *trouble
	}
	return nil
}

func (b *Broker) notConnected() error {
	if cause := b.conn.LastError(); cause != nil {
		return fmt.Errorf("not connected: %w", cause)
	}
	return errors.New("not connected")
}

// Collectors returns the broker's metrics.
func (b *Broker) Collectors() []prometheus.Collector { return []prometheus.Collector{b.lag} }

func (b *Broker) checkSoon() {
	select {
	case b.recheck <- struct{}{}:
	default:
	}
}

// The server's codes for a message, or its headers, over the stream's size limit.
const (
	codeMessageTooLarge jetstream.ErrorCode = 10054
	codeHeaderTooLarge  jetstream.ErrorCode = 10097
)

// Publish sends a message to the out stream. The client must not try again by
// itself, since that could send a page after it was recalled.
func (b *Broker) Publish(id string, message ledger.Message) ledger.Ack {
	sent, err := b.js.PublishMsgAsync(&nats.Msg{Subject: message.Subject, Header: nats.Header(message.Header), Data: message.Body},
		jetstream.WithMsgID(id), jetstream.WithRetryAttempts(0))
	return func(ctx context.Context) error {
		if err != nil {
			return b.explain(err)
		}
		select {
		case <-sent.Ok():
			return nil
		case err := <-sent.Err():
			return b.explain(err)
		case <-time.After(ackTimeout(len(message.Body))):
			return jetstream.ErrAsyncPublishTimeout
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ackTimeout allows for a slow link.
func ackTimeout(bytes int) time.Duration {
	return requestTimeout + time.Duration(bytes>>15)*time.Second
}

func (b *Broker) explain(err error) error {
	refused, _ := errors.AsType[*jetstream.APIError](err)
	if errors.Is(err, nats.ErrMaxPayload) || refused != nil && (refused.ErrorCode == codeMessageTooLarge || refused.ErrorCode == codeHeaderTooLarge) {
		return fmt.Errorf("%w: %w", ledger.ErrUnpublishable, err)
	}
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		b.checkSoon()
	}
	return err
}

// Purge removes the out stream's messages under subjectPrefix.
func (b *Broker) Purge(ctx context.Context, subjectPrefix string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := b.js.Stream(ctx, b.subjects.OutStream())
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject(subjectPrefix+">"))
}

// Ask puts a question to the node.
func (b *Broker) Ask(ctx context.Context, topic messages.Topic, question messages.Question) ([]byte, error) {
	if !b.Connected() {
		return nil, fmt.Errorf("the broker is %w", b.notConnected())
	}
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	reply, err := b.conn.RequestWithContext(ctx, b.subjects.Ask(topic), messages.Encode(&question))
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, errors.New("nothing answers for the node: is `datacall node serve` running there?")
	} else if err != nil {
		return nil, err
	}
	return reply.Data, nil
}
