package broker

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"net/textproto"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
)

const (
	// intakeLanes record messages side by side. One call's messages share a lane, and so keep their order.
	intakeLanes = 8
	// prefetch is small because a fetched message's ack timer is already running.
	prefetch = 2 * intakeLanes
	// checkInterval is how often the streams and the consumer are looked at.
	checkInterval = 2 * time.Second
	// redeliveryDelay follows a message that the ledger could not take.
	redeliveryDelay = time.Second
	// deletionPause lets the server finish deleting a stream. It reports one gone before
	// it removes the directory, and a stream that is created meanwhile can store nothing.
	deletionPause = 500 * time.Millisecond
)

// Handlers are all that a message from outside can reach.
type Handlers interface {
	// Receive returns nil once the message is recorded, whether taken or refused.
	Receive(ctx context.Context, subject string, body []byte, signature messages.CallSignature) error
	// Store describes what patterns can use.
	Store(ctx context.Context) (*messages.Store, error)
	// Status returns nil for an unknown call.
	Status(ctx context.Context, id string) (*messages.Status, error)
}

// Serve consumes and answers until ctx ends, binding again whenever the
// consumer or a stream goes away. Messages already fetched are finished first.
func (b *Broker) Serve(ctx context.Context, handlers Handlers) error {
	answering, err := b.conn.QueueSubscribe(b.subjects.Ask(messages.AskStatus), messages.WorkerConsumer, func(question *nats.Msg) {
		b.answer(ctx, handlers, question)
	})
	if err != nil {
		return err
	}
	defer func() { _ = answering.Unsubscribe() }()

	s := &session{Broker: b, handlers: handlers, seed: maphash.MakeSeed()}
	var recording sync.WaitGroup
	for i := range s.lanes {
		s.lanes[i] = make(chan jetstream.Msg, 1)
		recording.Go(func() {
			for message := range s.lanes[i] {
				s.record(context.WithoutCancel(ctx), message)
			}
		})
	}
	for ctx.Err() == nil {
		wait := checkInterval
		err := s.check(ctx)
		if err == nil {
			b.trouble.Store(nil)
		} else if ctx.Err() == nil {
			previous := b.trouble.Swap(&err)
			if previous == nil || (*previous).Error() != err.Error() {
				b.log.Warn().Err(err).Msg("cannot consume calls")
			}
			wait /= 4
		}
		select {
		case <-ctx.Done():
		case <-b.recheck:
		case <-time.After(wait):
		}
	}
	s.stopConsuming()
	for _, lane := range s.lanes {
		close(lane)
	}
	recording.Wait()
	return nil
}

type session struct {
	*Broker
	handlers Handlers
	seed     maphash.Seed
	lanes    [intakeLanes]chan jetstream.Msg

	consuming jetstream.ConsumeContext
	closed    <-chan struct{}
	// consumerCreated identifies the consumer that was last bound.
	consumerCreated time.Time
}

// check binds first and creates only what is missing, since a worker may not be allowed to create anything.
func (s *session) check(ctx context.Context) error {
	if !s.conn.IsConnected() {
		return s.notConnected()
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := s.bind(ctx)
	if !errors.Is(err, jetstream.ErrStreamNotFound) && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return err
	}
	s.trouble.CompareAndSwap(nil, new(err))
	if s.consuming != nil {
		time.Sleep(deletionPause)
	}
	if s.outStreamIsElsewhere(ctx) {
		return fmt.Errorf("%w: set nats.domain to the node's", streams.ErrOtherDomain)
	}
	createErr := streams.Ensure(ctx, s.js, s.subjects, s.options.Settings)
	if createErr != nil {
		return fmt.Errorf("%w, and this worker could not create it (%w): the node does so with `datacall node carriers add`", err,
			createErr)
	}
	return s.bind(ctx)
}

