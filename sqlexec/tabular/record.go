package tabular

import (
	"bytes"
	"slices"
)

// Field is one value as the file has it.
type Field struct {
	// Text is UTF-8, or nil for null.
	Text []byte
	Kind FieldKind
	cell cellNumber
}

// cellNumber tells that a [Native] field is a number from a spreadsheet.
type cellNumber uint8

const (
	// calculatedNumber may have the noise of binary arithmetic.
	calculatedNumber cellNumber = iota + 1
	// codeNumber is shown with its zeros and punctuation, as 02035-1234. As a number it is its digits.
	codeNumber
)

// FieldKind tells what the source knew about a field.
type FieldKind uint8

const (
	// Typed is text as someone spelled it.
	Typed FieldKind = iota
	// Native is a number, date or boolean that its source stored as one: a cell,
	// a JSON number, a database value. Its decimal mark is a point.
	Native
	// Failed is a cell that holds an error, or a formula never calculated.
	Failed
	// Opaque is a value with no text of its own, such as a database's hierarchyid.
	Opaque
)

// Unusable reports a field that can be no column's value.
func (f Field) Unusable() bool { return f.Kind >= Failed }

// Record is one record of a file. It and its fields are valid until the next
// call of [Reader.Next]; see [Record.Clone].
type Record struct {
	// Line is the line or row where it starts, from 1.
	Line int
	// Fields has one field for each of [Reader.Columns], unless there is a
	// Problem: then it has whatever could be read.
	Fields []Field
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
	r.Fields, r.keys, r.Problem = append(r.Fields[:0], Field{Text: line}), r.keys[:0], problem
}

// firstText is the record's first field that has any text.
func firstText(fields []Field) []byte {
	for _, field := range fields {
		if len(field.Text) > 0 {
			return field.Text
		}
	}
	return nil
}

// bareText is an unquoted field, in which nothing means null.
func bareText(text []byte, keepSpaces bool) []byte {
	if len(text) == 0 {
		return nil
	}
	if keepSpaces || isVisibleASCII(text[0]) && isVisibleASCII(text[len(text)-1]) {
		return text
	}
	return bytes.TrimSpace(text)
}

func isVisibleASCII(c byte) bool { return c-'!' <= '~'-'!' }
