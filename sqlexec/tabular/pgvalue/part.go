package pgvalue

import (
	"bytes"
	"errors"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

// This file has what arrays, ranges and rows share: the quoting of their parts.

// A literalPart is an element, a bound or an attribute, without its quotes and escapes.
type literalPart struct {
	text []byte
	// bare marks one that had neither, and so can mean null.
	bare bool
}

// cutPart reads up to the first of stops that is outside quotes, with which rest then starts.
func cutPart(text []byte, stops string) (part literalPart, rest []byte, ok bool) {
	part = literalPart{text: []byte{}, bare: true}
	inQuotes := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		doubledQuote := inQuotes && bytes.HasPrefix(text[i:], []byte(`""`))
		switch {
		case c == '\\' && i+1 < len(text), doubledQuote:
			i++
			part.text, part.bare = append(part.text, text[i]), false
		case c == '"':
			inQuotes, part.bare = !inQuotes, false
		case !inQuotes && bytes.IndexByte([]byte(stops), c) >= 0:
			return part, text[i:], true
		default:
			part.text = append(part.text, c)
		}
	}
	return part, nil, false
}

// field is the part of a range or a row, in which nothing means null.
func (p literalPart) field(kind FieldKind) Field {
	if p.bare && len(p.text) == 0 {
		return Field{}
	}
	return Field{Text: p.text, Kind: kind}
}

// partQuoting is how one kind of literal writes a part.
type partQuoting struct {
	// special are the characters besides spaces, quotes and backslashes that call for quotes.
	special string
	null    string
	// doubles is set where an escape repeats its character, and is not a backslash.
	doubles bool
}

var (
	elementQuoting   = partQuoting{special: "{},", null: "NULL"}
	boundQuoting     = partQuoting{special: "()[],", doubles: true}
	attributeQuoting = partQuoting{special: "(),", doubles: true}
)

const literalSpaces = " \t\n\r\v\f"

// append parses a part, and writes it as Postgres would.
func (q partQuoting) append(dst []byte, parser *Parser, part Field) ([]byte, error) {
	value, null, err := parser.Append(nil, part)
	if rejected, ok := errors.AsType[*badinput.ValueError](err); ok {
		return nil, badinput.Valuef("has a part that %s", rejected.Reason)
	}
	switch {
	case err != nil:
		return nil, err
	case null:
		return append(dst, q.null...), nil
	case len(value) > 0 && !bytes.ContainsAny(value, q.special+`"\`+literalSpaces) && !bytes.EqualFold(value, []byte(q.null)):
		return append(dst, value...), nil
	}
	dst = append(dst, '"')
	for _, c := range value {
		switch {
		case c != '"' && c != '\\':
		case q.doubles:
			dst = append(dst, c)
		default:
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"'), nil
}

func skipLiteralSpaces(text []byte) []byte { return bytes.TrimLeft(text, literalSpaces) }
