package tabular

import (
	"encoding/binary"
	"slices"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// Record is one record of a file. It and its fields are valid until the next
// call of [Reader.Next]; see [Record.Clone].
type Record struct {
	// Line is the line or row where it starts, from 1.
	Line int
	// Fields has one field for each of [Reader.Columns], unless there is a
	// Problem: then it has whatever could be read.
	Fields []pgvalue.Field
	// Type is the name of its [RecordType] in a fixed-width file.
	Type string
	// Problem says why it must be rejected whole.
	Problem string
	// Skip marks a record that the options ask to leave out.
	Skip bool
	// Corrects is, in a rejects file, the record's _line and _reason with a space between.
	Corrects string

	// raw is the whole line of a fixed-width record.
	raw []byte
	// keys name Fields in XML and JSON Lines, until they are put in column order.
	keys []string
	// unterminated marks a last line that has no line end.
	unterminated bool
	// allQuoted marks a CSV row with no text outside quotes.
	allQuoted bool
}

// Clone returns a copy that stays valid.
func (r *Record) Clone() *Record {
	clone := *r
	clone.Fields, clone.keys = slices.Clone(r.Fields), slices.Clone(r.keys)
	text := make([]byte, 0, r.textBytes())
	keep := func(value []byte) []byte {
		if value == nil {
			return nil
		}
		text = append(text, value...)
		return slices.Clip(text[len(text)-len(value):])
	}
	for i, field := range r.Fields {
		clone.Fields[i].Text = keep(field.Text)
	}
	clone.raw = keep(r.raw)
	return &clone
}

func (r *Record) textBytes() int {
	size := len(r.raw)
	for _, field := range r.Fields {
		size += len(field.Text)
	}
	return size
}

// restart empties the record for reuse.
func (r *Record) restart(line int) {
	*r = Record{Line: line, Fields: r.Fields[:0], keys: r.keys[:0]}
}

// rejectLine makes the record a line that could not be split into fields.
func (r *Record) rejectLine(line []byte, problem string) {
	r.Fields = append(r.Fields[:0], pgvalue.Field{Text: line})
	r.keys = r.keys[:0]
	r.Problem = problem
}

// firstText is the record's first field that has any text.
func firstText(fields []pgvalue.Field) []byte {
	for _, field := range fields {
		if len(field.Text) > 0 {
			return field.Text
		}
	}
	return nil
}

// Pack appends what a rejects file needs of one of this reader's records.
func (r *Reader) Pack(dst []byte, record *Record) []byte {
	if r.wholeLines {
		return append(dst, record.raw...)
	}
	for _, field := range record.Fields {
		// Zero is null. Otherwise the two low bits are the kind.
		if field.Text == nil {
			dst = append(dst, 0)
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(len(field.Text)+1)<<2|uint64(field.Kind)), field.Text...)
		}
	}
	return dst
}

// FixedWidth reports that a packed record is its whole line, padding and all.
func (r *Reader) FixedWidth() bool { return r.wholeLines }

// Unpack is the reverse of [Reader.Pack]. The record shares packed's memory.
func (r *Reader) Unpack(line int, packed []byte) *Record {
	record := &Record{Line: line, raw: packed}
	for !r.wholeLines && len(packed) > 0 {
		header, width := binary.Uvarint(packed)
		field := pgvalue.Field{Kind: pgvalue.FieldKind(header & 3)}
		packed = packed[width:]
		if header > 0 {
			field.Text, packed = packed[:header>>2-1], packed[header>>2-1:]
		}
		record.Fields = append(record.Fields, field)
	}
	return record
}
