package combine

// This file finds the totals from which a hidden row could be had by subtraction.

import (
	"bytes"
	"regexp"
	"slices"
)

var totalWord = regexp.MustCompile(`(?i)^\*+$|\b(all|(sub)?totals?|overall|combined|(country|state|nation)wide)\b`)

// standsForAll reports a key's value that marks a total: a null, as ROLLUP gives, or a label such as "All states".
func standsForAll(value []byte) bool {
	// Each of the words has one of these, and most codes have none.
	return value == nil || bytes.ContainsAny(value, "lLdD*") && totalWord.Match(value)
}

// isTotal reports whether a key's value marks a total, by its form or because its rows were found to be the sum of others.
func (p *plan) isTotal(place int, value []byte) bool {
	code, found := p.totalCodes[place]
	return standsForAll(value) || found && code == string(value)
}

// hideTotalRows is for a set that has hidden something.
func (p *plan) hideTotalRows(showedTotal bool) {
	p.hidesTotals = true
	p.hidesMore = p.hidesMore || showedTotal || len(p.totalCodes) > 0
}

// maxRepeats is how often a set with totals of its own can count an amount, as a CUBE of two keys does.
const maxRepeats = 4

// measures reports whether any of p's sums is the same measure as a column of other: it has its name, or adds up to the same.
func (p *plan) measures(other *plan, place int) bool {
	theirs := other.whole.sums[place]
	records := p.whole.records + other.whole.records
	for _, ours := range p.whole.sums {
		for repeats := 1.0; repeats <= maxRepeats; repeats++ {
			if agree(ours, repeats*theirs, records) || agree(theirs, repeats*ours, records) {
				return true
			}
		}
	}
	return slices.Contains(p.spec.Additive, other.columns[place].Name)
}

// hideTotalsOf hides the sums that add up what a finer set has hidden: those of the
// same measures, whatever their keys, and all of them if its keys take in this one's.
func (p *plan) hideTotalsOf(finer *plan) {
	isOtherKey := func(name string) bool { return !slices.Contains(finer.spec.Keys, name) }
	sumsUp := len(p.spec.Keys) < len(finer.spec.Keys) && !slices.ContainsFunc(p.spec.Keys, isOtherKey)
	p.hideSums(func(place int) bool { return sumsUp || finer.measures(p, place) })
}

// hideSumsShownWhole hides the sums of which another set shows every row, since the difference
// between the two sets would be what this one hid.
func (p *plan) hideSumsShownWhole(whole []*plan) {
	p.hideSums(func(place int) bool {
		return slices.ContainsFunc(whole, func(other *plan) bool { return other.measures(p, place) })
	})
}

func (p *plan) hideSums(matches func(place int) bool) {
	for i := range p.columns {
		if p.columns[i].role == sum && matches(i) {
			p.columns[i].givesBack = true
			p.hidesMore = true
		}
	}
}
