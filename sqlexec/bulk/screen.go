package bulk

import (
	"hash/maphash"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/datacall/datacall/sqlexec/bulk/pgcopy"
	"github.com/datacall/datacall/sqlexec/bulk/spool"
	"github.com/datacall/datacall/sqlexec/edits"
)

// Checking every row against its edits in SQL would take longer than copying it.
// But an edit reads few columns, whose values repeat. So Postgres judges each
// combination of values once, and only the records with one that it doubts are
// staged for the full check. The screen rejects no record. One that breaks only
// warning edits is noted, and copied like any other.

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
	// warned has the sightings of combinations that break only warning edits. Past maxListedDoubts, such records are doubted.
	warned []sighting
}

// sighting is a record with a combination that was not known to pass.
type sighting struct {
	record int64
	// key is as a reject would show it.
	key string
	*combination
}

// combination is values of a group's columns, in COPY's text format with a tab after each.
type combination struct {
	hash   uint64
	values string
	// sound is set once it is known to break no rejecting edit, and warnings are then the others that it breaks.
	sound    bool
	warnings []checkedEdit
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
func (s *screen) add(b spool.Block) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := range b.Records() {
		switch {
		case r.Marks&spool.Rejected != 0:
		case r.Marks&spool.HasBlank != 0:
			s.sightings = append(s.sightings, sighting{record: r.Number, combination: unknown})
		default:
			for target, text := range r.Rows() {
				s.addRow(r.Number, s.targets[target], text)
			}
		}
	}
}

func (s *screen) addRow(record int64, target *screenedTarget, text []byte) {
	if target == nil {
		return
	}
	s.fields = pgcopy.SplitFields(s.fields[:0], text, target.width)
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
			s.sightings = append(s.sightings, sighting{record, target.keyOf(s.fields), found})
		}
	}
}

func (t *screenedTarget) keyOf(fields [][]byte) string {
	var parts []string
	for _, place := range t.key {
		if value, isNull := pgcopy.Unescape(fields[place]); !isNull {
			parts = append(parts, value)
		}
	}
	return strings.Join(parts, ", ")
}

// note takes a sighting whose combination has been judged.
func (s *screen) note(seen sighting) {
	warns := len(seen.warnings) > 0
	if !seen.sound || warns && len(s.warned) >= maxListedDoubts {
		s.doubt(seen.record)
	} else if warns {
		s.warned = append(s.warned, seen)
	}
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

// screenedTarget is how a target's rows are screened.
type screenedTarget struct {
	groups []*editGroup
	// key has the places of the key's columns among a row's values.
	key []int
	// width is how many of a row's values must be split off.
	width int
}

// editGroup is edits that some columns' values decide together.
type editGroup struct {
	table *Table
	edits []edits.Edit
	parts []part
	// absent are the columns that the edits read and that no row fills, which are null.
	absent []*Column
	// known is nil for a combination that passes, and fresh has those that are yet to be judged.
	known map[uint64]*combination
	fresh []*combination
}

// part is a column that a group reads.
type part struct {
	*Column
	// place is among a row's values.
	place int
	// signOnly is set for a number that is only ever compared with zero, so that all amounts are one of three.
	signOnly bool
}

// screenTarget returns nil if the table has no edits, or if a row's values alone do not decide them all.
func screenTarget(t *Target) *screenedTarget {
	if len(t.Table.Edits) == 0 || t.Table.Triggers || t.Mode == Agree {
		return nil
	}
	var groups []*editGroup
	for _, edit := range t.Table.Edits {
		group := groupOf(t, edit)
		if group == nil {
			return nil
		}
		groups = append(groups, group)
	}
	// The widest come first, and take in those whose columns they have.
	slices.SortStableFunc(groups, func(a, b *editGroup) int { return len(b.parts) - len(a.parts) })
	screened := new(screenedTarget)
	for _, group := range groups {
		screened.add(group)
	}
	for _, name := range t.Key {
		if place := slices.Index(t.Columns, name); place >= 0 {
			screened.key = append(screened.key, place)
			screened.width = max(screened.width, place+1)
		}
	}
	return screened
}

func (t *screenedTarget) add(group *editGroup) {
	for _, wider := range t.groups {
		if wider.decides(group) {
			wider.edits = append(wider.edits, group.edits...)
			wider.absent = append(wider.absent, group.absent...)
			return
		}
	}
	t.groups = append(t.groups, group)
	for _, p := range group.parts {
		t.width = max(t.width, p.place+1)
	}
}

func groupOf(t *Target, edit edits.Edit) *editGroup {
	group := &editGroup{table: t.Table, edits: []edits.Edit{edit}, known: map[uint64]*combination{}}
	for _, name := range t.Table.columnsIn(edit.Check) {
		column, place := t.Table.Column(name), slices.Index(t.Columns, name)
		staysNull := t.Mode == Insert && column.Default == "" && !column.Computed && !slices.Contains(t.written(), name)
		switch {
		case !column.Parsed:
			return nil
		case place >= 0:
			group.parts = append(group.parts, part{column, place, t.Table.onlySignMatters(edit.Check, column)})
		case staysNull:
			group.absent = append(group.absent, column)
		default:
			return nil
		}
	}
	return group
}

// decides reports that g's combinations say all that other's would.
func (g *editGroup) decides(other *editGroup) bool {
	for _, needed := range other.parts {
		serves := func(p part) bool { return p.place == needed.place && (!p.signOnly || needed.signOnly) }
		if !slices.ContainsFunc(g.parts, serves) {
			return false
		}
	}
	return true
}

// meet notes a combination that has not been seen.
func (g *editGroup) meet(hash uint64, values string) *combination {
	if len(g.known) >= rememberedCombinations {
		clear(g.known)
	}
	met := &combination{hash: hash, values: values}
	g.known[hash], g.fresh = met, append(g.fresh, met)
	return met
}

// What stands on either side of a column in a whole comparison with zero, as a person or Postgres spells one.
var (
	beforeComparison = regexp.MustCompile(`(?i)(^|\(|\b(AND|OR|NOT))\s*$`)
	afterComparison  = regexp.MustCompile(`(?i)^\s*(<>|<=|>=|<|>|=)\s*(0|\(0\)::numeric)\s*($|\)|\b(AND|OR)\b)`)
	exactNumber      = regexp.MustCompile(`^(numeric|smallint|integer|bigint)`)
)

func (t *Table) onlySignMatters(check string, column *Column) bool {
	usesMore := func(m mention) bool {
		compared := beforeComparison.MatchString(check[:m.start]) && afterComparison.MatchString(check[m.end:])
		return m.column == column.Name && !compared
	}
	return exactNumber.MatchString(column.BaseType) && !slices.ContainsFunc(t.mentions(check), usesMore)
}
