package streams

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
)

// AckWait is how long a worker has to record a message before it is delivered again.
const AckWait = 10 * time.Second

// Settings size a carrier's streams.
type Settings struct {
	// Replicas is 1 by default. Use 3 on a cluster.
	Replicas int `yaml:"replicas" json:"replicas,omitempty"`
	// MaxBytes bounds the out stream, and a tenth of it the in stream. Zero is no bound.
	MaxBytes int64 `yaml:"max_bytes" json:"max_bytes,omitempty"`
}

// configs describe streams that refuse new messages when they are full, since
// the default would drop ones that nobody has read.
func (s Settings) configs(subjects messages.Subjects) []jetstream.StreamConfig {
	return []jetstream.StreamConfig{
		{
			Name: subjects.InStream(), Subjects: []string{subjects.AllIn()}, Retention: jetstream.WorkQueuePolicy,
			Discard: jetstream.DiscardNew, Replicas: s.Replicas, MaxBytes: s.MaxBytes / 10,
		},
		{
			// Other than by a direct get, a page would be read as base64 inside JSON.
			Name: subjects.OutStream(), Subjects: []string{subjects.AllOut()}, AllowDirect: true,
			Discard: jetstream.DiscardNew, Replicas: s.Replicas, MaxBytes: s.MaxBytes,
		},
	}
}

// Ensure creates whichever of a carrier's streams and consumer are missing, and changes none that exist.
func Ensure(ctx context.Context, js jetstream.JetStream, subjects messages.Subjects, settings Settings) error {
	for _, config := range settings.configs(subjects) {
		_, err := EnsureStream(ctx, js, config)
		if NeedsLimit(err) {
			return fmt.Errorf("%w: enrol the carrier with `datacall node carriers add %s`, or set nats.max_bytes", err, subjects)
		}
		if err != nil {
			return err
		}
	}
	_, err := js.Consumer(ctx, subjects.InStream(), messages.WorkerConsumer)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		// Deliveries are not limited: an outage would use them up, and the ledger refuses bad messages itself.
		_, err = js.CreateConsumer(ctx, subjects.InStream(), jetstream.ConsumerConfig{
			Durable: messages.WorkerConsumer, AckPolicy: jetstream.AckExplicitPolicy, AckWait: AckWait, MaxDeliver: -1,
		})
	}
	if err != nil && !errors.Is(err, jetstream.ErrConsumerExists) {
		return fmt.Errorf("consumer of %s: %w", subjects.InStream(), err)
	}
	return nil
}

// EnsureStream returns a stream, creating it if it is missing.
func EnsureStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := js.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = js.CreateStream(ctx, config)
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			stream, err = js.Stream(ctx, config.Name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", config.Name, err)
	}
	return stream, nil
}

// The server's codes for a message that a stream could not store, and for a stream that has no limit and must.
const (
	codeStoreFailed      jetstream.ErrorCode = 10077
	codeMaxBytesRequired jetstream.ErrorCode = 10113
)

// NeedsLimit reports a stream that was refused because its account has max_bytes_required.
func NeedsLimit(err error) bool {
	return errors.Is(err, &jetstream.APIError{ErrorCode: codeMaxBytesRequired})
}

// IsFull reports a message that was refused because its stream is at its limit.
func IsFull(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == codeStoreFailed && strings.Contains(refusal.Description, "maximum bytes exceeded")
}

// Apply is [Ensure], and also brings existing streams to the settings.
func Apply(ctx context.Context, js jetstream.JetStream, subjects messages.Subjects, settings Settings) error {
	for _, config := range settings.configs(subjects) {
		stream, err := EnsureStream(ctx, js, config)
		if err != nil {
			return err
		}
		// The server would drop the oldest messages to fit, read or not.
		if held := stream.CachedInfo().State.Bytes; config.MaxBytes > 0 && held > uint64(config.MaxBytes) {
			return fmt.Errorf("stream %s holds %d bytes, and would be limited to %d: give a larger --max-bytes, or close some calls first",
				config.Name, held, config.MaxBytes)
		}
		if _, err := js.UpdateStream(ctx, config); err != nil {
			return fmt.Errorf("stream %s: %w", config.Name, err)
		}
	}
	return Ensure(ctx, js, subjects, settings)
}
