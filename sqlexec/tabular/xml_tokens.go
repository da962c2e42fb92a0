package tabular

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
)

// xmlTokens reads XML with limits on nesting and on the size of what is held at
// once. Entities beyond XML's own five are errors, so nothing is fetched or expanded.
//
// encoding/xml decides what is well-formed, but takes ten times as long as a
// load can afford, so plain tokens are read without it.
type xmlTokens struct {
	xmlInput
	open openElements
	// err is why there are no more tokens: io.EOF at the end of a whole document.
	err error

	// The last token's parts are valid until the next. name is without a prefix.
	qualified, name []byte
	attributes      []xmlAttribute
	text            []byte
	selfClosed      bool
	// unescaped holds those values that are not in the window as they are.
	unescaped []byte
}

type xmlAttribute struct{ prefix, name, value []byte }

type xmlKind uint8

const (
	xmlFailed xmlKind = iota
	xmlStart
	xmlEnd
	xmlText
	// xmlOther is a comment, a processing instruction or a DTD.
	xmlOther
)

func newXMLTokens(stream *bufio.Reader, encoding string) (*xmlTokens, error) {
	input, err := newXMLInput(stream, encoding)
	return &xmlTokens{xmlInput: input, open: openElements{namespaces: map[string]string{}}}, err
}

func (x *xmlTokens) next() xmlKind {
	kind, length := xmlText, 0
	switch rest := x.window[x.at:]; {
	case x.err != nil:
		return xmlFailed
	case x.selfClosed:
		x.selfClosed = false
		x.open.pop()
		return xmlEnd
	case len(rest) < 2:
	case rest[0] != '<':
		x.unescaped = x.unescaped[:0]
		x.text, length = x.plainText(rest, '<')
	case rest[1] == '/':
		kind, length = xmlEnd, x.plainEnd(rest)
	case rest[1] == '!':
		x.unescaped = x.unescaped[:0]
		length = x.plainCDATA(rest)
	default:
		kind, length = xmlStart, x.plainStart(rest)
	}
	if x.at += length; length == 0 {
		kind = x.decode()
	}
	switch {
	case kind == xmlEnd:
		x.open.pop()
	case kind == xmlStart && x.open.depth == maxXMLDepth:
		return x.fail(badFile(x.line(), "elements are nested more than %d deep", maxXMLDepth))
	case kind == xmlStart:
		x.open.push(x.qualified, x.attributes)
	}
	return kind
}

// decode has encoding/xml read one token.
func (x *xmlTokens) decode() xmlKind {
	decoder := xml.NewDecoder(&x.xmlInput)
	decoder.CharsetReader = x.follow
	start := x.sinceRenewal()
	token, err := decoder.RawToken()
	// It reads one byte past the end of text, and of some errors.
	x.at -= x.sinceRenewal() - start - int(decoder.InputOffset())
	switch token := token.(type) {
	case nil:
		return x.fail(err)
	case xml.CharData:
		x.text = token
		return xmlText
	case xml.StartElement:
		x.qualified, x.name, x.attributes = qualify(token.Name), []byte(token.Name.Local), x.attributes[:0]
		for _, attr := range token.Attr {
			x.attributes = append(x.attributes, xmlAttribute{[]byte(attr.Name.Space), []byte(attr.Name.Local), []byte(attr.Value)})
		}
		x.selfClosed = x.lastTwo == [2]byte{'/', '>'}
		return xmlStart
	case xml.EndElement:
		if open, closed := x.open.innermost(), qualify(token.Name); string(open) != string(closed) {
			return x.fail(mismatch(open, closed))
		}
		return xmlEnd
	}
	return xmlOther
}

func qualify(name xml.Name) []byte {
	if name.Space == "" {
		return []byte(name.Local)
	}
	return []byte(name.Space + ":" + name.Local)
}

// mismatch is encoding/xml's error for an end that is not the open element's.
func mismatch(open, closed []byte) error {
	if len(open) > 0 {
		open = fmt.Appendf(nil, "<%s>", open)
	}
	return xml.Unmarshal(fmt.Appendf(open, "</%s>", closed), new(struct{}))
}

// fail ends the tokens with an error that quotes no text.
func (x *xmlTokens) fail(err error) xmlKind {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case errors.Is(err, io.EOF) && x.open.depth > 0, isSyntax && strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		x.err = &FileError{Line: x.line(), Err: ErrCutOff}
	case x.at == len(x.window) && x.fault != nil && !errors.Is(x.fault, io.EOF):
		// It may have cut a character in two.
		x.err = x.fault
	case !isSyntax:
		x.err = err
	case syntax.Msg == "invalid UTF-8":
		x.err = notUTF8(x.line())
	case strings.HasPrefix(syntax.Msg, "invalid character entity"):
		x.err = badFile(x.line(), "not well-formed XML: an & is not written &amp;, or starts an entity that is not XML's own")
	default:
		x.err = badFile(x.line(), "not well-formed XML: %s", syntax.Msg)
	}
	return xmlFailed
}

// nextElement passes over everything up to the next start of an element.
func (x *xmlTokens) nextElement() error {
	for {
		x.renew()
		if kind := x.next(); kind == xmlStart || kind == xmlFailed {
			return x.err
		}
	}
}

// nextChild goes to the start of the open element's next child, which the caller
// must read to its end. It is false at the element's own end, and after an error.
// The text on the way is appended to own, unless that is nil.
func (x *xmlTokens) nextChild(own *[]byte) bool {
	for {
		switch kind := x.next(); {
		case kind == xmlText && own != nil:
			*own = append(*own, x.text...)
		case kind < xmlText:
			return kind == xmlStart
		}
	}
}

// finish reads the open element to its end, and appends its own text as nextChild does.
func (x *xmlTokens) finish(own *[]byte) {
	for x.nextChild(own) {
		x.finish(nil)
	}
}

// is reports whether the element just started has this name.
func (x *xmlTokens) is(name string) bool { return string(x.name) == name }

// attribute is a value of the element just started, or nil.
func (x *xmlTokens) attribute(name string) []byte {
	for i := range x.attributes {
		if string(x.attributes[i].name) == name {
			return x.attributes[i].value
		}
	}
	return nil
}
