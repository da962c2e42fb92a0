package forms_test

import (
	"bytes"
	"context"
	"reflect"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/forms"
)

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

func contains(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

var pattern = &messages.Pattern{Params: map[string]messages.Param{
	"year":   {Type: messages.ParamInteger},
	"valued": {Type: messages.ParamDate, Default: new("2025-12-31")},
	"state":  {Type: messages.ParamText, Optional: true},
}}

var arguments = messages.Arguments{"year": "2024"}

type memoryPages [][]byte

func (p *memoryPages) Put(_ int, data []byte) error {
	*p = append(*p, data)
	return nil
}

func (p *memoryPages) Clear() error {
	*p = nil
	return nil
}

func columnsOf(header string) []messages.Column {
	var columns []messages.Column
	for _, spec := range strings.Split(header, "|") {
		name, kind, _ := strings.Cut(spec, " ")
		columns = append(columns, messages.Column{Name: name, Type: kind})
	}
	return columns
}

// resultOf takes each set as a header of "name type|name type", and rows of "value|value", with ∅ for null.
// The first set is named main.
func resultOf(t testing.TB, sets ...[]string) *messages.Result {
	t.Helper()
	var pages memoryPages
	pager := messages.NewPager([]messages.ResultSpec{{Name: "main"}}, &pages)
	for _, lines := range sets {
		must(t, pager.BeginSet(columnsOf(lines[0])))
		for _, line := range lines[1:] {
			var row [][]byte
			for _, value := range strings.Split(line, "|") {
				row = append(row, append([]byte{}, value...))
				if value == "∅" {
					row[len(row)-1] = nil
				}
			}
			must(t, pager.Row(row))
		}
	}
	described, err := pager.Finish()
	must(t, err)
	page := func(_ context.Context, number int) ([]byte, error) { return pages[number-1], nil }
	return &messages.Result{Sets: described, Page: page}
}

// cells are a sheet's contents. A value is a number or text, and text that starts with = is a formula.
type cells map[string]any

// newBook makes a workbook with another implementation. Its sheets are Data, which has the cells, and Cover.
func newBook(t testing.TB, data cells) *excelize.File {
	t.Helper()
	book := excelize.NewFile()
	t.Cleanup(func() { book.Close() })
	must(t, book.SetSheetName("Sheet1", "Data"))
	_, err := book.NewSheet("Cover")
	must(t, err)
	setCells(t, book, "Data", data)
	return book
}

func setCells(t testing.TB, book *excelize.File, sheet string, contents cells) {
	t.Helper()
	for cell, value := range contents {
		if text, _ := value.(string); strings.HasPrefix(text, "=") {
			must(t, book.SetCellFormula(sheet, cell, text[1:]))
		} else {
			must(t, book.SetCellValue(sheet, cell, value))
		}
	}
}

func setFormat(t testing.TB, book *excelize.File, first, last, format string) {
	t.Helper()
	style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
	must(t, err)
	must(t, book.SetCellStyle("Data", first, last, style))
}

func bytesOf(t testing.TB, book *excelize.File) []byte {
	t.Helper()
	data, err := book.WriteToBuffer()
	must(t, err)
	return data.Bytes()
}

func formOf(t testing.TB, definition string, book *excelize.File) *forms.Form {
	t.Helper()
	var data []byte
	if book != nil {
		definition, data = "workbook: in/book.xlsx\n"+definition, bytesOf(t, book)
	}
	form, err := forms.New(definition, data)
	must(t, err)
	return form
}

func fill(t testing.TB, form *forms.Form, result *messages.Result) *forms.Filled {
	t.Helper()
	filled, err := form.Fill(t.Context(), pattern, arguments, result)
	must(t, err)
	return filled
}

// written is the content of each of a filing's files, by name.
func written(t testing.TB, filled *forms.Filled) map[string]string {
	t.Helper()
	files, err := filled.Files()
	must(t, err)
	contents := map[string]string{}
	for _, file := range files {
		var out strings.Builder
		must(t, file.Write(t.Context(), &out))
		contents[file.Name] = out.String()
	}
	return contents
}

func opened(t testing.TB, filled *forms.Filled) *excelize.File {
	t.Helper()
	book, err := excelize.OpenReader(bytes.NewReader([]byte(written(t, filled)["book.xlsx"])))
	must(t, err)
	t.Cleanup(func() { book.Close() })
	return book
}

// stored lists what cells hold, with text in quotes.
func stored(t testing.TB, book *excelize.File, sheet, names string) string {
	t.Helper()
	var values []string
	for _, cell := range strings.Fields(names) {
		value, err := book.GetCellValue(sheet, cell, excelize.Options{RawCellValue: true})
		must(t, err)
		kind, err := book.GetCellType(sheet, cell)
		must(t, err)
		if kind == excelize.CellTypeInlineString || kind == excelize.CellTypeSharedString {
			value = `"` + value + `"`
		} else if value == "" {
			value = "∅"
		}
		values = append(values, value)
	}
	return strings.Join(values, " ")
}

func lines(found []forms.Finding) string {
	var text strings.Builder
	for _, finding := range found {
		text.WriteString(finding.String() + "\n")
	}
	return text.String()
}

// refusal is the error with which a filled form withholds its files.
func refusal(t testing.TB, filled *forms.Filled) string {
	t.Helper()
	files, err := filled.Files()
	if err == nil || files != nil {
		t.Fatal("the form gave its files")
	}
	return err.Error()
}
