package tabular

import (
	"bytes"
	"io"
	"unicode/utf8"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

// fixedLines yields the lines that are not blank, or blocks of one length.
type fixedLines struct {
	lines     *lineReader
	length    int
	positions Positions
	// surplus is how many more bytes than characters the blocks have had.
	surplus int
	record  Record
}

// fixedPadding includes the end-of-file mark of DOS, which joined files have between them.
const fixedPadding = " \t\r\n\x1a"

var errBlockUnit = &badinput.AmbiguousError{
	Reason:  "the file has characters of several bytes, and record_length may count either",
	Setting: "positions",
	Choices: "bytes or characters, in the layout",
}

func (f *fixedLines) next() (*Record, error) {
	for {
		line, terminated, err := f.nextLine()
		if err != nil {
			return nil, err
		}
		if len(line) == 0 || !chars.IsVisibleASCII(line[0]) && len(bytes.Trim(line, fixedPadding)) == 0 {
			continue
		}
		f.record = Record{Line: f.lines.number, raw: line, unterminated: !terminated}
		f.record.Problem, err = f.lines.checkText(line, false)
		return &f.record, err
	}
}

func (f *fixedLines) nextLine() (line []byte, terminated bool, err error) {
	if f.length > 0 {
		line, err = f.nextBlock()
		return line, true, err
	}
	line, err = f.lines.next()
	line, terminated = cutLineEnd(line)
	return line, terminated, err
}

func (f *fixedLines) nextBlock() ([]byte, error) {
	f.lines.number++
	ahead, err := chars.Peek(f.lines.text, f.length*utf8.UTFMax)
	if err != nil {
		return nil, err
	}
	block, units := f.measure(ahead)
	f.surplus += len(block) - units
	short := units < f.length
	switch {
	case short && f.fitsInBytes(block):
		return nil, errBlockUnit
	case short && len(bytes.Trim(block, fixedPadding)) == 0:
		return nil, io.EOF
	case bytes.IndexByte(block, f.lines.terminator) >= 0:
		return nil, badinput.Filef(f.lines.number, "the file has line ends: remove record_length")
	case short:
		return nil, badinput.Filef(f.lines.number, "%w, or record_length is wrong: the last record has %d of %d characters",
			badinput.ErrCutOff, units, f.length)
	}
	_, err = f.lines.text.Discard(len(block))
	return block, err
}

// measure takes a block, or what there is of one.
func (f *fixedLines) measure(ahead []byte) (block []byte, units int) {
	if f.positions == InBytes {
		units = min(f.length, len(ahead))
		return ahead[:units], units
	}
	size := 0
	for ; units < f.length && size < len(ahead); units++ {
		_, width := utf8.DecodeRune(ahead[size:])
		size += width
	}
	return ahead[:size], units
}

// fitsInBytes reports whether the file would divide into whole blocks if record_length counted bytes.
// left is what remains after the last whole block of characters.
func (f *fixedLines) fitsInBytes(left []byte) bool {
	left, _ = cutLineEnd(left)
	return f.positions == "" && f.surplus > 0 && (f.surplus+utf8.RuneCount(left))%f.length == 0
}
