package records

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// lineReader reads one table of a snapshot. It checks the order, on which a comparison depends.
type lineReader struct {
	in      *bufio.Reader
	name    string
	columns []string
	number  int
	// line and previous have their line ends, so line is empty only after the last.
	line, previous string
	// row is line's fields, once it has been split.
	row []*string
}

func newLineReader(in io.Reader, name string) (*lineReader, error) {
	r := &lineReader{in: bufio.NewReaderSize(in, 64<<10), name: name}
	if err := r.next(); err != nil {
		return nil, err
	}
	header := splitLine(r.line)
	if header == nil || slices.Contains(header, nil) {
		return nil, fmt.Errorf("%s has no header", name)
	}
	for _, column := range header {
		if slices.Contains(r.columns, *column) {
			return nil, fmt.Errorf("%s has the column %q twice", name, *column)
		}
		r.columns = append(r.columns, *column)
	}
	r.line = ""
	return r, r.next()
}

func (r *lineReader) next() error {
	line, err := r.in.ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	r.number++
	r.previous = r.line
	r.line = line
	r.row = nil
	return nil
}

// split sets row, which stays nil after the last line.
func (r *lineReader) split() error {
	if r.row != nil || r.line == "" {
		return nil
	}
	r.row = splitLine(r.line)
	switch {
	case len(r.row) != len(r.columns):
		return fmt.Errorf("%s, line %d: %d fields under %d columns", r.name, r.number, len(r.row), len(r.columns))
	case slices.CompareFunc(splitLine(r.previous), r.row, compareFields) > 0:
		return fmt.Errorf("%s, line %d: out of order, so the file has been edited: move the line, or save the snapshot again", r.name,
			r.number)
	}
	return nil
}

var (
	escapeField   = strings.NewReplacer(`\`, `\\`, "\b", `\b`, "\f", `\f`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\v", `\v`)
	unescapeField = strings.NewReplacer(`\\`, `\`, `\b`, "\b", `\f`, "\f", `\n`, "\n", `\r`, "\r", `\t`, "\t", `\v`, "\v")
)

func splitLine(line string) []*string {
	if line == "" {
		return nil
	}
	// A value's own carriage returns are escaped, so a bare one came from a checkout on Windows.
	fields := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
	row := make([]*string, len(fields))
	for i, field := range fields {
		if field == `\N` {
			continue
		}
		row[i] = &fields[i]
		if strings.Contains(field, `\`) {
			fields[i] = unescapeField.Replace(field)
		}
	}
	return row
}
