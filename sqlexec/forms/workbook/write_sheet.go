package workbook

import (
	"strconv"

	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
	"github.com/datacall/datacall/sqlexec/tabular/xmltoken"
)

// A sheetEditor merges a sheet's filled cells into its XML, and takes out the stored results of its formulas.
type sheetEditor struct {
	sheet *Sheet
	at    cursor
	// rows are the filled rows that are still to come, and cells the current row's cells that are.
	rows  []int
	cells []storedCell

	inData, inRow, inFormula bool
	// tags are the names of a row's elements, with the prefix that this sheet gives them.
	tags struct{ row, cell, value, inline, text []byte }
	// letters caches the name of each column, and rowNumber is the current row's in digits.
	letters           []string
	rowNumber, buffer []byte
}

func newSheetEditor(s *Sheet) *sheetEditor {
	e := &sheetEditor{sheet: s, rows: s.filledRows()}
	for column := range s.extent.Column + 1 {
		e.letters = append(e.letters, xlsx.ColumnLetters(column))
	}
	return e
}

func (e *sheetEditor) edit(from *xmltoken.Reader, kind xmltoken.Kind, to *xmltoken.Writer) error {
	switch kind {
	case xmltoken.Start:
		return e.start(from, to)
	case xmltoken.End:
		e.beforeEnd(from.Depth()+1, to)
	}
	to.Copy(from, kind)
	return nil
}

func (e *sheetEditor) start(from *xmltoken.Reader, to *xmltoken.Writer) error {
	switch depth := from.Depth(); {
	case depth == sectionDepth && from.Is("dimension"):
		e.widenDimension(from, to)
	case depth == sectionDepth && from.Is("sheetData"):
		e.startData(from.Prefix())
		to.CopyStart(from)
	case e.inData && depth == rowDepth && from.Is("row"):
		return e.startRow(from, to)
	case e.inRow && depth == cellDepth && from.Is("c"):
		return e.startCell(from, to)
	case e.inRow && depth == cellDepth:
		// A row's cells come before anything else in it.
		e.writeCellsBefore(xlsx.MaxColumns, to)
		to.CopyStart(from)
	case e.inFormula && depth == cellDepth+1 && (from.Is("v") || from.Is("is")):
		from.Finish(nil)
	default:
		to.CopyStart(from)
	}
	return nil
}

// beforeEnd writes what is still due within the element that ends at this depth.
func (e *sheetEditor) beforeEnd(depth int, to *xmltoken.Writer) {
	switch {
	case depth == cellDepth:
		e.inFormula = false
	case depth == rowDepth && e.inRow:
		e.writeCellsBefore(xlsx.MaxColumns, to)
		e.inRow = false
	case depth == sectionDepth && e.inData:
		e.writeRowsBefore(xlsx.MaxRows+1, to)
		e.inData = false
	}
}

// widenDimension keeps the sheet's stated size true, since some readers stop at it.
func (e *sheetEditor) widenDimension(from *xmltoken.Reader, to *xmltoken.Writer) {
	area, ok := parseArea(string(from.Attribute("ref")))
	if !ok || len(e.rows) == 0 {
		to.CopyStart(from)
		return
	}
	area = area.including(e.sheet.extent)
	for _, number := range e.rows {
		area = area.including(Ref{number, int(e.sheet.rows[number].cells[0].column)})
	}
	to.CopyStart(from, "ref")
	to.Attribute("ref", []byte(area.String()))
}

func (e *sheetEditor) startData(prefix string) {
	e.inData = true
	e.tags.row = []byte(prefix + "row")
	e.tags.cell = []byte(prefix + "c")
	e.tags.value = []byte(prefix + "v")
	e.tags.inline = []byte(prefix + "is")
	e.tags.text = []byte(prefix + "t")
}

