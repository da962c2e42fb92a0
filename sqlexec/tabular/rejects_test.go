package tabular_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

func rejectAll(t *testing.T, file, name string, options readOptions, values valueOptions) string {
	t.Helper()
	reader, err := tabular.Open(strings.NewReader(file), name, nil, options)
	must(t, err)
	defer reader.Close()
	var out strings.Builder
	rejects := reader.NewRejectsWriter(&out, values)
	for {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			must(t, rejects.Close())
			return out.String()
		}
		must(t, err)
		must(t, rejects.Write(record.Clone(), "id", `is "wrong", it seems`))
	}
}

func withoutLines(records []string) []string {
	for i, record := range records {
		records[i] = strings.TrimLeft(record, "0123456789")
	}
	return records
}

func TestRejectsLoadWithTheOriginalsOptions(t *testing.T) {
	for name, c := range map[string]fileCase{
		"a.csv": {file: "Title\nid;n\n1;\"\"\n2;\n3;\" Jos\xe9,\n\"\n4;a;b\n",
			options: readOptions{Encoding: "latin1", Delimiter: ";", HeaderRow: 2}},
		"b.csv":   {file: "1,x\n", options: readOptions{Columns: idAndName}},
		"a.jsonl": {file: `{"id":1.50,"n":{"a":"b"}}`, options: readOptions{Format: tabular.JSONLines}},
		"a.xml":   {file: "<r><a id='1'><b><c>x</c></b></a></r>", options: readOptions{Record: "a"}},
		"a.xlsx":  {file: rawWorkbook(t, "", inlineRow(idAndName...)+inlineRow("1")), options: readOptions{Sheet: "S1"}},
		"a.txt":   {file: " P\",é12 2X      ", options: readOptions{Layout: mixedLayout(8)}},
	} {
		t.Run(name, func(t *testing.T) {
			want, err := readAll(strings.NewReader(c.file), name, nil, c.options)
			must(t, err)
			rejects := rejectAll(t, c.file, name, c.options, valueOptions{})
			got, err := readAll(strings.NewReader(rejectAll(t, rejects, name, c.options, valueOptions{})), name, nil, c.options)
			must(t, err)
			for i := range want {
				want[i] = strings.Replace(want[i], "3 fields where 2", "6 fields where 5", 1)
			}
			equal(t, withoutLines(got), withoutLines(want))

			var workbook strings.Builder
			must(t, writers.WriteRejectsWorkbook(&workbook, strings.NewReader(rejects)))
			got, err = readAll(strings.NewReader(workbook.String()), name, nil, c.options)
			must(t, err)
			// The last record of a.csv does not fit, which a sheet says in its own way.
			if name == "a.csv" {
				equal(t, strings.Contains(got[3], "which has no name"), true)
				got, want = got[:3], want[:3]
			}
			equal(t, withoutLines(got), want)
		})
	}
}

func TestRearrangedRejectsFileIsStillOne(t *testing.T) {
	const moved = "id,_reason,_line,_field\n1,is bad,7,id\n"
	sheet := inlineRow("To fix") + inlineRow("", "_reason", "id", "_line") + inlineRow("", "is bad", "1", "7")
	fixed := readOptions{Layout: &tabular.Layout{Fields: []tabular.LayoutField{{Name: "id", Start: 1, Length: 1}}}}
	for name, c := range map[string]fileCase{
		"moved.csv":     {file: moved},
		"settings.csv":  {file: moved, options: readOptions{Columns: []string{"id"}, Delimiter: "|", Encoding: "ebcdic"}},
		"numbered.csv":  {file: "id,_line,_field,_reason\n1,7,id,is bad\n"},
		"capitals.txt":  {file: "_LINE,_FIELD,_REASON,_RECORD\n7,id,is bad,1\n", options: fixed},
		"shortened.csv": {file: "_line,_reason,id\n7,is bad,1\n"},
		"titled.txt":    {file: "To fix;;;\r\n_line;_field;_reason;_record\r\n7;id;is bad;1\r\n", options: fixed},
		"offset.xlsx":   {file: rawWorkbook(t, "", sheet), options: readOptions{Sheet: "Claims", HeaderRow: 3}},
		"rejects.jsonl": {file: `{"id": 1, "_line": 7, "_field": "id", "_reason": "is bad"}` + "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			reader, err := tabular.Open(strings.NewReader(c.file), name, []string{"id"}, c.options)
			must(t, err)
			defer reader.Close()
			record, err := reader.Next()
			must(t, err)
			equal(t, reader.Corrections(), true)
			equal(t, record.Corrects, "7 is bad")
			equal(t, string(record.Fields[reader.Index("id")].Text), "1")
		})
	}
}

func TestOneColumnOfARejectsFileDoesNotMakeOne(t *testing.T) {
	reader, err := tabular.Open(strings.NewReader("_line,id\n7,1\n"), "a.csv", []string{"id"}, readOptions{})
	must(t, err)
	defer reader.Close()
	equal(t, reader.Corrections(), false)
}

func TestRejectsSpellNativeNumbersAsTheyWillBeRead(t *testing.T) {
	got := rejectAll(t, `{"id":1.234,"n":"1.234"}`, "a.jsonl", readOptions{}, valueOptions{Decimal: pgvalue.DecimalComma})
	equal(t, got, "_line,_field,_reason,id,n\n"+`1,id,"is ""wrong"", it seems","1,234",1.234`+"\n")
}
