package forms_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/forms"
)

const (
	byZIP   = "tables:\n- {set: main, sheet: Data, rows: 2-5, keys: {zip: A}, columns: {premium: B, loss: C}"
	zipRows = "zip text|premium numeric|loss numeric"
)

// zipBook lists a ZIP as a formatted number, as a bare number and as text. Row 5 is spare.
func zipBook(t testing.TB) *excelize.File {
	book := newBook(t, cells{"A1": "ZIP", "A2": 2035, "A3": 501, "A4": " 58501\u00a0"})
	setFormat(t, book, "A2", "A2", "00000")
	return book
}

func TestRowsAreMatchedByKey(t *testing.T) {
	result := resultOf(t, []string{zipRows, "58501|1200.50|∅", "02035|0.33333333333333333333|-7"})
	filled := fill(t, formOf(t, byZIP+", missing: 0}", zipBook(t)), result)
	equal(t, stored(t, opened(t, filled), "Data", "B3 C3 B4 C4 B5"), "0 0 1200.50 ∅ ∅")
	contains(t, unzipped(t, written(t, filled)["book.xlsx"])["xl/worksheets/sheet1.xml"], `"B2"><v>0.33333333333333333333<`, ">1200.50<")
	equal(t, filled.Report.Tables, []forms.FilledTable{{
		Sheet: "Data", Set: 1, Filled: 2, Missing: 1,
		Columns: []forms.FilledColumn{{Letter: "A", Name: "zip", Key: true}, {Letter: "B", Name: "premium"}, {Letter: "C", Name: "loss"}},
		Rows: []forms.FilledRow{
			{Row: 4, Values: []string{" 58501\u00a0", "1200.50", ""}},
			{Row: 2, Values: []string{"02035", "0.33333333333333333333", "-7"}},
		},
	}})
}

func TestKeysOfSeveralColumnsAndTypes(t *testing.T) {
	book := newBook(t, cells{"A1": "OH", "B1": "2024", "C1": 45657, "A2": "OH", "B2": 2025, "C2": "2025-12-31", "A3": "1E5", "B3": 1})
	setFormat(t, book, "C1", "C1", "m/d/yyyy")
	form := formOf(t, "tables: [{sheet: Data, rows: 1-3, keys: {state: A, year: B, day: C}, columns: {n: D}}]", book)
	header := "state character(3)|year numeric|day date|n integer"
	result := resultOf(t, []string{header, "OH |2025.0|2025-12-31|2", "OH |2024|2024-12-31|1", "1E5|1|∅|3"})
	equal(t, stored(t, opened(t, fill(t, form, result)), "Data", "D1 D2 D3"), "1 2 3")
}

func TestASuppressedFigureStaysBlank(t *testing.T) {
	book := zipBook(t)
	setCells(t, book, "Data", cells{"B3": 0, "C3": 99})
	result := resultOf(t, []string{zipRows, "02035|5|6", "00501|∅|∅", "(suppressed)|70|8"})
	result.Suppressed, result.Excluded = 2, 2
	result.Sets[0].Suppression = messages.Suppression{Figures: 2, Rows: 1, Columns: []string{"premium", "loss"}, Remainder: true}
	filled := fill(t, formOf(t, byZIP+", missing: 0}", book), result)
	equal(t, stored(t, opened(t, filled), "Data", "B2 B3 C3 B4"), "5 ∅ ∅ 0")
	contains(t, lines(filled.Report.Notes), "Data!B3, Data!C3: held a value")
	notice := written(t, filled)["book.notice.txt"]
	contains(t, notice, "2 records excluded, 2 cells suppressed", "does not mean zero", "add up to: premium 70, loss 8.")
}

func TestMissingCanDifferByColumn(t *testing.T) {
	filled := fill(t, formOf(t, byZIP+", missing: {premium: n/a}}", zipBook(t)), resultOf(t, []string{zipRows}))
	equal(t, stored(t, opened(t, filled), "Data", "B2 C2"), `"n/a" ∅`)
	equal(t, len(written(t, filled)), 1)
}

