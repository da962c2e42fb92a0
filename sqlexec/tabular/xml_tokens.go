package tabular

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

const maxXMLDepth = 64

// xmlTokens reads XML with limits on nesting and on the size of what is held at
// once. Entities beyond XML's own five are errors, so nothing is fetched or expanded.
type xmlTokens struct {
	decoder *xml.Decoder
	text    io.Reader
	// left is how many more bytes may be read before the next renew.
	left  int
	depth int
}

// newXMLTokens reads a document in the charset that it declares, unless a byte
// order mark or encoding says otherwise.
func newXMLTokens(stream io.Reader, encoding string) (*xmlTokens, error) {
	text, err := decodeText(stream, encoding)
	if err != nil {
		return nil, err
	}
	x := &xmlTokens{text: text}
	x.decoder = xml.NewDecoder(x)
	x.decoder.CharsetReader = func(charset string, rest io.Reader) (io.Reader, error) {
		// A declaration of UTF-16 can only be read once that has been decoded.
		if encoding != "" || strings.HasPrefix(strings.ToLower(charset), "utf-16") {
			return rest, nil
		}
		return decodeText(rest, charset)
	}
	x.renew()
	return x, nil
}

// renew starts the size limit afresh, once what was read has been let go.
func (x *xmlTokens) renew() { x.left = maxRecordBytes }

func (x *xmlTokens) Read(p []byte) (int, error) {
	if x.left <= 0 {
		return 0, &FileError{Line: x.line(), Err: errLongRecord}
	}
	n, err := x.text.Read(p)
	x.left -= n
	return n, err
}

func (x *xmlTokens) line() int {
	line, _ := x.decoder.InputPos()
	return line
}

func (x *xmlTokens) next() (xml.Token, error) {
	token, err := x.decoder.Token()
	if err != nil {
		return nil, explainXML(err)
	}
	switch token.(type) {
	case xml.StartElement:
		if x.depth++; x.depth > maxXMLDepth {
			return nil, badFile(x.line(), "elements are nested more than %d deep", maxXMLDepth)
		}
	case xml.EndElement:
		x.depth--
	}
	return token, nil
}

func explainXML(err error) error {
	var syntax *xml.SyntaxError
	switch {
	case !errors.As(err, &syntax):
		return err
	case strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		return &FileError{Line: syntax.Line, Err: ErrCutOff}
	case syntax.Msg == "invalid UTF-8":
		return notUTF8(syntax.Line)
	case strings.HasPrefix(syntax.Msg, "invalid character entity"):
		// The library's message would quote the record's text.
		return badFile(syntax.Line, "not well-formed XML: an & is not written &amp;, or starts an entity that is not XML's own")
	}
	return badFile(syntax.Line, "not well-formed XML: %s", syntax.Msg)
}

// nextElement passes over everything up to the next start of an element.
func (x *xmlTokens) nextElement() (xml.StartElement, error) {
	for {
		x.renew()
		token, err := x.next()
		if start, ok := token.(xml.StartElement); ok || err != nil {
			return start, err
		}
	}
}

// within calls visit for each child of the element just started, and returns the
// element's own text. visit must read its child to the end.
func (x *xmlTokens) within(visit func(child xml.StartElement) error) ([]byte, error) {
	var text []byte
	for {
		token, err := x.next()
		if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.EndElement:
			return text, nil
		case xml.CharData:
			text = append(text, token...)
		case xml.StartElement:
			if err := visit(token); err != nil {
				return nil, err
			}
		}
	}
}

// skip reads the element just started to its end.
func (x *xmlTokens) skip(xml.StartElement) error {
	_, err := x.within(x.skip)
	return err
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}
