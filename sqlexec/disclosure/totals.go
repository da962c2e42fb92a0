package disclosure

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
)

// cell is a figure with its place.
type cell struct {
	*figure
	set *set
	row int
}

// equation says that a total is the sum of its members, so that any one of them gives itself away by subtraction.
type equation struct {
	// total has no figure for a column's own sum, which the remainder row makes known.
	total   cell
	members []cell
	// crosses means that the members are in another equation already, as in a CUBE.
	crosses bool
}

// level is the rows of a set that are broken down by the same keys, as ROLLUP gives several.
type level struct {
	set *set
	// keys are names, in order.
	keys []string
	rows []int
}

var totalLabel = regexp.MustCompile(`(?i)^(all\b.*|.*\b(sub)?totals?\b.*)$`)

// levels take a key that is null, or is labelled as a total, for one that the row is not broken down by.
func (s *set) levels() []*level {
	grand := s.grandTotalRow()
	byKeys := map[string]*level{}
	whole := &level{set: s, keys: s.keyNames(s.keyColumns)}
	for row := range s.count {
		kept := slices.DeleteFunc(slices.Clone(s.keyColumns), func(place int) bool {
			value := s.value(row, place)
			return value == nil || totalLabel.Match(value) || grand >= 0 && string(value) == string(s.value(grand, place))
		})
		names := s.keyNames(kept)
		id := strings.Join(names, "\x00")
		if byKeys[id] == nil {
			byKeys[id] = &level{set: s, keys: names}
		}
		byKeys[id].rows = append(byKeys[id].rows, row)
		whole.rows = append(whole.rows, row)
	}
	var levels []*level
	for _, id := range slices.Sorted(maps.Keys(byKeys)) {
		levels = append(levels, byKeys[id])
	}
	if len(levels) > 1 {
		// The nulls may be the data's own.
		levels = append(levels, whole)
	}
	return levels
}

func (s *set) keyNames(places []int) []string {
	var names []string
	for _, place := range places {
		names = append(names, s.columns[place].Name)
	}
	slices.Sort(names)
	return names
}

// grandTotalRow finds a total under any label: its column adds up to it a whole number of times. It is -1 if there is none.
func (s *set) grandTotalRow() int {
	for column := range s.figureColumns {
		var sum float64
		largest := 0
		for row := range s.count {
			sum += s.figure(row, column).value
			// A grand total comes after a subtotal that equals it.
			if math.Abs(s.figure(row, column).value) >= math.Abs(s.figure(largest, column).value) {
				largest = row
			}
		}
		if s.count < 3 || sum == 0 {
			continue
		}
		times := sum / s.figure(largest, column).value
		isWhole := math.Abs(times-math.Round(times)) < 1e-6
		if isWhole && times > 1.5 && times < float64(min(s.count, 1<<min(len(s.keyColumns), 8)+1))-0.5 {
			return largest
		}
	}
	return -1
}

func (l *level) includes(other *level) bool {
	return !slices.ContainsFunc(other.keys, func(name string) bool { return !slices.Contains(l.keys, name) })
}

func (l *level) identityBy(names []string, row int) uint64 {
	places := make([]int, len(names))
	for i, name := range names {
		places[i] = columnAt(l.set.columns, name)
	}
	return l.set.identity(row, places)
}

