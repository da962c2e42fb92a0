package tabular

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

// jsonList reads the objects of a file that is one JSON array, one at a time.
type jsonList struct {
	jsonRecords
	// newlines counts those read so far.
	newlines      int
	opened, ended bool
	element       []byte
}

func (j *jsonList) next() (*Record, error) {
	first := !j.opened
	if first {
		j.opened = true
		_, _ = j.nextSign() // The opening bracket has been seen.
	}
	if j.ended {
		return nil, j.checkEnd()
	}
	sign, err := j.nextSign()
	if err != nil {
		return nil, j.cutOff(err)
	}
	if first && sign == ']' {
		return nil, j.checkEnd()
	}
	// Records that share a line are numbered on from it, so that a reject's line tells which one it is.
	j.record.restart(max(j.newlines+1, j.record.Line+1))
	j.lines.number = j.record.Line
	if err := j.readElement(sign); err != nil {
		return nil, err
	}
	element := bytes.TrimSpace(j.element)
	problem, err := j.lines.checkText(element, false)
	switch {
	case err != nil:
		return nil, err
	case !json.Valid(element):
		return nil, badinput.Filef(j.record.Line, "the list is not valid JSON here")
	case problem != "":
	case element[0] == '{':
		problem = j.split(element)
	default:
		problem = "is not a JSON object"
	}
	if problem != "" {
		j.record.rejectLine(element, problem)
	}
	return &j.record, nil
}

// readElement takes what starts with c, up to the comma or bracket that ends it.
func (j *jsonList) readElement(c byte) (err error) {
	j.element = j.element[:0]
	depth := 0
	inString := false
	escaped := false
	for ; err == nil; c, err = j.readByte() {
		switch {
		case escaped:
			escaped = false
		case inString:
			inString, escaped = c != '"', c == '\\'
		case c == '"':
			inString = true
		case depth == 0 && (c == ',' || c == ']'):
			j.ended = c == ']'
			return nil
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
		j.element = append(j.element, c)
		if len(j.element) > badinput.MaxRecordBytes {
			return &badinput.FileError{Line: j.record.Line, Err: badinput.ErrLongRecord}
		}
	}
	return j.cutOff(err)
}

func (j *jsonList) readByte() (byte, error) {
	c, err := j.lines.text.ReadByte()
	if c == j.lines.terminator {
		j.newlines++
	}
	return c, err
}

// nextSign passes over white space.
func (j *jsonList) nextSign() (byte, error) {
	for {
		c, err := j.readByte()
		if err != nil || c > ' ' {
			return c, err
		}
	}
}

func (j *jsonList) cutOff(err error) error {
	if errors.Is(err, io.EOF) {
		return badinput.Filef(j.newlines+1, "%w: its list is not closed", badinput.ErrCutOff)
	}
	return err
}

// checkEnd returns io.EOF if nothing follows the list.
func (j *jsonList) checkEnd() error {
	if _, err := j.nextSign(); err != nil {
		return err
	}
	return badinput.Filef(
		j.newlines+1,
		"there is more after the end of the list: a JSON file is one list of objects, or an object on each line",
	)
}
