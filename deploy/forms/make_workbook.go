//go:build ignore

// This program writes homeowners.xlsx, a made-up workbook with the things that requesters' own have: listed ZIPs
// stored as numbers, totals, validations, a defined name and a protected sheet.
package main

import (
	"fmt"
	"log"

	"github.com/xuri/excelize/v2"
)

const (
	firstZIPRow, lastZIPRow     = 11, 50_000
	firstPerilRow, lastPerilRow = 6, 200_000

	money, count, decimals, zipCode = "$#,##0.00", "#,##0", "#,##0.00", "00000"
)

type column struct{ heading, format string }

var zipColumns = []column{
	{"State", "@"}, {"ZIP code", zipCode}, {"Written premium", money}, {"Paid loss", money}, {"Incurred loss", money},
	{"Earned premium", money}, {"House years", decimals}, {"Policies in force", count}, {"Coverage amount", "$#,##0"},
	{"Nonrenewals", count}, {"Nonpayment cancellations", count}, {"Company cancellations", count}, {"Paid claims", count},
}

var perilColumns = []column{
	{"State", "@"}, {"ZIP code", "@"}, {"Peril", "@"}, {"Paid claims", count}, {"Paid loss", money}, {"Incurred loss", money},
}

var listedZIPs = [][]any{
	{"ND", 58102}, {"ND", 58201}, {"ND", 58501}, {"ND", 58701}, {"ND", 58801},
	{"NJ", 7001}, {"NJ", 7102}, {"NJ", 8540}, {"TN", 37203}, {"TN", 37601},
}

var book = excelize.NewFile()

func main() {
	check(book.SetSheetName("Sheet1", "Cover"))
	for _, sheet := range []string{"Data", "Perils"} {
		must(book.NewSheet(sheet))
	}
	makeCover()
	makeData()
	makePerils()
	for _, sheet := range book.GetSheetList() {
		check(book.SetColWidth(sheet, "A", "A", 2))
		check(book.SetSheetProps(sheet, &excelize.SheetPropsOptions{FitToPage: new(true)}))
		check(book.SetPageLayout(sheet, &excelize.PageLayoutOptions{Orientation: new("landscape"), FitToHeight: new(0)}))
	}
	check(book.SetDocProps(&excelize.DocProperties{Title: "A made-up homeowners data call", Creator: "datacall"}))
	check(book.SaveAs("homeowners.xlsx"))
}

func makeCover() {
	const sheet = "Cover"
	title(sheet, "Homeowners market data call", "A made-up example. It is not any regulator's template.")
	check(book.SetColWidth(sheet, "B", "C", 30))
	for i, answer := range []column{{"Calendar year", "0"}, {"Company name", "@"}, {"Losses valued", "yyyy-mm-dd"}} {
		entry := &excelize.Style{
			CustomNumFmt: &answer.format, Fill: shade("FFF2CC"),
			Alignment: &excelize.Alignment{Horizontal: "right"}, Protection: &excelize.Protection{},
		}
		put(sheet, fmt.Sprint("B", 4+i), answer.heading, &excelize.Style{})
		put(sheet, fmt.Sprint("C", 4+i), nil, entry)
	}
	validate(sheet, &excelize.DataValidation{Sqref: "C4", Type: "whole", Formula1: "2000", Formula2: "2100"})
	summary := [][3]string{
		{"Written premium", "Data!D9", money},
		{"Earned premium", "Data!G9", money},
		{"Incurred loss", "Data!F9", money},
		{"Loss ratio", `IF(C9=0,"",C10/C9)`, "0.0%"},
		{"Paid loss agrees by peril", `IF(ROUND(PaidLoss-Perils!F4,2)=0,"Yes","No")`, "General"},
	}
	for i, line := range summary {
		cell := fmt.Sprint("C", 8+i)
		put(sheet, fmt.Sprint("B", 8+i), line[0], &excelize.Style{})
		put(sheet, cell, nil, &excelize.Style{CustomNumFmt: &line[2], Alignment: &excelize.Alignment{Horizontal: "right"}})
		check(book.SetCellFormula(sheet, cell, line[1]))
	}
	check(book.SetDefinedName(&excelize.DefinedName{Name: "PaidLoss", RefersTo: "Data!$E$9"}))
	check(book.ProtectSheet(sheet, &excelize.SheetProtectionOptions{SelectLockedCells: true, SelectUnlockedCells: true}))
}

