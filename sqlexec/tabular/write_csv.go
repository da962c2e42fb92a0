package tabular

import "bufio"

// csvEncoder writes what psql --csv writes, in which null and the empty string
// are both an empty field.
type csvEncoder struct {
	out *bufio.Writer
}

var csvNeedsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true}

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
		line = append(appendCSVField(line, value), ',')
	}
	line[len(line)-1] = '\n'
	_, err := e.out.Write(line)
	return err
}

func (e *csvEncoder) endSet() error { return nil }

func (e *csvEncoder) finish() error { return e.out.Flush() }

func appendCSVField(dst, value []byte) []byte {
	for _, c := range value {
		if csvNeedsQuotes[c] {
			return appendCSVQuoted(dst, value)
		}
	}
	// Unquoted, this would end the data for COPY.
	if string(value) == `\.` {
		return appendCSVQuoted(dst, value)
	}
	return append(dst, value...)
}

func appendCSVQuoted(dst, value []byte) []byte {
	dst = append(dst, '"')
	for _, c := range value {
		if c == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}
