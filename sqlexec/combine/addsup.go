package combine

import (
	"bytes"
	"math"
	"slices"
	"strconv"
)

// amounts has a set's additive columns at their places. They only tell which figures add up, so they need not be exact.
type amounts struct {
	sums []float64
	// records is how many rounded figures are behind each sum.
	records int
	// lacksShare is set if a carrier blanked one.
	lacksShare bool
}

func (a *amounts) add(other amounts) {
	for i, sum := range other.sums {
		a.sums[i] += sum
	}
	a.records += other.records
	a.lacksShare = a.lacksShare || other.lacksShare
}

func (a *amounts) clear() {
	clear(a.sums)
	a.records, a.lacksShare = 0, false
}

func (a *amounts) size() (size float64) {
	for _, sum := range a.sums {
		size += math.Abs(sum)
	}
	return size
}

// agree allows for figures that were rounded to cents, or to whole units if they are large.
func agree(a, b float64, records int) bool {
	return a != 0 && math.Abs(a-b) <= 0.005*float64(records)+1e-4*math.Abs(a)
}

// level follows one key. A branch is the rows that agree up to that key, and a group the branches that agree before it.
type level struct {
	place                  int
	code, largestCode      []byte
	branch, group, largest amounts
	branches               int
	// judged counts the groups that could show a total, and votes those in which each code had one.
	judged int
	votes  map[string]int
}

func (l *level) endBranch() {
	if l.branch.size() > l.largest.size() {
		l.largest.clear()
		l.largest.add(l.branch)
		l.largestCode = append(l.largestCode[:0], l.code...)
	}
	l.group.add(l.branch)
	l.branch.clear()
	l.branches++
}

// endGroup votes for the largest branch if it is the sum of two or more others. A distinct count may be declared
// additive and yet not add up, so half of the columns are enough.
func (l *level) endGroup() {
	if l.branches > 2 && !l.group.lacksShare {
		l.judged++
		var used, agreeing int
		for i, largest := range l.largest.sums {
			if l.group.sums[i] != 0 {
				used++
			}
			if agree(largest, l.group.sums[i]-largest, l.group.records) {
				agreeing++
			}
		}
		if agreeing > 0 && 2*agreeing >= used {
			l.votes[string(l.largestCode)]++
		}
	}
	l.group.clear()
	l.largest.clear()
	l.branches = 0
}

// totalFinder sees a set's combined rows in order, and finds the codes, such as state 99, under which it has totals.
type totalFinder struct {
	levels     []level
	row, whole amounts
}

func newTotalFinder(p *plan) *totalFinder {
	empty := func() amounts { return amounts{sums: make([]float64, len(p.columns))} }
	f := &totalFinder{row: empty(), whole: empty()}
	for place := range p.columns {
		if p.columns[place].role == key {
			f.levels = append(f.levels, level{place: place, branch: empty(), group: empty(), largest: empty(), votes: map[string]int{}})
		}
	}
	return f
}

func (f *totalFinder) add(t *totals) {
	f.row.clear()
	f.row.records = t.group.records
	for i := range t.columns {
		if t.columns[i].role == sum {
			f.row.sums[i], _ = strconv.ParseFloat(string(t.cells[i].sum.Text()), 64) // A null adds nothing.
			f.row.lacksShare = f.row.lacksShare || t.cells[i].suppressed
		}
	}
	differs := func(l level) bool { return !bytes.Equal(l.code, t.cells[l.place].kept()) }
	if first := slices.IndexFunc(f.levels, differs); first >= 0 && f.whole.records > 0 {
		f.endBranches(first)
	}
	for i := range f.levels {
		l := &f.levels[i]
		l.code = append(l.code[:0], t.cells[l.place].kept()...)
		l.branch.add(f.row)
	}
	f.whole.add(f.row)
}

// endBranches ends the branch of a key, and the groups of the keys after it.
func (f *totalFinder) endBranches(first int) {
	for i := first; i < len(f.levels); i++ {
		f.levels[i].endBranch()
		if i > first {
			f.levels[i].endGroup()
		}
	}
}

// codes ends the search. It returns, by the place of a key, the code that is a total in most of its groups.
func (f *totalFinder) codes() map[int]string {
	codes := map[int]string{}
	if len(f.levels) == 0 {
		return codes
	}
	f.endBranches(0)
	// The remainder row has given back the shares that were blanked.
	f.levels[0].group.lacksShare = false
	f.levels[0].endGroup()
	for _, l := range f.levels {
		for code, votes := range l.votes {
			if 2*votes > l.judged {
				codes[l.place] = code
			}
		}
	}
	return codes
}
