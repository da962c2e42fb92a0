package bulk

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"sync"
)

// Checking every row against its edits in SQL would take longer than copying it.
// But an edit reads few columns, whose values repeat. So Postgres judges each
// combination of values once, and only the records with one that it doubts are
// staged for the full check. The screen decides no record's fate.

// rememberedCombinations bounds a group's memory. One that has more starts again, which costs only time.
const rememberedCombinations = 1 << 18

// screen finds the records that may break an edit. The source's goroutine
// calls add. All else is for the write's own, and not while a COPY is under way.
type screen struct {
	// targets is nil where a target has no edits, or where a row alone does not decide them.
	targets []*screenedTarget
	seed    maphash.Seed

	// mu guards the groups' combinations, and sightings.
	mu        sync.Mutex
	sightings []sighting
	// fields and values are add's buffers.
	fields [][]byte
	values []byte

	// doubtful has a bit for each record, and doubts counts those that are set.
	doubtful []uint64
	doubts   int
}

// sighting is a record with a combination that was not known to pass.
type sighting struct {
	record int64
	*combination
}

// combination is values of a group's columns, in COPY's text format with a tab after each.
type combination struct {
	hash   uint64
	values string
	passes bool
}

// unknown stands for the values of a record whose blanks are filled by the table.
var unknown = new(combination)

// newScreen returns nil if it would screen nothing.
func newScreen(plan *Plan) *screen {
	s := &screen{seed: maphash.MakeSeed(), targets: make([]*screenedTarget, len(plan.Targets))}
	useful := false
	for i := range plan.Targets {
		s.targets[i] = screenTarget(&plan.Targets[i])
		useful = useful || s.targets[i] != nil
	}
	if !useful {
		return nil
	}
	return s
}

// covers reports that a record which is not doubted passes all of a target's edits.
func (s *screen) covers(target int) bool { return s != nil && s.targets[target] != nil }

// add must see a block before anything reads it.
func (s *screen) add(b block) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := range b.records() {
		switch {
		case r.marks&rejected != 0:
		case r.marks&hasBlank != 0:
			s.sightings = append(s.sightings, sighting{r.number, unknown})
		default:
			for target, text := range r.rows() {
				s.addRow(r.number, s.targets[target], text)
			}
		}
	}
}

func (s *screen) addRow(record int64, target *screenedTarget, text []byte) {
	if target == nil {
		return
	}
	s.fields = splitFields(s.fields[:0], text, target.width)
	for _, g := range target.groups {
		s.values = s.values[:0]
		for _, p := range g.parts {
			value := s.fields[p.place]
			if p.signOnly {
				value = signOf(value)
			}
			s.values = append(append(s.values, value...), '\t')
		}
		hash := maphash.Bytes(s.seed, s.values)
		found, seen := g.known[hash]
		if !seen {
			found = g.meet(hash, string(s.values))
		}
		if found != nil {
			s.sightings = append(s.sightings, sighting{record, found})
		}
	}
}

// splitFields appends the first count fields of a row in COPY's text format.
func splitFields(fields [][]byte, row []byte, count int) [][]byte {
	for range count {
		end := bytes.IndexByte(row, '\t')
		if end < 0 {
			end = len(row) - 1
		}
		fields, row = append(fields, row[:end]), row[end+1:]
	}
	return fields
}

var zero, one, minusOne = []byte("0"), []byte("1"), []byte("-1")

// signOf gives -1, 0 or 1 for a number as the parser spells it, and anything else, such as null, as it is.
func signOf(number []byte) []byte {
	sign, digits := one, number
	if len(number) > 0 && number[0] == '-' {
		sign, digits = minusOne, number[1:]
	}
	for _, c := range digits {
		if '1' <= c && c <= '9' {
			return sign
		}
		if c != '0' && c != '.' {
			return number
		}
	}
	return zero
}

func (s *screen) doubt(record int64) {
	word := int(record / 64)
	if word >= len(s.doubtful) {
		s.doubtful = append(s.doubtful, make([]uint64, word+1-len(s.doubtful))...)
	}
	if !s.isDoubted(record) {
		s.doubtful[word] |= 1 << (record % 64)
		s.doubts++
	}
}

func (s *screen) isDoubted(record int64) bool {
	return s != nil && int(record/64) < len(s.doubtful) && s.doubtful[record/64]&(1<<(record%64)) != 0
}

func (s *screen) hasDoubts() bool { return s != nil && s.doubts > 0 }

// doubted lists the doubted records in order.
func (s *screen) doubted() (records []int64) {
	for i, word := range s.doubtful {
		for ; word != 0; word &= word - 1 {
			records = append(records, int64(64*i+bits.TrailingZeros64(word)))
		}
	}
	return records
}
