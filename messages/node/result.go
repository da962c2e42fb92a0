package node

import (
	"context"
	"errors"
	"fmt"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
)

// Delivery is a result whose manifest has been verified, and whose pages are
// all on the stream. Its rows are verified as they are read.
type Delivery struct {
	*messages.Result
	Manifest *messages.Manifest
	Signed   messages.SignedManifest
	Digest   messages.Digest
	// Released is true once the carrier has given its final consent.
	Released bool
	// Trusted is true if the signature is by the carrier's enrolled key.
	Trusted bool
	// Rerun is the state of a later run that has not been sent, if there is one.
	Rerun messages.State
	// Note is what the carrier said as it sent the result, such as what a correction changes.
	Note string

	received bool
}

func (d *Delivery) isBeingRerun() bool {
	return d.Rerun == messages.StateApproved || d.Rerun == messages.StateRunning
}

// NoResultError says why a carrier has no result to give.
type NoResultError struct {
	Published
	State messages.State
	// Detail is the carrier's code or reason, if it gave one.
	Detail string
	// Withdrawn is true if the carrier had released the result before it withheld it.
	Withdrawn bool
	// final is true if waiting would not help.
	final bool
}

func (e *NoResultError) Error() string {
	text := fmt.Sprintf("no result for %s from %s: the call is %s", e.CallID, e.Org, e.State)
	if e.Detail != "" {
		text += " (" + e.Detail + ")"
	}
	if e.Withdrawn {
		text += ". The carrier has withdrawn the result that it released: stop using any copy of it"
	}
	return text
}

// brief is the state, and of a withdrawal also the reason.
func (e *NoResultError) brief() string {
	if !e.Withdrawn {
		return string(e.State)
	}
	return strings.TrimSuffix("withheld after release: "+e.Detail, ": ")
}

// deliveryGrace is the least that Result waits for what a carrier says it has sent.
const deliveryGrace = 5 * time.Second

