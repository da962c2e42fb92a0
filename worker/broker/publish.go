package broker

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages/streams"
	"github.com/datacall/datacall/worker/ledger"
)

// The server's codes for a message, or its headers, over the stream's size limit.
const (
	codeMessageTooLarge jetstream.ErrorCode = 10054
	codeHeaderTooLarge  jetstream.ErrorCode = 10097
)

// Publish sends a message to the out stream, once. Only the outbox may try
// again, since it knows whether a page has been recalled.
func (b *Broker) Publish(id string, message ledger.Message) ledger.Ack {
	header := nats.Header{jetstream.MsgIDHeader: {id}}
	maps.Copy(header, message.Header)
	reply, arrival := b.acks.expect()
	size := int64(len(message.Body))
	b.uplink.underWay.Add(size)
	err := b.unusable()
	if err == nil {
		err = b.uplink.conn.PublishMsg(&nats.Msg{Subject: message.Subject, Reply: reply, Header: header, Data: message.Body})
	}
	if err != nil {
		b.acks.resolve(reply, ack{err: err})
	}
	return func(ctx context.Context) (position uint64, err error) {
		defer b.uplink.underWay.Add(-size)
		err = b.uplink.exchange(ctx, 0, func(ctx context.Context) error {
			select {
			case outcome := <-arrival:
				position = outcome.position
				return outcome.err
			case <-ctx.Done():
				b.acks.resolve(reply, ack{})
				return ctx.Err()
			}
		})
		return position, b.explain(err)
	}
}

func (b *Broker) explain(err error) error {
	refused, _ := errors.AsType[*jetstream.APIError](err)
	overStreamLimit := refused != nil && (refused.ErrorCode == codeMessageTooLarge || refused.ErrorCode == codeHeaderTooLarge)
	if overStreamLimit || errors.Is(err, nats.ErrMaxPayload) {
		return fmt.Errorf("%w: %w", ledger.ErrUnpublishable, err)
	}
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		ring(b.recheck)
	}
	return err
}

// fromOutStream reports whether an ack from a domain is the out stream's. If no
// domain is set and another than the server's own answers, the node's stream is
// beyond a leaf node, where no purge would reach: the worker then stops publishing.
func (b *Broker) fromOutStream(domain string) bool {
	if b.options.Domain != "" {
		return domain == b.options.Domain
	}
	seen := b.outStream.Load()
	if seen == nil || seen.Domain == domain {
		return true
	}
	err := fmt.Errorf("%w: set nats.domain to the node's, which seems to be %.64q", streams.ErrOtherDomain, domain)
	if b.misrouted.CompareAndSwap(nil, &err) {
		b.log.Error().Err(err).Msg("publishing has stopped")
		b.acks.abandon()
		ring(b.changed)
	}
	return false
}

// Purge removes the out stream's messages under subjectPrefix.
func (b *Broker) Purge(ctx context.Context, subjectPrefix string) error {
	return b.purge(ctx, jetstream.WithPurgeSubject(subjectPrefix+">"))
}

// Trim removes all but the last message on a subject of the out stream.
func (b *Broker) Trim(ctx context.Context, subject string) error {
	return b.purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeKeep(1))
}

func (b *Broker) purge(ctx context.Context, options ...jetstream.StreamPurgeOpt) error {
	if err := b.unusable(); err != nil {
		return err
	}
	return b.withOutStream(ctx, 0, func(ctx context.Context, out jetstream.Stream) error { return out.Purge(ctx, options...) })
}

// withOutStream makes one request about the out stream over the uplink.
func (b *Broker) withOutStream(ctx context.Context, bytes int, ask func(context.Context, jetstream.Stream) error) error {
	var out jetstream.Stream
	err := b.uplink.exchange(ctx, 0, func(ctx context.Context) (err error) {
		out, err = b.uplink.js.Stream(ctx, b.subjects.OutStream())
		return err
	})
	if err != nil {
		return err
	}
	return b.uplink.exchange(ctx, bytes, func(ctx context.Context) error { return ask(ctx, out) })
}
