package writers

import (
	"bytes"
	"strings"

	"github.com/datacall/datacall/messages"
)

const (
	measuredRows  = 1000
	measuredBytes = 1 << 20
	// maxColumnWidth keeps one long value from padding every other row.
	maxColumnWidth = 60
)

// A measurer holds back the first rows of a set, so that columns can be given
// their widths before anything is written.
type measurer struct {
	widths []int
	// start is called once, when widths are known, and write for each row after it.
	start func()
	write func(values [][]byte) error

	held      [][][]byte
	heldBytes int
	released  bool
}

func newMeasurer(columns []messages.Column, start func(), write func([][]byte) error) *measurer {
	m := &measurer{widths: make([]int, len(columns)), start: start, write: write}
	m.widen(columnNames(columns))
	return m
}

func (m *measurer) widen(values [][]byte) {
	for i, value := range values {
		m.widths[i] = max(m.widths[i], min(displayWidth(Visible(string(value))), maxColumnWidth))
	}
}

func (m *measurer) row(values [][]byte) error {
	if m.released {
		return m.write(values)
	}
	m.widen(values)
	kept := make([][]byte, len(values))
	for i, value := range values {
		kept[i] = bytes.Clone(value)
		m.heldBytes += len(value) + 1
	}
	m.held = append(m.held, kept)
	if len(m.held) < measuredRows && m.heldBytes < measuredBytes {
		return nil
	}
	return m.release()
}

// release writes the rows that are still held.
func (m *measurer) release() error {
	if m.released {
		return nil
	}
	m.released = true
	m.start()
	for _, values := range m.held {
		if err := m.write(values); err != nil {
			return err
		}
	}
	m.held = nil
	return nil
}

// numberColumns marks the columns whose type is a number.
func numberColumns(columns []messages.Column) []bool {
	numbers := make([]bool, len(columns))
	for i, column := range columns {
		switch name, _, _ := strings.Cut(column.Type, "("); name {
		case "smallint", "integer", "bigint", "numeric", "real", "double precision":
			numbers[i] = !strings.HasSuffix(column.Type, "[]")
		}
	}
	return numbers
}
