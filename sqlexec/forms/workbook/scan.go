package workbook

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
	"github.com/datacall/datacall/sqlexec/tabular/xmltoken"
)

// The depths of a sheet's elements: worksheet, sheetData, row, c.
const (
	sectionDepth = 2
	rowDepth     = 3
	cellDepth    = 4
)

// A cursor follows the rows and cells of a sheet's XML, which need not say where they are.
type cursor struct{ Ref }

func (c *cursor) enterRow(element *xmltoken.Reader) error {
	number, err := strconv.Atoi(string(element.Attribute("r")))
	if err != nil {
		number = c.Row + 1
	}
	if number <= c.Row || number > xlsx.MaxRows {
		return fmt.Errorf("row %d is out of order", number)
	}
	c.Ref = Ref{Row: number, Column: -1}
	return nil
}

func (c *cursor) enterCell(element *xmltoken.Reader) error {
	column := xlsx.ColumnOf(element.Attribute("r"))
	if column < 0 {
		column = c.Column + 1
	}
	if column <= c.Column || column >= xlsx.MaxColumns {
		return fmt.Errorf("cell %s is out of order", Ref{c.Row, column})
	}
	c.Column = column
	return nil
}

// A scanner reads one sheet's XML into its model.
type scanner struct {
	sheet *Sheet
	at    cursor
	// inData is set within sheetData, and inRow within one of its rows.
	inData, inRow, sawData bool
	cell                   xlsx.Cell
	buffer                 []byte
}

func (s *Sheet) scan() error {
	reading := &scanner{sheet: s}
	if err := s.book.parts.EachElement(s.path, reading.visit); err != nil {
		return errors.Unwrap(err)
	}
	if !reading.sawData {
		return errors.New("it has no sheetData")
	}
	s.markArrays()
	return s.scanTables()
}

func (r *scanner) visit(element *xmltoken.Reader) (err error) {
	switch depth := element.Depth(); {
	case depth <= sectionDepth:
		r.inData = depth == sectionDepth && element.Is("sheetData")
		if r.inData && r.sawData {
			return errors.New("it has sheetData twice")
		}
		r.sawData = r.sawData || r.inData
	case r.inData && depth == rowDepth:
		err = r.readRow(element)
	case r.inData && r.inRow && depth == cellDepth && element.Is("c"):
		err = r.readCell(element)
	case r.inData:
		// Only an extension may follow a row's cells. A cell after it is out of order.
		if depth == cellDepth {
			r.at.Column = xlsx.MaxColumns
		}
	case element.Is("col"):
		r.readColumns(element)
	case element.Is("mergeCell"):
		if area, ok := parseArea(string(element.Attribute("ref"))); ok {
			r.sheet.merged.add(area, struct{}{})
			r.sheet.book.areas++
		}
	case element.Is("dataValidation"):
		r.sheet.readValidation(element)
	}
	return cmp.Or(element.Err, err, r.sheet.book.checkSize())
}

func (r *scanner) readRow(element *xmltoken.Reader) error {
	r.inRow = element.Is("row")
	if !r.inRow {
		return nil
	}
	if err := r.at.enterRow(element); err != nil {
		return err
	}
	if xlsx.IsTrue(element.Attribute("customFormat")) {
		styled := r.sheet.rowAt(r.at.Row)
		styled.style, styled.styled = wholeNumber(element, "s"), true
	}
	return nil
}

// wholeNumber is 0 for an attribute that is missing or wrong.
func wholeNumber(element *xmltoken.Reader, attribute string) int {
	number, err := strconv.ParseUint(string(element.Attribute(attribute)), 10, 31)
	if err != nil {
		return 0
	}
	return int(number)
}

func (r *scanner) readColumns(element *xmltoken.Reader) {
	first := Ref{Row: 1, Column: wholeNumber(element, "min") - 1}
	last := Ref{Row: xlsx.MaxRows, Column: wholeNumber(element, "max") - 1}
	r.sheet.columnStyles.add(Area{first, last}, wholeNumber(element, "style"))
	r.sheet.book.areas++
}

func (r *scanner) readCell(element *xmltoken.Reader) error {
	if err := r.at.enterCell(element); err != nil {
		return err
	}
	r.cell.Read(element)
	value, ok := r.value()
	if !ok {
		return fmt.Errorf("cell %s cannot be read", r.at)
	}
	var flags uint8
	if r.cell.HasFormula {
		flags = formulaFlag
		r.noteFormula()
	}
	r.sheet.store(r.at.Ref, value, max(r.cell.Style, 0), flags)
	return nil
}

func (r *scanner) value() (value Value, ok bool) {
	text, field, ok := r.sheet.book.parts.AppendCell(r.buffer[:0], &r.cell)
	r.buffer = text
	switch kind := string(r.cell.Kind); {
	case field.Kind == pgvalue.Failed:
		return Value{Kind: Unknown}, ok
	case pgvalue.BareText(text, false) == nil:
		return Value{}, ok
	case kind == "b":
		return Value{Boolean, text}, ok
	case kind == "" || kind == "n":
		return Value{Number, r.cell.Value}, ok
	}
	return Value{Text, text}, ok
}

func (r *scanner) noteFormula() {
	s := r.sheet
	s.changed = true
	s.book.noteUses(r.cell.Formula, Use{By: s, At: r.at.Ref})
	if len(r.cell.Spill) == 0 {
		return
	}
	if area, ok := parseArea(string(r.cell.Spill)); ok && area.First != area.Last {
		s.arrays.add(area, struct{}{})
		s.book.areas++
	}
}

// markArrays flags the cells that array formulas fill, which store results and no formula of their own.
func (s *Sheet) markArrays() {
	if len(s.arrays.all) == 0 {
		return
	}
	for number, r := range s.rows {
		for i := range r.cells {
			if s.arrays.at(Ref{number, int(r.cells[i].column)}) != nil {
				r.cells[i].flags |= formulaFlag
			}
		}
	}
}

// scanTables notes the ranges of the sheet's Excel tables, which formulas read by name.
func (s *Sheet) scanTables() error {
	b := s.book
	folder, name := path.Split(s.path)
	links := folder + "_rels/" + name + ".rels"
	if xlsx.Find(b.files, links) == nil {
		return nil
	}
	tables := map[string]bool{}
	return b.parts.EachElement(links, func(link *xmltoken.Reader) error {
		target, absolute := strings.CutPrefix(string(link.Attribute("Target")), "/")
		if !absolute {
			target = path.Join(folder, target)
		}
		if path.Base(string(link.Attribute("Type"))) != "table" || tables[target] {
			return nil
		}
		tables[target] = true
		return b.parts.EachElement(target, func(element *xmltoken.Reader) error {
			if element.Depth() == 1 {
				b.noteUses(element.Attribute("ref"), Use{By: s, Name: string(element.Attribute("displayName"))})
			}
			return b.checkSize()
		})
	})
}
