package node

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
)

const (
	// rosterPage bounds the items looked at for one answer.
	rosterPage = 200
	// repairInterval is how often Serve recreates streams and consumers that have gone.
	repairInterval = 5 * time.Second
)

// Serve answers carriers' questions from the roster until ctx ends, and keeps
// the enrolments and their streams in being. Any number can run.
// ready is called once questions will be heard, and problem for each fault that Serve goes on from.
func (c *Client) Serve(ctx context.Context, ready func(), problem func(error)) error {
	for topic, answer := range map[messages.Topic]func(context.Context, string, messages.Question) (entry, error){
		messages.AskRoster: c.answerRoster,
		messages.AskFetch:  c.answerFetch,
	} {
		subscription, err := c.conn.QueueSubscribe(messages.Subjects("*").Ask(topic), "node", func(message *nats.Msg) {
			// The subject says who is asking: a carrier's account can publish only under its own id.
			org := strings.Split(message.Subject, ".")[1]
			var question messages.Question
			var reply entry
			err := errors.Join(messages.CheckID("the carrier id", org), messages.Decode(message.Data, &question))
			if err == nil {
				reply, err = answer(ctx, org, question)
			}
			if err != nil {
				problem(err)
				reply = entry{body: messages.Encode(&messages.Answer{Error: err.Error()})}
			}
			if streams.IsInbox(message.Reply) {
				_ = message.RespondMsg(reply.message(message.Reply)) // The carrier asks again if this is lost.
			}
		})
		if err != nil {
			return err
		}
		defer func() { _ = subscription.Unsubscribe() }()
	}
	if err := c.conn.Flush(); err != nil {
		return err
	}
	ready()
	keeper := &enrolmentKeeper{client: c}
	for {
		err := keeper.repair(ctx)
		if err != nil && ctx.Err() == nil {
			problem(err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(repairInterval):
		}
	}
}

// enrolmentKeeper remembers the enrolments, so that they outlast the broker's store while it runs.
type enrolmentKeeper struct {
	client *Client
	// carriers were read from the roster that was created at this time.
	created  time.Time
	carriers []Carrier
}

func (k *enrolmentKeeper) repair(ctx context.Context) error {
	c := k.client
	roster, err := c.ensureRoster(ctx)
	if err != nil {
		return err
	}
	created := roster.CachedInfo().Created
	if !created.Equal(k.created) {
		if err := c.enrolMissing(ctx, k.carriers); err != nil {
			return err
		}
	}
	carriers, err := c.Carriers(ctx)
	if err != nil {
		return err
	}
	// A roster that went during the read would look as if every carrier had been removed.
	info, err := roster.Info(ctx)
	if err != nil || !info.Created.Equal(created) {
		return err
	}
	k.created, k.carriers = created, carriers
	for _, carrier := range carriers {
		err = errors.Join(err, streams.Ensure(ctx, c.js, messages.Subjects(carrier.Org), carrier.Settings))
	}
	return err
}

// answerRoster lists every notice, and the versions that the carrier has not reported as closed.
func (c *Client) answerRoster(ctx context.Context, org string, question messages.Question) (entry, error) {
	var answer messages.Answer
	var items []messages.RosterItem
	prefix := itemPrefix + org + "."
	err := c.scan(ctx, rosterStream, prefix+">", question.After+1, true, func(message jetstream.Msg) error {
		key := parseItem(message.Subject())
		items = append(items, messages.RosterItem{
			Key: strings.TrimPrefix(message.Subject(), prefix), Kind: key.kind, CallID: key.id,
			SHA256: messages.Digest(message.Headers().Get(headerDigest)),
		})
		if len(items) < rosterPage {
			return nil
		}
		meta, _ := message.Metadata() // scan has read it already.
		answer.Next = meta.Sequence.Stream
		return errStop
	})
	out, _ := c.js.Stream(ctx, messages.Subjects(org).OutStream()) // Without it nothing counts as closed, which is safe.
	closed := make([]bool, len(items))
	var lookups sync.WaitGroup
	for i, item := range items {
		if item.Kind == messages.InboundCall && out != nil {
			lookups.Go(func() { closed[i] = isClosed(ctx, out, parseItem(prefix+item.Key)) })
		}
	}
	lookups.Wait()
	for i, item := range items {
		if !closed[i] {
			answer.Items = append(answer.Items, item)
		}
	}
	return entry{body: messages.Encode(&answer)}, err
}

func isClosed(ctx context.Context, out jetstream.Stream, key itemKey) bool {
	var event messages.Event
	message, _ := last(ctx, out, messages.Subjects(key.org).Events(key.id))
	if message == nil || json.Unmarshal(message.Data, &event) != nil {
		return false
	}
	return event.State == messages.StateClosed && event.Version >= key.version()
}

func (c *Client) answerFetch(ctx context.Context, org string, question messages.Question) (entry, error) {
	item, err := c.lookUpEntry(ctx, itemPrefix+org+"."+question.Key)
	if err == nil && item.body == nil {
		err = errors.New("the roster has no such item")
	}
	return item, err
}

// IsServed reports whether anything answers a carrier's questions about the roster.
func (c *Client) IsServed(ctx context.Context, org string) bool {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	question := messages.Encode(&messages.Question{After: math.MaxInt32})
	_, err := c.conn.RequestWithContext(ctx, messages.Subjects(org).Ask(messages.AskRoster), question)
	return err == nil
}
