package disclosure

import "slices"

// judgeWithout leaves out one bucket at a time, which costs nearly a whole run each. It is for the
// figures that buckets run alone cannot decide, such as those that pass a HAVING or a LIMIT.
func (m *measurement) judgeWithout() error {
	isNeeded := false
	for f := range m.openFigures() {
		if f.standing == undecided {
			f.moves = moves{}
			isNeeded = true
		}
	}
	if !isNeeded {
		return nil
	}
	occupied, err := m.prober.Occupied(m.kind, Coarse)
	if err != nil {
		return err
	}
	if err := m.checkAffordable(len(occupied)); err != nil {
		return err
	}
	if err := m.checkRepeats(occupied); err != nil {
		return err
	}
	for i, bucket := range occupied {
		probed, err := m.probe(Coarse, slices.Concat(occupied[:i], occupied[i+1:])...)
		if probed == nil {
			// The bucket that the pattern cannot do without may be the one that dominates.
			return err
		}
		for i, theirs := range probed {
			m.sets[i].seeWithout(theirs, bucket)
		}
	}
	for _, s := range m.sets {
		for _, row := range s.firstRow {
			m.judgeRowWithout(s, row)
		}
	}
	return nil
}

// checkRepeats makes sure that a figure moves only because a bucket was left out.
func (m *measurement) checkRepeats(all []int) error {
	probed, err := m.probe(Coarse, all...)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(m.kept.sets, probed, haveSameRows) {
		return errDoesNotRepeat
	}
	return nil
}

func (s *set) seeWithout(probed *rows, bucket int) {
	others := buckets{(1<<Coarse - 1) &^ (1 << bucket)}
	rests := make([]float64, len(s.figures))
	for ours, theirs := range s.matches(probed) {
		s.groups[ours].seeIn(others)
		for i, place := range s.figureColumns {
			rests[ours*len(s.figureColumns)+i] = numberOf(probed.value(theirs, place))
		}
	}
	for i, rest := range rests {
		if f := &s.figures[i]; f.open && f.standing == undecided {
			f.seeWithout(bucket, rest)
		}
	}
}

func (m *measurement) judgeRowWithout(s *set, row int) {
	g := &s.groups[row]
	for bucket := range Coarse {
		if g.appearedIn.has(bucket) {
			g.seeIn(buckets{1 << bucket})
		}
	}
	// Only then do its figures' moves speak for the row. A running total's are those of other rows.
	isHidden := g.open && g.standing == undecided && g.isHidden
	for _, f := range s.figuresOf(row) {
		if !f.open || f.standing != undecided {
			continue
		}
		f.standing = f.judgeWithout(m.rule, isHidden)
		if isHidden && f.additive && f.moves.buckets.count() >= m.rule.Subjects {
			g.standing = cleared
		}
	}
}