func (e *sheetEditor) startRow(from *xmltoken.Reader, to *xmltoken.Writer) error {
	if err := e.at.enterRow(from); err != nil {
		return err
	}
	e.writeRowsBefore(e.at.Row, to)
	if len(e.rows) > 0 && e.rows[0] == e.at.Row {
		e.rows = e.rows[1:]
	}
	e.inRow = true
	// spans is only a hint of which columns the row has, and may no longer be true.
	to.CopyStart(from, "r", "spans")
	e.beginRow(e.at.Row, to)
	return nil
}

// beginRow numbers the row whose tag has just been started.
func (e *sheetEditor) beginRow(number int, to *xmltoken.Writer) {
	e.rowNumber = strconv.AppendInt(e.rowNumber[:0], int64(number), 10)
	to.Attribute("r", e.rowNumber)
	e.cells = nil
	if r := e.sheet.rows[number]; r != nil {
		e.cells = r.cells
	}
}

// writeRowsBefore writes the filled rows that the file lacks.
func (e *sheetEditor) writeRowsBefore(number int, to *xmltoken.Writer) {
	for len(e.rows) > 0 && e.rows[0] < number {
		to.Start(e.tags.row)
		e.beginRow(e.rows[0], to)
		e.writeCellsBefore(xlsx.MaxColumns, to)
		to.End()
		e.rows = e.rows[1:]
	}
}

func (e *sheetEditor) startCell(from *xmltoken.Reader, to *xmltoken.Writer) error {
	if err := e.at.enterCell(from); err != nil {
		return err
	}
	e.writeCellsBefore(e.at.Column, to)
	// The scan stored every cell of the file, so this one is next.
	cell := e.cells[0]
	e.cells = e.cells[1:]
	switch {
	case cell.flags&filledFlag != 0:
		from.Finish(nil)
		e.writeCell(cell, to)
		return nil
	case cell.flags&formulaFlag != 0:
		// t and vm describe the stored result.
		e.inFormula = true
		to.CopyStart(from, "r", "t", "vm")
	default:
		to.CopyStart(from, "r")
	}
	e.writeRef(cell, to)
	return nil
}

// writeCellsBefore writes the filled cells that the file lacks.
func (e *sheetEditor) writeCellsBefore(column int, to *xmltoken.Writer) {
	for len(e.cells) > 0 && int(e.cells[0].column) < column {
		e.writeCell(e.cells[0], to)
		e.cells = e.cells[1:]
	}
}

func (e *sheetEditor) writeRef(cell storedCell, to *xmltoken.Writer) {
	e.buffer = append(e.buffer[:0], e.letters[cell.column]...)
	e.buffer = append(e.buffer, e.rowNumber...)
	to.Attribute("r", e.buffer)
}

func (e *sheetEditor) writeCell(stored storedCell, to *xmltoken.Writer) {
	to.Start(e.tags.cell)
	e.writeRef(stored, to)
	if stored.style != 0 {
		e.buffer = strconv.AppendUint(e.buffer[:0], uint64(stored.style), 10)
		to.Attribute("s", e.buffer)
	}
	switch cell := e.sheet.book.cellOf(stored); cell.Kind {
	case Number:
		e.writeValue(cell.Text, to)
	case Boolean:
		digit := "0"
		if string(cell.Text) == "true" {
			digit = "1"
		}
		to.Attribute("t", []byte("b"))
		e.writeValue([]byte(digit), to)
	case Text:
		e.writeText(cell.Text, to)
	}
	to.End()
}

func (e *sheetEditor) writeValue(digits []byte, to *xmltoken.Writer) {
	to.Start(e.tags.value)
	to.Raw(digits)
	to.End()
}

// writeText writes an inline string, which no spreadsheet takes for a formula or a number.
func (e *sheetEditor) writeText(text []byte, to *xmltoken.Writer) {
	to.Attribute("t", []byte("inlineStr"))
	to.Start(e.tags.inline)
	to.Start(e.tags.text)
	to.Attribute("xml:space", []byte("preserve"))
	e.buffer = xlsx.AppendText(e.buffer[:0], text)
	to.Raw(e.buffer)
	to.End()
	to.End()
}
