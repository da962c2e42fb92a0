package xmltoken

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

// input is a window on a document as UTF-8. It counts lines, and limits how
// much is read between two calls of renew.
type input struct {
	source *bufio.Reader
	// window is read up to at. Its lines are counted up to counted.
	window      []byte
	at, counted int
	newlines    int
	// renewed is where the size limit counts from, which may be before the window.
	renewed int
	// fault is what follows the window, if it is the last.
	fault error
	// lastTwo are the bytes that ReadByte gave last.
	lastTwo [2]byte
	// fixedEncoding means that the document's own declaration is ignored. declared is the one that was followed.
	fixedEncoding bool
	declared      string
	// given is the encoding setting.
	given string
}

// newInput reads a document in the charset that it declares, unless a byte
// order mark or encoding says otherwise.
func newInput(stream *bufio.Reader, encoding string) (input, error) {
	first, err := chars.Peek(stream, 1)
	if err != nil {
		return input{}, err
	}
	marked := len(first) > 0 && first[0] >= chars.ByteOrderMark[0]
	text, err := chars.Decode(stream, encoding)
	return input{source: bufio.NewReaderSize(text, chars.BufferBytes), fixedEncoding: marked || encoding != "", given: encoding}, err
}

// TranscodedFrom is the document's encoding if its wrong bytes are replaced, which those of UTF-8 are not.
func (in *input) TranscodedFrom() string {
	if name := cmp.Or(in.given, in.declared); name != "" && !strings.EqualFold(name, "utf-8") {
		return name
	}
	return ""
}

// renew starts the size limit afresh, once what was read has been let go.
func (in *input) renew() { in.renewed = in.at }

func (in *input) sinceRenewal() int { return in.at - in.renewed }

func (in *input) Line() int {
	in.newlines += bytes.Count(in.window[in.counted:in.at], []byte("\n"))
	in.counted = in.at
	return in.newlines + 1
}

// passWindow lets go of what has been read.
func (in *input) passWindow() {
	in.Line()
	_, _ = in.source.Discard(in.at) // These bytes are in its buffer.
	in.renewed -= in.at
	in.window = nil
	in.at, in.counted = 0, 0
}

func (in *input) ReadByte() (byte, error) {
	for in.at == len(in.window) {
		if in.fault == nil && in.sinceRenewal() > badinput.MaxRecordBytes {
			in.fault = &badinput.FileError{Line: in.Line(), Err: badinput.ErrLongRecord}
		}
		if in.fault != nil {
			return 0, in.fault
		}
		in.passWindow()
		in.window, in.fault = in.source.Peek(in.source.Size())
	}
	in.lastTwo = [2]byte{in.lastTwo[1], in.window[in.at]}
	in.at++
	return in.lastTwo[1], nil
}

// Read completes the interface that encoding/xml asks for. It uses only ReadByte.
func (in *input) Read(p []byte) (n int, err error) {
	p[0], err = in.ReadByte()
	if err != nil {
		return 0, err
	}
	return 1, nil
}

// follow decodes the rest of the document as its declaration says.
func (in *input) follow(charset string, _ io.Reader) (io.Reader, error) {
	switch {
	// A declaration of UTF-16 can only be read once that has been decoded.
	case in.fixedEncoding, strings.HasPrefix(strings.ToLower(charset), "utf-16"), strings.EqualFold(charset, in.declared):
		return in, nil
	case in.declared != "":
		return nil, fmt.Errorf("the file has already declared %q", in.declared)
	case in.fault != nil && !errors.Is(in.fault, io.EOF):
		return nil, in.fault
	}
	in.passWindow()
	text, err := chars.Decode(in.source, charset)
	in.source = bufio.NewReaderSize(text, in.source.Size())
	in.fault = nil
	in.declared = charset
	return in, err
}
