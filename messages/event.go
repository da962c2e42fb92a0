package messages

import "time"

// EventKind says what an event reports.
type EventKind string

// The event kinds.
const (
	EventState   EventKind = "state"
	EventLike    EventKind = "like"
	EventUnlike  EventKind = "unlike"
	EventConsent EventKind = "consent"
	// EventRefusal answers a message that was not taken. It changes no state.
	EventRefusal EventKind = "refusal"
)

// Event tells the node what happened to a call. Before a result is sent, no
// field of it comes from the carrier's data.
type Event struct {
	Schema Schema `json:"schema"`
	Org    string `json:"org"`
	CallID string `json:"id"`
	// Seq numbers a call's events from 1 without gaps, across its versions.
	// Refusals have none.
	Seq     int       `json:"seq,omitempty"`
	Kind    EventKind `json:"kind"`
	At      time.Time `json:"at"`
	Version int       `json:"version,omitempty"`
	Run     int       `json:"run,omitempty"`
	State   State     `json:"state,omitempty"`
	Code    Code      `json:"code,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	// Result is the manifest's digest, once it has been sent.
	Result      Digest      `json:"result,omitempty"`
	Disposition Disposition `json:"disposition,omitempty"`
	// Refused is the digest of the bytes that a refusal answers.
	Refused Digest `json:"refused,omitempty"`
}

// Status is where a call stands with one carrier.
type Status struct {
	Version   int       `json:"version"`
	Run       int       `json:"run,omitempty"`
	State     State     `json:"state"`
	At        time.Time `json:"at,omitzero"`
	Liked     bool      `json:"liked"`
	Consented bool      `json:"consented"`
	// Answered is true once any run of this version has been sent.
	Answered bool `json:"answered"`
}

// StatusOf works out a call's status from its events, given in order.
func StatusOf(events []Event) Status {
	var status Status
	for _, event := range events {
		switch event.Kind {
		case EventLike, EventUnlike:
			status.Liked = event.Kind == EventLike
		case EventConsent:
			status.Consented = true
		case EventState:
			if event.Version < status.Version || event.Version == status.Version && event.Run < status.Run {
				continue
			}
			status.Answered = event.State == StateSent || status.Answered && event.Version == status.Version
			status.Consented = status.Consented && event.State != StateDeclined
			status.Version = event.Version
			status.Run = event.Run
			status.State = event.State
			status.At = event.At
		}
	}
	return status
}
