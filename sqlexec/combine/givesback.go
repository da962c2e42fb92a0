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

// hideTotalsOf hides the sums that add up what a finer set has hidden: those of the
// same names, whatever their keys, and all of them if its keys take in this one's.
func (p *plan) hideTotalsOf(finer *plan) {
	isOtherKey := func(name string) bool { return !slices.Contains(finer.spec.Keys, name) }
	sumsUp := len(p.spec.Keys) < len(finer.spec.Keys) && !slices.ContainsFunc(p.spec.Keys, isOtherKey)
	p.hideSums(func(name string) bool { return sumsUp || slices.Contains(finer.spec.Additive, name) })
}

// hideSumsShownWhole hides the sums of which another set shows every row, since the difference
// between the two sets would be what this one hid. It reports whether there were any.
func (p *plan) hideSumsShownWhole(whole []*plan) bool {
	return p.hideSums(func(name string) bool {
		return slices.ContainsFunc(whole, func(other *plan) bool { return slices.Contains(other.spec.Additive, name) })
	})
}

func (p *plan) hideSums(matches func(name string) bool) (hidMore bool) {
	for i := range p.columns {
		c := &p.columns[i]
		if c.role == sum && !c.givesBack && matches(c.Name) {
			c.givesBack = true
			hidMore = true
		}
	}
	return hidMore
}
