package compare

import (
	"bytes"
	"context"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/extsort"
)

// The rows of both sets are sorted together, each as these values:
//
//	its part, its columns in canonical form, its side, and its columns as written (empty where that is the same)
//
// So rows with equal keys follow each other, and among them those that are equal throughout.
var (
	// The row of remainders is a part of its own, since a row of totals may have the same null keys.
	patternRow, remainderRow = []byte("p"), []byte("r")
	sideMarks                = [2][]byte{[]byte("b"), []byte("a")}
	asCanonical              = []byte{}
)

// match reads both sets, and gives found the rows that differ.
func match(ctx context.Context, results [2]*messages.Result, pair [2]int, found *changes) error {
	sorted := extsort.NewRows()
	defer sorted.Close()
	for _, s := range []side{before, after} {
		if pair[s] < 0 {
			continue
		}
		if err := addRows(ctx, sorted, results[s], pair[s], s, found); err != nil {
			return err
		}
	}
	m := &matcher{found: found, width: 1 + len(found.columns)}
	err := sorted.Each(func(values [][]byte) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return m.take(values)
	})
	if err != nil {
		return err
	}
	return m.endKey()
}

func addRows(ctx context.Context, sorted *extsort.Rows, result *messages.Result, set int, s side, found *changes) error {
	count := len(found.columns)
	line := make([][]byte, 2+2*count)
	canonical, written := line[1:1+count], line[2+count:]
	line[0], line[1+count] = patternRow, sideMarks[s]
	left := result.Sets[set].Rows
	return result.Rows(ctx, set, func(values [][]byte) error {
		left--
		if left == 0 && result.Sets[set].Suppression.Remainder {
			if !found.comparesRemainders {
				return nil
			}
			line[0] = remainderRow
		}
		for i := range found.columns {
			c := &found.columns[i]
			value := values[c.place[s]]
			canonical[i], written[i] = Canonical(c.described[s], value), asCanonical
			if !bytes.Equal(canonical[i], value) {
				written[i] = value
			}
		}
		if s == before {
			found.weigh(canonical)
		}
		return sorted.Add(line...)
	})
}

// matcher goes through the sorted rows. Equal rows of the two sides cancel each other. If that leaves one
// row on each side of a key, it has changed. Otherwise nothing tells which became which, and they came and went.
type matcher struct {
	found *changes
	// width is the number of values before a row's side.
	width int

	// equal has the first of the latest rows that are equal, by side, and counts them.
	equal  [2]row
	counts [2]int64
	// latest is one of those, or nil at the start.
	latest *row

	// unmatched is the key's one row on a side that nothing has cancelled, if isUnmatched.
	unmatched   [2]row
	isUnmatched [2]bool
	// repeated means that the key has more on one side.
	repeated bool
}

func (m *matcher) take(values [][]byte) error {
	if m.latest != nil {
		var err error
		switch agreeing := sharedValues(m.latest.values[:m.width], values); {
		case agreeing <= m.found.keys:
			err = m.endKey()
		case agreeing < m.width:
			err = m.endEqualRows()
		}
		if err != nil {
			return err
		}
	}
	s := side(slices.IndexFunc(sideMarks[:], func(mark []byte) bool { return bytes.Equal(mark, values[m.width]) }))
	if m.counts[s] == 0 {
		m.equal[s].copy(values)
		m.latest = &m.equal[s]
	}
	m.counts[s]++
	return nil
}

func sharedValues(a, b [][]byte) int {
	for i := range a {
		if !isEqual(a[i], b[i]) {
			return i
		}
	}
	return len(a)
}

func isEqual(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func (m *matcher) endEqualRows() error {
	counts := m.counts
	m.counts = [2]int64{}
	cancelled := min(counts[before], counts[after])
	m.found.summary.Unchanged += cancelled
	for _, s := range []side{before, after} {
		for range counts[s] - cancelled {
			if err := m.keepUnmatched(s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *matcher) keepUnmatched(s side) error {
	if m.isUnmatched[s] {
		m.repeated = true
		if err := m.found.addRow(s, &m.unmatched[s]); err != nil {
			return err
		}
	}
	m.unmatched[s].copy(m.equal[s].values)
	m.isUnmatched[s] = true
	return nil
}

func (m *matcher) endKey() error {
	if err := m.endEqualRows(); err != nil {
		return err
	}
	isUnmatched, repeated := m.isUnmatched, m.repeated
	m.isUnmatched, m.repeated = [2]bool{}, false
	if isUnmatched[before] && isUnmatched[after] {
		if !repeated {
			return m.found.addPair(&m.unmatched[before], &m.unmatched[after])
		}
		m.found.summary.KeysRepeated = true
	}
	for _, s := range []side{before, after} {
		if !isUnmatched[s] {
			continue
		}
		if err := m.found.addRow(s, &m.unmatched[s]); err != nil {
			return err
		}
	}
	return nil
}

// row is a sorted row that outlasts its turn.
type row struct {
	values [][]byte
	text   []byte
}

func (r *row) copy(values [][]byte) {
	r.text = append(r.text[:0], 0) // So that an empty value is not nil.
	for _, value := range values {
		r.text = append(r.text, value...)
	}
	r.values = append(r.values[:0], values...)
	rest := r.text[1:]
	for i, value := range values {
		if value != nil {
			r.values[i], rest = rest[:len(value)], rest[len(value):]
		}
	}
}

func (r *row) canonical(column int) []byte { return r.values[1+column] }

func (r *row) written(column int) []byte {
	if value := r.values[len(r.values)/2+1+column]; len(value) > 0 {
		return value
	}
	return r.canonical(column)
}
