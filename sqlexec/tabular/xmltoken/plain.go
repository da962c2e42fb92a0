package xmltoken

import (
	"bytes"
	"unicode/utf8"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

// The functions here read the tokens that nearly all of a document is made of,
// without allocating. Each returns the token's length, or 0 to leave it to
// encoding/xml: one that is unusual, malformed or not whole in the window.

const (
	startsXMLName = 1 << iota
	continuesXMLName
	// literalInXML marks a byte that stands for itself in any text or attribute.
	literalInXML
	spaceInXML
)

var xmlClasses = func() (classes [256]uint8) {
	for c := byte(' '); c < utf8.RuneSelf; c++ {
		classes[c] = literalInXML
		if chars.CountLetters([]byte{c}) > 0 || c == '_' {
			classes[c] |= startsXMLName | continuesXMLName
		} else if chars.IsDigit(c) || c == '.' || c == '-' {
			classes[c] |= continuesXMLName
		}
	}
	for _, c := range `<&]"'` {
		classes[c] = 0
	}
	for _, c := range " \t\n" {
		classes[c] = literalInXML | spaceInXML
	}
	classes['\r'] = spaceInXML
	return classes
}()

// passClass returns the first place from at on that holds no byte of the class.
func passClass(text []byte, at int, class uint8) int {
	for uint(at) < uint(len(text)) && xmlClasses[text[at]]&class != 0 {
		at++
	}
	return at
}

// plainName finds an ASCII name that starts at start, and its part after any
// prefix. A byte follows it, unless end is 0.
func plainName(text []byte, start int) (local, end int) {
	local, end = start, passClass(text, start, continuesXMLName)
	if end < len(text) && text[end] == ':' {
		local, end = end+1, passClass(text, end+1, continuesXMLName)
	}
	if end >= len(text) || xmlClasses[text[start]]&xmlClasses[text[local]]&startsXMLName == 0 {
		return 0, 0
	}
	return local, end
}

func (x *Reader) plainStart(text []byte) int {
	local, at := plainName(text, 1)
	if at == 0 {
		return 0
	}
	x.qualified = text[1:at]
	x.Name = text[local:at]
	x.Attributes = x.Attributes[:0]
	x.unescaped = x.unescaped[:0]
	for {
		start := passClass(text, at, spaceInXML)
		switch {
		case start+1 >= len(text):
			return 0
		case text[start] == '>':
			return start + 1
		case text[start] == '/' && text[start+1] == '>':
			x.selfClosed = true
			return start + 2
		}
		local, end := plainName(text, start)
		if end == 0 || end+1 >= len(text) || text[end] != '=' || text[end+1] != '"' && text[end+1] != '\'' {
			return 0
		}
		quote, rest := text[end+1], text[end+2:]
		length := passClass(rest, 0, literalInXML)
		value := rest[:length]
		if length == len(rest) || rest[length] != quote {
			value, length = x.plainText(rest, quote)
			if length == 0 {
				return 0
			}
		}
		// Filled in place, since copying one that was just written stalls the processor.
		x.Attributes = append(x.Attributes, Attribute{})
		added := &x.Attributes[len(x.Attributes)-1]
		added.Prefix = text[start:max(start, local-1)]
		added.Name = text[local:end]
		added.Value = value
		at = end + 2 + length + 1
	}
}

// plainEnd reads only the end of the element that is open.
func (x *Reader) plainEnd(text []byte) int {
	name := x.open.innermost()
	if end := len("</") + len(name); len(name) > 0 && end < len(text) && text[end] == '>' && string(text[2:end]) == string(name) {
		return end + 1
	}
	return 0
}

var xmlEscapes = []struct{ written, meant string }{
	{"\r\n", "\n"}, {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", `"`}, {"&apos;", "'"},
}

// plainText reads text up to the byte stop, which is < or a quote.
func (x *Reader) plainText(text []byte, stop byte) (value []byte, length int) {
	start, copied := len(x.unescaped), 0
scan:
	for at := passClass(text, 0, literalInXML); at < len(text); at = passClass(text, at, literalInXML) {
		switch c := text[at]; {
		case c == stop && copied == 0:
			return text[:at], at
		case c == stop:
			x.unescaped = append(x.unescaped, text[copied:at]...)
			return x.unescaped[start:], at
		case c == '"', c == '\'', c == ']' && !bytes.HasPrefix(text[at:], []byte("]]>")):
			at++
			continue
		case c >= utf8.RuneSelf:
			if r, size := utf8.DecodeRune(text[at:]); r < utf8.RuneError || size == utf8.UTFMax {
				at += size
				continue
			}
		}
		for _, escape := range xmlEscapes {
			if bytes.HasPrefix(text[at:], []byte(escape.written)) {
				x.unescaped = append(append(x.unescaped, text[copied:at]...), escape.meant...)
				at += len(escape.written)
				copied = at
				continue scan
			}
		}
		break
	}
	return nil, 0
}

// plainCDATA reads a section that ends at its first bracket and needs no change.
func (x *Reader) plainCDATA(text []byte) int {
	const opening, closing = "<![CDATA[", "]]>"
	rest, ok := bytes.CutPrefix(text, []byte(opening))
	if !ok {
		return 0
	}
	value, length := x.plainText(rest, ']')
	if len(value) != length || !bytes.HasPrefix(rest[length:], []byte(closing)) {
		return 0
	}
	x.text = value
	return len(opening) + length + len(closing)
}
