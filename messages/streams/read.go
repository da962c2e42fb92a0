package streams

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/textproto"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
)

// These two requests are made by hand. The client drops the domain from a stream's
// description, and reads messages from any replica, which may lack the latest.

// ErrUnreadable reports a broker that does not let a carrier read its own out stream.
var ErrUnreadable = errors.New("the broker does not let this carrier read its out stream")

// Stored is a message on a stream.
type Stored struct {
	Subject  string
	Position uint64
	Header   textproto.MIMEHeader
	Body     []byte
}

// Description is a stream's settings and state, with the JetStream domain that it is in.
type Description struct {
	jetstream.StreamInfo
	Domain string `json:"domain"`
}

// Describe returns [jetstream.ErrStreamNotFound] for a stream that does not exist.
func (c Connection) Describe(ctx context.Context, conn *nats.Conn, stream string) (*Description, error) {
	reply, err := conn.RequestWithContext(ctx, c.APIPrefix()+"STREAM.INFO."+stream, nil)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Description
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return nil, err
	}
	if answer.Error != nil {
		return nil, answer.Error
	}
	return &answer.Description, nil
}

// NextEvent asks the out stream's leader for the first event at or after a
// position. It returns [jetstream.ErrMsgNotFound] if there is none.
func (c Connection) NextEvent(ctx context.Context, conn *nats.Conn, subjects messages.Subjects, position uint64) (Stored, error) {
	subject := c.APIPrefix() + "STREAM.MSG.GET." + subjects.OutStream()
	question := fmt.Appendf(nil, `{"seq": %d, "next_by_subj": %q}`, position, subjects.Events("*"))
	reply, err := conn.RequestWithContext(ctx, subject, question)
	if errors.Is(err, nats.ErrNoResponders) {
		return Stored{}, ErrUnreadable
	}
	if err != nil {
		return Stored{}, err
	}
	var answer struct {
		Message struct {
			Subject  string `json:"subject"`
			Position uint64 `json:"seq"`
			Header   []byte `json:"hdrs"`
			Body     []byte `json:"data"`
		} `json:"message"`
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return Stored{}, err
	}
	if answer.Error != nil {
		return Stored{}, answer.Error
	}
	message := answer.Message
	header, _ := nats.DecodeHeadersMsg(message.Header) // Without headers it is an unsigned event.
	return Stored{Subject: message.Subject, Position: message.Position, Header: textproto.MIMEHeader(header), Body: message.Body}, nil
}