func makeData() {
	const sheet = "Data"
	makeTable(sheet, zipColumns, firstZIPRow, lastZIPRow)
	title(sheet, "Part 1: by ZIP code", "Report direct business for the calendar year on the cover.")
	instructions := []string{
		"Enter 0 for a listed ZIP code in which you have no business.",
		"Add any other ZIP code below the last one listed.",
		"Count policies in force, and their coverage, at 31 December.",
	}
	for i, instruction := range instructions {
		put(sheet, fmt.Sprint("B", 5+i), instruction, &excelize.Style{})
	}
	for i, listed := range listedZIPs {
		check(book.SetSheetRow(sheet, fmt.Sprint("B", firstZIPRow+i), &listed))
	}
	counts := fmt.Sprintf("I%[1]d:I%[2]d K%[1]d:N%[2]d", firstZIPRow, lastZIPRow)
	validate(sheet, &excelize.DataValidation{Sqref: counts, Type: "whole", Operator: "greaterThanOrEqual", Formula1: "0"})
}

func makePerils() {
	const sheet = "Perils"
	makeTable(sheet, perilColumns, firstPerilRow, lastPerilRow)
	title(sheet, "Part 2: losses by ZIP code and peril", "Give one row for each ZIP code and peril that has a claim.")
}

// makeTable starts in column B, with its headings above its first row and its totals above them.
func makeTable(sheet string, columns []column, firstRow, lastRow int) {
	heading := &excelize.Style{
		Font: &excelize.Font{Bold: true, Color: "FFFFFF"}, Fill: shade("1F4E78"),
		Alignment: &excelize.Alignment{Horizontal: "center", Vertical: "center", WrapText: true},
	}
	for i, c := range columns {
		letter := must(excelize.ColumnNumberToName(i + 2))
		check(book.SetColStyle(sheet, letter, must(book.NewStyle(&excelize.Style{CustomNumFmt: &c.format}))))
		check(book.SetColWidth(sheet, letter, letter, 16))
		put(sheet, fmt.Sprint(letter, firstRow-1), c.heading, heading)
		total := fmt.Sprint(letter, firstRow-2)
		put(sheet, total, nil, &excelize.Style{CustomNumFmt: &c.format, Font: &excelize.Font{Bold: true}, Fill: shade("DDEBF7")})
		if c.format != "@" && c.format != zipCode {
			check(book.SetCellFormula(sheet, total, fmt.Sprintf("SUM(%[1]s%[2]d:%[1]s%[3]d)", letter, firstRow, lastRow)))
		}
	}
	check(book.SetCellValue(sheet, fmt.Sprint("B", firstRow-2), "Total"))
	check(book.SetRowHeight(sheet, firstRow-1, 32))
	frozen := &excelize.Panes{Freeze: true, YSplit: firstRow - 1, TopLeftCell: fmt.Sprint("A", firstRow), ActivePane: "bottomLeft"}
	check(book.SetPanes(sheet, frozen))
}

func title(sheet, text, below string) {
	put(sheet, "B1", text, &excelize.Style{Font: &excelize.Font{Bold: true, Size: 16}})
	put(sheet, "B2", below, &excelize.Style{Font: &excelize.Font{Italic: true}})
}

func put(sheet, cell string, value any, style *excelize.Style) {
	check(book.SetCellValue(sheet, cell, value))
	check(book.SetCellStyle(sheet, cell, cell, must(book.NewStyle(style))))
}

func shade(colour string) excelize.Fill {
	return excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{colour}}
}

func validate(sheet string, rule *excelize.DataValidation) {
	rule.AllowBlank, rule.ShowErrorMessage = true, true
	check(book.AddDataValidation(sheet, rule))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
