package tabular

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// decoderFor turns an encoding into UTF-8. UTF-8 itself passes through, so that
// wrong bytes are found and not replaced.
func decoderFor(name string) (transform.Transformer, error) {
	switch strings.ToLower(name) {
	case "", "utf-8", "utf8", utf8OrEBCDIC:
		return transform.Nop, nil
	case "ebcdic":
		name = "IBM037"
	}
	named, err := ianaindex.IANA.Encoding(name)
	if err != nil || named == nil {
		return nil, fmt.Errorf("encoding is %q: use %s", name, encodingChoices)
	}
	switch named {
	case charmap.CodePage037, charmap.CodePage1047, charmap.CodePage1140:
		return transform.Chain(named.NewDecoder(), runes.Map(mainframeLineEnd)), nil
	}
	return named.NewDecoder(), nil
}

// utf8OrEBCDIC is for files that start with a letter or a digit, and come in either.
const utf8OrEBCDIC = "utf-8 or ebcdic"

// eitherEncoding goes by the first character. EBCDIC's letters and digits are
// all above 0x80, where no two bytes of a record's start make UTF-8.
func eitherEncoding(stream *bufio.Reader) string {
	const ebcdicBlanks = "\x40\x15\x25\x0d"
	head, _ := stream.Peek(512) // A read error comes again at the next read.
	for len(head) > 0 && strings.IndexByte(ebcdicBlanks, head[0]) >= 0 {
		head = head[1:]
	}
	if first, size := utf8.DecodeRune(head); first == utf8.RuneError && size == 1 {
		return "ebcdic"
	}
	return "utf-8"
}

const encodingChoices = "a name such as utf-8, windows-1252, utf-16le or ebcdic"

func mainframeLineEnd(r rune) rune {
	if r == '\u0085' {
		return '\n'
	}
	return r
}

func decodeText(stream io.Reader, encoding string) (io.Reader, error) {
	decoder, err := decoderFor(encoding)
	if err != nil {
		return nil, err
	}
	return transform.NewReader(stream, unicode.BOMOverride(decoder)), nil
}
