// Package xmltoken reads XML quickly, in bounded memory. XML files and workbooks share it.
package xmltoken

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

// Reader reads XML with limits on nesting and on the size of what is held at
// once. Entities beyond XML's own five are errors, so nothing is fetched or expanded.
//
// encoding/xml decides what is well-formed, but takes ten times as long as a
// load can afford, so plain tokens are read without it.
type Reader struct {
	input
	open openElements
	// Err is why there are no more tokens: io.EOF at the end of a whole document.
	Err error

	// The last token's parts are valid until the next. Name is without a prefix.
	qualified, Name []byte
	Attributes      []Attribute
	text            []byte
	selfClosed      bool
	// unescaped holds those values that are not in the window as they are.
	unescaped []byte
}

type Attribute struct{ Prefix, Name, Value []byte }

// Kind is a kind of token.
type Kind uint8

// The kinds of token. After Failed, [Reader.Err] says why there are no more.
const (
	Failed Kind = iota
	Start
	End
	Text
	// Other is a comment, a processing instruction or a DTD.
	Other
)

func NewReader(stream *bufio.Reader, encoding string) (*Reader, error) {
	source, err := newInput(stream, encoding)
	return &Reader{input: source, open: openElements{namespaces: map[string]string{}}}, err
}

// Next reads one token. An element that closes itself gives a Start and then an End.
func (x *Reader) Next() Kind {
	x.renew()
	return x.next()
}

// Prefix is that of the element just started, with its colon, or empty.
func (x *Reader) Prefix() string { return string(x.qualified[:len(x.qualified)-len(x.Name)]) }

func (x *Reader) next() Kind {
	kind, length := Text, 0
	switch rest := x.window[x.at:]; {
	case x.Err != nil:
		return Failed
	case x.selfClosed:
		x.selfClosed = false
		x.open.pop()
		return End
	case len(rest) < 2:
	case rest[0] != '<':
		x.unescaped = x.unescaped[:0]
		x.text, length = x.plainText(rest, '<')
	case rest[1] == '/':
		kind, length = End, x.plainEnd(rest)
	case rest[1] == '!':
		x.unescaped = x.unescaped[:0]
		length = x.plainCDATA(rest)
	default:
		kind, length = Start, x.plainStart(rest)
	}
	x.at += length
	if length == 0 {
		kind = x.decode()
	}
	switch {
	case kind == End:
		x.open.pop()
	case kind == Start && x.open.depth == maxDepth:
		return x.fail(badinput.Filef(x.Line(), "elements are nested more than %d deep", maxDepth))
	case kind == Start:
		x.open.push(x.qualified, x.Attributes)
	}
	return kind
}

// decode has encoding/xml read one token.
func (x *Reader) decode() Kind {
	decoder := xml.NewDecoder(&x.input)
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
		return Text
	case xml.StartElement:
		x.qualified = qualify(token.Name)
		x.Name = []byte(token.Name.Local)
		x.Attributes = x.Attributes[:0]
		for _, attr := range token.Attr {
			x.Attributes = append(x.Attributes, Attribute{[]byte(attr.Name.Space), []byte(attr.Name.Local), []byte(attr.Value)})
		}
		x.selfClosed = x.lastTwo == [2]byte{'/', '>'}
		return Start
	case xml.EndElement:
		if open, closed := x.open.innermost(), qualify(token.Name); string(open) != string(closed) {
			return x.fail(mismatch(open, closed))
		}
		return End
	}
	return Other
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
func (x *Reader) fail(err error) Kind {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case errors.Is(err, io.EOF) && x.open.depth > 0, isSyntax && strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		x.Err = &badinput.FileError{Line: x.Line(), Err: badinput.ErrCutOff}
	case x.at == len(x.window) && x.fault != nil && !errors.Is(x.fault, io.EOF):
		// It may have cut a character in two.
		x.Err = x.fault
	case !isSyntax:
		x.Err = err
	case syntax.Msg == "invalid UTF-8":
		x.Err = chars.NotUTF8(x.Line())
	case strings.HasPrefix(syntax.Msg, "invalid character entity"):
		x.Err = badinput.Filef(x.Line(), "not well-formed XML: an & is not written &amp;, or starts an entity that is not XML's own")
	default:
		x.Err = badinput.Filef(x.Line(), "not well-formed XML: %s", syntax.Msg)
	}
	return Failed
}

// NextElement passes over everything up to the next start of an element.
func (x *Reader) NextElement() error {
	for {
		x.renew()
		if kind := x.next(); kind == Start || kind == Failed {
			return x.Err
		}
	}
}

// NextChild goes to the start of the open element's next child, which the caller
// must read to its end. It is false at the element's own end, and after an error.
// The text on the way is appended to own, unless that is nil.
func (x *Reader) NextChild(own *[]byte) bool {
	for {
		switch kind := x.next(); {
		case kind == Text && own != nil:
			*own = append(*own, x.text...)
		case kind < Text:
			return kind == Start
		}
	}
}

// Finish reads the open element to its end, and appends its own text as NextChild does.
func (x *Reader) Finish(own *[]byte) {
	for x.NextChild(own) {
		x.Finish(nil)
	}
}

// Is reports whether the element just started has this name.
func (x *Reader) Is(name string) bool { return string(x.Name) == name }

// Attribute is a value of the element just started, or nil.
func (x *Reader) Attribute(name string) []byte {
	for i := range x.Attributes {
		if string(x.Attributes[i].Name) == name {
			return x.Attributes[i].Value
		}
	}
	return nil
}

// Depth counts the open elements, including one that has just started.
func (x *Reader) Depth() int { return x.open.depth }

// Namespace is what a prefix stands for. One that is not declared stands for itself.
func (x *Reader) Namespace(prefix []byte) string { return x.open.namespace(prefix) }
