package compare

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/datacall/datacall/messages"
)

// Digester is a sink for a result whose pages will lack some of its figures, because those are blanked.
// It keeps just enough to tell whether a later result is the same, in the sense of [Results].
type Digester struct {
	sets    []setDigest
	columns []messages.Column
	row     [][]byte
	encoded []byte
}

type setDigest struct {
	columnNames uint64
	// high and low add up the rows' hashes, so their order does not matter.
	high, low uint64
}

// DigestOf reads a whole result.
func DigestOf(ctx context.Context, result *messages.Result) (messages.Digest, error) {
	d := new(Digester)
	for i, set := range result.Sets {
		_ = d.BeginSet(set.Columns) // It cannot fail.
		if err := result.Rows(ctx, i, d.Row); err != nil {
			return "", err
		}
	}
	return d.Digest(), nil
}

// Digest is equal for two results that have the same rows in each set.
func (d *Digester) Digest() messages.Digest { return messages.DigestOf(fmt.Append(nil, d.sets)) }

// BeginSet starts the next result set.
func (d *Digester) BeginSet(columns []messages.Column) error {
	var names [][]byte
	for _, column := range columns {
		names = append(names, []byte(column.Name))
	}
	d.sets = append(d.sets, setDigest{columnNames: xxh3.Hash(messages.AppendRow(nil, names))})
	d.columns = columns
	return nil
}

// Row refuses one that a page would.
func (d *Digester) Row(values [][]byte) error {
	d.row = d.row[:0]
	for i, value := range values {
		d.row = append(d.row, Canonical(d.columns[i], value))
	}
	d.encoded = messages.AppendRow(d.encoded[:0], d.row)
	if len(d.encoded)+1 >= messages.MaxPageBytes {
		return messages.ErrRowTooLarge
	}
	hash := xxh3.Hash128(d.encoded)
	set := &d.sets[len(d.sets)-1]
	set.high += hash.Hi
	set.low += hash.Lo
	return nil
}

// Restart forgets everything.
func (d *Digester) Restart() error {
	d.sets = nil
	return nil
}
