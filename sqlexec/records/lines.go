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
	// row is nil after the last.
	row []*string
}

func newLineReader(in io.Reader, name string) (*lineReader, error) {
	r := &lineReader{in: bufio.NewReaderSize(in, 64<<10), name: name}
	header, err := r.read()
	if err != nil {
		return nil, err
	}
	if header == nil || slices.Contains(header, nil) {
		return nil, fmt.Errorf("%s has no header", name)
	}
	for _, column := range header {
		if slices.Contains(r.columns, *column) {
			return nil, fmt.Errorf("%s has the column %q twice", name, *column)
		}
		r.columns = append(r.columns, *column)
	}
	return r, r.next()
}

func (r *lineReader) next() error {
	row, err := r.read()
	switch {
	case err != nil:
		return err
	case row != nil && len(row) != len(r.columns):
		return fmt.Errorf("%s, line %d: %d fields under %d columns", r.name, r.number, len(row), len(r.columns))
	case row != nil && slices.CompareFunc(r.row, row, compareFields) > 0:
		return fmt.Errorf("%s, line %d: out of order, so the file has been edited: move the line, or save the snapshot again", r.name, r.number)
	}
	r.row = row
	return nil
}

var copyEscapes = strings.NewReplacer(`\\`, `\`, `\b`, "\b", `\f`, "\f", `\n`, "\n", `\r`, "\r", `\t`, "\t", `\v`, "\v")

func (r *lineReader) read() ([]*string, error) {
	line, err := r.in.ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", r.name, err)
	}
	if line == "" {
		return nil, nil
	}
	r.number++
	// A value's own carriage returns are escaped, so a bare one came from a checkout on Windows.
	fields := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
	row := make([]*string, len(fields))
	for i, field := range fields {
		if field == `\N` {
			continue
		}
		if row[i] = &fields[i]; strings.Contains(field, `\`) {
			fields[i] = copyEscapes.Replace(field)
		}
	}
	return row, nil
}

// compareFields puts null first, as a snapshot does.
func compareFields(a, b *string) int {
	switch {
	case a != nil && b != nil:
		return strings.Compare(*a, *b)
	case a != nil:
		return 1
	case b != nil:
		return -1
	}
	return 0
}
