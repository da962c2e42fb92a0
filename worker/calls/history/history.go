// Package history works out where a call stands from its events alone, and how
// the events on the stream differ from those in the ledger. It does no I/O.
package history

import (
	"slices"
	"time"

	"github.com/datacall/datacall/messages"
)

// Call is a call as the node knows it.
type Call struct {
	Liked, Consented bool
	// Versions has each version that an event names.
	Versions map[int]*Version
}

// Version has the state of its current run.
type Version struct {
	// Approval and Pattern are empty for a draft.
	Approval, Pattern    messages.Digest
	Run                  int
	State                messages.State
	OfferedAt, ChangedAt time.Time
	Reason               string
	Disposition          messages.Disposition
	// Refused is true if a person said no to one of its results.
	Refused bool
	// Runs are in order.
	Runs []*Run
}

// Run is one run of a version.
type Run struct {
	Number    int
	State     messages.State
	ChangedAt time.Time
	// Result is empty unless the run's result was sent.
	Result messages.Digest
	// AtNode is true if the result's pages belong on the stream.
	AtNode bool
}

// Of replays events, given in order. Some may be missing.
func Of(events []messages.SignedEvent) Call {
	call := Call{Versions: map[int]*Version{}}
	var plain []messages.Event
	for _, event := range events {
		plain = append(plain, event.Event)
		v := call.Versions[event.Version]
		if v == nil {
			v = &Version{Approval: event.Approval, Pattern: event.Pattern, OfferedAt: event.At, ChangedAt: event.At, State: event.State}
			call.Versions[event.Version] = v
		}
		if event.Kind == messages.EventState {
			v.replay(event.Event)
		}
	}
	status := messages.StatusOf(plain)
	call.Liked, call.Consented = status.Liked, status.Consented
	return call
}

// Find returns the numbered run, or nil.
func (v *Version) Find(number int) *Run {
	for _, run := range v.Runs {
		if run.Number == number {
			return run
		}
	}
	return nil
}

func (v *Version) replay(event messages.Event) {
	if event.Run >= v.Run {
		v.Run = event.Run
		v.State = event.State
		v.ChangedAt = event.At
		v.Reason = event.Reason
	}
	if event.Run > 0 {
		v.replayRun(event)
	}
	if event.State != messages.StateClosed {
		return
	}
	v.Disposition = event.Disposition
	for _, run := range v.Runs {
		run.AtNode = run.AtNode && event.Disposition == messages.DispositionRetain
	}
}

func (v *Version) replayRun(event messages.Event) {
	run := v.Find(event.Run)
	if run == nil {
		v.replace(func(earlier *Run) bool { return earlier.State == messages.StateHeld })
		run = &Run{Number: event.Run}
		v.Runs = append(v.Runs, run)
		slices.SortFunc(v.Runs, func(a, b *Run) int { return a.Number - b.Number })
	}
	if event.Result != "" && run.Result == "" {
		v.replace(func(earlier *Run) bool { return earlier.AtNode })
		run.Result, run.AtNode = event.Result, true
	}
	declinedResult := event.State == messages.StateDeclined && run.State == messages.StateHeld
	if declinedResult || event.State == messages.StateWithheld {
		v.Refused, run.AtNode = true, false
	}
	run.State, run.ChangedAt = event.State, event.At
}

// replace does what a later run does to earlier ones, of which the node gets no event.
func (v *Version) replace(isReplaced func(*Run) bool) {
	for _, run := range v.Runs {
		if isReplaced(run) {
			run.State, run.AtNode = messages.StateSuperseded, false
		}
	}
}