// Result waits for the latest result of a version, and asks the carrier again
// for parts that the stream has lost. Version zero is the latest that the
// carrier reports. It returns a [*NoResultError] as soon as there will be none.
func (c *Client) Result(ctx context.Context, of Published, wait time.Duration) (*Delivery, error) {
	if err := checkIDs(of.Org, of.CallID); err != nil {
		return nil, err
	}
	// An event passing by is only a hint to look at the stream again.
	hints := make(chan *nats.Msg, 256)
	subscription, err := c.conn.ChanSubscribe(messages.Subjects(of.Org).Events(of.CallID), hints)
	if err != nil {
		return nil, err
	}
	defer func() { _ = subscription.Unsubscribe() }()

	started, asked := time.Now(), time.Time{}
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		delivery, err := c.look(ctx, of)
		waited := time.Since(started)
		missing, _ := errors.AsType[*NoResultError](err)
		switch {
		case delivery != nil && (waited >= wait || !delivery.isBeingRerun()):
			return delivery, nil
		case (errors.Is(err, errIncomplete) || errors.Is(err, errBehind)) && waited < max(wait, deliveryGrace):
			// What is merely on its way gets time to arrive before it is asked for again.
			if lost := errors.Is(err, errIncomplete) || waited > 30*time.Second; lost && time.Since(asked) > time.Minute {
				if c.Resend(ctx, of) == nil {
					asked = time.Now()
				}
			}
		case errors.Is(err, messages.ErrCorrupt), missing != nil && missing.final, err != nil && waited >= wait:
			return nil, err
		}
		select {
		case <-hints:
			for pause = time.Millisecond / 2; len(hints) > 0; {
				<-hints
			}
		case <-time.After(min(pause, max(wait-waited, 50*time.Millisecond))):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

var (
	errIncomplete = errors.New("the stream has lost part of the result, and the carrier has not sent it again")
	errBehind     = errors.New("the carrier's latest events have not arrived")
)

// look asks the carrier first, so that a decision just made there is not
// missed because its event is still in the outbox.
func (c *Client) look(ctx context.Context, of Published) (*Delivery, error) {
	live, _ := c.ask(ctx, of.Org, of.CallID)
	events, err := c.Events(ctx, of.Org, of.CallID)
	if err != nil {
		return nil, err
	}
	if live != nil && !slices.ContainsFunc(events, func(e messages.Event) bool {
		return e.Kind == messages.EventState && e.Version == live.Version && e.Run == live.Run && e.State == live.State
	}) {
		return nil, errBehind
	}
	if of.Version == 0 {
		of.Version = messages.StatusOf(events).Version
	}
	events = slices.DeleteFunc(events, func(e messages.Event) bool { return e.Version != of.Version })
	status, sent := messages.StatusOf(events), latestSent(events, of.Version)
	if sent == nil {
		return nil, explainAbsence(of, status.State, events)
	}

	delivery := &Delivery{Digest: sent.Result, Note: sent.Reason}
	for _, event := range events {
		if event.Kind != messages.EventState {
			continue
		}
		gone := event.State == messages.StateClosed && event.Disposition != messages.DispositionRetain
		withheld := event.Run == sent.Run && event.State == messages.StateWithheld
		if withheld || gone {
			laterRunMaySend := status.Run > sent.Run && status.State.Allows(messages.ActionCancel) && status.State != messages.StateFailed
			return nil, &NoResultError{
				Published: of, State: event.State, Detail: event.Reason + string(event.Disposition),
				Withdrawn: withheld && delivery.Released, final: !withheld || !laterRunMaySend,
			}
		}
		delivery.received = delivery.received || event.Run == sent.Run && event.State == messages.StateReceived
		delivery.Released = delivery.Released || event.Run == sent.Run && event.State == messages.StateReleased
	}
	if status.Run > sent.Run {
		delivery.Rerun = status.State
	}
	err = c.open(ctx, of, sent.Run, delivery)
	if errors.Is(err, errIncomplete) {
		// The node's own close may have purged it, before the carrier has reported that.
		if closed, _ := c.notified(ctx, of, messages.NoticeClose); closed != nil && closed.Disposition != messages.DispositionRetain {
			return nil, &NoResultError{Published: of, State: messages.StateClosed, Detail: string(closed.Disposition), final: true}
		}
	}
	if err != nil {
		return nil, err
	}
	return delivery, nil
}

func latestSent(events []messages.Event, version int) *messages.Event {
	for _, event := range slices.Backward(events) {
		if event.Kind == messages.EventState && event.Version == version && event.State == messages.StateSent {
			return &event
		}
	}
	return nil
}

func explainAbsence(of Published, state messages.State, events []messages.Event) error {
	missing := &NoResultError{Published: of, State: StateUnacknowledged}
	for _, event := range events {
		if refusesACall(event) && state == "" {
			missing.State = "refused"
			missing.Detail = explainRefusal(event)
			missing.final = true
		} else if event.Kind == messages.EventState && event.State == state {
			missing.State = state
			missing.Detail = strings.Trim(string(event.Code)+": "+event.Reason, ": ")
			missing.final = state == messages.StateFailed || !state.Allows(messages.ActionCancel)
		}
	}
	return missing
}

// open checks that the manifest is the one announced, answers what the node
// asked, and has all its pages on the stream.
func (c *Client) open(ctx context.Context, of Published, run int, d *Delivery) error {
	subjects := messages.Subjects(of.Org)
	out, err := c.js.Stream(ctx, subjects.OutStream())
	if err != nil {
		return err
	}
	message, err := last(ctx, out, subjects.Manifest(of.CallID, of.Version, run))
	if err != nil {
		return err
	} else if message == nil {
		return errIncomplete
	}
	carrier, _, err := c.Carrier(ctx, of.Org)
	if err != nil {
		return err
	}
	d.Signed = messages.ManifestIn(textproto.MIMEHeader(message.Header), message.Data)
	m, err := d.Signed.Open(carrier.Key)
	if err != nil {
		return err
	}
	if messages.DigestOf(message.Data) != d.Digest || m.Org != of.Org || m.CallID != of.CallID || m.Version != of.Version || m.Run != run {
		return fmt.Errorf("%w: the manifest is not the one that the carrier announced", messages.ErrCorrupt)
	}
	if asked, err := c.Call(ctx, of.Org, of.CallID, of.Version); err != nil {
		return err
	} else if asked != nil && asked.ApprovalDigest() != m.Approval {
		return fmt.Errorf("%w: the carrier ran another pattern, or other parameters, than the roster has", messages.ErrCorrupt)
	}

	prefix := subjects.PagePrefix(of.CallID, of.Version, run)
	d.Manifest, d.Trusted = m, carrier.Key != ""
	d.Result = m.Result(func(ctx context.Context, number int) ([]byte, error) {
		return readPage(ctx, out, prefix+strconv.Itoa(number))
	})
	info, err := out.Info(ctx, jetstream.WithSubjectFilter(prefix+"*"))
	if err != nil {
		return err
	}
	for number := range d.PageCount() {
		if info.State.Subjects[prefix+strconv.Itoa(number+1)] == 0 {
			return errIncomplete
		}
	}
	return nil
}

// pageTimeout lets a full page cross a slow link.
const pageTimeout = 2 * time.Minute

// readPage tries again for a moment, since the replica that answers may be behind the leader.
func readPage(ctx context.Context, out jetstream.Stream, subject string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(10*time.Millisecond), backoff.WithMaxElapsedTime(2*time.Second))
	read := func() (*jetstream.RawStreamMsg, error) { return out.GetLastMsgForSubject(ctx, subject) }
	page, err := backoff.RetryWithData(read, backoff.WithContext(pauses, ctx))
	if err != nil {
		return nil, err
	}
	return page.Data, nil
}

// Confirm tells the carrier that the result arrived whole. Call it only once every set has been read.
func (c *Client) Confirm(ctx context.Context, d *Delivery) error {
	if d.received {
		return nil
	}
	m := d.Manifest
	receipt := messages.Notice{Kind: messages.NoticeReceipt, CallID: m.CallID, Version: m.Version, Run: m.Run, Result: d.Digest}
	return c.notify(ctx, m.Org, receipt)
}
