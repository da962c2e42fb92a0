package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
)

// Carrier is an enrolment. A carrier without one is pushed to, and its
// signatures are checked only for being whole.
type Carrier struct {
	Org string `json:"org"`
	// Key is the public key that its manifests must be signed with.
	Key string `json:"key,omitempty"`
	// Pull is true for a carrier that fetches its calls, and is not pushed to.
	Pull bool `json:"pull"`
	// PasswordHash is that of its user on the broker, if the node made the password.
	PasswordHash string `json:"password_hash,omitempty"`
	streams.Settings
}

// Enrol creates or updates a carrier's streams and its entry on the roster.
func (c *Client) Enrol(ctx context.Context, carrier Carrier) error {
	if err := messages.CheckID("the carrier id", carrier.Org); err != nil {
		return err
	}
	if carrier.Key != "" && !nkeys.IsValidPublicKey(carrier.Key) {
		return errors.New("the key must be the public key that the carrier's `datacall whoami` prints")
	}
	if err := streams.Apply(ctx, c.js, messages.Subjects(carrier.Org), carrier.Settings); err != nil {
		return err
	}
	if err := c.replicateRoster(ctx, carrier.Replicas); err != nil {
		return err
	}
	defer c.recent.Delete(carrier.Org)
	body, _ := json.Marshal(carrier) // Nothing in it can fail to encode.
	return c.enter(ctx, carrierPrefix+carrier.Org, entry{body: body})
}

// Carrier returns an enrolment, or the defaults and false.
func (c *Client) Carrier(ctx context.Context, org string) (carrier Carrier, enrolled bool, err error) {
	if err := messages.CheckID("the carrier id", org); err != nil {
		return carrier, false, err
	}
	body, err := c.lookUp(ctx, carrierPrefix+org)
	if body == nil {
		return Carrier{Org: org, Settings: c.settings}, false, err
	}
	err = json.Unmarshal(body, &carrier)
	return carrier, true, err
}

// enrolmentLife is how long pushes go by one reading of an enrolment. Keys are always read afresh.
const enrolmentLife = time.Second

type reading struct {
	Carrier
	at time.Time
}

func (c *Client) recentCarrier(ctx context.Context, org string) (Carrier, error) {
	if last, ok := c.recent.Load(org); ok && time.Since(last.(reading).at) < enrolmentLife {
		return last.(reading).Carrier, nil
	}
	carrier, _, err := c.Carrier(ctx, org)
	// A stale "pull" would leave a call unpushed. A stale "push" only brings it early.
	if err == nil && !carrier.Pull {
		c.recent.Store(org, reading{carrier, time.Now()})
	}
	return carrier, err
}

// Carriers lists the enrolments by id.
func (c *Client) Carriers(ctx context.Context) ([]Carrier, error) {
	carriers := []Carrier{}
	err := c.scan(ctx, rosterStream, carrierPrefix+"*", 0, false, func(message jetstream.Msg) error {
		carriers = append(carriers, Carrier{})
		return json.Unmarshal(message.Data(), &carriers[len(carriers)-1])
	})
	slices.SortFunc(carriers, func(a, b Carrier) int { return strings.Compare(a.Org, b.Org) })
	return carriers, err
}

// Remove ends an enrolment. With purge it also deletes the carrier's streams
// and its part of the roster; without, what it has sent stays readable.
func (c *Client) Remove(ctx context.Context, org string, purge bool) error {
	if _, enrolled, err := c.Carrier(ctx, org); err != nil {
		return err
	} else if !enrolled {
		return fmt.Errorf("no carrier %s is enrolled", org)
	}
	defer c.recent.Delete(org)
	roster, err := c.roster(ctx)
	if err != nil {
		return err
	}
	if purge {
		subjects := messages.Subjects(org)
		for _, stream := range []string{subjects.InStream(), subjects.OutStream()} {
			err := c.js.DeleteStream(ctx, stream)
			if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
				return err
			}
		}
		if err := roster.Purge(ctx, jetstream.WithPurgeSubject(itemPrefix+org+".>")); err != nil {
			return err
		}
	}
	return roster.Purge(ctx, jetstream.WithPurgeSubject(carrierPrefix+org))
}
