package node

import (
	"context"
	"errors"
	"fmt"
	"net/textproto"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
)

// The roster is a stream with one message per subject, which no carrier can read:
//
//	datacall-roster.carrier.ORG               an enrolment
//	datacall-roster.item.ORG.ID.call.VERSION  a call, as published
//	datacall-roster.item.ORG.ID.notice.NAME   a notice, named by its version, kind and run or page
//	datacall-roster.total.ID                   a call's frozen total
//	datacall-roster.total.ID.DIGEST            one of its pages
const (
	rosterStream  = "DATACALL_ROSTER"
	rosterPrefix  = "datacall-roster."
	carrierPrefix = rosterPrefix + "carrier."
	itemPrefix    = rosterPrefix + "item."
	totalPrefix   = rosterPrefix + "total."
	// headerDigest lets the roster be listed without its bodies.
	headerDigest = "Datacall-Digest"
)

// itemKey is the part of an item's subject after the prefix.
type itemKey struct {
	org, id string
	kind    messages.Inbound
	name    string
}

func (k itemKey) subject() string {
	return itemPrefix + strings.Join([]string{k.org, k.id, string(k.kind), k.name}, ".")
}

func parseItem(subject string) itemKey {
	parts := append(strings.SplitN(strings.TrimPrefix(subject, itemPrefix), ".", 4), "", "", "")
	return itemKey{parts[0], parts[1], messages.Inbound(parts[2]), parts[3]}
}

// version starts the name of both kinds of item.
func (k itemKey) version() int {
	number, _, _ := strings.Cut(k.name, "-")
	version, _ := strconv.Atoi(number)
	return version
}

func callKey(org, id string, version int) itemKey {
	return itemKey{org, id, messages.InboundCall, strconv.Itoa(version)}
}

func noticeKey(org string, notice messages.Notice) itemKey {
	name := fmt.Sprintf("%d-%s-%d", notice.Version, notice.Kind, max(notice.Run, notice.Number))
	return itemKey{org, notice.CallID, messages.InboundNotice, name}
}

// entry is what the roster has on a subject. Only a call can have a signature.
type entry struct {
	body      []byte
	signature messages.CallSignature
}

func (e entry) message(subject string) *nats.Msg {
	return &nats.Msg{Subject: subject, Data: e.body, Header: nats.Header(e.signature.Header())}
}

// lookUp returns the body stored on a roster subject, or nil.
func (c *Client) lookUp(ctx context.Context, subject string) ([]byte, error) {
	found, err := c.lookUpEntry(ctx, subject)
	return found.body, err
}

// lookUpEntry gives a nil body if the roster has nothing on the subject.
func (c *Client) lookUpEntry(ctx context.Context, subject string) (entry, error) {
	roster, err := c.roster(ctx)
	if err != nil {
		return entry{}, err
	}
	message, err := last(ctx, roster, subject)
	if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && message == nil {
		return entry{}, nil
	} else if err != nil {
		return entry{}, fmt.Errorf("read the roster: %w", err)
	}
	return entry{message.Data, messages.CallSignatureIn(textproto.MIMEHeader(message.Header))}, nil
}

func (c *Client) enter(ctx context.Context, subject string, e entry, options ...jetstream.PublishOpt) error {
	ensure := func() error {
		_, err := c.ensureRoster(ctx)
		return err
	}
	message := e.message(subject)
	message.Header.Set(headerDigest, string(messages.DigestOf(e.body)))
	err := c.store(ctx, "."+rosterStream, ensure, message, options...)
	if !streams.IsFull(err) {
		return err
	}
	if err := c.growRoster(ctx); err != nil {
		return err
	}
	return c.store(ctx, "."+rosterStream, ensure, message, options...)
}

// Published is the latest version of a call that one carrier was given.
type Published struct {
	Org, CallID string
	Version     int
}

// published lists the calls on the roster, in the order first published. id may
// be "*". If there is a read, it is given each version with its body.
func (c *Client) published(ctx context.Context, id string, read func(Published, []byte) error) ([]Published, error) {
	var all []Published
	place := map[Published]int{}
	filter := itemKey{"*", id, messages.InboundCall, "*"}.subject()
	err := c.scan(ctx, rosterStream, filter, 0, read == nil, func(message jetstream.Msg) error {
		key := parseItem(message.Subject())
		entry := Published{Org: key.org, CallID: key.id}
		at, seen := place[entry]
		if !seen {
			at = len(all)
			place[entry] = len(all)
			all = append(all, entry)
		}
		all[at].Version = max(all[at].Version, key.version())
		if read == nil {
			return nil
		}
		return read(Published{key.org, key.id, key.version()}, message.Data())
	})
	return all, err
}

// Recipients lists the carriers that a call was published to, by id.
func (c *Client) Recipients(ctx context.Context, id string) ([]Published, error) {
	if err := messages.CheckID("the call id", id); err != nil {
		return nil, err
	}
	recipients, err := c.published(ctx, id, nil)
	slices.SortFunc(recipients, func(a, b Published) int { return strings.Compare(a.Org, b.Org) })
	return recipients, err
}

// Call returns a version from the roster, or nil.
func (c *Client) Call(ctx context.Context, org, id string, version int) (*messages.Call, error) {
	body, err := c.lookUp(ctx, callKey(org, id, version).subject())
	if body == nil {
		return nil, err
	}
	call := new(messages.Call)
	return call, messages.Decode(body, call)
}
