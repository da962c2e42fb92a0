package tabular_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"

	"github.com/datacall/datacall/sqlexec/tabular"
)

func mixedLayout(recordLength int) *tabular.Layout {
	return &tabular.Layout{
		RecordLength: recordLength,
		Fields:       []tabular.LayoutField{{Name: "id", Start: 1, Length: 1}, {Name: "kind", Start: 2, Length: 1}},
		TypeField:    "kind",
		Types: []tabular.RecordType{
			{Name: "premium", Codes: []string{"P", "Q"}, Fields: []tabular.LayoutField{{Name: "name", Start: 3, Length: 3}, {Name: "amount", Start: 6, Length: 3}}},
			{Name: "loss", Codes: []string{"L"}, Fields: []tabular.LayoutField{{Name: "amount", Start: 3, Length: 4}}},
			{Name: "trailer", Codes: []string{"T"}, Skip: true},
		},
	}
}

func TestFixedWidth(t *testing.T) {
	ebcdic := func(text string) string {
		encoded, err := charmap.CodePage037.NewEncoder().String(text)
		must(t, err)
		return encoded
	}
	lines, blocks := readOptions{Layout: mixedLayout(0)}, readOptions{Layout: mixedLayout(8), Encoding: "ebcdic"}
	const both = "1:1|Zoé|12} / 2:2|∅|7"
	checkFiles(t, "plan.csv", []string{"id", "name", "amount"}, map[string]fileCase{
		"short and padded": {file: "1PZoé12}      \r\n2L 7\r\n   \r\n\x1a", options: lines, want: both},
		"types":            {file: "1Q\n2X\n3T", options: lines, want: "1:1|∅|∅ / 2!position 2 (kind) is not the code of a record type / 3:skip"},
		"EBCDIC lines":     {file: ebcdic("1PZoé12}\u00852L7\n"), options: readOptions{Layout: lines.Layout, Encoding: "cp037"}, want: both},
		"EBCDIC blocks":    {file: ebcdic("1PZoé12}2L   7  \n"), options: blocks, want: both},
		"ragged end":       {file: "1L1\n2L22\n3L", options: lines, want: "1:1|∅|1 / 2:2|∅|22 / 3:3|∅|∅"},
		"cut line":         {file: "1L1000\n2L2000\n3L30", options: lines, want: "error: line 3: the file is cut off"},
		"cut block":        {file: ebcdic("1PZoé12}2L"), options: blocks, want: "error: line 2: the file is cut off"},
		"lines as blocks":  {file: ebcdic("1PZoé12}\n2L   7  \n"), options: blocks, want: "error: remove record_length"},
		"undeclared":       {file: strings.Repeat(ebcdic("1PZoé12}"), 1<<18), options: lines, want: "error: set encoding"},
	})
}

func TestFixedWidthPlaces(t *testing.T) {
	reader, err := tabular.Open(strings.NewReader("\n2L7\n"), "", nil, readOptions{Layout: mixedLayout(0)})
	must(t, err)
	equal(t, reader.Columns(), []string{"id", "kind", "name", "amount"})
	record, err := reader.Next()
	must(t, err)
	equal(t, record.Type, "loss")
	equal(t, reader.Place(record, reader.Index("amount")), "line 2, position 3-6")
}
