package pgvalue

import (
	"bytes"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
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

// BareText is an unquoted field, in which nothing means null.
func BareText(text []byte, keepSpaces bool) []byte {
	if len(text) == 0 {
		return nil
	}
	if keepSpaces || chars.IsVisibleASCII(text[0]) && chars.IsVisibleASCII(text[len(text)-1]) {
		return text
	}
	return bytes.TrimSpace(text)
}
