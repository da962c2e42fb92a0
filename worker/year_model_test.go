package worker_test

import (
	"fmt"
	"maps"
	"slices"
)

// yearModel is what a carrier's premiums should be, as plainly as that can be said.
type yearModel struct {
	premiums []*premium
	rejects  []*reject
	// runs are the feed's, in order, less those that were undone.
	runs []*planRun
}

type planRun struct {
	id      int64
	quarter int
	undone  bool
	// changed means that plain SQL has changed one of its rows, so that it cannot be undone.
	changed bool
}

// inForce is false for no run at all.
func (r *planRun) inForce() bool { return r != nil && !r.undone }

type premium struct {
	quarter, cents int
	// loadedBy is nil for a row that plain SQL or the earlier release wrote.
	loadedBy, replacedBy *planRun
	invalid              bool
}

func (p *premium) isStored() bool {
	return (p.loadedBy == nil || p.loadedBy.inForce()) && !p.replacedBy.inForce()
}

type reject struct {
	cents int
	// closedBy has corrected or replaced it.
	of, closedBy          *planRun
	dismissed, notARecord bool
}

func (r *reject) counts() bool { return r.of.inForce() && !r.closedBy.inForce() && !r.notARecord }
func (r *reject) isOpen() bool { return r.counts() && !r.dismissed }

// stored lists the rows that a condition takes.
func (m *yearModel) stored(takes func(*premium) bool) []*premium {
	return slices.DeleteFunc(slices.Clone(m.premiums), func(p *premium) bool { return !p.isStored() || !takes(p) })
}

// answer is a result as a requester gets it.
type answer struct {
	csv                string
	excluded, rejected int
}

func (m *yearModel) answer() answer {
	want := answer{csv: "quarter,premium\n"}
	cents := map[int]int{}
	for _, p := range m.stored(func(*premium) bool { return true }) {
		if p.invalid {
			want.excluded++
		} else {
			cents[p.quarter] += p.cents
		}
	}
	for _, quarter := range slices.Sorted(maps.Keys(cents)) {
		want.csv += fmt.Sprintf("%d,%s\n", quarter, dollars(cents[quarter]))
	}
	for _, r := range m.rejects {
		if r.counts() {
			want.rejected++
		}
	}
	return want
}

func dollars(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }
