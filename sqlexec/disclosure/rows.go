package disclosure

import (
	"math"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/datacall/datacall/messages"
)

// The limits of a result that can be measured, which is done in memory.
const (
	MaxFigures = 1_000_000
	maxValues  = 2 * MaxFigures
	maxBytes   = 48 << 20
)

// rows are one result set, packed.
type rows struct {
	columns []messages.Column
	count   int
	text    []byte
	// ends has the offset in text at which each value ends, row by row.
	ends   []uint32
	isNull []bool
}

func (r *rows) add(values [][]byte) {
	for _, value := range values {
		r.text = append(r.text, value...)
		r.ends = append(r.ends, uint32(len(r.text)))
		r.isNull = append(r.isNull, value == nil)
	}
	r.count++
}

// value is nil for a null.
func (r *rows) value(row, column int) []byte {
	at := row*len(r.columns) + column
	if r.isNull[at] {
		return nil
	}
	var start uint32
	if at > 0 {
		start = r.ends[at-1]
	}
	if start == r.ends[at] {
		return []byte{}
	}
	return r.text[start:r.ends[at]]
}

// row fills values with a row's, and returns them.
func (r *rows) row(row int, values [][]byte) [][]byte {
	for column := range values {
		values[column] = r.value(row, column)
	}
	return values
}

// identity hashes a row's values in some columns.
func (r *rows) identity(row int, columns []int) uint64 {
	var hash uint64
	for _, column := range columns {
		value := r.value(row, column)
		if value == nil {
			hash = ^hash
		}
		hash = xxh3.HashSeed(value, hash)
	}
	return hash
}

// hugeNumber stands for NaN and the infinities, which could not be compared or added.
const hugeNumber = 1e30

// numberOf takes a null for zero.
func numberOf(value []byte) float64 {
	if value == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(string(value), 64) // Postgres wrote it.
	if math.IsNaN(number) {
		return hugeNumber
	}
	return max(-hugeNumber, min(number, hugeNumber))
}

// recording is a sink that keeps rows until they pass the limits.
type recording struct {
	sets                   []*rows
	values, figures, bytes int
	// numbers counts the current set's numeric columns.
	numbers int
}

func (r *recording) isTooLarge() bool {
	return r.figures > MaxFigures || r.values > maxValues || r.bytes > maxBytes
}

func (r *recording) BeginSet(columns []messages.Column) error {
	r.sets = append(r.sets, &rows{columns: columns})
	r.numbers = 0
	for _, column := range columns {
		if column.IsNumber() {
			r.numbers++
		}
	}
	return nil
}

func (r *recording) Row(values [][]byte) error {
	if r.isTooLarge() {
		return nil
	}
	r.values += max(1, len(values))
	r.figures += r.numbers
	for _, value := range values {
		r.bytes += len(value)
	}
	r.sets[len(r.sets)-1].add(values)
	return nil
}

func (r *recording) Restart() error {
	*r = recording{}
	return nil
}
