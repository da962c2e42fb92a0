package combine

// This file decides what [Options.MinCarriers] shows. Every row that it shows has enough carriers behind it, and no record
// counts in two of them. So adding or subtracting rows cancels nobody's share, and a hidden row is part of none of them.
//
// Which rows overlap cannot be told from their figures: a subtotal can be rounded, and can cover records that have no row of
// their own. The caller must say, in [Options.Disjoint].

import (
	"errors"
	"fmt"
	"slices"
)

// ErrMayOverlap reports [Options.MinCarriers] without [Options.Disjoint].
var ErrMayOverlap = errors.New("the pattern's rows may overlap, and subtracting one from another could then leave one carrier's figures")

func (o Options) hides() bool { return o.MinCarriers > 0 }

func (o Options) check(sets int) error {
	if o.hides() && len(o.Disjoint) == 0 {
		return ErrMayOverlap
	}
	for _, number := range o.Disjoint {
		if number < 1 || number > sets {
			return fmt.Errorf("there is no result set %d: the result has %d", number, sets)
		}
	}
	return nil
}

// isHidden judges the row in hand. It is hidden whole, since a figure can be the difference of two others in its row.
func (t *totals) isHidden() bool {
	if !t.options.hides() {
		return false
	}
	return t.group.behind.count < t.options.MinCarriers || t.hasThinFigure() || t.mayOverlap()
}

// hasThinFigure reports a figure for which some carriers gave a value, and too few.
func (t *totals) hasThinFigure() bool {
	for i := range t.columns {
		givers := t.cells[i].carriers.count
		if t.columns[i].isGiven() && givers > 0 && givers < t.options.MinCarriers {
			return true
		}
	}
	return false
}

// mayOverlap reports a row of a set that nobody vouches for, the sum of what the carriers blanked, or a row that says it is a total.
func (t *totals) mayOverlap() bool {
	if !slices.Contains(t.options.Disjoint, t.set+1) || t.key[0] == remainderRow {
		return true
	}
	for i := range t.columns {
		if t.columns[i].role == key && standsForAll(t.cells[i].kept()) {
			return true
		}
	}
	return false
}

// blankWhole blanks every figure of the record in hand if its carrier blanked one.
// Otherwise that carrier's share would be all that is left of a figure less its parts.
func (t *totals) blankWhole(from *source) (blanked bool) {
	for i := range t.columns {
		blanked = blanked || t.columns[i].isGiven() && from.blanks[i] && t.in[i] == nil
	}
	if !blanked {
		return false
	}
	for i := range t.columns {
		if t.columns[i].isFigure() {
			t.in[i] = nil
			t.cells[i].suppressed = true
		}
	}
	return true
}
