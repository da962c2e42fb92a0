package writers

import (
	"bufio"
	"fmt"
	"slices"

	"github.com/datacall/datacall/messages"
)

// jsonEncoder writes one object: the facts, then the sets with a row to a line.
type jsonEncoder struct {
	out           *bufio.Writer
	afterFirstSet bool
	afterFirstRow bool
}

func newJSONEncoder(out *bufio.Writer, about preface) *jsonEncoder {
	out.WriteByte('{')
	for _, fact := range slices.Concat(about.about, omissionFacts(about.omissions)) {
		value := fact.text
		if !fact.literal {
			value = jsonString(value)
		}
		fmt.Fprintf(out, "%s:%s,", jsonString(fact.name), value)
	}
	out.WriteString(`"sets":[`)
	return &jsonEncoder{out: out}
}

func (e *jsonEncoder) beginSet(set setHeading) error {
	if e.afterFirstSet {
		e.out.WriteByte(',')
	}
	e.afterFirstSet, e.afterFirstRow = true, false
	fmt.Fprintf(e.out, "\n"+`{"name":%s,"columns":[`, jsonString(set.name))
	for i, column := range set.columns {
		if i > 0 {
			e.out.WriteByte(',')
		}
		fmt.Fprintf(e.out, `{"name":%s,"type":%s}`, jsonString(column.Name), jsonString(column.Type))
	}
	_, err := e.out.WriteString(`],"rows":[`)
	return err
}

func (e *jsonEncoder) row(values [][]byte) error {
	line := e.out.AvailableBuffer()
	if e.afterFirstRow {
		line = append(line, ',')
	}
	e.afterFirstRow = true
	_, err := e.out.Write(messages.AppendRow(append(line, '\n'), values))
	return err
}

func (e *jsonEncoder) endSet() error {
	_, err := e.out.WriteString("]}")
	return err
}

func (e *jsonEncoder) finish() error {
	e.out.WriteString("]}\n")
	return e.out.Flush()
}

// jsonLinesEncoder writes an object for each row, keyed by column name.
type jsonLinesEncoder struct {
	out  *bufio.Writer
	keys []string
}

func (e *jsonLinesEncoder) beginSet(set setHeading) error {
	e.keys = e.keys[:0]
	seen := map[string]bool{}
	for _, column := range set.columns {
		if seen[column.Name] {
			return fmt.Errorf("two columns are named %q, and a JSON Lines object would keep only one: use csv or json", column.Name)
		}
		seen[column.Name] = true
		e.keys = append(e.keys, jsonString(column.Name)+":")
	}
	return nil
}

func (e *jsonLinesEncoder) row(values [][]byte) error {
	line := append(e.out.AvailableBuffer(), '{')
	for i, value := range values {
		if i > 0 {
			line = append(line, ',')
		}
		line = appendJSONValue(append(line, e.keys[i]...), value)
	}
	_, err := e.out.Write(append(line, '}', '\n'))
	return err
}

func (e *jsonLinesEncoder) endSet() error { return nil }

func (e *jsonLinesEncoder) finish() error { return e.out.Flush() }

// appendJSONValue appends a string or null: a row of one value, less its brackets.
func appendJSONValue(dst, value []byte) []byte {
	start := len(dst)
	dst = messages.AppendRow(dst, [][]byte{value})
	return append(dst[:start], dst[start+1:len(dst)-1]...)
}

func jsonString(text string) string { return string(appendJSONValue(nil, []byte(text))) }
