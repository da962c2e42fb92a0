// Package broker carries all of the worker's NATS traffic. It knows subjects
// and streams, and leaves what messages mean to the handlers it is given.
//
// It has two connections. The outbox goes over the [uplink], where a page can
// take minutes. Calls and questions have the other, and do not wait behind it.
package broker

import (
	"context"
	"errors"
	"fmt"
	"net/textproto"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
)

// requestTimeout bounds each exchange with the broker or the node.
const requestTimeout = 5 * time.Second

// Options are the worker's NATS settings.
type Options struct {
	streams.Connection `yaml:",inline"`
	// Settings apply to streams that the worker has to create.
	streams.Settings `yaml:",inline"`
}

// Broker is a pair of connections that outlast any outage.
type Broker struct {
	options  Options
	subjects messages.Subjects
	conn     *nats.Conn
	js       jetstream.JetStream
	uplink   *uplink
	acks     *acks
	log      zerolog.Logger

	// recheck rings when the streams or the consumer may have changed, and changed when the relay should look.
	recheck, changed chan struct{}
	// outStream is the out stream as it was last seen, or nil.
	outStream atomic.Pointer[sighting]
	// trouble is nil while the worker is consuming.
	trouble atomic.Pointer[error]
	// misrouted is set for good once a stream that this worker cannot purge has stored a message of its.
	misrouted atomic.Pointer[error]
	lag       prometheus.Gauge
}

// Connect does not wait for the broker: approved calls and feeds go on without it.
func Connect(org string, options Options, log zerolog.Logger) (*Broker, error) {
	b := &Broker{
		options: options, subjects: messages.Subjects(org), log: log,
		recheck: make(chan struct{}, 1), changed: make(chan struct{}, 1),
	}
	b.trouble.Store(new(errors.New("not yet consuming")))
	b.lag = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "datacall_consumer_lag_messages", Help: "Inbound messages that no worker has recorded yet.",
	})
	if err := b.connect(); err != nil {
		return nil, err
	}
	if err := b.connectUplink(); err != nil {
		b.conn.Close()
		return nil, err
	}
	return b, nil
}

func (b *Broker) connect() (err error) {
	connected := func(*nats.Conn) {
		b.log.Info().Msg("connected to the broker")
		ring(b.recheck)
		ring(b.changed)
	}
	lost := func(_ *nats.Conn, err error) {
		b.log.Warn().Err(err).Msg("lost the broker")
		ring(b.changed)
	}
	b.conn, err = b.dial("datacall worker", nats.PingInterval(5*time.Second),
		nats.ConnectHandler(connected), nats.ReconnectHandler(connected), nats.DisconnectErrHandler(lost))
	if err != nil {
		return err
	}
	b.js, err = b.options.JetStream(b.conn, jetstream.WithDefaultTimeout(requestTimeout))
	return err
}

func (b *Broker) dial(name string, options ...nats.Option) (*nats.Conn, error) {
	always := []nats.Option{
		nats.RetryOnFailedConnect(true), nats.IgnoreAuthErrorAbort(), nats.ReconnectWait(500 * time.Millisecond),
		nats.NoCallbacksAfterClientClose(),
		// The outbox is the buffer. One here could send a page after it was recalled.
		nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { b.log.Warn().Err(err).Msg("broker error") }),
	}
	return b.options.Connect(name+" "+string(b.subjects), slices.Concat(always, options)...)
}

// Close ends the connections.
func (b *Broker) Close() {
	b.conn.Close()
	b.uplink.conn.Close()
}

// Connected reports whether the outbox can be published now.
func (b *Broker) Connected() bool { return b.unusable() == nil }

// Changed rings when the out stream or a connection may have changed.
func (b *Broker) Changed() <-chan struct{} { return b.changed }

// Ready is nil while the worker can take calls and answer them.
func (b *Broker) Ready() error {
	if err := b.unusable(); err != nil {
		return err
	}
	if trouble := b.trouble.Load(); trouble != nil {
		return *trouble
	}
	return nil
}

var errNotConnected = errors.New("not connected")

func (b *Broker) unusable() error {
	if misrouted := b.misrouted.Load(); misrouted != nil {
		return *misrouted
	}
	if !b.conn.IsConnected() {
		return b.notConnected()
	}
	if !b.uplink.up.Load() {
		return errNotConnected
	}
	return nil
}

func (b *Broker) notConnected() error {
	if cause := b.conn.LastError(); cause != nil {
		return fmt.Errorf("%w: %w", errNotConnected, cause)
	}
	return errNotConnected
}

// Collectors returns the broker's metrics.
func (b *Broker) Collectors() []prometheus.Collector { return []prometheus.Collector{b.lag} }

func ring(bell chan struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// Ask puts a question to the node.
func (b *Broker) Ask(ctx context.Context, topic messages.Topic, question messages.Question) (streams.Stored, error) {
	if !b.conn.IsConnected() {
		return streams.Stored{}, fmt.Errorf("the broker is %w", b.notConnected())
	}
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	reply, err := b.conn.RequestWithContext(ctx, b.subjects.Ask(topic), messages.Encode(&question))
	if errors.Is(err, nats.ErrNoResponders) {
		return streams.Stored{}, errors.New("nothing answers for the node: is `datacall node serve` running there?")
	} else if err != nil {
		return streams.Stored{}, err
	}
	return streams.Stored{Header: textproto.MIMEHeader(reply.Header), Body: reply.Data}, nil
}
