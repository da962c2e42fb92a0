package chars

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// endMark is Ctrl-Z, with which DOS, copy and mainframe transfers end a text file.
const endMark = 0x1a

// beforeEndMark is text without a final Ctrl-Z, and without the line ends and further marks that follow it.
type beforeEndMark struct {
	text  *bufio.Reader
	ended bool
}

func (r *beforeEndMark) Read(p []byte) (int, error) {
	const trailing = "\x1a\r\n"
	if r.ended {
		return 0, io.EOF
	}
	n, err := r.text.Read(p)
	tail := len(bytes.TrimRight(p[:n], trailing))
	mark := bytes.IndexByte(p[tail:n], endMark)
	if mark < 0 || err != nil && !errors.Is(err, io.EOF) {
		return n, err
	}
	rest, err := r.text.Peek(r.text.Size())
	r.ended = errors.Is(err, io.EOF) && len(bytes.TrimRight(rest, trailing)) == 0
	switch {
	case r.ended:
		return tail + mark, io.EOF
	case errors.Is(err, io.EOF):
		return n, nil
	}
	return n, err
}
