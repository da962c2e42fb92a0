package pgvalue

import (
	"bytes"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

var (
	errNotRange      = badinput.Valuef("is not a range such as [1,5), with any bound that has a comma in quotes")
	errNotMultirange = badinput.Valuef("is not a set of ranges such as {[1,5),[7,9)}")
)

// A rangeReader reads each bound with the parser of its type. Postgres checks their order.
type rangeReader struct{ bound *Parser }

func (r rangeReader) single(dst []byte, field Field) ([]byte, error) {
	dst, rest, err := r.appendRange(dst, field.Text, field.Kind)
	if err == nil && len(rest) > 0 {
		return nil, errNotRange
	}
	return dst, err
}

func (r rangeReader) multiple(dst []byte, field Field) (_ []byte, err error) {
	rest, opened := bytes.CutPrefix(field.Text, []byte("{"))
	rest, closed := bytes.CutSuffix(rest, []byte("}"))
	if !opened || !closed {
		return nil, errNotMultirange
	}
	dst = append(dst, '{')
	for more := len(skipLiteralSpaces(rest)) > 0; more; {
		dst, rest, err = r.appendRange(dst, skipLiteralSpaces(rest), field.Kind)
		if err != nil {
			return nil, err
		}
		rest, more = bytes.CutPrefix(skipLiteralSpaces(rest), []byte(","))
		if more {
			dst = append(dst, ',')
		}
	}
	if len(skipLiteralSpaces(rest)) > 0 {
		return nil, errNotMultirange
	}
	return append(dst, '}'), nil
}

func (r rangeReader) appendRange(dst, text []byte, kind FieldKind) (_, rest []byte, err error) {
	const empty = "empty"
	if len(text) >= len(empty) && bytes.EqualFold(text[:len(empty)], []byte(empty)) {
		return append(dst, empty...), text[len(empty):], nil
	}
	if len(text) == 0 || text[0] != '[' && text[0] != '(' {
		return nil, nil, errNotRange
	}
	lower, rest, ok := cutPart(text[1:], ",)]")
	if !ok || rest[0] != ',' {
		return nil, nil, errNotRange
	}
	upper, rest, ok := cutPart(rest[1:], ",)]")
	if !ok || rest[0] == ',' {
		return nil, nil, errNotRange
	}
	dst, err = boundQuoting.append(append(dst, text[0]), r.bound, lower.field(kind))
	if err != nil {
		return nil, nil, err
	}
	dst, err = boundQuoting.append(append(dst, ','), r.bound, upper.field(kind))
	return append(dst, rest[0]), rest[1:], err
}