func TestUnlistedKeysAreAppendedLikeTheListedOnes(t *testing.T) {
	book := newBook(t, cells{"A2": 2035, "A3": 58501, "A4": 58502})
	setFormat(t, book, "A2", "A4", "00000")
	setFormat(t, book, "B2", "B4", "#,##0.00")
	setCells(t, book, "Cover", cells{"A1": "=SUM(Data!B2:B100)"})
	second := "\n- {set: 2, sheet: Data, rows: 2-5, keys: {zip: A}, columns: {claims: D}, unlisted: append}"
	result := resultOf(t,
		[]string{zipRows, "00601|1000|2", "K1A|3|4", "∅|5|6"},
		[]string{"zip text|claims bigint", "K1A|9"})
	filled := fill(t, formOf(t, byZIP+", unlisted: append}"+second, book), result)
	out := opened(t, filled)
	equal(t, stored(t, out, "Data", "A5 B5 A6 B6 D6 A7 B7"), `601 1000 "K1A" 3 9 ∅ 5`)
	shown, err := out.GetRows("Data")
	must(t, err)
	equal(t, shown[4], []string{"00601", "1,000.00", "2"})
	equal(t, filled.Report.Tables[0].Appended, 3)
}

func TestAFilledRowThatLacksTheOthersFormulaIsNeverMissedByATotal(t *testing.T) {
	result := resultOf(t, []string{zipRows, "02035|1|1", "58501|1|1", "00501|1|1", "11111|1|1"})
	for _, definition := range []string{byZIP + ", unlisted: append}", "tables: [{sheet: Data, rows: 2-5, columns: {premium: B, " +
		"loss: C}}]"} {
		book := zipBook(t)
		setCells(t, book, "Data", cells{"D2": "=B2-C2", "D3": "=B3-C3", "D4": "=B4-C4"})
		contains(t, lines(fill(t, formOf(t, definition, book), result).Report.Notes), "Data!D5: lacks the formula that column D has")
		for _, total := range []string{"=SUM(Data!D2:D99)", "=SUM(Data!$D:$D)"} {
			setCells(t, book, "Cover", cells{"A1": total})
			contains(t, refusal(t, fill(t, formOf(t, definition, book), result)), "Data!D5: lacks the formula", "total would miss")
		}
		setCells(t, book, "Data", cells{"D5": "=B5-C5"})
		equal(t, stored(t, opened(t, fill(t, formOf(t, definition, book), result)), "Data", "B5"), "1")
	}
}

