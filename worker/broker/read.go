package broker

import (
	"context"
	"errors"
	"net/textproto"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
	"github.com/datacall/datacall/worker/ledger"
)

// readers share a long stretch of the stream, since each message costs a round trip.
const readers = 16

// sighting is the out stream as a request found it.
type sighting struct {
	ledger.StreamState
	Domain string
}

// State describes the out stream as it is now.
func (b *Broker) State(ctx context.Context) (ledger.StreamState, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	info, err := b.options.Describe(ctx, b.conn, b.subjects.OutStream())
	if err != nil {
		return ledger.StreamState{}, err
	}
	state := ledger.StreamState{
		Identity: info.Created.UTC().Format(time.RFC3339Nano), Last: info.State.LastSeq,
		Limit: info.Config.MaxBytes, Used: int64(info.State.Bytes),
	}
	b.outStream.Store(&sighting{state, info.Domain})
	return state, nil
}

// Capacity is the size of the largest result that the out stream could hold. While
// the broker is down it is what was last seen, and without that it has no bound.
func (b *Broker) Capacity(ctx context.Context) int64 {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	state, err := b.State(ctx)
	if seen := b.outStream.Load(); err != nil && seen != nil {
		state = seen.StreamState
	}
	return state.Capacity()
}

// Subjects counts the out stream's messages on each subject that matches filter.
func (b *Broker) Subjects(ctx context.Context, filter string) (counts map[string]uint64, err error) {
	err = b.withOutStream(ctx, messages.MaxMessageBytes, func(ctx context.Context, out jetstream.Stream) error {
		info, err := out.Info(ctx, jetstream.WithSubjectFilter(filter))
		if err == nil {
			counts = info.State.Subjects
		}
		return err
	})
	return counts, err
}

// Last returns the newest message on a subject of the out stream. It is an error if there is none.
func (b *Broker) Last(ctx context.Context, subject string) (message streams.Stored, err error) {
	err = b.withOutStream(ctx, messages.MaxMessageBytes, func(ctx context.Context, out jetstream.Stream) error {
		raw, err := out.GetLastMsgForSubject(ctx, subject)
		if err == nil {
			message = streams.Stored{Subject: raw.Subject, Position: raw.Sequence, Header: textproto.MIMEHeader(raw.Header), Body: raw.Data}
		}
		return err
	})
	return message, err
}

// Events returns the events that the out stream has from one position to another, in
// order. Its error is [streams.ErrUnreadable] if the broker does not let the worker read.
func (b *Broker) Events(ctx context.Context, first, last uint64) ([]streams.Stored, error) {
	if first > last {
		return nil, nil
	}
	stretch := max((last-first)/readers+1, readers)
	found := make([][]streams.Stored, readers)
	group, ctx := errgroup.WithContext(ctx)
	for i := range found {
		from := first + uint64(i)*stretch
		group.Go(func() (err error) {
			found[i], err = b.eventsBetween(ctx, from, min(from+stretch-1, last))
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(found...), err
}

func (b *Broker) eventsBetween(ctx context.Context, first, last uint64) (events []streams.Stored, err error) {
	for first <= last {
		event, err := b.nextEvent(ctx, first)
		if errors.Is(err, jetstream.ErrMsgNotFound) || event.Position > last {
			break
		}
		if err != nil {
			return nil, err
		}
		events = append(events, event)
		first = max(first, event.Position) + 1
	}
	return events, nil
}

// nextEvent takes silence for a refusal, if the stream answers other requests. That is
// all there is of one that a user's permissions forbid, or that is made across a leaf node.
func (b *Broker) nextEvent(ctx context.Context, position uint64) (event streams.Stored, err error) {
	const tries = 2
	for range tries {
		err = b.uplink.exchange(ctx, 0, func(ctx context.Context) (err error) {
			event, err = b.options.NextEvent(ctx, b.uplink.conn, b.subjects, position)
			return err
		})
		if !errors.Is(err, errNoAnswer) {
			return event, err
		}
		if _, err := b.State(ctx); err != nil {
			return event, err
		}
	}
	return event, streams.ErrUnreadable
}
