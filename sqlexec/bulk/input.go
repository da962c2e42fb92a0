package bulk

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"
)

// Reject is a record that did not go in. Key and Reason can hold its values.
type Reject struct {
	Line               int
	Key, Field, Reason string
	// Origin is what the record was accepted or rejected with.
	Origin []byte
	// Late is set if the write rejected it, and not its source.
	Late bool
}

// Source gives a write its records. If it fails, so does the write.
type Source func(ctx context.Context, in *Input) error

// Input takes records: first each one's rows, and then its verdict. It does not
// hold on to the slices that it is given.
type Input struct {
	ctx   context.Context
	spool *spool
	// keys and blanks have, for each target, the places of its key and of the columns that fill a blank.
	keys, blanks [][]int
	seen         *keyFilter

	block, rows, key []byte
	marks            marks
}

// blockBytes is the size at which records are passed on.
const blockBytes = 256 << 10

func newInput(ctx context.Context, plan *Plan, spool *spool) *Input {
	in := &Input{ctx: ctx, spool: spool}
	for _, target := range plan.Targets {
		var key, blanks []int
		for i, name := range target.Columns {
			if slices.Contains(target.Key, name) {
				key = append(key, i)
			}
			if target.Table.Column(name).fillsBlank() {
				blanks = append(blanks, i)
			}
		}
		in.keys, in.blanks = append(in.keys, key), append(in.blanks, blanks)
	}
	return in
}

// Row adds a row to the record at hand. Its values follow the target's Columns
// and then those of its Lookups, each as a tabular.Parser gives it, or nil for null.
func (in *Input) Row(target int, values [][]byte) {
	if len(in.rows) > 0 {
		in.marks |= manyRowed
	}
	in.rows = binary.AppendUvarint(in.rows, uint64(target))
	start := len(in.rows) + 4
	in.rows = append(in.rows, 0, 0, 0, 0)
	for _, value := range values {
		in.rows = append(appendCopyText(in.rows, value), '\t')
	}
	in.rows[len(in.rows)-1] = '\n'
	binary.LittleEndian.PutUint32(in.rows[start-4:], uint32(len(in.rows)-start))

	for _, place := range in.blanks[target] {
		if values[place] == nil {
			in.marks |= hasBlank
		}
	}
	if len(in.keys[target]) == 0 {
		return
	}
	in.key = in.key[:0]
	for _, place := range in.keys[target] {
		in.key = append(append(in.key, values[place]...), 0)
	}
	if in.seen == nil {
		in.seen = new(keyFilter)
	}
	if in.seen.add(xxh3.Hash128Seed(in.key, uint64(target))) {
		in.marks |= mayRepeat
	}
}

// Accept ends a record. Its origin comes back if it is rejected later.
func (in *Input) Accept(line int, origin []byte) error { return in.end(line, origin) }

// Reject ends a record that is not to go in. Its rows serve only for their
// keys, whose earlier versions stay. If it has none, or one lacks its key,
// nothing is pruned, since any row could be its earlier version.
func (in *Input) Reject(reject Reject) error {
	in.marks = rejected
	return in.end(reject.Line, reject.Origin, reject.Key, reject.Field, reject.Reason)
}

func (in *Input) end(line int, origin []byte, texts ...string) error {
	in.block = binary.AppendUvarint(append(in.block, byte(in.marks)), uint64(line))
	in.block = appendSized(appendSized(in.block, origin), in.rows)
	for _, text := range texts {
		in.block = appendSized(in.block, []byte(text))
	}
	if in.rows, in.marks = in.rows[:0], 0; len(in.block) < blockBytes {
		return nil
	}
	return in.flush()
}

func (in *Input) flush() error {
	block := in.block
	in.block = in.block[:0]
	return in.Replay(block)
}

// Replay adds the records of one of [Written.Blocks], from a write with the same plan.
func (in *Input) Replay(block []byte) error {
	if err := in.ctx.Err(); err != nil || len(block) == 0 {
		return err
	}
	return in.spool.add(block)
}

var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// appendCopyText writes a value in COPY's text format.
func appendCopyText(dst, value []byte) []byte {
	if value == nil {
		return append(dst, `\N`...)
	}
	start := 0
	for i, c := range value {
		if escape := copyEscapes[c]; escape != 0 {
			dst, start = append(append(dst, value[start:i]...), '\\', escape), i+1
		}
	}
	return append(dst, value[start:]...)
}

// keyFilter is a Bloom filter of fixed size, which touches one cache line a key.
// It never misses a repeat, and its false alarms cost only time.
type keyFilter [1 << 18][8]uint64

func (f *keyFilter) add(hash xxh3.Uint128) (seen bool) {
	line, missing := &f[hash.Hi%uint64(len(f))], uint64(0)
	for i := range line {
		bit := uint64(1) << (hash.Lo >> (8 * i) & 63)
		missing |= bit &^ line[i]
		line[i] |= bit
	}
	return missing == 0
}
