package bulk

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/datacall/datacall/sqlexec/bulk/pgcopy"
	"github.com/datacall/datacall/sqlexec/bulk/spool"
)

// Reject is a record that did not go in. Key and Reason can hold its values.
type Reject struct {
	Line               int
	Key, Field, Reason string
	// Origin is what the record was accepted or rejected with.
	Origin []byte
	// Booked is given by [Pending.Rejects], for the rows that it has in tables which are tied to the books.
	Booked []BookedRow
	// Late is set if the write rejected it, and not its source.
	Late bool
}

// Source gives a write its records. If it fails, so does the write.
type Source func(ctx context.Context, in *Input) error

// Input takes records: first each one's rows, and then its verdict. It does not
// hold on to the slices that it is given.
type Input struct {
	ctx    context.Context
	spool  *spool.Spool
	shapes []shape

	// block has the records that have not been passed to the spool yet, and keys those of their rows.
	block []byte
	keys  []blockKey
	// records counts those that have ended.
	records int64

	// These are of the record at hand. unsent has the lookup values that it is the first to have.
	rows   []byte
	marks  spool.Marks
	months []month
	unsent []xxh3.Uint128

	// seen has the keys so far, and sent the lookup values that need not be spelled out again.
	seen spool.KeyFilter
	sent *spool.ValueCache
	// seenMonths are those of the accepted rows, in the plan's MonthColumn.
	seenMonths  map[month]bool
	corrections []correction

	scratch []byte
}

// shape says where things are among the values of a target's row.
type shape struct {
	// own is the number of values before those of the lookups.
	own int
	// key has the places of the key's columns, and blanks of those in which a blank means the default.
	key, blanks []int
	// month is the place of the plan's MonthColumn, or -1.
	month int
	// lookups has each one's number of values.
	lookups []int
	// highest is the greatest key so far, by length and then by bytes.
	highest []byte
}

// blockKey is the hash of a key, and the place of its record's marks in the block.
type blockKey struct {
	hash  xxh3.Uint128
	marks int
	// highest is set for a key above all before it, which cannot be a repeat whatever the filter says.
	highest bool
}

// blockBytes is the size at which records are passed on.
const blockBytes = 256 << 10

func newInput(ctx context.Context, plan *Plan, records *spool.Spool) *Input {
	in := &Input{ctx: ctx, spool: records, seenMonths: map[month]bool{}}
	for _, target := range plan.Targets {
		s := shape{own: len(target.Columns), lookups: each(target.Lookups, func(l Lookup) int { return len(l.Columns) })}
		s.month = slices.Index(target.Columns, plan.MonthColumn)
		for i, name := range target.Columns {
			if slices.Contains(target.Key, name) {
				s.key = append(s.key, i)
			}
			if target.Table.Column(name).fillsBlank() {
				s.blanks = append(s.blanks, i)
			}
		}
		in.shapes = append(in.shapes, s)
		if len(s.lookups) > 0 && in.sent == nil {
			in.sent = new(spool.ValueCache)
		}
	}
	return in
}

// Row adds a row to the record at hand. Its values follow the target's Columns
// and then those of its Lookups, each as a pgvalue.Parser gives it, or nil for null.
func (in *Input) Row(target int, values [][]byte) {
	s := &in.shapes[target]
	if len(in.rows) > 0 {
		in.marks |= spool.ManyRowed
	}
	in.rows = spool.BeginRow(in.rows, target)
	start := len(in.rows)
	in.rows = pgcopy.AppendFields(in.rows, values[:s.own])
	rest := values[s.own:]
	for i, width := range s.lookups {
		in.appendLookup(uint64(target<<16|i), rest[:width])
		rest = rest[width:]
	}
	spool.EndRow(in.rows, start)

	if s.month >= 0 {
		in.months = appendMonth(in.months, values[s.month])
	}
	for _, place := range s.blanks {
		if values[place] == nil {
			in.marks |= spool.HasBlank
		}
	}
	if len(s.key) > 0 {
		in.noteKey(target, values)
	}
}

// noteKey keeps the hash of a row's key for [Input.flush], which marks the records that may repeat one.
func (in *Input) noteKey(target int, values [][]byte) {
	s := &in.shapes[target]
	in.scratch = in.scratch[:0]
	for _, place := range s.key {
		in.scratch = append(append(in.scratch, values[place]...), 0)
		if values[place] == nil {
			in.marks |= spool.BlankKey
		}
	}
	highest := cmp.Or(len(in.scratch)-len(s.highest), bytes.Compare(in.scratch, s.highest)) > 0
	if highest {
		s.highest = append(s.highest[:0], in.scratch...)
	}
	in.keys = append(in.keys, blockKey{xxh3.Hash128Seed(in.scratch, uint64(target)), len(in.block), highest})
}

// appendLookup writes a lookup's hash, which is null if all its values are, and
// then the values, as nulls if an accepted record is known to have had them.
func (in *Input) appendLookup(seed uint64, values [][]byte) {
	if !slices.ContainsFunc(values, func(value []byte) bool { return value != nil }) {
		in.rows = pgcopy.AppendFields(append(in.rows, pgcopy.Null...), values)
		return
	}
	in.scratch = pgcopy.AppendFields(in.scratch[:0], values)
	hash := xxh3.Hash128Seed(in.scratch, seed)
	digits := hash.Bytes()
	in.rows = append(hex.AppendEncode(in.rows, digits[:]), '\t')
	if *in.sent.Slot(hash) != hash {
		in.rows, in.unsent = append(in.rows, in.scratch...), append(in.unsent, hash)
		return
	}
	for range values {
		in.rows = append(in.rows, pgcopy.Null...)
	}
}

// Accept ends a record. Its origin comes back if it is rejected later.
func (in *Input) Accept(line int, origin []byte) error {
	for _, hash := range in.unsent {
		*in.sent.Slot(hash) = hash
	}
	for _, month := range in.months {
		in.seenMonths[month] = true
	}
	return in.end(line, origin)
}

// Reject ends a record that is not to go in. Its rows serve only for their
// keys, whose earlier versions stay. If it has none, or one lacks its key,
// nothing is pruned, since any row could be its earlier version.
func (in *Input) Reject(reject Reject) error {
	in.marks |= spool.Rejected
	return in.end(reject.Line, reject.Origin, reject.Key, reject.Field, reject.Reason)
}

func (in *Input) end(line int, origin []byte, texts ...string) error {
	in.block = spool.AppendRecord(in.block, in.marks, line, origin, in.rows, texts...)
	in.rows = in.rows[:0]
	in.unsent = in.unsent[:0]
	in.months = in.months[:0]
	in.marks = 0
	in.records++
	if len(in.block) < blockBytes {
		return nil
	}
	return in.flush()
}

func (in *Input) flush() error {
	switch {
	case len(in.keys) == 0 || in.seen != nil:
	case len(in.block) < blockBytes: // Only the last block is short.
		in.seen = spool.NewKeyFilter(len(in.keys))
	default:
		in.seen = spool.NewKeyFilter(spool.FilterLines)
	}
	// In one loop, the processor overlaps the filter's cache misses.
	for _, key := range in.keys {
		if in.seen.Add(key.hash) && !key.highest {
			in.block[key.marks] |= byte(spool.MayRepeat)
		}
	}
	block := in.block
	in.keys = in.keys[:0]
	in.block = in.block[:0]
	return in.Replay(block)
}

// Replay adds the records of one of [Pending.Blocks], from a write with the same plan.
func (in *Input) Replay(block []byte) error {
	if err := in.ctx.Err(); err != nil || len(block) == 0 {
		return err
	}
	return in.spool.Add(block)
}
