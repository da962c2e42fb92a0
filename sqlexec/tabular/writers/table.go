package writers

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

const columnGap = "  "

// tableEncoder aligns columns for a person at a terminal. A value wider than
// its column pushes the rest of its row along; none is ever cut.
type tableEncoder struct {
	out       *bufio.Writer
	omissions messages.Omissions

	*measurer
	numbers []bool
	rows    int64
}

func (e *tableEncoder) beginSet(set setHeading) error {
	if e.measurer != nil {
		e.out.WriteByte('\n')
	}
	if set.name != "" {
		fmt.Fprintln(e.out, Visible(set.name))
	}
	e.numbers, e.rows = numberColumns(set.columns), 0
	e.measurer = newMeasurer(set.columns, func() { e.writeHeader(set.columns) }, e.writeRow)
	return nil
}

func (e *tableEncoder) writeHeader(columns []messages.Column) {
	rules := make([]string, len(columns))
	for i, width := range e.widths {
		rules[i] = strings.Repeat("-", width)
	}
	fmt.Fprintf(e.out, "%s\n%s\n", e.appendAligned(nil, columnNames(columns)), strings.Join(rules, columnGap))
}

func (e *tableEncoder) writeRow(values [][]byte) error {
	e.rows++
	_, err := e.out.Write(append(e.appendAligned(e.out.AvailableBuffer(), values), '\n'))
	return err
}

func (e *tableEncoder) appendAligned(line []byte, values [][]byte) []byte {
	for i, value := range values {
		text := Visible(string(value))
		padding := strings.Repeat(" ", max(0, e.widths[i]-displayWidth(text)))
		if e.numbers[i] {
			line = append(append(line, padding...), text...)
		} else {
			line = append(append(line, text...), padding...)
		}
		line = append(line, columnGap...)
	}
	return bytes.TrimRight(line, " ")
}

func (e *tableEncoder) endSet() error {
	if err := e.release(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(e.out, "(%s)\n", badinput.Counted(e.rows, "row"))
	return err
}

func (e *tableEncoder) finish() error {
	if e.omissions.Partial() {
		fmt.Fprintln(e.out, Omitted(e.omissions))
	}
	return e.out.Flush()
}
