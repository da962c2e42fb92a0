package tabular

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

// A lineReader yields lines of UTF-8 without copying them.
type lineReader struct {
	text *bufio.Reader
	// head is the start of the text, valid until the first line is read.
	head       []byte
	terminator byte
	// number is that of the last line read.
	number int
	// encoding is as declared; transcoded marks one other than UTF-8.
	encoding   string
	transcoded bool
}

func openLines(stream io.Reader, encoding string) (*lineReader, error) {
	text, err := chars.Decode(stream, encoding)
	if err != nil {
		return nil, err
	}
	decoder, _ := chars.DecoderFor(encoding)
	l := &lineReader{
		text:       bufio.NewReaderSize(text, badinput.MaxRecordBytes),
		terminator: '\n',
		encoding:   encoding,
		transcoded: decoder != transform.Nop,
	}
	l.head, err = chars.Peek(l.text, chars.BufferBytes)
	if err != nil {
		return nil, err
	}
	if len(l.head) < chars.BufferBytes && len(bytes.TrimSpace(l.head)) == 0 {
		return nil, errEmptyFile
	}
	// A lone CR ends lines only if it ends the first one.
	if end := bytes.IndexAny(l.head, "\r\n"); end >= 0 && !bytes.HasPrefix(bytes.TrimLeft(l.head[end:], "\r"), []byte("\n")) {
		l.terminator = '\r'
	}
	return l, nil
}

// headOnly returns a reader of just the head, to try a delimiter on. l stays where it is.
func (l *lineReader) headOnly() *lineReader {
	copied := *l
	copied.text = bufio.NewReaderSize(bytes.NewReader(l.head), len(l.head)+1)
	return &copied
}

// next returns a line with its line end, if it has one. The part of a line
// before a read error is never returned.
func (l *lineReader) next() ([]byte, error) {
	line, err := l.text.ReadSlice(l.terminator)
	l.number++
	switch {
	case err == nil, errors.Is(err, io.EOF) && len(line) > 0:
		return line, nil
	case errors.Is(err, bufio.ErrBufferFull):
		// In another encoding, line ends may not have been recognised.
		if _, err := l.checkText(line[:chars.BufferBytes], true); err != nil {
			return nil, err
		}
		return nil, &badinput.FileError{Line: l.number, Err: badinput.ErrLongRecord}
	}
	return nil, err
}

// checkText finds bytes that are not in the file's encoding. If the user named the encoding, they reject only
// their record, and problem says so. Otherwise the encoding may be wrong for the whole file, which is an error.
// A fragment may end in the middle of a character.
func (l *lineReader) checkText(text []byte, fragment bool) (problem string, err error) {
	for trimmed := 0; fragment && trimmed < utf8.UTFMax && !utf8.Valid(text); trimmed++ {
		text = text[:len(text)-1]
	}
	switch {
	case utf8.Valid(text) && (!l.transcoded || !bytes.Contains(text, chars.ReplacementCharacter)):
		return "", nil
	case l.encoding == "":
		return "", chars.NotUTF8(l.number)
	}
	return "has bytes that are not " + l.encoding, nil
}

// cutLineEnd removes a line's end, and reports whether it had one.
func cutLineEnd(line []byte) (text []byte, terminated bool) {
	end := len(line)
	for end > 0 && (line[end-1] == '\n' || line[end-1] == '\r') {
		end--
	}
	return line[:end], end < len(line)
}
