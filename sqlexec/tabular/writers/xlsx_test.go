package writers_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

// workbookOf reads what was written with another implementation.
func workbookOf(t *testing.T, result *messages.Result, about ...writers.Fact) *excelize.File {
	t.Helper()
	book, err := excelize.OpenReader(strings.NewReader(written(t, result, writers.ResultOptions{Format: tabular.XLSX, About: about})))
	must(t, err)
	t.Cleanup(func() { book.Close() })
	return book
}

func shownRows(t *testing.T, book *excelize.File, sheet string) [][]string {
	t.Helper()
	rows, err := book.GetRows(sheet)
	must(t, err)
	return rows
}

func TestXLSXCellsShowExactlyTheValue(t *testing.T) {
	for _, c := range []struct {
		kind, value string
		number      bool
	}{
		{"text", "=1+1", false}, {"text", "0111", false}, {"text", " <a&b> ", false},
		{"text", "a\x01\r\n\tb\uffff", false}, {"text", "_x0041_ _x0041\x01", false},
		{"text", strings.Repeat("é", 32767), false}, {"date", "2024-01-02", true},
		{"integer", "0", true}, {"numeric(9,2)", "-1200.50", true}, {"numeric", "0.000123", true},
		{"bigint", "99999999999999", true}, {"numeric", "9999999999999.99", false}, {"bigint", "9007199254740993", false},
		{"numeric", "0.50000000000000000000", true}, {"numeric", "0.33333333333333333333", false},
		{"numeric", "NaN", false}, {"double precision", "1e+100", false}, {"real", "-0", false},
		{"numeric(5,2)[]", "{1.00}", false},
	} {
		book := workbookOf(t, resultOf(t, testSet{"s", []messages.Column{{Name: "=v", Type: c.kind}}, [][]string{{c.value}}}))
		equal(t, shownRows(t, book, "s"), [][]string{{"=v"}, {c.value}})
		cellType, err := book.GetCellType("s", "A2")
		must(t, err)
		if isNumber := cellType != excelize.CellTypeInlineString; isNumber != c.number {
			t.Errorf("%s %.40q: a number cell is %v", c.kind, c.value, isNumber)
		}
	}
}

func TestXLSXSheetsSayWhatIsLeftOut(t *testing.T) {
	var sets []testSet
	for _, name := range []string{"a", "A", "x/y", "about", "Set 1", strings.Repeat("n", 32)} {
		sets = append(sets, testSet{name, columnsOf("n integer", "m text"), [][]string{{null, "x"}}})
	}
	result := resultOf(t, sets...)
	result.Suppressed = 2
	book := workbookOf(t, result, writers.TextFact("id", "007"))
	equal(t, book.GetSheetList(), []string{"a", "Set 2", "Set 3", "Set 4", "Set 5", "Set 6", "About"})
	const note = "This result is partial: 2 cells suppressed."
	equal(t, shownRows(t, book, "Set 6"), [][]string{{"n", "m"}, {"", "x"}})
	prompts, _ := book.GetDataValidations("Set 6")
	equal(t, *prompts[0].Prompt, note)
	equal(t, shownRows(t, book, "About"),
		[][]string{{"name", "value"}, {"notice", note}, {"id", "007"}, {"excluded", "0"}, {"suppressed", "2"}, {"rejected", "0"}})
	equal(t, workbookOf(t, resultOf(t)).GetSheetList(), []string{"About"})
}

func TestXLSXRefusesBeforeWriting(t *testing.T) {
	longCell := resultOf(t, testSet{columns: columnsOf("v text"), rows: [][]string{{strings.Repeat("😀", 16384)}}})
	manyRows := &messages.Result{Sets: []messages.ResultSet{{Rows: 1 << 20}}}
	manyColumns := &messages.Result{Sets: []messages.ResultSet{{Columns: make([]messages.Column, 16385)}}}
	for _, result := range []*messages.Result{longCell, manyRows, manyColumns} {
		var out bytes.Buffer
		err := writers.WriteResult(t.Context(), &out, result, writers.ResultOptions{Format: tabular.XLSX})
		equal(t, errors.Is(err, writers.ErrTooLargeForXLSX), true)
		equal(t, out.Len(), 0)
	}
}

func TestXLSXWriterStopsAtTheLastRow(t *testing.T) {
	writer, err := writers.New(io.Discard, tabular.XLSX, columnsOf("v text"))
	must(t, err)
	row := [][]byte{nil}
	for range 1<<20 - 1 {
		if err := writer.Row(row); err != nil {
			t.Fatal(err)
		}
	}
	wantError(t, writer.Row(row), "a sheet holds 1048576 rows")
}

func TestXLSXDatesAreDates(t *testing.T) {
	book := workbookOf(t, resultOf(t, testSet{
		columns: []messages.Column{{Name: "day", Type: "date"}, {Name: "at", Type: "timestamp with time zone"}},
		rows:    [][]string{{"2024-02-29", "2024-02-29 18:00:00+00"}, {"1899-12-31", "2024-02-29 18:00:00.000001+00"}},
	}))
	equal(
		t,
		shownRows(t, book, "Set 1")[1:],
		[][]string{{"2024-02-29", "2024-02-29 18:00:00"}, {"1899-12-31", "2024-02-29 18:00:00.000001+00"}},
	)
	stored, _ := book.GetRows("Set 1", excelize.Options{RawCellValue: true})
	equal(t, stored[1], []string{"45351", "45351.75"})
}
