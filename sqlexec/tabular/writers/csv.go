package writers

import (
	"bufio"

	"github.com/datacall/datacall/sqlexec/tabular"
)

// csvEncoder writes what psql --csv writes, in which null and the empty string
// are both an empty field.
type csvEncoder struct {
	out *bufio.Writer
}

func (e *csvEncoder) beginSet(set setHeading) error {
	if len(set.columns) == 0 {
		return e.out.WriteByte('\n')
	}
	return e.row(columnNames(set.columns))
}

func (e *csvEncoder) row(values [][]byte) error {
	if len(values) == 0 {
		return nil
	}
	line := e.out.AvailableBuffer()
	for _, value := range values {
		line = append(tabular.AppendCSVField(line, value), ',')
	}
	line[len(line)-1] = '\n'
	_, err := e.out.Write(line)
	return err
}

func (e *csvEncoder) endSet() error { return nil }

func (e *csvEncoder) finish() error { return e.out.Flush() }