// findEquations finds each total among the sets, by trying whether the rows under it add up to it.
func findEquations(sets []*set) []*equation {
	var levels []*level
	for _, s := range sets {
		levels = append(levels, s.levels()...)
	}
	slices.SortStableFunc(levels, func(a, b *level) int { return cmp.Compare(len(b.keys), len(a.keys)) })

	var equations []*equation
	// totalledAt has the level of the first total that a figure was found under, and totalledIn that equation.
	totalledAt := map[*figure]*level{}
	totalledIn := map[*figure]*equation{}
	for i, fine := range levels {
		for _, coarse := range levels[i+1:] {
			if !fine.includes(coarse) || fine.set == coarse.set && len(fine.keys) == len(coarse.keys) {
				continue
			}
			for _, found := range equationsBetween(fine, coarse) {
				nearer := totalledAt[found.members[0].figure]
				if nearer != nil && nearer.includes(coarse) && len(nearer.keys) > len(coarse.keys) {
					continue // It follows from the subtotals.
				}
				found.crosses = nearer != nil
				if first := totalledIn[found.members[0].figure]; first != nil && slices.Equal(first.members, found.members) {
					// The same total twice is shown, or blanked, in both places.
					equations = append(equations, &equation{total: found.total, members: []cell{first.total}, crosses: true})
					continue
				}
				for _, member := range found.members {
					totalledAt[member.figure] = cmp.Or(totalledAt[member.figure], coarse)
					totalledIn[member.figure] = cmp.Or(totalledIn[member.figure], found)
				}
				equations = append(equations, found)
			}
		}
	}
	return equations
}

func equationsBetween(fine, coarse *level) (equations []*equation) {
	under := map[uint64][]int{}
	for _, row := range fine.rows {
		id := fine.identityBy(coarse.keys, row)
		under[id] = append(under[id], row)
	}
	for _, totalRow := range coarse.rows {
		rows := under[coarse.identityBy(coarse.keys, totalRow)]
		if fine.set == coarse.set && slices.Contains(rows, totalRow) {
			continue
		}
		for column := range fine.set.figureColumns {
			members := fine.set.cells(rows, column)
			sum := sumOf(members)
			for theirs := range coarse.set.figureColumns {
				total := cell{coarse.set.figure(totalRow, theirs), coarse.set, totalRow}
				isComparable := fine.set != coarse.set || column == theirs
				if isComparable && len(members) > 0 && total.isSum(sum, len(members)) {
					equations = append(equations, &equation{total: total, members: members})
				}
			}
		}
	}
	return equations
}

// cells leaves out those that describe nobody, since they hide nothing.
func (s *set) cells(rows []int, column int) (found []cell) {
	for _, row := range rows {
		if f := s.figure(row, column); !f.describesNobody() {
			found = append(found, cell{f, s, row})
		}
	}
	return found
}

func sumOf(cells []cell) (sum float64) {
	for _, c := range cells {
		sum += c.value
	}
	return sum
}

// isSum allows for each of the terms having been rounded.
func (f *figure) isSum(sum float64, terms int) bool {
	rounding := min(float64(terms)*f.lastDigit(), 0.01*math.Abs(f.value))
	return math.Abs(sum-f.value) <= rounding+1e-12*math.Abs(f.value)
}

// maxTiedColumns bounds the search for tied columns, whose time grows with the cube of their number.
const maxTiedColumns = 200

// tiedColumns lists the figure columns of which one is the sum of the others in every row:
// of any two, as incurred is of paid and outstanding, or of a run of neighbours.
func (s *set) tiedColumns() (tied [][]int) {
	var used []int
	for column := range s.figureColumns {
		for row := range s.count {
			if s.figure(row, column).value != 0 {
				used = append(used, column)
				break
			}
		}
	}
	if len(used) > maxTiedColumns {
		return [][]int{used}
	}
	for _, total := range used {
		others := slices.DeleteFunc(slices.Clone(used), func(column int) bool { return column == total })
		for from := range others {
			for to := from; to < len(others); to++ {
				for _, terms := range [][]int{others[from : to+1], {others[from], others[to]}} {
					if s.isSumOfColumns(total, terms) {
						tied = append(tied, append([]int{total}, terms...))
					}
				}
			}
		}
	}
	return tied
}

func (s *set) isSumOfColumns(total int, terms []int) bool {
	for row := range s.count {
		var sum float64
		for _, column := range terms {
			sum += s.figure(row, column).value
		}
		if !s.figure(row, total).isSum(sum, len(terms)) {
			return false
		}
	}
	return true
}
