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
			{Name: "premium", Codes: []string{"P", "Q"},
				Fields: []tabular.LayoutField{{Name: "name", Start: 3, Length: 3}, {Name: "amount", Start: 6, Length: 3}}},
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
		"types": {file: "1Q\n2X\n3T", options: lines,
			want: "1:1|∅|∅ / 2!position 2 (kind) is not the code of a record type / 3:skip"},
		"EBCDIC lines": {file: ebcdic("1PZoé12}\u00852L7\n"), options: readOptions{Layout: lines.Layout, Encoding: "cp037"},
			want: both},
		"EBCDIC blocks":   {file: ebcdic("1PZoé12}2L   7  \n"), options: blocks, want: both},
		"ragged end":      {file: "1L1\n2L22\n3L", options: lines, want: "1:1|∅|1 / 2:2|∅|22 / 3:3|∅|∅"},
		"cut line":        {file: "1L1000\n2L2000\n3L30", options: lines, want: "error: line 3: the file is cut off"},
		"cut block":       {file: ebcdic("1PZoé12}2L"), options: blocks, want: "error: line 2: the file is cut off"},
		"lines as blocks": {file: ebcdic("1PZoé12}\n2L   7  \n"), options: blocks, want: "error: remove record_length"},
		"undeclared":      {file: strings.Repeat(ebcdic("1PZoé12}"), 1<<18), options: lines, want: "error: set encoding"},
	})
}

func TestFixedWidthInBytesOrCharacters(t *testing.T) {
	layout := func(positions tabular.Positions, recordLength int, encoding string) readOptions {
		fields := []tabular.LayoutField{{Name: "name", Start: 4, Length: 10}, {Name: "amount", Start: 14, Length: 7}}
		return readOptions{Encoding: encoding, Layout: &tabular.Layout{Positions: positions, RecordLength: recordLength, Fields: fields}}
	}
	const (
		plain        = "001Ann       0000001"
		inBytes      = "002Peña     1234567"
		inCharacters = "002Peña      1234567"
		both         = "1:Peña|1234567 / 2:Ann|0000001"
		unclear      = "1!has a character of several bytes, and its length does not show " +
			"that it was padded in characters: set positions in the layout to bytes or characters"
	)
	unset := layout("", 0, "")
	checkFiles(t, "", []string{"name", "amount"}, map[string]fileCase{
		"characters":         {file: inCharacters + "\n" + plain, options: unset, want: both},
		"characters, filler": {file: inCharacters + "  \n" + plain + "  ", options: unset, want: both},
		"bytes":              {file: inBytes + "\n" + plain, options: unset, want: unclear + " / 2:Ann|0000001"},
		"bytes, filler":      {file: inBytes + " \n" + plain + " ", options: unset, want: unclear + " / 2:Ann|0000001"},
		"bytes alone":        {file: inBytes, options: unset, want: unclear},
		"the same in either": {file: "002Peña\n", options: unset, want: "1:Peña|∅"},
		"bytes, as set":      {file: inBytes + "\n" + plain, options: layout(tabular.InBytes, 0, ""), want: both},
		"characters, as set": {file: "002Peña      12\n", options: layout(tabular.InCharacters, 0, ""), want: "1:Peña|12"},
		"single bytes":       {file: "002Pe\xf1a      1234567\n" + plain, options: layout(tabular.InBytes, 0, "latin1"), want: both},
		"blocks":             {file: inCharacters + plain, options: layout("", 20, ""), want: both},
		"blocks of bytes":    {file: inBytes + plain, options: layout("", 20, ""), want: "error: set positions"},
		"blocks of either":   {file: strings.Repeat(inBytes, 20), options: layout("", 20, ""), want: "error: set positions"},
		"blocks, as set":     {file: inBytes + plain, options: layout(tabular.InBytes, 20, ""), want: both},
		"bytes of UTF-16":    {options: layout(tabular.InBytes, 0, "utf-16le"), want: "error: cannot count bytes"},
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
