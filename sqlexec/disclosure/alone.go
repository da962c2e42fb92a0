package disclosure

import (
	"slices"
	"time"
)

// judgeAlone runs the pattern on no subjects, and then on each bucket alone. All those runs
// together read each record once. It splits only the buckets behind what is not cleared.
func (m *measurement) judgeAlone() error {
	if err := m.readBase(); err != nil {
		return err
	}
	occupied, err := m.prober.Occupied(m.kind, Coarse)
	if err != nil {
		return err
	}
	if err := m.runAlone(Coarse, occupied); err != nil {
		return err
	}
	m.hasFirstRound = true

	doubtful := m.doubtfulBuckets()
	if doubtful.count() == 0 {
		return nil
	}
	occupied, err = m.prober.Occupied(m.kind, Fine)
	if err != nil {
		return err
	}
	m.forgetCoarse()
	return m.runAlone(Fine, slices.DeleteFunc(occupied, func(bucket int) bool { return !doubtful.has(bucket % Coarse) }))
}

// readBase finds what the pattern gives without any subject. It asks twice, which shows a result that goes by chance.
func (m *measurement) readBase() error {
	base, err := m.probe(Coarse)
	m.baseIsKnown = base != nil
	if base == nil {
		return err
	}
	started := time.Now()
	again, err := m.probe(Coarse)
	if err != nil {
		return err
	}
	m.idleTime = time.Since(started)
	if !slices.EqualFunc(base, again, haveSameRows) {
		return errDoesNotRepeat
	}
	for i, s := range m.sets {
		for ours, theirs := range s.matches(base[i]) {
			s.groups[ours].inBase = true
			for place, f := range s.figuresOf(ours) {
				if f.open {
					f.base = numberOf(base[i].value(theirs, place))
				}
			}
		}
	}
	return nil
}

// haveSameRows leaves out floats, whose last digits depend on the order in which they were added.
func haveSameRows(a, b *rows) bool {
	var exact []int
	for place, column := range a.columns {
		if column.IsExact() || !column.IsNumber() {
			exact = append(exact, place)
		}
	}
	digest := func(r *rows) (hashes uint64, floats float64) {
		for row := range r.count {
			hashes += r.identity(row, exact)
			for place, column := range r.columns {
				if column.IsNumber() && !column.IsExact() {
					floats += max(numberOf(r.value(row, place)), -numberOf(r.value(row, place)))
				}
			}
		}
		return hashes, floats
	}
	hashesA, floatsA := digest(a)
	hashesB, floatsB := digest(b)
	return hashesA == hashesB && max(floatsA-floatsB, floatsB-floatsA) <= 1e-9*floatsA
}

func (m *measurement) runAlone(of int, chosen []int) error {
	if err := m.checkAffordable(len(chosen)); err != nil {
		return err
	}
	for _, bucket := range chosen {
		probed, err := m.probe(of, bucket)
		if err != nil {
			return err
		}
		for i, theirs := range probed {
			m.seeAlone(m.sets[i], theirs, of, bucket)
		}
	}
	for _, s := range m.keyedSets() {
		for _, row := range s.firstRow {
			m.judgeRowAlone(s, row, of)
		}
	}
	return nil
}

// isJudgedAt says whether probes of this fineness are to judge the figure.
func (f *figure) isJudgedAt(of int) bool { return f.open && f.moves.isFine == (of == Fine) }

func (m *measurement) seeAlone(s *set, probed *rows, of, bucket int) {
	takesPrints := of == Coarse && m.kind == AllKinds
	for ours, theirs := range s.matches(probed) {
		s.groups[ours].appearsIn.add(bucket)
		for place, f := range s.figuresOf(ours) {
			text := probed.value(theirs, place)
			if text == nil || !f.isJudgedAt(of) {
				continue
			}
			part := numberOf(text)
			f.seeAlone(bucket, part)
			if takesPrints && !nearlyEqual(part, f.base) {
				f.print[bucket] = markOf(part, text)
			}
		}
	}
}

func (m *measurement) judgeRowAlone(s *set, row, of int) {
	// A row with parts that add up shows wherever it has a subject, so more probes can tell nothing new.
	showsAlone := false
	for _, f := range s.figuresOf(row) {
		if f.isJudgedAt(of) {
			f.standing = f.judgeAlone(m.rule, m.baseIsKnown)
		}
		showsAlone = showsAlone || f.additive
	}
	g := &s.groups[row]
	switch {
	case !g.open || g.standing == cleared:
	case g.inBase || g.appearsIn.count() >= m.rule.Subjects:
		g.standing = cleared
	case showsAlone:
		g.standing = tooFew
	}
	for _, f := range s.figuresOf(row) {
		if f.open && f.standing == undecided && g.standing == tooFew {
			f.standing = tooFew
		}
	}
}

// needsFine leaves out a maximum, unless it is the label of a row that may yet be cleared.
func (f *figure) needsFine(of *group) bool {
	return f.open && f.standing != cleared && (f.standing != oneValue || of.standing != cleared)
}

func (m *measurement) doubtfulBuckets() (doubtful buckets) {
	for _, s := range m.sets {
		for _, row := range s.firstRow {
			g := &s.groups[row]
			if g.open && g.standing != cleared {
				doubtful = doubtful.with(g.appearsIn)
			}
			for _, f := range s.figuresOf(row) {
				switch {
				case f.needsFine(g) && f.additive:
					doubtful = doubtful.with(f.moves.buckets)
				case f.needsFine(g):
					doubtful = doubtful.with(g.appearsIn)
				}
			}
		}
	}
	return doubtful
}

// forgetCoarse makes room for the fine buckets' evidence.
func (m *measurement) forgetCoarse() {
	for _, s := range m.sets {
		for _, row := range s.firstRow {
			g := &s.groups[row]
			for _, f := range s.figuresOf(row) {
				if f.needsFine(g) {
					f.moves = moves{isFine: true}
				}
			}
			g.appearedIn, g.appearsIn = g.appearsIn, buckets{}
		}
	}
}
