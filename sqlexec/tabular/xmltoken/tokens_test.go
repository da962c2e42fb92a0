package xmltoken

import (
	"bufio"
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// ownTokens shows each token of a document with its line, and then the error.
func ownTokens(document string, window int) []string {
	x := &Reader{input: input{source: bufio.NewReaderSize(strings.NewReader(document), window), fixedEncoding: true}}
	x.open.namespaces = map[string]string{}
	var shown []string
	for {
		var token string
		switch x.next() {
		case Failed:
			return append(shown, x.Err.Error())
		case Text:
			token = fmt.Sprintf("text %q", x.text)
		case End:
			token = "end"
		case Start:
			token = "start " + string(x.Name)
			for _, attribute := range x.Attributes {
				token += fmt.Sprintf(" %s:%s=%q", shownNamespace(x, attribute.Prefix), attribute.Name, attribute.Value)
			}
		}
		shown = append(shown, fmt.Sprint(x.Line(), " ", token))
	}
}

func shownNamespace(x *Reader, prefix []byte) string {
	switch string(prefix) {
	case "", "xmlns":
		return string(prefix)
	case "xml":
		prefix = []byte("http://www.w3.org/XML/1998/namespace")
	}
	return x.open.namespace(prefix)
}

// libraryTokens is ownTokens by encoding/xml alone.
func libraryTokens(document string) []string {
	decoder := xml.NewDecoder(strings.NewReader(document))
	decoder.CharsetReader = func(_ string, rest io.Reader) (io.Reader, error) { return rest, nil }
	var shown []string
	for depth := 0; ; {
		read, err := decoder.Token()
		line, _ := decoder.InputPos()
		var token string
		switch read := read.(type) {
		case nil:
			if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
				line = syntax.Line
			}
			worded := Reader{input: input{newlines: line - 1}}
			worded.fail(err)
			return append(shown, worded.Err.Error())
		case xml.CharData:
			token = fmt.Sprintf("text %q", []byte(read))
		case xml.EndElement:
			token, depth = "end", depth-1
		case xml.StartElement:
			depth++
			if depth > maxDepth {
				return append(shown, fmt.Sprintf("line %d: elements are nested more than 64 deep", line))
			}
			token = "start " + read.Name.Local
			for _, attr := range read.Attr {
				token += fmt.Sprintf(" %s:%s=%q", attr.Name.Space, attr.Name.Local, attr.Value)
			}
		}
		shown = append(shown, fmt.Sprint(line, " ", token))
	}
}

func checkTokens(t rapid.TB, document string, window int) {
	if got, want := ownTokens(document, window), libraryTokens(document); !slices.Equal(got, want) {
		t.Fatalf("%q in windows of %d:\n got %q\nwant %q", document, window, got, want)
	}
}

var xmlPieces = []string{
	"<a>", "</a>", "<a>", "</a>", "<p:b>", "</p:b>", "</b>", "</a >", "<c/>", "<é/>", "<c p:k='v'/>", `<a xmlns:p="u" k="1">`, "<a",
	"<c ", " k=", " p:k=",
	`"`, "'", `"x"`, ">", "/>", "<", ":", "x", "1", " ", "\n", "\r", "\r\n", "\t", "\x00", "é", "😀", "\xe9", "\ufffd", "\ufffe",
	"\xed\xa0\x80",
	"&amp;", "&lt;", "&gt;", "&quot;", "&apos;", "&#13;", "&#x0;", "&e;", "&", "]", "]]>", "<![CDATA[", "<![CDATA[x]]>", "<!--x-->",
	"<?x y?>", "<!DOCTYPE a>",
}

func TestXMLTokensAreTheLibrarys(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			pieces := rapid.SliceOfN(rapid.SampledFrom(xmlPieces), 0, 12).Draw(t, "pieces")
			checkTokens(t, "<a>"+strings.Join(pieces, "")+"</a>", rapid.IntRange(16, 100).Draw(t, "window"))
		}
	})
}

func FuzzXMLTokens(f *testing.F) {
	for _, piece := range xmlPieces {
		f.Add(`<?xml version="1.0"?>`+"\n<r xmlns:p='w'><a k=\""+piece+`">`+piece+"<![CDATA["+piece+"]]></a></r>", uint8(200))
	}
	f.Add(strings.Repeat("<a>", 70), uint8(0))
	f.Fuzz(func(t *testing.T, document string, window uint8) { checkTokens(t, document, int(window)) })
}
