package writers_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

// null stands for a nil value in the tests' rows of strings.
const null = "\x00null"

var writtenFormats = []tabular.Format{tabular.Table, tabular.CSV, tabular.JSON, tabular.JSONLines, tabular.XLSX}

type testSet struct {
	name    string
	columns []messages.Column
	rows    [][]string
}

type memoryPages [][]byte

func (p *memoryPages) Put(_ int, data []byte) error { *p = append(*p, data); return nil }
func (p *memoryPages) Clear() error                 { *p = nil; return nil }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

// columnsOf takes columns written as "name type".
func columnsOf(specs ...string) []messages.Column {
	columns := make([]messages.Column, len(specs))
	for i, spec := range specs {
		columns[i].Name, columns[i].Type, _ = strings.Cut(spec, " ")
	}
	return columns
}

func valuesOf(row []string) [][]byte {
	values := make([][]byte, len(row))
	for i, value := range row {
		if value != null {
			values[i] = []byte(value)
		}
	}
	return values
}

func resultOf(t testing.TB, sets ...testSet) *messages.Result {
	t.Helper()
	var specs []messages.ResultSpec
	for _, set := range sets {
		specs = append(specs, messages.ResultSpec{Name: set.name})
	}
	var pages memoryPages
	pager := messages.NewPager(specs, &pages)
	for _, set := range sets {
		must(t, pager.BeginSet(set.columns))
		for _, row := range set.rows {
			must(t, pager.Row(valuesOf(row)))
		}
	}
	described, err := pager.Finish()
	must(t, err)
	return &messages.Result{Sets: described, Page: func(_ context.Context, number int) ([]byte, error) { return pages[number-1], nil }}
}

func written(t testing.TB, result *messages.Result, options writers.ResultOptions) string {
	t.Helper()
	var out bytes.Buffer
	must(t, writers.WriteResult(t.Context(), &out, result, options))
	return out.String()
}

func twoSets(t testing.TB) *messages.Result {
	return resultOf(t,
		testSet{"coverage", columnsOf("name text", "premium numeric(12,2)"),
			[][]string{{"車両", "1200.50"}, {"a,\"b\"\n", null}, {"", "-7.00"}}},
		testSet{"", columnsOf("n integer"), nil})
}

func TestTextFormats(t *testing.T) {
	for format, want := range map[tabular.Format]string{
		tabular.CSV: "name,premium\n車両,1200.50\n\"a,\"\"b\"\"\n\",\n,-7.00\nn\n",
		tabular.JSONLines: `{"name":"車両","premium":"1200.50"}
{"name":"a,\"b\"\n","premium":null}
{"name":"","premium":"-7.00"}
`,
		tabular.JSON: `{"id":"q\"1","run":2,"released":true,"excluded":1,"suppressed":0,"rejected":3,"sets":[
{"name":"coverage","columns":[{"name":"name","type":"text"},{"name":"premium","type":"numeric(12,2)"}],"rows":[
["車両","1200.50"],
["a,\"b\"\n",null],
["","-7.00"]]},
{"name":"","columns":[{"name":"n","type":"integer"}],"rows":[]}]}
`,
		tabular.Table: `coverage
name     premium
-------  -------
車両     1200.50
a,"b"\n
           -7.00
(3 rows)

n
-
(0 rows)
This result is partial: 1 record excluded, 3 records rejected on loading.
`,
	} {
		t.Run(string(format), func(t *testing.T) {
			result := twoSets(t)
			result.Omissions = messages.Omissions{Excluded: 1, Rejected: 3}
			about := []writers.Fact{writers.TextFact("id", `q"1`), writers.NumberFact("run", 2), writers.BoolFact("released", true)}
			got := written(t, result, writers.ResultOptions{Format: format, About: about})
			equal(t, got, want)
			equal(t, json.Valid([]byte(got)), format == tabular.JSON)
		})
	}
}

func TestChoosingASet(t *testing.T) {
	equal(t, written(t, twoSets(t), writers.ResultOptions{Format: tabular.CSV, Set: 2}), "n\n")
	err := writers.WriteResult(t.Context(), io.Discard, twoSets(t), writers.ResultOptions{Format: tabular.CSV, Set: 3})
	wantError(t, err, "there is no set 3: the result has 2 sets")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestFaultsAreReturned(t *testing.T) {
	for _, format := range writtenFormats {
		options, result := writers.ResultOptions{Format: format}, twoSets(t)
		equal(t, errors.Is(writers.WriteResult(t.Context(), fullDisk{}, result, options), io.ErrShortWrite), true)
		result.Sets[0].Rows++
		equal(t, errors.Is(writers.WriteResult(t.Context(), io.Discard, result, options), messages.ErrCorrupt), true)
	}
}

func TestWriterRefusesWhatItCannotKeep(t *testing.T) {
	_, err := writers.New(io.Discard, "pdf", nil)
	wantError(t, err, `cannot write the format "pdf"`)
	_, err = writers.New(io.Discard, tabular.JSONLines, columnsOf("a", "a"))
	wantError(t, err, `two columns are named "a"`)
	writer, err := writers.New(io.Discard, tabular.CSV, columnsOf("a"))
	must(t, err)
	wantError(t, writer.Row(make([][]byte, 2)), "2 values for 1 columns")
}

func TestTableStreamsAndNeverCuts(t *testing.T) {
	var out bytes.Buffer
	writer, err := writers.New(&out, tabular.Table, columnsOf("a text", "b integer"))
	must(t, err)
	for range 20000 {
		must(t, writer.Row(valuesOf([]string{"x", "1"})))
	}
	equal(t, out.Len() > 0, true)
	long := strings.Repeat("y", 500)
	must(t, writer.Row(valuesOf([]string{long, "2"})))
	must(t, writer.Close())
	equal(t, strings.HasSuffix(out.String(), "x  1\n"+long+"  2\n(20001 rows)\n"), true)
}

func TestVisible(t *testing.T) {
	equal(t, writers.Visible("é\x1b[2J\r\u009b\u202e\xff\t\"\\"), `é\x1b[2J\r\u009b\u202e\xff\t"\`)
}

func BenchmarkWriteResult(b *testing.B) {
	const rows = 100_000
	row := strings.Split("1234567,9999,ND,001,58501,1,2024-06-15,2025-06-15,12,1234.50,102.88,1,7,5,some words,P0000612", ",")
	set := testSet{columns: columnsOf(strings.Split("a bigint,b,c,d,e,f,g date,h date,i integer,j numeric,k numeric,l numeric,m,n,o,p",
		",")...)}
	for range rows {
		set.rows = append(set.rows, row)
	}
	result := resultOf(b, set)
	for _, format := range writtenFormats {
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				must(b, writers.WriteResult(b.Context(), io.Discard, result, writers.ResultOptions{Format: format}))
			}
		})
	}
}
