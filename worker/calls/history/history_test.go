package history_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls/history"
)

// eventsOf numbers the states in text from 1. Each "approved" starts a run, and "withheld/1" is about run 1.
func eventsOf(text string) (events []messages.SignedEvent) {
	run, sent := 0, map[int]bool{}
	for i, word := range strings.Fields(text) {
		state, about, _ := strings.Cut(word, "/")
		if state == "approved" {
			run++
		}
		event := messages.Event{
			Kind: messages.EventState, Seq: i + 1, Version: 1, Run: run, State: messages.State(state), At: time.Unix(9, 0),
		}
		if state == "closed" {
			event.Disposition = messages.Disposition(about)
		} else if about != "" {
			event.Run = int(about[0] - '0')
		}
		sent[event.Run] = sent[event.Run] || state == "sent"
		if sent[event.Run] {
			event.Result = messages.Digest(fmt.Sprint("result", event.Run))
		}
		events = append(events, messages.SignedEvent{Event: event})
	}
	return events
}

func TestEventsSayWhichResultsBelongOnTheStream(t *testing.T) {
	const sent = "offered approved running held sent "
	for text, want := range map[string]string{
		sent:                                     "sent: sent at node",
		sent + "received released withheld":      "withheld: withheld refused",
		sent + "approved running held":           "held: sent at node held",
		sent + "approved running held sent":      "sent: superseded sent at node",
		sent + "approved running withheld/1":     "running: withheld running refused",
		sent + "approved running held declined":  "declined: sent at node declined refused",
		sent + "received released closed/retain": "closed: closed at node",
		sent + "received released closed/delete": "closed: closed",
		sent + "withheld closed/retain":          "closed: closed refused",
		"offered approved running held approved": "approved: superseded approved",
		"offered declined":                       "declined:",
	} {
		v := history.Of(eventsOf(text)).Versions[1]
		got := string(v.State) + ":"
		for _, run := range v.Runs {
			got += " " + string(run.State)
			if run.AtNode {
				got += " at node"
			}
		}
		if v.Refused {
			got += " refused"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestOnlyTheCarriersOwnLaterEventsAreRecovered(t *testing.T) {
	const ledger = "offered approved running held sent"
	for _, test := range []struct {
		name, stream    string
		trusted, wentOn bool
		want            string
	}{
		{"the same", ledger, true, false, "0 recovered, 0 void, 0 doubtful, 5 merged"},
		{"the same, unsigned", ledger, false, false, "0 recovered, 0 void, 0 doubtful, 5 merged"},
		{"later", ledger + " received withheld", true, false, "2 recovered, 0 void, 0 doubtful, 7 merged"},
		{"later, unsigned", ledger + " received released", false, true, "0 recovered, 0 void, 4 doubtful, 5 merged"},
		{"another, while ours waited", "offered approved cancelled", true, true, "1 recovered, 3 void, 0 doubtful, 3 merged"},
		{"another, beside ours", "offered approved cancelled", true, false, "0 recovered, 0 void, 2 doubtful, 5 merged"},
		{"another, unsigned", "offered approved cancelled", false, true, "0 recovered, 0 void, 0 doubtful, 5 merged"},
	} {
		var found []history.Found
		for _, event := range eventsOf(test.stream) {
			twice := history.Found{SignedEvent: event, Trusted: test.trusted}
			found = append([]history.Found{twice, twice}, found...)
		}
		d := history.Record{Events: eventsOf(ledger), Last: 5, WentOn: test.wentOn}.Compare(found)
		got := fmt.Sprintf("%d recovered, %d void, %d doubtful, %d merged", len(d.Recovered), len(d.Void), len(d.Doubtful), len(d.Merged))
		if got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
