package node

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/datacall/datacall/messages"
)

// The reasons why a carrier does not say what it has.
var (
	ErrOffline     = errors.New("it does not answer, so its worker may be offline")
	ErrOlderWorker = errors.New("its worker is of an earlier release, which does not say what it has")
)

// Store asks a carrier what patterns can use.
func (c *Client) Store(ctx context.Context, org string) (*messages.Store, error) {
	if err := messages.CheckID("the carrier id", org); err != nil {
		return nil, err
	}
	answer, err := c.question(ctx, org, messages.Question{Store: true})
	switch {
	case err != nil:
		return nil, err
	case namesUnknownField(answer.Error):
		return nil, ErrOlderWorker
	case answer.Store == nil:
		return nil, fmt.Errorf("it says %.200q", answer.Error)
	}
	return answer.Store, nil
}

func (c *Client) question(ctx context.Context, org string, question messages.Question) (*messages.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	reply, err := c.conn.RequestWithContext(ctx, messages.Subjects(org).Ask(messages.AskStatus), messages.Encode(&question))
	if err != nil {
		return nil, ErrOffline
	}
	answer := new(messages.Answer)
	return answer, messages.Decode(reply.Data, answer)
}

// namesUnknownField knows the words in which a worker refuses a field that is newer than itself.
func namesUnknownField(reason string) bool { return strings.Contains(reason, "additional properties") }

// refusesACall is false of the refusal that an older worker gives a reminder or a total.
func refusesACall(event messages.Event) bool {
	return event.Kind == messages.EventRefusal && !strings.Contains(event.Reason, string(messages.SchemaNotice))
}

// explainRefusal gives a refusal's reason, with the next step if the carrier could not know it.
func explainRefusal(refusal messages.Event) string {
	if !namesUnknownField(refusal.Reason) {
		return refusal.Reason
	}
	return refusal.Reason + "; the carrier's worker is too old for that: have it upgraded and run `node resend`, or publish a version " +
		"without"
}
