package chars

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

// DecoderFor turns an encoding into UTF-8. UTF-8 itself passes through, so that
// wrong bytes are found and not replaced.
func DecoderFor(name string) (transform.Transformer, error) {
	named, err := encodingNamed(name)
	if err != nil {
		return nil, err
	}
	switch named {
	case unicode.UTF8:
		return transform.Nop, nil
	case charmap.CodePage037, charmap.CodePage1047, charmap.CodePage1140:
		return transform.Chain(named.NewDecoder(), runes.Map(mainframeLineEnd)), nil
	}
	return transform.Chain(named.NewDecoder(), runes.Map(withoutHighControls)), nil
}

// EncoderFor turns UTF-8 into an encoding. It fails on a character that the encoding lacks.
func EncoderFor(name string) (*encoding.Encoder, error) {
	named, err := encodingNamed(name)
	if err != nil {
		return nil, err
	}
	return named.NewEncoder(), nil
}

// encodingNamed takes latin1 for Windows-1252, as browsers do. That has punctuation where latin1 has only
// control characters, and is otherwise the same.
func encodingNamed(name string) (encoding.Encoding, error) {
	switch strings.ToLower(name) {
	case "", "utf-8", "utf8", UTF8OrEBCDIC:
		return unicode.UTF8, nil
	case "ebcdic":
		return charmap.CodePage037, nil
	}
	named, err := ianaindex.IANA.Encoding(name)
	if err != nil || named == nil {
		return nil, fmt.Errorf("encoding is %q: use %s", name, encodingChoices)
	}
	if named == charmap.ISO8859_1 {
		return charmap.Windows1252, nil
	}
	return named, nil
}

// Width says how an encoding's bytes stand to its characters.
type Width uint8

const (
	UTF8Width Width = iota
	SingleByteWidth
	OtherWidth
)

func WidthOf(name string) Width {
	named, _ := encodingNamed(name)
	if _, single := named.(*charmap.Charmap); single {
		return SingleByteWidth
	}
	if named == unicode.UTF8 {
		return UTF8Width
	}
	return OtherWidth
}

// CheckMarkless refuses UTF-16 without a byte order mark. Its ASCII is valid UTF-8, with a NUL beside each letter.
func CheckMarkless(stream *bufio.Reader) error {
	head, _ := stream.Peek(4) // A read error comes again at the next read.
	if len(head) < 4 {
		return nil
	}
	evenNULs := head[0] == 0 && head[2] == 0 && head[1] != 0 && head[3] != 0
	oddNULs := head[1] == 0 && head[3] == 0 && head[0] != 0 && head[2] != 0
	if !evenNULs && !oddNULs {
		return nil
	}
	choice := "utf-16le"
	if evenNULs {
		choice = "utf-16be"
	}
	return &badinput.AmbiguousError{Reason: "the file seems to be UTF-16 without a byte order mark", Setting: "encoding", Choices: choice}
}

// UTF8OrEBCDIC is for files that start with a letter or a digit, and come in either.
const UTF8OrEBCDIC = "utf-8 or ebcdic"

// EitherEncoding goes by the first character. EBCDIC's letters and digits are
// all above 0x80, where no two bytes of a record's start make UTF-8.
func EitherEncoding(stream *bufio.Reader) string {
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

// withoutHighControls marks U+0080 to U+009F as wrong bytes. No real text has them: they are a Windows encoding's
// punctuation, read in another encoding.
func withoutHighControls(r rune) rune {
	if '\u0080' <= r && r <= '\u009f' {
		return utf8.RuneError
	}
	return r
}

func Decode(stream io.Reader, name string) (io.Reader, error) {
	decoder, err := DecoderFor(name)
	if err != nil {
		return nil, err
	}
	return &beforeEndMark{text: bufio.NewReader(transform.NewReader(stream, unicode.BOMOverride(decoder)))}, nil
}

var ByteOrderMark = []byte("\ufeff")

func NotUTF8(line int) error {
	return &badinput.AmbiguousError{Reason: fmt.Sprintf("line %d is not UTF-8", line), Setting: "encoding", Choices: encodingChoices}
}

var ReplacementCharacter = []byte(string(utf8.RuneError))

// BufferBytes is the size of the buffers through which text is read and written.
const BufferBytes = 64 << 10
