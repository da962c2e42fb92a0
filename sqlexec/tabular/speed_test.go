package tabular_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

// A load is a generated file and what it takes to read and parse all of it.
type load struct {
	file    []byte
	options readOptions
	values  valueOptions
	types   []string
}

func wideLoad(t testing.TB, rows int) load {
	var file bytes.Buffer
	must(t, sample.Wide{Rows: rows}.WriteCSV(&file))
	return load{file: file.Bytes(), types: strings.Fields(
		"bigint text char(2) varchar(5) text text date date date integer numeric(12,2) numeric(12,2) numeric boolean text text")}
}

func planLoad(t testing.TB, rows int) load {
	var file bytes.Buffer
	must(t, sample.Book{Transactions: rows}.WritePlan(&file))
	layout := &tabular.Layout{TypeField: "code", Fields: []tabular.LayoutField{
		{Name: "company", Start: 6, Length: 4}, {Name: "state", Start: 10, Length: 2}, {Name: "code", Start: 16, Length: 1},
		{Name: "amount", Start: 17, Length: 10}, {Name: "coverage", Start: 28, Length: 1}, {Name: "units", Start: 44, Length: 5},
		{Name: "zip", Start: 81, Length: 5}, {Name: "vin", Start: 151, Length: 17},
	}, Types: []tabular.RecordType{
		{Name: "premium", Codes: []string{"1", "8"}, Fields: []tabular.LayoutField{{Name: "effective", Start: 168, Length: 8}}},
		{Name: "loss", Codes: []string{"2", "3", "6", "7"}, Fields: []tabular.LayoutField{{Name: "claim", Start: 66, Length: 14}}},
	}}
	return load{file.Bytes(), readOptions{Layout: layout}, valueOptions{Overpunch: true, ImpliedDecimals: 2, DateFormat: "YYYYMMDD"},
		strings.Fields("text text text numeric text numeric text text date text")}
}

// wideAs is the wide load written in another format.
func wideAs(format tabular.Format) func(testing.TB, int) load {
	return func(t testing.TB, rows int) load {
		l := wideLoad(t, rows)
		var file bytes.Buffer
		if columns, values := l.rows(t); format == tabular.XML {
			writeXML(&file, columns, values)
		} else {
			writeRows(t, &file, format, columns, values)
		}
		return load{file: file.Bytes(), options: readOptions{Format: format}, types: l.types}
	}
}

func (l load) rows(t testing.TB) (columns []messages.Column, rows [][][]byte) {
	records, err := csv.NewReader(bytes.NewReader(l.file)).ReadAll()
	must(t, err)
	for i, name := range records[0] {
		columns = append(columns, messages.Column{Name: name, Type: l.types[i]})
	}
	for _, record := range records[1:] {
		row := make([][]byte, len(record))
		for i, value := range record {
			row[i] = append(row[i], value...)
		}
		rows = append(rows, row)
	}
	return columns, rows
}

func writeXML(w io.Writer, columns []messages.Column, rows [][][]byte) {
	fmt.Fprint(w, "<rows>")
	for _, row := range rows {
		fmt.Fprint(w, "<row>")
		for i, value := range row {
			fmt.Fprintf(w, "<%s>%s</%[1]s>", columns[i].Name, value)
		}
		fmt.Fprintln(w, "</row>")
	}
	fmt.Fprint(w, "</rows>")
}

func writeRows(t testing.TB, w io.Writer, format tabular.Format, columns []messages.Column, rows [][][]byte) {
	writer, err := writers.New(w, format, columns)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = writer.Row(rows[i])
	}
	must(t, err)
	must(t, writer.Close())
}

func (l load) run(t testing.TB) {
	reader, err := tabular.Open(bytes.NewReader(l.file), "", nil, l.options)
	must(t, err)
	defer reader.Close()
	parsers := make([]*pgvalue.Parser, len(l.types))
	for i, postgresType := range l.types {
		parsers[i], err = pgvalue.NewParser(postgresType, l.values)
		must(t, err)
	}
	var row []byte
	for {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil || record.Problem != "" {
			t.Fatal(record, err)
		}
		row = row[:0]
		for i, field := range record.Fields {
			row, _, err = parsers[i].Append(row, field)
			if err != nil {
				t.Fatal(reader.Place(record, i), err)
			}
		}
	}
}

var loads = map[string]func(testing.TB, int) load{
	"csv": wideLoad, "fixed": planLoad, "jsonl": wideAs(tabular.JSONLines), "xml": wideAs(tabular.XML), "xlsx": wideAs(tabular.XLSX),
}

func TestRecordsCostNoAllocation(t *testing.T) {
	const rows = 5000
	for name, generate := range loads {
		small, large := generate(t, rows), generate(t, 2*rows)
		extra := testing.AllocsPerRun(1, func() { large.run(t) }) - testing.AllocsPerRun(1, func() { small.run(t) })
		// The race detector makes encoding/json's pool drop some of what it is given.
		if extra > rows*3/4 {
			t.Errorf("%s: %d more records took %v more allocations", name, rows, extra)
		}
	}
}

func BenchmarkReadAndParse(b *testing.B) {
	for name, generate := range loads {
		b.Run(name, func(b *testing.B) {
			load := generate(b, 100_000)
			b.SetBytes(int64(len(load.file)))
			for b.Loop() {
				load.run(b)
			}
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	columns, rows := wideLoad(b, 100_000).rows(b)
	for _, format := range []tabular.Format{tabular.CSV, tabular.JSON, tabular.JSONLines, tabular.Table, tabular.XLSX} {
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				writeRows(b, io.Discard, format, columns, rows)
			}
		})
	}
}
