package compare

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/datacall/datacall/messages"
)

// side tells the two results apart.
type side int

const (
	before side = iota
	after
)

// pairSets matches result sets by name, and the rest by position. A pair has -1 for a set that one result lacks.
func pairSets(earlier, later []messages.ResultSet) [][2]int {
	pairs := make([][2]int, len(later))
	taken := make([]bool, len(earlier))
	for i, set := range later {
		pairs[i] = [2]int{-1, i}
		for j, candidate := range earlier {
			if set.Name != "" && candidate.Name == set.Name && !taken[j] {
				pairs[i][before], taken[j] = j, true
				break
			}
		}
	}
	for i := range min(len(earlier), len(later)) {
		if pairs[i][before] < 0 && !taken[i] {
			pairs[i][before], taken[i] = i, true
		}
	}
	for j := range earlier {
		if !taken[j] {
			pairs = append(pairs, [2]int{j, -1})
		}
	}
	return pairs
}

// column is one that both sets have.
type column struct {
	name string
	// place and described are by side.
	place     [2]int
	described [2]messages.Column
	// blankable means that a null may be a figure that was blanked.
	blankable [2]bool
	isNumber  bool
}

// layout says which columns of two sets are compared.
type layout struct {
	// columns has the keys first.
	columns        []column
	keys           int
	keysGuessed    bool
	added, removed []string
	// comparesRemainders is false unless both sets end in a row of remainders, which is no row that came or went.
	comparesRemainders bool
}

// newLayout matches columns by name, and those that share a name in their order.
func newLayout(earlier, later messages.ResultSet) layout {
	l := layout{comparesRemainders: earlier.Suppression.Remainder && later.Suppression.Remainder}
	var shared []column
	both := messages.ResultSet{ResultSpec: later.ResultSpec}
	taken := make([]bool, len(earlier.Columns))
	for i, described := range later.Columns {
		j := firstUntaken(earlier.Columns, taken, described.Name)
		if j < 0 {
			l.added = append(l.added, described.Name)
			continue
		}
		taken[j] = true
		both.Columns = append(both.Columns, described)
		shared = append(shared, column{
			name: described.Name, place: [2]int{j, i}, described: [2]messages.Column{earlier.Columns[j], described},
			blankable: [2]bool{isBlankable(earlier, described.Name), isBlankable(later, described.Name)},
			isNumber:  described.IsNumber() && earlier.Columns[j].IsNumber(),
		})
	}
	for j, described := range earlier.Columns {
		if !taken[j] {
			l.removed = append(l.removed, described.Name)
		}
	}

	if len(both.Keys) == 0 {
		both.Keys = earlier.Keys
	}
	keys := Keys(both)
	l.keys, l.keysGuessed = len(keys), len(both.Keys) == 0
	for _, place := range keys {
		l.columns = append(l.columns, shared[place])
	}
	for place, other := range shared {
		if !slices.Contains(keys, place) {
			l.columns = append(l.columns, other)
		}
	}
	return l
}

func firstUntaken(columns []messages.Column, taken []bool, name string) int {
	for i, candidate := range columns {
		if candidate.Name == name && !taken[i] {
			return i
		}
	}
	return -1
}

func isBlankable(set messages.ResultSet, name string) bool {
	return slices.Contains(set.Suppression.Columns, name)
}

// Keys returns the places of the columns that name a set's rows. Where the pattern declares none, they are
// those that are no numbers, and the plain integers, such as a year, that come before the first figure.
func Keys(set messages.ResultSet) []int {
	var places []int
	afterFigure := false
	for place, c := range set.Columns {
		isKey := slices.Contains(set.Keys, c.Name)
		if len(set.Keys) == 0 {
			// A count is a bigint, and a sum is that or a numeric.
			isPlainInteger := c.Type == "integer" || c.Type == "smallint"
			isDeclaredFigure := c.Name == set.Count || slices.Contains(set.Additive, c.Name)
			precedesNumber := slices.ContainsFunc(set.Columns[place+1:], messages.Column.IsNumber)
			isKey = !c.IsNumber() || isPlainInteger && !isDeclaredFigure && !afterFigure && precedesNumber
		}
		if isKey {
			places = append(places, place)
		} else {
			afterFigure = true
		}
	}
	return places
}

// floatDigits leaves out those of a sum that depend on the order in which it was added.
const floatDigits = 13

// Canonical is equal for two ways of writing one value, such as 1.5 and 1.50.
func Canonical(c messages.Column, value []byte) []byte {
	switch {
	case value == nil:
		return nil
	case c.Type == "real" || c.Type == "double precision":
		number, err := strconv.ParseFloat(string(value), 64)
		if err != nil {
			return value
		}
		return strconv.AppendFloat(nil, number, 'g', floatDigits, 64)
	case bytes.IndexByte(value, '.') >= 0 && c.IsExact():
		return bytes.TrimSuffix(bytes.TrimRight(value, "0"), []byte("."))
	}
	return value
}
