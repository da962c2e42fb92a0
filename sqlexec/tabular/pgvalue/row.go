package pgvalue

import (
	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

var errNotRow = badinput.Valuef("is not a value for each attribute of its type, written as (1,a)")

// A rowReader has the parser of each attribute of a composite type.
type rowReader []*Parser

func (r rowReader) convert(dst []byte, field Field) (_ []byte, err error) {
	rest, separator := field.Text, byte('(')
	for _, attribute := range r {
		part, after, ok := cutPart(rest[1:], ",)")
		if !ok || rest[0] != separator {
			return nil, errNotRow
		}
		dst, err = attributeQuoting.append(append(dst, separator), attribute, part.field(field.Kind))
		if err != nil {
			return nil, err
		}
		rest, separator = after, ','
	}
	if string(rest) != ")" {
		return nil, errNotRow
	}
	return append(dst, ')'), nil
}