func TestNothingIsDroppedInSilence(t *testing.T) {
	const plain, appending = byZIP + "}", byZIP + ", unlisted: append}"
	const inOrder = "tables: [{sheet: Data, rows: 7-99, columns: {loss: B}}]"
	twoMore := []string{"11111|1|1", "22222|1|1"}
	for _, c := range []struct {
		form string
		data cells
		rows []string
		want string
	}{
		{plain, nil, []string{"99999|1|1"}, `Data!A2:A5: has no row for the key "99999"`},
		{plain, nil, []string{"∅|1|1"}, "has no row for the key null"},
		{plain, nil, []string{"02035|1|1", "02035|2|2"}, `Data!A2: set 1 repeats the key "02035"`},
		{appending, nil, []string{"1|1|1", "1|2|2"}, `Data!A5: set 1 repeats the key "1"`},
		{plain, cells{"A5": "02035"}, nil, `Data!A5: repeats the key "02035", which is also in Data!A2`},
		{plain, cells{"C3": "=B3*2"}, nil, "Data!C3: holds a formula"},
		{plain, cells{"B2": "=1", "C2": "=2"}, []string{"02035|1|∅"}, "Data!B2, Data!C2: holds a formula"},
		{plain, cells{"A5": "=Cover!A1"}, nil, "Data!A5: is a key, and holds an error or a formula"},
		{plain, nil, []string{"02035|NaN|1"}, "Data!B2: NaN is not a finite number"},
		{plain, nil, []string{"02035|9007199254740993|1"}, "Data!B2: the number has more than the 15 whole digits"},
		{appending, cells{"A6": "Total"}, twoMore, `Data!A6: is in use, so there is no row in which to append the key "22222"`},
		{appending, cells{"B1": "=SUM(B2:B5)"}, twoMore, "Data!B1: takes in Data only to row 5, and would miss the figures down to row 6"},
		{inOrder, cells{"B1": "=SUM(B7:B8)"}, append(twoMore, "3|1|1"), "Data!B1: takes in Data only to row 8"},
		{plain + "\ncells: {Data!B2: {value: 1}}", nil, []string{"02035|1|1"}, "Data!B2: is filled by two parts"},
		{"tables: [{sheet: Data, rows: 7-8, columns: {loss: B}}]", nil, append(twoMore, "3|1|1"), "Data!B8: is in the table's last row"},
		{"tables: [{sheet: Data, rows: 7-8, keys: {zip: A}, columns: {loss: B}}]", nil, nil, "Data!A7: rows 7-8 list no key"},
		{"tables: [{sheet: Data, rows: 7, columns: {lost: B}}]", nil, nil, `Data!B7: set 1 has no column "lost", only "zip"`},
		{"tables: [{set: 2, sheet: Data, rows: 7, columns: {loss: B}}]", nil, nil, `Data!B7: the result has no set "2", only "main"`},
		{"cells: {Cover!C4: {param: month}}", nil, nil, `Cover!C4: the pattern has no parameter "month"`},
		{"cells: {Cover!C4: {column: loss}}", nil, twoMore, "Cover!C4: has room for one value, and set 1 has 2 rows"},
		{"cells: {Cover!C4: {column: zip}}", nil, []string{strings.Repeat("x", 32768) + "|1|1"}, "Cover!C4: the text is longer"},
	} {
		book := zipBook(t)
		setCells(t, book, "Data", c.data)
		result := resultOf(t, append([]string{zipRows}, c.rows...))
		contains(t, refusal(t, fill(t, formOf(t, c.form, book), result)), c.want)
	}
}

func TestHiddenPlacesAreProblems(t *testing.T) {
	book := newBook(t, cells{"A3": 1})
	must(t, book.MergeCell("Data", "A1", "B1"))
	array := excelize.FormulaOpts{Type: new(excelize.STCellFormulaTypeArray), Ref: new("C1:C2")}
	must(t, book.SetCellFormula("Data", "C1", "A3:A4*2", array))
	setFormat(t, book, "D1", "D1", "yyyy-mm-dd")
	form := formOf(t, "cells: {Data!A1: {value: 1}, Data!B1: {value: 1}, Data!C2: {value: 1}, Data!D1: {param: year}}", book)
	filled := fill(t, form, resultOf(t))
	contains(t, refusal(t, filled), "Data!B1: is merged", "Data!C2: holds a formula", "Data!D1: is formatted as a date")
	equal(t, len(filled.Report.Problems), 3)
}

func TestAnExcelTableMustReachAppendedRows(t *testing.T) {
	book := zipBook(t)
	setCells(t, book, "Data", cells{"B1": "Premium", "C1": "Loss"})
	must(t, book.AddTable("Data", &excelize.Table{Range: "A1:C4", Name: "Figures"}))
	filled := fill(t, formOf(t, byZIP+", unlisted: append}", book), resultOf(t, []string{zipRows, "1|1|1"}))
	contains(t, refusal(t, filled), "Figures: takes in Data only to row 4")
}

func TestASumOfTheFirstRowsIsNotATotal(t *testing.T) {
	book := newBook(t, cells{"A1": "=SUM(A3:A4)", "A2": "=SUM(A3:A99)"})
	filled := fill(
		t,
		formOf(t, "tables: [{sheet: Data, rows: 3-99, columns: {n: A}}]", book),
		resultOf(t, []string{"n integer", "3", "2", "1"}),
	)
	equal(t, stored(t, opened(t, filled), "Data", "A3 A4 A5"), "3 2 1")
}

