package pgvalue

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

// maxArrayDimensions is Postgres's limit.
const maxArrayDimensions = 6

var errNotArray = badinput.Valuef(`is not a list such as {1,2} or ["a","b"]`)

// An arrayReader reads Postgres's literal or a JSON list. Postgres checks that the dimensions agree.
type arrayReader struct {
	element *Parser
	// ofJSON marks elements that are JSON themselves, so that a list in a list is one of them.
	ofJSON bool
}

// arrayBounds starts an array whose subscripts do not count from 1.
var arrayBounds = regexp.MustCompile(`^(\[-?\d+:-?\d+\])+=`)

func (a arrayReader) convert(dst []byte, field Field) ([]byte, error) {
	bounds := arrayBounds.Find(field.Text)
	if field.Text[0] == '[' && bounds == nil {
		return a.appendJSONList(dst, field.Text, 1)
	}
	dst, rest, err := a.appendLiteral(append(dst, bounds...), field.Text[len(bounds):], field.Kind, 1)
	if err == nil && len(rest) > 0 {
		return nil, errNotArray
	}
	return dst, err
}

// appendLiteral takes one pair of braces and what is in them.
func (a arrayReader) appendLiteral(dst, text []byte, kind FieldKind, depth int) (_, rest []byte, err error) {
	rest, opened := bytes.CutPrefix(text, []byte("{"))
	if !opened || depth > maxArrayDimensions {
		return nil, nil, errNotArray
	}
	dst = append(dst, '{')
	if after, empty := bytes.CutPrefix(skipLiteralSpaces(rest), []byte("}")); empty {
		return append(dst, '}'), after, nil
	}
	for {
		rest = skipLiteralSpaces(rest)
		if bytes.HasPrefix(rest, []byte("{")) {
			dst, rest, err = a.appendLiteral(dst, rest, kind, depth+1)
		} else {
			dst, rest, err = a.appendElement(dst, rest, kind)
		}
		if err != nil {
			return nil, nil, err
		}
		rest = skipLiteralSpaces(rest)
		if len(rest) == 0 || rest[0] != ',' && rest[0] != '}' {
			return nil, nil, errNotArray
		}
		dst = append(dst, rest[0])
		if rest[0] == '}' {
			return dst, rest[1:], nil
		}
		rest = rest[1:]
	}
}

// arrayElement matches an element in quotes, or a bare one up to its trailing spaces. An escaped space is part of it.
var arrayElement = regexp.MustCompile(`(?s)^(?:"(?:[^"\\]|\\.)*"|(?:[\s\v]*(?:[^"\\{},\s\v]|\\.))+)`)

func (a arrayReader) appendElement(dst, text []byte, kind FieldKind) (_, rest []byte, err error) {
	spelled := arrayElement.Find(text)
	part, _, _ := cutPart(spelled, "")
	field := Field{Text: part.text, Kind: kind}
	switch {
	case spelled == nil:
		return nil, nil, errNotArray
	case part.bare && bytes.EqualFold(part.text, []byte("null")):
		field = Field{}
	}
	dst, err = elementQuoting.append(dst, a.element, field)
	return dst, text[len(spelled):], err
}

func (a arrayReader) appendJSONList(dst, text []byte, depth int) ([]byte, error) {
	var elements []json.RawMessage
	if depth > maxArrayDimensions || json.Unmarshal(text, &elements) != nil {
		return nil, errNotArray
	}
	dst = append(dst, '{')
	for i, element := range elements {
		if i > 0 {
			dst = append(dst, ',')
		}
		field, ok := JSONField(element)
		var err error
		switch {
		case !ok:
			return nil, errNotJSON
		case a.ofJSON && field.Text != nil:
			dst, err = elementQuoting.append(dst, a.element, Field{Text: element, Kind: Native})
		case element[0] == '[':
			dst, err = a.appendJSONList(dst, element, depth+1)
		default:
			dst, err = elementQuoting.append(dst, a.element, field)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}
