package ledger

import (
	"context"
	"errors"
	"math"
)

// ErrUnpublishable marks a message that the broker will never take. It is set
// aside, and its lane goes on.
var ErrUnpublishable = errors.New("the broker can never take this message")

// Publisher is the far end of the outbox: a stream that numbers its messages.
type Publisher interface {
	// Publish sends a message after those sent before it. id is the same on each try.
	Publish(id string, message Message) Ack
	// Purge removes every message whose subject starts with subjectPrefix.
	Purge(ctx context.Context, subjectPrefix string) error
	// Trim removes all but the last message on a subject.
	Trim(ctx context.Context, subject string) error
	// State describes the stream as it is now.
	State(ctx context.Context) (StreamState, error)
	// Subjects counts the messages on each subject that matches filter.
	Subjects(ctx context.Context, filter string) (map[string]uint64, error)
	Connected() bool
	// Changed rings when the stream or the connection may have changed.
	Changed() <-chan struct{}
}

// Ack returns a message's position once the broker has stored it.
type Ack func(context.Context) (position uint64, err error)

// StreamState describes the stream.
type StreamState struct {
	// Identity changes if the stream is created anew.
	Identity string
	// Last is the position of the latest message that it has ever stored.
	Last uint64
	// Limit is the most bytes that it holds, or zero for no limit. Used is what it holds now.
	Limit, Used int64
}

// messageOverhead is a generous measure of what a stream stores beside a part:
// its subject and headers, and its line in a manifest.
const messageOverhead = 400

// Capacity is the most that bundles may take of the stream. The rest is kept for small messages.
func (s StreamState) Capacity() int64 {
	if s.Limit <= 0 {
		return math.MaxInt64
	}
	return s.Limit - s.Limit/64
}
