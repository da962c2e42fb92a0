package node

import (
	"fmt"
	"testing"

	"github.com/datacall/datacall/messages"
)

func TestShortfallsNameEachStoreThatMayLackData(t *testing.T) {
	var deliveries []*Delivery
	add := func(org string, periods ...messages.Period) {
		manifest := &messages.Manifest{Org: org, Coverage: messages.Coverage{Periods: periods}}
		deliveries = append(deliveries, &Delivery{Manifest: manifest, Result: manifest.Result(nil)})
	}
	add("whole", messages.Period{Table: "loss", First: "2025-01", Last: "2025-12"})
	add("empty", messages.Period{Table: "loss", Empty: true})
	add("early", messages.Period{Table: "loss", First: "2025-01", Last: "2025-09"})
	add("quiet", messages.Period{Table: "loss", First: "2025-01", Last: "2025-11", Nil: []string{"2025-12"}})
	add("patchy", messages.Period{Table: "loss", First: "2025-01", Last: "2025-12", Missing: []string{"2025-03"}})
	add("old")
	found := findShortfalls(deliveries)
	for want, got := range map[string][]Remark{
		"[empty (loss is empty)]": found.Empty,
		"[early (loss ends in 2025-09, and another carrier's in 2025-12)]": found.EndsEarly,
		"[patchy (loss has 2025-01 to 2025-12, without 2025-03)]":          found.Gaps,
		"[old (loss)]": found.Unreported,
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
