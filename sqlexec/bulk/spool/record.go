package spool

import (
	"encoding/binary"
	"iter"
)

// Marks say what is known of a record before the database sees it. They are the first byte of the record.
type Marks byte

// The marks.
const (
	// Rejected is set if the source rejected the record.
	Rejected Marks = 1 << iota
	// MayRepeat is set if an earlier record may have the same key.
	MayRepeat
	// HasBlank is set for a blank that the table is to fill with a default.
	HasBlank
	// ManyRowed is set if the record gives several rows.
	ManyRowed
	// BlankKey is set if a part of a key is blank.
	BlankKey
)

// Record is one entry of a block.
type Record struct {
	// Number counts the records of a write from 1.
	Number int64
	Marks  Marks
	Line   int
	Origin []byte
	// Key, Field and Reason are those of a rejected record.
	Key, Field, Reason []byte
	// rowBytes has each row's target, length and COPY text.
	rowBytes []byte
}

// Direct reports a record that can be copied straight into its table.
func (r *Record) Direct() bool { return r.Marks&^BlankKey == 0 }

// rowLengthBytes is the size of the length before a row's text.
const rowLengthBytes = 4

// BeginRow starts a row of a target. Append its fields in COPY's text format, and then call [EndRow].
func BeginRow(rows []byte, target int) []byte {
	rows = binary.AppendUvarint(rows, uint64(target))
	return binary.LittleEndian.AppendUint32(rows, 0)
}

// EndRow turns the last field's tab into a line end, and fills in the length of the row whose text begins at start.
func EndRow(rows []byte, start int) {
	rows[len(rows)-1] = '\n'
	binary.LittleEndian.PutUint32(rows[start-rowLengthBytes:], uint32(len(rows)-start))
}

// AppendRecord adds a record to a block. For one that is [Rejected], texts are its key, field and reason.
func AppendRecord(block []byte, marks Marks, line int, origin, rows []byte, texts ...string) []byte {
	block = append(block, byte(marks))
	block = binary.AppendUvarint(block, uint64(line))
	block = appendSized(block, origin)
	block = appendSized(block, rows)
	for _, text := range texts {
		block = appendSized(block, []byte(text))
	}
	return block
}

func appendSized(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

func cutSized(data []byte) (field, rest []byte) {
	size, width := binary.Uvarint(data)
	return data[width : width+int(size)], data[width+int(size):]
}

// Block is some records, and how many came before them.
type Block struct {
	Data   []byte
	before int64
}

// Records reuses the one that it yields.
func (b Block) Records() iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		r := Record{Number: b.before}
		for data := b.Data; len(data) > 0; {
			line, width := binary.Uvarint(data[1:])
			r.Number += 1
			r.Marks = Marks(data[0])
			r.Line = int(line)
			r.Origin, data = cutSized(data[1+width:])
			r.rowBytes, data = cutSized(data)
			if r.Marks&Rejected != 0 {
				r.Key, data = cutSized(data)
				r.Field, data = cutSized(data)
				r.Reason, data = cutSized(data)
			}
			if !yield(&r) {
				return
			}
		}
	}
}

// Rows yields each row's target and COPY text.
func (r *Record) Rows() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for data := r.rowBytes; len(data) > 0; {
			target, width := binary.Uvarint(data)
			start := width + rowLengthBytes
			end := start + int(binary.LittleEndian.Uint32(data[width:]))
			if !yield(int(target), data[start:end]) {
				return
			}
			data = data[end:]
		}
	}
}