func TestSubtotalRowsKeepTheirFormulas(t *testing.T) {
	book := zipBook(t)
	setCells(t, book, "Data", cells{"A5": "Total", "B5": "=SUM(B2:B4)", "C5": "=SUM(C2:C4)"})
	out := opened(t, fill(t, formOf(t, byZIP+", missing: 0}", book), resultOf(t, []string{zipRows, "00501|7|1", "58501|8|1"})))
	total, err := out.CalcCellValue("Data", "B5")
	must(t, err)
	equal(t, total, "15")
}

func TestRowsWithoutKeysGoInOrderAndReplaceExamples(t *testing.T) {
	book := newBook(t, cells{"A2": "example", "A4": "old", "B4": 5, "C4": "kept", "B5": "=SUM(B2:B4)"})
	setFormat(t, book, "D2", "D2", "m/d/yyyy")
	form := formOf(t, "tables: [{sheet: data, rows: 2-9, columns: {name: A, paid: B, day: d, open: E, at: F}}]", book)
	header := "name text|paid money|day date|open boolean|at date|spare text"
	filled := fill(t, form, resultOf(t, []string{header, "=1+1|-$1,200.50|2024-12-31|t|2024-01-02|", "007 <&>\x01|∅|1899-01-01|f|∅|"}))
	out := opened(t, filled)
	equal(t, stored(t, out, "Data", "A2 B2 D2 E2 F2"), `"=1+1" -1200.50 45657 1 "2024-01-02"`)
	equal(t, stored(t, out, "Data", "A3 B3 D3 E3 A4 B4 C4"), "\"007 <&>\x01\" ∅ \"1899-01-01\" 0 ∅ ∅ \"kept\"")
	contains(t, lines(filled.Report.Notes), "set 1: the form does not use spare", "Data!A2, Data!A4, Data!B4: held a value")
}

func TestSingleCells(t *testing.T) {
	book := newBook(t, nil)
	setFormat(t, book, "A2", "A2", "m/d/yyyy")
	form := formOf(t, `cells: {Data!A1: {param: year}, Data!A2: {param: valued}, Data!A3: {param: state}, Data!A4: {value: 007},
  "'Data'!$A$5": {value: 1.10}, Data!A6: {value: "12"}, Data!A7: {set: main, column: total}}`, book)
	filled := fill(t, form, resultOf(t, []string{"total double precision", "1e+20"}, []string{"n integer"}))
	equal(t, stored(t, opened(t, filled), "Data", "A1 A2 A3 A4 A5 A6"), `2024 46022 ∅ "007" 1.10 "12"`)
	equal(t, filled.Report.Cells[1], forms.FilledCell{Cell: "Data!A2", Value: "2025-12-31"})
	equal(t, filled.Report.Cells[6].Value, "100000000000000000000")
	equal(t, lines(filled.Report.Notes), "set 2: the form uses none of it\n")
}

