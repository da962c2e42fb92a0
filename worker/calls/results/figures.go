package results

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/datacall/datacall/messages"
)

// Figures is a sink that keeps just enough of a result to tell whether another has the same
// figures: whatever the order of their rows, and however many zeros end their decimals.
type Figures struct {
	sets    []setFigures
	columns []messages.Column
	row     [][]byte
	encoded []byte
}

type setFigures struct {
	columnNames uint64
	// high and low add up the rows' hashes.
	high, low uint64
}

// FiguresOf reads a whole result.
func FiguresOf(ctx context.Context, result *messages.Result) (*Figures, error) {
	found := new(Figures)
	for i, set := range result.Sets {
		_ = found.BeginSet(set.Columns) // It cannot fail.
		if err := result.Rows(ctx, i, found.Row); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Digest is the same for two results that have the same rows in each set.
func (f *Figures) Digest() messages.Digest { return messages.DigestOf(fmt.Append(nil, f.sets)) }

func (f *Figures) BeginSet(columns []messages.Column) error {
	var names [][]byte
	for _, column := range columns {
		names = append(names, []byte(column.Name))
	}
	f.sets = append(f.sets, setFigures{columnNames: xxh3.Hash(messages.AppendRow(nil, names))})
	f.columns = columns
	return nil
}

func (f *Figures) Row(values [][]byte) error {
	f.row = f.row[:0]
	for i, value := range values {
		f.row = append(f.row, canonical(f.columns[i], value))
	}
	f.encoded = messages.AppendRow(f.encoded[:0], f.row)
	if len(f.encoded)+1 >= messages.MaxPageBytes {
		return messages.ErrRowTooLarge
	}
	hash := xxh3.Hash128(f.encoded)
	set := &f.sets[len(f.sets)-1]
	set.high += hash.Hi
	set.low += hash.Lo
	return nil
}

func (f *Figures) Restart() error {
	f.sets = nil
	return nil
}

// floatDigits leaves out those of a sum that depend on the order in which it was added.
const floatDigits = 13

func canonical(column messages.Column, value []byte) []byte {
	switch {
	case value == nil || !column.IsNumber():
		return value
	case !column.IsExact():
		number, _ := strconv.ParseFloat(string(value), 64) // Postgres wrote it.
		return strconv.AppendFloat(nil, number, 'g', floatDigits, 64)
	case bytes.IndexByte(value, '.') >= 0:
		return bytes.TrimSuffix(bytes.TrimRight(value, "0"), []byte("."))
	}
	return value
}
