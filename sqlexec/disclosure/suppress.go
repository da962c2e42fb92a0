package disclosure

import (
	"cmp"
	"math"
	"slices"

	"github.com/datacall/datacall/messages"
)

// RemainderLabel is the value of a remainder row's text keys. Its other keys are null.
const RemainderLabel = "(suppressed)"

// suppression blanks figures until none that is blank can be worked out from the rest.
type suppression struct {
	*Result
	equations []*equation
	// breakdown has the first equation that a figure is the total of.
	breakdown map[*figure]*equation
	tied      map[*set][][]int
	// remainders has a set's equations for the sums of its columns, by figure column. One is nil where that sum is kept back.
	remainders map[*set][]*equation
	blanks     int
}

// Suppress blanks each figure that falls short, and as many others as it takes for none to be recovered by
// subtraction. A set without totals of its own gets a last row with the sums of its blanked figures.
// If it blanks any, it starts the next sink again and gives it the whole result. It returns what each set lacks.
func (r *Result) Suppress() ([]messages.Suppression, error) {
	if !r.hasFindings() {
		return nil, nil
	}
	s := &suppression{Result: r, breakdown: map[*figure]*equation{}, tied: map[*set][][]int{}, remainders: map[*set][]*equation{}}
	for short := range r.shortfalls() {
		if short.figure != nil {
			s.blank(short.figure)
		}
	}
	if s.blanks == 0 {
		return nil, nil
	}
	s.findRelations()
	for before := 0; before < s.blanks; {
		before = s.blanks
		for _, each := range s.sets {
			s.protectRows(each)
		}
		for _, e := range s.equations {
			s.protect(e)
		}
	}
	return s.write()
}

func (s *suppression) blank(f *figure) {
	if !f.blanked {
		f.blanked = true
		s.blanks++
	}
}

func (s *suppression) findRelations() {
	s.equations = findEquations(s.sets)
	hasTotals := map[*set]bool{}
	for _, e := range s.equations {
		s.breakdown[e.total.figure] = cmp.Or(s.breakdown[e.total.figure], e)
		if e.total.set == e.members[0].set {
			hasTotals[e.total.set] = true
		}
	}
	for _, each := range s.sets {
		s.tied[each] = each.tiedColumns()
		if !hasTotals[each] && len(each.keyColumns) > 0 {
			s.addRemainders(each)
		}
	}
}

func (s *suppression) addRemainders(of *set) {
	all := make([]int, of.count)
	for row := range all {
		all[row] = row
	}
	s.remainders[of] = make([]*equation, len(of.figureColumns))
	for column, place := range of.figureColumns {
		members := of.cells(all, column)
		isAdditive := slices.Contains(of.spec.Additive, of.columns[place].Name)
		if len(of.spec.Additive) == 0 {
			isAdditive = !slices.ContainsFunc(members, func(c cell) bool { return !c.additive })
		}
		if isAdditive && of.columns[place].IsExact() {
			s.remainders[of][column] = &equation{total: cell{figure: &figure{}}, members: members}
			s.equations = append(s.equations, s.remainders[of][column])
		}
	}
}

// protectRows blanks what would give a figure away within its row: a ratio or the like, and the columns that it is tied to.
func (s *suppression) protectRows(of *set) {
	for row := range of.count {
		hasBlankAmount := false
		for place, f := range of.figuresOf(row) {
			hasBlankAmount = hasBlankAmount || f.blanked && of.isAmount(place, f)
		}
		if !hasBlankAmount {
			continue
		}
		for place, f := range of.figuresOf(row) {
			if !of.isAmount(place, f) && !f.describesNobody() {
				s.blank(f)
			}
		}
		for _, columns := range s.tied[of] {
			if !slices.ContainsFunc(columns, func(column int) bool { return of.figure(row, column).blanked }) {
				continue
			}
			for _, column := range columns {
				if f := of.figure(row, column); !f.describesNobody() {
					s.blank(f)
				}
			}
		}
	}
}

// isAmount reports a figure that adds up: by measurement, or else by the pattern's word.
func (s *set) isAmount(place int, f *figure) bool {
	// The parts of a figure with one subject add up, even those of a ratio.
	if f.moves.buckets.count() > 1 {
		return f.additive
	}
	return len(s.spec.Additive) == 0 || slices.Contains(s.spec.Additive, s.columns[place].Name)
}

// protect makes sure that subtraction within an equation yields only a sum that could itself be shown.
func (s *suppression) protect(e *equation) {
	var blanked, shown []cell
	for _, member := range e.members {
		if member.blanked {
			blanked = append(blanked, member)
		} else {
			shown = append(shown, member)
		}
	}
	if e.crosses && len(blanked) > 0 {
		s.blank(e.total.figure)
	}
	if e.total.blanked == (len(blanked) > 0) {
		return
	}
	slices.SortStableFunc(shown, func(a, b cell) int { return cmp.Compare(math.Abs(a.value), math.Abs(b.value)) })
	if e.total.blanked {
		s.blank(shown[0].figure)
		return
	}
	var hidden pool
	for _, member := range blanked {
		s.addHidden(&hidden, member)
	}
	// One blank alone is the total less the rest.
	isSafe := func() bool { return len(blanked) > 1 && hidden.isSafe(s.rule) }
	for _, member := range shown {
		if isSafe() {
			return
		}
		s.blank(member.figure)
		hidden.add(member)
		blanked = append(blanked, member)
	}
	if !isSafe() {
		s.blank(e.total.figure)
	}
}

// addHidden adds what is unknown of a blanked figure: all of it, or only its blanked members if it has any.
func (s *suppression) addHidden(to *pool, blanked cell) {
	before := to.cells
	if e := s.breakdown[blanked.figure]; e != nil {
		for _, member := range e.members {
			if member.blanked {
				s.addHidden(to, member)
			}
		}
	}
	if to.cells == before {
		to.add(blanked)
	}
}

// pool is blanked figures whose sum can be worked out.
type pool struct {
	cells        int
	coarse, fine buckets
	// largest adds up, by bucket, the figures' largest parts, which may all be one subject's.
	largest [Coarse]float64
	total   float64
	// count adds up the rows' declared counts, where isCounted.
	count     float64
	isCounted bool
}

func (p *pool) add(c cell) {
	p.cells++
	if count, declared := c.set.declaredCount(c.row); declared {
		p.count += math.Abs(numberOf(count))
		p.isCounted = true
	}
	if c.moves.isFine {
		p.fine = p.fine.with(c.moves.buckets)
	} else {
		p.coarse = p.coarse.with(c.moves.buckets)
	}
	p.largest[c.moves.largestIn] += float64(c.moves.largest)
	p.total += float64(c.moves.total)
}

// subjects is a lower bound: a coarse bucket counts only if none of its fine ones does.
func (p *pool) subjects() int {
	split := p.fine.coarse()
	return p.fine.count() + p.coarse.with(split).count() - split.count()
}

func (p *pool) isSafe(rule Rule) bool {
	if p.isCounted && p.count > 0 && p.count < float64(rule.Subjects) {
		return false
	}
	isMeasured := p.total > 0
	return !isMeasured || p.subjects() >= rule.Subjects && slices.Max(p.largest[:]) <= rule.share()*p.total
}