func TestValidations(t *testing.T) {
	type rule = excelize.DataValidation
	for _, c := range []struct {
		rule                   rule
		passes, refused, wants string
	}{
		{rule{Type: "whole", Formula1: "0", Formula2: "100"}, "100", "101", "a whole number between 0 and 100, and refuses 101"},
		{rule{Type: "whole", Formula1: "0", Formula2: "100"}, "7.0", "7.5", "a whole number, and refuses 7.5"},
		{rule{Type: "decimal", Operator: "greaterThanOrEqual", Formula1: "0"}, "0", "-0.01", "a number of at least 0"},
		{rule{Type: "decimal", Operator: "notEqual", Formula1: "0"}, "null", "'5'", `a number, and refuses the text "5"`},
		{rule{Type: "decimal", Operator: "lessThan", Formula1: "A1"}, "9", "20", "a number below 20"},
		{rule{Type: "decimal", Operator: "lessThan", Formula1: "$A$1"}, "9", "15", "a number below 10"},
		{rule{Type: "textLength", Operator: "equal", Formula1: "2"}, "OH", "Ohio", "a length of exactly 2"},
		{rule{Type: "date", Operator: "lessThan", Formula1: "DATE(2025,1,1)"}, "2024-12-31", "2025-01-01", "a date below 2025-01-01"},
		{rule{Type: "list", Formula1: `"Yes, No"`}, "No", "no", `one of "Yes", " No"`},
		{rule{Type: "list", Formula1: `"2023,2024"`}, "2024.0", "2025", `one of "2023", "2024"`},
		{rule{Type: "list", Formula1: "Cover!$A$1:$A$2"}, "oh", "PR", "one of the values in Cover!A1:A2"},
		{rule{Type: "list", Formula1: "States"}, "TX", "PR", "one of the values in Cover!A1:A1048576"},
	} {
		book := newBook(t, cells{"A1": 10, "A2": 20})
		setCells(t, book, "Cover", cells{"A1": "OH", "A2": "TX"})
		must(t, book.SetDefinedName(&excelize.DefinedName{Name: "States", RefersTo: "Cover!$A:$A"}))
		c.rule.Sqref = "B1:B2 D9"
		must(t, book.AddDataValidation("Data", &c.rule))
		form := formOf(t, fmt.Sprintf("cells: {Data!B1: {value: %s}, Data!B2: {value: %s}}", c.passes, c.refused), book)
		contains(t, refusal(t, fill(t, form, resultOf(t))), ":\n  Data!B2: its validation takes "+c.wants)
	}
}

func TestValidationsThatDoNotStopAFiling(t *testing.T) {
	book := newBook(t, nil)
	must(t, book.AddDataValidation("Data", &excelize.DataValidation{Sqref: "A1", Type: "custom", Formula1: "MOD(A1,2)=0"}))
	warning := &excelize.DataValidation{Sqref: "A2", Type: "whole", Formula1: "1", Formula2: "2", ErrorStyle: new("warning")}
	must(t, book.AddDataValidation("Data", warning))
	report := fill(t, formOf(t, "cells: {Data!A1: {value: 3}, Data!A2: {value: 3}}", book), resultOf(t)).Report
	must(t, report.Err())
	contains(t, lines(report.Notes), "Data!A1: has a validation that only a spreadsheet can calculate", "Data!A2: its validation warns")
}

func TestCheckFindsProblemsBeforeAnyRun(t *testing.T) {
	book := zipBook(t)
	sets := []findings.RehearsedSet{{Name: "main", Columns: columnsOf(zipRows)}}
	definition := byZIP + ", missing: 0}\ncells: {Cover!A1: {column: loss}}"
	report, err := formOf(t, definition, book).Check(t.Context(), pattern, arguments, sets)
	must(t, err)
	equal(t, lines(report.Problems)+lines(report.Notes), "")
	setCells(t, book, "Data", cells{"C4": "=1", "A5": 501})
	report, err = formOf(t, definition, book).Check(t.Context(), pattern, arguments, sets)
	must(t, err)
	contains(t, lines(report.Problems), "Data!C4: holds a formula", "Data!A5: repeats the key")
}

func TestAReportIsBounded(t *testing.T) {
	rows := []string{zipRows}
	for zip := range 1000 {
		rows = append(rows, fmt.Sprint(10000+zip, "|1|1"))
	}
	filled := fill(t, formOf(t, byZIP+"}", zipBook(t)), resultOf(t, rows))
	equal(t, [2]int{len(filled.Report.Problems), filled.Report.MoreProblems}, [2]int{100, 900})
	contains(t, refusal(t, filled), "and 980 more")
	report := fill(t, formOf(t, byZIP+", unlisted: append}", zipBook(t)), resultOf(t, rows)).Report
	equal(t, len(report.Tables[0].Rows), 20)
	contains(t, lines(report.Notes), "Data!A9 and 995 more: is a key that the requester did not list")
}
