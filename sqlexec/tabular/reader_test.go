package tabular_test

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

type readOptions = tabular.ReadOptions

var idAndName = []string{"id", "full_name"}

// readAll shows each record as "line:field|field" for the expected names, with ∅
// for null, or as "line:skip" or "line!problem".
func readAll(file io.Reader, name string, expected []string, options readOptions) ([]string, error) {
	reader, err := tabular.Open(file, name, expected, options)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if expected == nil {
		expected = reader.Columns()
	}
	shown := []string{}
	for {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return shown, nil
		}
		if err != nil {
			return shown, err
		}
		shown = append(shown, showRecord(reader, record, expected))
	}
}

func showRecord(reader *tabular.Reader, record *tabular.Record, names []string) string {
	switch {
	case record.Skip:
		return fmt.Sprintf("%d:skip", record.Line)
	case record.Problem != "":
		return fmt.Sprintf("%d!%s", record.Line, record.Problem)
	case len(record.Fields) != len(reader.Columns()):
		panic("a sound record must have a field for each column")
	}
	fields := make([]string, len(names))
	for i, name := range names {
		fields[i] = "∅"
		if column := reader.Index(name); column >= 0 && record.Fields[column].Text != nil {
			fields[i] = string(record.Fields[column].Text)
		}
	}
	return fmt.Sprintf("%d:%s", record.Line, strings.Join(fields, "|"))
}

// A fileCase is a file and its records, joined by " / ", or "error: " and part of the message.
type fileCase struct {
	file    string
	options readOptions
	want    string
}

func checkFiles(t *testing.T, name string, expected []string, cases map[string]fileCase) {
	t.Helper()
	for title, c := range cases {
		t.Run(title, func(t *testing.T) {
			records, err := readAll(strings.NewReader(c.file), name, expected, c.options)
			if part, fails := strings.CutPrefix(c.want, "error: "); fails {
				wantError(t, err, part)
				return
			}
			must(t, err)
			equal(t, strings.Join(records, " / "), c.want)
		})
	}
}

func TestWrongReadOptions(t *testing.T) {
	field := []tabular.LayoutField{{Name: "a", Start: 1, Length: 1}}
	kind := tabular.RecordType{Name: "x", Codes: []string{"1"}}
	for part, options := range map[string]readOptions{
		"format is":     {Format: tabular.Table},
		"totals is":     {Totals: "yes"},
		"encoding is":   {Encoding: "klingon"},
		"delimiter is":  {Delimiter: "||"},
		"header_row is": {HeaderRow: -1},
		"needs one":     {Format: tabular.FixedWidth},
		"needs a start": {Layout: &tabular.Layout{Fields: []tabular.LayoutField{{Name: "a", Length: 1}}}},
		"a type_field":  {Layout: &tabular.Layout{Fields: field, Types: []tabular.RecordType{kind}}},
		"is listed twice": {Layout: &tabular.Layout{Fields: field, TypeField: "a",
			Types: []tabular.RecordType{kind, {Name: "y", Codes: kind.Codes}}}},
		`"a" needs a name`: {Layout: &tabular.Layout{Fields: append(field, field...)}},
	} {
		wantError(t, options.Validate(), part)
	}
}

func TestColumnsAndPlaces(t *testing.T) {
	reader, err := tabular.Open(strings.NewReader("A B,ab,Extra,Extra\n1,2,3,4\n"), "", []string{"A B", "ab", "other"}, readOptions{})
	must(t, err)
	equal(t, []int{reader.Index("A B"), reader.Index("ab"), reader.Index("other")}, []int{0, 1, -1})
	equal(t, reader.Unmatched(), []string{"Extra", "Extra"})
	record, err := reader.Next()
	must(t, err)
	equal(t, reader.Place(record, 1), "line 2, column ab")
}

// Whatever the bytes, reading ends in records or in an error of a documented kind.
func FuzzOpen(f *testing.F) {
	names := []string{"a.csv", "a.jsonl", "a.xml", "a.fixed", "a.blocks"}
	for format := range names {
		for _, file := range []string{
			"title\nid;full name\r\n1;\"a\"\"\n\"\n", `{"id":1e3,"full_name":{"a":["\"}"]}}` + "\n", "1P é  12\n2L x\n",
			`<r><a id="1"><full><name>x</name></full></a></r>`, "_line,_field,_reason,_record\n1,,,1P\n",
			`[{"id":"]"}, 2]`, "id\tfull_name\n--\t--\n1\t\"\n=\"2\"\t\"\nA total\t\n\t3\x1a",
		} {
			f.Add(file, uint8(format), format%2 == 0)
		}
	}
	f.Fuzz(func(t *testing.T, file string, format uint8, named bool) {
		name := names[int(format)%len(names)]
		expected := idAndName
		options := readOptions{}
		switch name {
		case "a.fixed":
			options.Layout = mixedLayout(0)
		case "a.blocks":
			options.Layout = mixedLayout(4)
		}
		if !named {
			expected = nil
		}
		_, err := readAll(strings.NewReader(file), name, expected, options)
		checkErrorKind(t, err)
	})
}

func checkErrorKind(t *testing.T, err error) {
	t.Helper()
	var (
		inFile    *badinput.FileError
		ambiguous *badinput.AmbiguousError
	)
	if err != nil && !errors.As(err, &inFile) && !errors.As(err, &ambiguous) {
		t.Errorf("an error of type %T: %v", err, err)
	}
}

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

type valueOptions = pgvalue.ValueOptions

// parsed gives a field's value, or "null", or "reject: " and the reason.
func parsed(t testing.TB, postgresType string, options valueOptions, field pgvalue.Field) string {
	t.Helper()
	parser, err := pgvalue.NewParser(postgresType, options)
	must(t, err)
	value, isNull, err := parser.Append(nil, field)
	if err != nil {
		return "reject: " + err.Error()
	}
	if isNull {
		return "null"
	}
	return string(value)
}
