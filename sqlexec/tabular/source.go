package tabular

import (
	"errors"
	"io"
)

// A source yields records, and then io.EOF.
type source interface {
	next() (*Record, error)
}

// A preview holds the first records of a source, to learn its columns from, and
// then yields them and the rest.
type preview struct {
	held []*Record
	// err is what ended the preview early.
	err  error
	rest source
}

func newPreview(rest source, records int) *preview {
	const maxBytes, fieldBytes = 8 << 20, 32
	p := &preview{rest: rest}
	for size := 0; len(p.held) < records && size < maxBytes; {
		record, err := rest.next()
		p.err = err
		if err != nil {
			break
		}
		p.held = append(p.held, record.Clone())
		size += record.textBytes() + len(record.Fields)*fieldBytes
		for _, key := range record.keys {
			size += len(key)
		}
	}
	return p
}

func (p *preview) next() (*Record, error) {
	if len(p.held) > 0 {
		record := p.held[0]
		p.held = p.held[1:]
		return record, nil
	}
	if p.err != nil {
		return nil, p.err
	}
	return p.rest.next()
}

// atEnd reports that no record is left. Those that were yielded before are no longer valid.
func (p *preview) atEnd() bool {
	if len(p.held) == 0 && p.err == nil {
		ahead := newPreview(p.rest, 1)
		p.held, p.err = ahead.held, ahead.err
	}
	return len(p.held) == 0
}

// faultOr returns the error that ended the preview, since that probably caused err. Without one it returns err.
func (p *preview) faultOr(err error) error {
	if p.err != nil && !errors.Is(p.err, io.EOF) {
		return p.err
	}
	return err
}

type sourceFunc func() (*Record, error)

func (f sourceFunc) next() (*Record, error) { return f() }

// skipTo passes over the rows before a line.
func skipTo(rows source, line int) source {
	if line == 0 {
		return rows
	}
	return rowsFrom{rows, line}
}

type rowsFrom struct {
	rows source
	line int
}

func (r rowsFrom) next() (*Record, error) {
	for {
		if row, err := r.rows.next(); err != nil || row.Line >= r.line {
			return row, err
		}
	}
}
