package pgcopy

import "bytes"

// Null is a null field, with the tab after it.

// Null is a null field, with the tab after it.
const Null = `\N` + "\t"

var (
	copyEscapes   = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}
	copyUnescapes = [256]byte{'\\': '\\', 't': '\t', 'n': '\n', 'r': '\r'}
)

// AppendFields writes values in COPY's text format, each followed by a tab.
func AppendFields(dst []byte, values [][]byte) []byte {
	for _, value := range values {
		if value == nil {
			dst = append(dst, Null...)
			continue
		}
		start := 0
		for i, c := range value {
			if escape := copyEscapes[c]; escape != 0 {
				dst, start = append(append(dst, value[start:i]...), '\\', escape), i+1
			}
		}
		dst = append(append(dst, value[start:]...), '\t')
	}
	return dst
}

// SplitFields appends the first count fields of a row.
func SplitFields(fields [][]byte, row []byte, count int) [][]byte {
	for range count {
		end := bytes.IndexByte(row, '\t')
		if end < 0 {
			end = len(row) - 1
		}
		fields = append(fields, row[:end])
		row = row[end+1:]
	}
	return fields
}
