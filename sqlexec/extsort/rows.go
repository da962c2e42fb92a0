package extsort

import (
	"bytes"
	"math"
)

// A row is a line whose fields are set apart by bytes that Postgres's UTF-8 text never has.
const (
	endOfField = 0x00
	lineFeed   = 0xFE
	null       = 0xFF
)

// Rows sorts rows by the bytes of their first value, then of their second, and so on. It must be closed.
type Rows struct {
	lines *Sorter
	line  []byte
}

// NewRows returns a sorter with no rows.
func NewRows() *Rows { return &Rows{lines: New(bytes.Compare)} }

// Add takes a row of UTF-8 texts without NUL, with nil for null. It does not hold on to them.
func (r *Rows) Add(values ...[]byte) error {
	r.line = r.line[:0]
	for _, value := range values {
		if value == nil {
			r.line = append(r.line, null)
		}
		r.line = append(r.line, value...)
		r.line = append(r.line, endOfField)
	}
	replace(r.line, '\n', lineFeed)
	r.line = append(r.line, '\n')
	_, err := r.lines.Write(r.line)
	return err
}

// Each gives yield all the rows, in order. The values are valid only during the call.
func (r *Rows) Each(yield func(values [][]byte) error) error {
	var values [][]byte
	return r.lines.Each(func(line []byte) error {
		line = line[:len(line)-1]
		replace(line, lineFeed, '\n')
		values = values[:0]
		for len(line) > 0 {
			end := bytes.IndexByte(line, endOfField)
			value := line[:end:end]
			if end == 1 && value[0] == null {
				value = nil
			}
			values = append(values, value)
			line = line[end+1:]
		}
		return yield(values)
	})
}

// Close removes the temporary file.
func (r *Rows) Close() { r.lines.Close() }

func replace(text []byte, old, with byte) {
	for at := bytes.IndexByte(text, old); at >= 0; at = bytes.IndexByte(text, old) {
		text[at] = with
		text = text[at+1:]
	}
}

// AppendLargestFirst appends a value that sorts before those of all smaller amounts, whatever their signs.
func AppendLargestFirst(dst []byte, amount float64) []byte {
	const bitsPerByte = 6
	bits := ^math.Float64bits(math.Abs(amount))
	for shift := 60; shift >= 0; shift -= bitsPerByte {
		dst = append(dst, '0'+byte(bits>>shift)%(1<<bitsPerByte))
	}
	return dst
}
