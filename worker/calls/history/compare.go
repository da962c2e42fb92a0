package history

import (
	"maps"
	"slices"

	"github.com/datacall/datacall/messages"
)

// Record is what the ledger has of a call's events.
type Record struct {
	// Events are in order.
	Events []messages.SignedEvent
	// Last is the highest number in use. It is past the last event's if numbers were skipped.
	Last int
	// WentOn is true if the latest events may have been made by a ledger that was already behind the stream.
	WentOn bool
}

// Found is an event on the stream. Anyone who can write there may have put it there, unless it is Trusted.
type Found struct {
	messages.SignedEvent
	Trusted bool
}

// Difference is what the stream has to teach the ledger about a call. Each list is in order.
type Difference struct {
	// Recovered are the carrier's own events that the ledger lacks.
	Recovered []messages.SignedEvent
	// Void are the ledger's events from the first whose number the stream has used for another. They were never published.
	Void []messages.SignedEvent
	// Merged is the call's true history: the ledger's events less Void, with Recovered.
	Merged []messages.SignedEvent
	// Doubtful are events that can be neither believed nor dismissed.
	Doubtful []messages.Event
}

// None reports that the ledger knows all that the stream has.
func (d Difference) None() bool { return len(d.Recovered) == 0 && len(d.Doubtful) == 0 }

// Compare takes found in any order, and with repeats.
func (r Record) Compare(found []Found) Difference {
	var d Difference
	own := map[int]messages.SignedEvent{}
	voidFrom := r.firstClash(found)
	for _, event := range r.Events {
		if event.Seq >= voidFrom {
			d.Void = append(d.Void, event)
		} else {
			own[event.Seq] = event
		}
	}
	for _, event := range found {
		known, isKnown := own[event.Seq]
		switch {
		case event.Trusted && !isKnown:
			own[event.Seq] = event.SignedEvent
			d.Recovered = append(d.Recovered, event.SignedEvent)
		case event.Trusted && !same(known.Event, event.Event), !isKnown && event.Seq > r.Last:
			d.Doubtful = append(d.Doubtful, event.Event)
		}
	}
	slices.SortFunc(d.Recovered, bySeq)
	d.Merged = slices.SortedFunc(maps.Values(own), bySeq)
	return d
}

// firstClash is the lowest number that both sides have used, each for its own event, or else one past the last.
func (r Record) firstClash(found []Found) int {
	first := r.Last + 1
	if !r.WentOn {
		return first
	}
	for _, event := range found {
		at, isKnown := slices.BinarySearchFunc(r.Events, event.SignedEvent, bySeq)
		if event.Trusted && isKnown && !same(r.Events[at].Event, event.Event) {
			first = min(first, event.Seq)
		}
	}
	return first
}

func bySeq(a, b messages.SignedEvent) int { return a.Seq - b.Seq }

func same(a, b messages.Event) bool {
	sameTime := a.At.Equal(b.At)
	b.At, b.Schema = a.At, a.Schema
	return sameTime && a == b
}
