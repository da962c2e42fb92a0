package disclosure

import (
	"iter"
	"slices"

	"github.com/datacall/datacall/messages"
)

// set is a result set whose rows can be found again in a probe's.
//
// Every column that is no number is a key, since text can list subjects while it
// moves like a sum. To take a figure for a key is safe: its row must then appear,
// with that very value, in enough buckets.
type set struct {
	*rows
	spec messages.ResultSpec

	// keyColumns and figureColumns are places in a row. They are set together with firstRow.
	keyColumns, figureColumns []int
	// firstRow leads from the keys' hash to a row. Only a set with no figures can have several.
	firstRow map[uint64]int
	groups   []group
	// figures are row by row.
	figures []figure
}

// group is what is known of the subjects behind a row as a whole.
type group struct {
	standing standing
	// open means that the current probes are judging it.
	open bool
	// inBase means that the row is there without any subject.
	inBase bool
	// appearsIn are the buckets that have the row when they are run alone.
	appearsIn buckets
	// appearedIn keeps the coarse ones, once those have been split.
	appearedIn buckets
	// isHidden means that it has subjects that do not make it appear alone, as under a HAVING.
	isHidden bool
}

// seeIn takes a run on some coarse buckets that had the row.
func (g *group) seeIn(coarse buckets) {
	alone := g.appearsIn.coarse()
	g.isHidden = g.isHidden || coarse.with(alone).count() == coarse.count()+alone.count()
}

// chooseKeys adds numeric keys until they tell all rows apart. It prefers the columns whose values
// recur in a probe's rows, as those of GROUP BY do. It does nothing the second time.
func (s *set) chooseKeys(probed *rows) {
	if s.firstRow != nil {
		return
	}
	var candidates []int
	for place, column := range s.columns {
		if !column.IsNumber() || slices.Contains(s.spec.Keys, column.Name) {
			s.keyColumns = append(s.keyColumns, place)
		} else {
			candidates = append(candidates, place)
		}
	}
	s.firstRow = s.indexBy(s.keyColumns)
	for _, mustRecur := range []bool{true, false} {
		for _, place := range candidates {
			if len(s.firstRow) < s.count && !slices.Contains(s.keyColumns, place) {
				s.tryKey(place, probed, mustRecur)
			}
		}
	}
	s.figureColumns = slices.DeleteFunc(candidates, func(place int) bool { return slices.Contains(s.keyColumns, place) })

	s.groups = make([]group, s.count)
	s.figures = make([]figure, s.count*len(s.figureColumns))
	for row := range s.count {
		s.groups[row].open = true
		for place, f := range s.figuresOf(row) {
			f.read(s.value(row, place))
		}
	}
}

func (s *set) tryKey(place int, probed *rows, mustRecur bool) {
	keys := append(slices.Clone(s.keyColumns), place)
	index := s.indexBy(keys)
	recurring := 0
	for row := range probed.count {
		if _, found := index[probed.identity(row, keys)]; found {
			recurring++
		}
	}
	isFigure := slices.Contains(s.spec.Additive, s.columns[place].Name) || recurring*10 < probed.count*9
	if !mustRecur || !isFigure {
		s.keyColumns, s.firstRow = keys, index
	}
}

func (s *set) indexBy(keys []int) map[uint64]int {
	index := make(map[uint64]int, s.count)
	for row := s.count - 1; row >= 0; row-- {
		index[s.identity(row, keys)] = row
	}
	return index
}

// figuresOf yields a row's figures with their places.
func (s *set) figuresOf(row int) iter.Seq2[int, *figure] {
	return func(yield func(int, *figure) bool) {
		for i, place := range s.figureColumns {
			if !yield(place, s.figure(row, i)) {
				return
			}
		}
	}
}

// figure takes the column's place among the figure columns.
func (s *set) figure(row, column int) *figure { return &s.figures[row*len(s.figureColumns)+column] }

// matches yields each of a probe's rows that the result has too: first the result's row, then the probe's.
func (s *set) matches(probed *rows) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		if probed.count > 0 {
			s.chooseKeys(probed)
		}
		for theirs := range probed.count {
			ours, found := s.firstRow[probed.identity(theirs, s.keyColumns)]
			if found && !yield(ours, theirs) {
				return
			}
		}
	}
}

// groupOf is that of the first row with the same keys.
func (s *set) groupOf(row int) *group {
	if len(s.firstRow) == s.count {
		return &s.groups[row]
	}
	return &s.groups[s.firstRow[s.identity(row, s.keyColumns)]]
}

// declaredCount is nil for a null, and reports whether the set declares a count.
func (s *set) declaredCount(row int) ([]byte, bool) {
	place := columnAt(s.columns, s.spec.Count)
	if place < 0 {
		return nil, false
	}
	return s.value(row, place), true
}
