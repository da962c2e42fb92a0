package forms

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/datacall/datacall/sqlexec/forms/workbook"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// A bookFiller puts figures into a workbook's cells.
type bookFiller struct {
	*filling
	book *workbook.Book
	// err is set once the workbook has grown too large.
	err error
}

func (f *filling) fillWorkbook(ctx context.Context, d *definition, book *workbook.Book) ([]File, error) {
	filler := &bookFiller{filling: f, book: book}
	for _, cell := range d.cells {
		if err := filler.fillCell(ctx, cell); err != nil {
			return nil, err
		}
	}
	for _, t := range d.Tables {
		if err := filler.fillTable(ctx, t); err != nil {
			return nil, err
		}
	}
	filler.validate()
	name := d.fileName()
	if book.Signed {
		f.notes.add(placef("%s", name), "its digital signature does not cover the figures, and will show as broken")
	}
	contentType := tabular.XLSX.ContentType()
	if strings.EqualFold(path.Ext(name), ".xlsm") {
		contentType = "application/vnd.ms-excel.sheet.macroEnabled.12"
	}
	return []File{{Role: Main, Name: name, ContentType: contentType, Write: book.Write}}, filler.err
}

func (f *bookFiller) fillCell(ctx context.Context, cell singleCell) error {
	sheet := f.book.Sheet(cell.sheet)
	where := cellAt(sheet, cell.at)
	var value figure
	if cell.Column == "" {
		value, _ = f.constant(where, cell.source)
	} else if err := f.readOnlyRow(ctx, where, cell, &value); err != nil {
		return err
	}
	f.put(sheet, cell.at, value, 0)
	f.report.Cells = append(f.report.Cells, FilledCell{Cell: where.String(), Value: previewFigure(sheet, sheet.Cell(cell.at))})
	return f.err
}

// previewFigure shows a number with the digits that the file has, and a date in ISO form.
func previewFigure(sheet *workbook.Sheet, cell workbook.Cell) string {
	if sheet.Format(cell.Style).IsDate() {
		return previewed(sheet.AppendShown(nil, cell))
	}
	return previewed(cell.Text)
}

// readOnlyRow takes a value from a set of one row.
func (f *bookFiller) readOnlyRow(ctx context.Context, where place, cell singleCell, value *figure) error {
	set, ok := f.findSet(where, cell.Set)
	if !ok {
		return nil
	}
	column, ok := f.findColumn(where, set, cell.Column)
	if !ok {
		return nil
	}
	switch rows := f.rowCount(set); {
	case rows > 1:
		f.problems.addf(where, "has room for one value, and set %d has %d rows: use a table", set+1, rows)
		return nil
	case rows == 0 && !f.withoutRows:
		f.notes.addf(where, "is blank, because set %d has no row", set+1)
	}
	return f.rows(ctx, set, func(row [][]byte) error {
		*value = figure{column.kind, bytes.Clone(row[column.index])}
		return nil
	})
}

// obstacle says why a cell cannot take a value, or is empty.
func obstacle(sheet *workbook.Sheet, at workbook.Ref, cell workbook.Cell) string {
	if cell.Formula {
		return "holds a formula, which a figure would replace"
	}
	if cell.Filled {
		return "is filled by two parts of the form"
	}
	if area, merged := sheet.MergedInto(at); merged && area.First != at {
		return "is merged with other cells, and only the first of them shows"
	}
	return ""
}