// outStreamIsElsewhere reports that a stream takes the carrier's messages, and that
// it is not in this domain. One created here would be a copy that the node never reads.
func (s *session) outStreamIsElsewhere(ctx context.Context) bool {
	missing := func() bool {
		_, err := s.State(ctx)
		return errors.Is(err, jetstream.ErrStreamNotFound)
	}
	if s.options.Domain != "" || !missing() {
		return false
	}
	listeners, _ := streams.CountListeners(ctx, s.conn, s.subjects)
	// Another worker may have created it meanwhile.
	return listeners > 0 && missing()
}

func (s *session) bind(ctx context.Context) error {
	if _, err := s.State(ctx); err != nil {
		return err
	}
	ring(s.changed)
	consumer, err := s.js.Consumer(ctx, s.subjects.InStream(), messages.WorkerConsumer)
	if err != nil {
		return err
	}
	info := consumer.CachedInfo()
	s.lag.Set(float64(info.NumPending) + float64(info.NumAckPending))
	select {
	case <-s.closed:
	default:
		if s.consuming != nil && info.Created.Equal(s.consumerCreated) {
			return nil
		}
	}

	s.stopConsuming()
	consuming, err := consumer.Consume(s.route, jetstream.PullMaxMessages(prefetch), jetstream.PullExpiry(2*checkInterval),
		jetstream.PullHeartbeat(checkInterval/2), jetstream.ConsumeErrHandler(func(jetstream.ConsumeContext, error) { ring(s.recheck) }))
	if err != nil {
		return err
	}
	s.consuming = consuming
	s.closed = consuming.Closed()
	s.consumerCreated = info.Created
	return nil
}

// stopConsuming returns once route will not be called again.
func (s *session) stopConsuming() {
	if s.consuming == nil {
		return
	}
	if s.conn.IsConnected() {
		s.consuming.Drain()
	} else {
		s.consuming.Stop()
	}
	<-s.closed
	s.consuming = nil
}

func (s *session) route(message jetstream.Msg) {
	id, _ := s.subjects.ParseIn(message.Subject())
	s.lanes[maphash.String(s.seed, id)%intakeLanes] <- message
}

// record acknowledges only what the ledger has. A lost ack brings a duplicate, which is harmless.
func (s *session) record(ctx context.Context, message jetstream.Msg) {
	ctx, cancel := context.WithTimeout(ctx, streams.AckWait/2)
	defer cancel()
	signature := messages.CallSignatureIn(textproto.MIMEHeader(message.Headers()))
	if err := s.handlers.Receive(ctx, message.Subject(), message.Data(), signature); err != nil {
		id, _ := s.subjects.ParseIn(message.Subject())
		s.log.Warn().Str("call", id).Err(err).Msg("cannot record a message; it will come again")
		_ = message.NakWithDelay(redeliveryDelay)
		return
	}
	_ = message.Ack()
}

// answer replies only to an inbox, so that a question cannot make the worker
// publish, under its own rights, on a subject of the asker's choice.
func (b *Broker) answer(ctx context.Context, handlers Handlers, message *nats.Msg) {
	if !streams.IsInbox(message.Reply) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_ = message.Respond(messages.Encode(answerTo(ctx, handlers, message.Data))) // The node asks again if this is lost.
}

func answerTo(ctx context.Context, handlers Handlers, body []byte) *messages.Answer {
	var question messages.Question
	if err := messages.Decode(body, &question); err != nil {
		return &messages.Answer{Error: err.Error()}
	}
	var answer messages.Answer
	var err error
	if question.Store {
		answer.Store, err = handlers.Store(ctx)
	} else {
		answer.Status, err = handlers.Status(ctx, question.CallID)
	}
	if err != nil {
		return &messages.Answer{Error: "the carrier cannot answer now"}
	}
	if question.Store && len(messages.Encode(&answer)) > messages.MaxMessageBytes {
		return &messages.Answer{Error: "the list of the carrier's tables does not fit a message"}
	}
	return &answer
}
