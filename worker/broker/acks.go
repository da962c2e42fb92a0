package broker

import (
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// acks pairs published messages with their acknowledgements. The client's own
// pairing takes the first and drops the rest, but behind a leaf node two streams
// can store a message, and it matters which of them has answered.
type acks struct {
	// inbox starts the reply subjects.
	inbox string
	// counts reports whether an ack from this JetStream domain is the one to wait for.
	counts func(domain string) bool

	mu      sync.Mutex
	issued  uint64
	waiting map[string]chan ack
}

type ack struct {
	position uint64
	err      error
}

func newAcks(counts func(domain string) bool) *acks {
	return &acks{inbox: nats.NewInbox() + ".", counts: counts, waiting: map[string]chan ack{}}
}

// expect returns a reply subject, and where its ack will arrive.
func (a *acks) expect() (reply string, arrival <-chan ack) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.issued++
	reply = a.inbox + strconv.FormatUint(a.issued, 36)
	a.waiting[reply] = make(chan ack, 1)
	return reply, a.waiting[reply]
}

// resolve ends the wait on a reply subject, unless it has ended.
func (a *acks) resolve(reply string, outcome ack) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if arrival, waiting := a.waiting[reply]; waiting {
		arrival <- outcome
		delete(a.waiting, reply)
	}
}

// abandon ends every wait, since the connection has gone.
func (a *acks) abandon() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, arrival := range a.waiting {
		arrival <- ack{err: errNotConnected}
	}
	clear(a.waiting)
}

func (a *acks) receive(message *nats.Msg) {
	if len(message.Data) == 0 {
		a.resolve(message.Subject, ack{err: jetstream.ErrNoStreamResponse})
		return
	}
	var answer struct {
		jetstream.PubAck
		Error *jetstream.APIError `json:"error"`
	}
	err := json.Unmarshal(message.Data, &answer)
	switch {
	case err == nil && answer.Error != nil:
		a.resolve(message.Subject, ack{err: answer.Error})
	case err != nil || answer.Stream == "":
		a.resolve(message.Subject, ack{err: fmt.Errorf("%w: %.100q", jetstream.ErrInvalidJSAck, message.Data)})
	case a.counts(answer.Domain):
		a.resolve(message.Subject, ack{position: answer.Sequence})
	}
}
