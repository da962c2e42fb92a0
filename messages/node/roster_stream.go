package node

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages/streams"
)

// firstRosterBytes is the roster's limit in an account that requires one. It is doubled whenever it is reached.
const firstRosterBytes = 16 << 20

func (c *Client) roster(ctx context.Context) (jetstream.Stream, error) {
	if stream, ok := c.rosterHandle.Load().(jetstream.Stream); ok {
		return stream, nil
	}
	return c.ensureRoster(ctx)
}

func (c *Client) ensureRoster(ctx context.Context) (jetstream.Stream, error) {
	config := jetstream.StreamConfig{
		Name: rosterStream, Subjects: []string{rosterPrefix + ">"},
		MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, Replicas: c.settings.Replicas,
	}
	stream, err := streams.EnsureStream(ctx, c.js, config)
	if streams.NeedsLimit(err) {
		config.MaxBytes = firstRosterBytes
		stream, err = streams.EnsureStream(ctx, c.js, config)
	}
	if err == nil {
		c.rosterHandle.Store(stream)
	}
	return stream, err
}

// replicateRoster gives the roster at least as many copies as a carrier's streams, which are of little use without it.
func (c *Client) replicateRoster(ctx context.Context, replicas int) error {
	roster, err := c.ensureRoster(ctx)
	if err != nil {
		return err
	}
	config := roster.CachedInfo().Config
	if config.Replicas >= replicas {
		return nil
	}
	config.Replicas = replicas
	if _, err := c.js.UpdateStream(ctx, config); err != nil {
		return fmt.Errorf("give the roster %d replicas: %w", replicas, err)
	}
	return nil
}

func (c *Client) growRoster(ctx context.Context) error {
	roster, err := c.ensureRoster(ctx)
	if err != nil {
		return err
	}
	config := roster.CachedInfo().Config
	config.MaxBytes = max(2*config.MaxBytes, firstRosterBytes)
	if _, err := c.js.UpdateStream(ctx, config); err != nil {
		return fmt.Errorf("the roster is full, and its account has no room for a larger one: %w", err)
	}
	return nil
}