// put gives a cell a figure, or makes it blank for null. A cell that the file lacks takes its style from the same
// column of modelRow, if that is not 0.
func (f *bookFiller) put(sheet *workbook.Sheet, at workbook.Ref, value figure, modelRow int) {
	where, cell := cellAt(sheet, at), sheet.Cell(at)
	if reason := obstacle(sheet, at, cell); reason != "" {
		f.problems.add(where, reason)
		return
	}
	if cell.Kind != workbook.Blank {
		f.notes.add(where, "held a value already, which is replaced or cleared")
	} else if len(value.text) == 0 {
		return
	}
	style := cell.Style
	if !cell.Prepared && modelRow > 0 {
		style = sheet.Cell(workbook.Ref{Row: modelRow, Column: at.Column}).Style
	}
	content, err := f.cellValue(where, value, sheet.Format(style).IsDate())
	if err != nil {
		f.problems.add(where, err.Error())
		return
	}
	if f.err == nil {
		f.err = sheet.Set(at, content, style)
	}
}

// spreadsheetDigits is how many significant digits a spreadsheet keeps when it opens a file.
const spreadsheetDigits = 15

var (
	errLongText     = fmt.Errorf("the text is longer than a cell's %d characters", xlsx.MaxCellChars)
	errNumberAsDate = errors.New("is formatted as a date, and would show its number as one")
	errLongNumber   = errors.New("the number has more than the 15 whole digits that a spreadsheet keeps: cast it to text")
)

func (f *bookFiller) cellValue(where place, value figure, showsDate bool) (workbook.Value, error) {
	switch {
	case len(value.text) == 0:
		return workbook.Value{}, nil
	case value.kind.isNumber() && showsDate:
		return workbook.Value{}, errNumberAsDate
	case value.kind.isNumber():
		return f.numberValue(where, value)
	case value.kind == booleanFigure:
		return workbook.Value{Kind: workbook.Boolean, Text: strconv.AppendBool(nil, value.isTrue())}, nil
	case value.kind == dateFigure && showsDate:
		moment, isMoment := value.moment()
		if serial, ok := f.book.Serial(moment); ok && isMoment {
			return workbook.Value{Kind: workbook.Number, Text: strconv.AppendFloat(nil, serial, 'f', -1, 64)}, nil
		}
	case len(value.text) > xlsx.MaxCellChars && len(utf16.Encode(bytes.Runes(value.text))) > xlsx.MaxCellChars:
		return workbook.Value{}, errLongText
	}
	return workbook.Value{Kind: workbook.Text, Text: value.text}, nil
}

func (f *bookFiller) numberValue(where place, value figure) (workbook.Value, error) {
	digits, err := value.digits()
	if err != nil {
		return workbook.Value{}, fmt.Errorf("%.20s %w", value.text, err)
	}
	if len(digits) > spreadsheetDigits {
		whole, _, _ := bytes.Cut(digits, []byte("."))
		if significantDigits(whole) > spreadsheetDigits {
			return workbook.Value{}, errLongNumber
		}
		if significantDigits(digits) > spreadsheetDigits {
			f.notes.add(where, "has all its digits in the file, of which a spreadsheet uses the first 15")
		}
	}
	return workbook.Value{Kind: workbook.Number, Text: digits}, nil
}

func significantDigits(number []byte) int {
	significant := bytes.Trim(number, "-0.")
	return len(significant) - bytes.Count(significant, []byte("."))
}

// validate applies the requester's own rules to the filled cells.
func (f *bookFiller) validate() {
	for _, sheet := range f.book.Sheets {
		for verdict := range sheet.Validate() {
			where := cellAt(sheet, verdict.At)
			switch verdict.Outcome {
			case workbook.Unchecked:
				f.notes.add(where, "has a validation that only a spreadsheet can calculate, which was not checked")
			case workbook.Doubted:
				f.notes.add(where, "its validation warns of a value that is not "+verdict.Wants)
			case workbook.Refused:
				f.problems.addf(where, "its validation takes %s, and refuses %s", verdict.Wants, describe(sheet, verdict.Cell))
			}
		}
	}
}

func describe(sheet *workbook.Sheet, cell workbook.Cell) string {
	if cell.Kind == workbook.Text {
		return fmt.Sprintf("the text %.40q", cell.Text)
	}
	return fmt.Sprintf("%.40s", sheet.AppendShown(nil, cell))
}
