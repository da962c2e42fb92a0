package bulk

import (
	"encoding/binary"
	"iter"
)

// marks say what is known of a record before the database sees it.
type marks byte

const (
	rejected marks = 1 << iota
	mayRepeat
	hasBlank
	manyRowed
	blankKey
)

// record is one entry of a block, as [Input] lays it out.
type record struct {
	// number counts the records of a write from 1.
	number int64
	marks  marks
	line   int
	// rowBytes has each row's target, length and COPY text.
	origin, rowBytes   []byte
	key, field, reason []byte
}

// direct reports a record that can be copied straight into its table.
func (r *record) direct() bool { return r.marks&^blankKey == 0 }

func appendSized(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

func cutSized(data []byte) (field, rest []byte) {
	size, width := binary.Uvarint(data)
	return data[width : width+int(size)], data[width+int(size):]
}

// block is some records, and how many came before them.
type block struct {
	data   []byte
	before int64
}

// records reuses the one that it yields.
func (b block) records() iter.Seq[*record] {
	return func(yield func(*record) bool) {
		r := record{number: b.before}
		for data := b.data; len(data) > 0; {
			line, width := binary.Uvarint(data[1:])
			r.number, r.marks, r.line = r.number+1, marks(data[0]), int(line)
			r.origin, data = cutSized(data[1+width:])
			if r.rowBytes, data = cutSized(data); r.marks&rejected != 0 {
				r.key, data = cutSized(data)
				r.field, data = cutSized(data)
				r.reason, data = cutSized(data)
			}
			if !yield(&r) {
				return
			}
		}
	}
}

// rows yields each row's target and COPY text.
func (r *record) rows() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for data := r.rowBytes; len(data) > 0; {
			target, width := binary.Uvarint(data)
			end := width + 4 + int(binary.LittleEndian.Uint32(data[width:]))
			if !yield(int(target), data[width+4:end]) {
				return
			}
			data = data[end:]
		}
	}
}
