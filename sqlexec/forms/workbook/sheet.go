package workbook

import (
	"archive/zip"
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// Kind is what a cell holds.
type Kind uint8

// The kinds of value.
const (
	Blank Kind = iota
	Number
	Text
	Boolean
	// Unknown is an error such as #N/A, or a formula with no stored result.
	Unknown
)

// Value is a cell's content. A Number's text is decimal digits, and a Boolean's is true or false.
type Value struct {
	Kind Kind
	Text []byte
}

// Cell is what is at one place of a sheet.
type Cell struct {
	// Value is, for a formula, its stored result.
	Value
	Style int
	// Prepared is set if the file has this cell, even empty.
	Prepared bool
	// Formula is also set for the other cells that an array formula fills.
	Formula bool
	// Filled is set once it has been given a value by [Sheet.Set].
	Filled bool
}

// Empty reports a cell with neither a value nor a formula.
func (c Cell) Empty() bool { return c.Kind == Blank && !c.Formula }

// Sheet is one sheet of a [Book].
type Sheet struct {
	Name   string
	Hidden bool

	book *Book
	path string
	file *zip.File
	rows map[int]*row
	// extent is the last row and the last column that have a cell.
	extent Ref
	// changed is set if it has formulas or filled cells, and so must be rewritten.
	changed      bool
	columnStyles areaIndex[int]
	merged       areaIndex[struct{}]
	arrays       areaIndex[struct{}]
	validations  areaIndex[*validation]
	// lists has the choices of list validations, by their formulas.
	lists map[string]*choices
}

type row struct {
	// cells are in the order of their columns.
	cells []storedCell
	// style is for the row's other cells, if styled is set.
	style  int
	styled bool
	filled bool
}

// A storedCell takes 16 bytes, since there may be millions. Its text is in the book's.
type storedCell struct {
	offset, length, style uint32
	column                uint16
	kind                  Kind
	flags                 uint8
}

const (
	formulaFlag = 1 << iota
	filledFlag
)

func (r *row) find(column int) (index int, found bool) {
	if r == nil {
		return 0, false
	}
	if last := len(r.cells) - 1; last < 0 || int(r.cells[last].column) < column {
		return last + 1, false
	}
	return slices.BinarySearchFunc(r.cells, column, func(c storedCell, column int) int { return cmp.Compare(int(c.column), column) })
}

func (b *Book) cellOf(stored storedCell) Cell {
	return Cell{
		Value:    Value{Kind: stored.kind, Text: b.text.get(stored.offset, stored.length)},
		Style:    int(stored.style),
		Prepared: true,
		Formula:  stored.flags&formulaFlag != 0,
		Filled:   stored.flags&filledFlag != 0,
	}
}

// Cell is the cell at ref. One that the file lacks has the style of its row or its column.
func (s *Sheet) Cell(ref Ref) Cell {
	r := s.rows[ref.Row]
	if i, found := r.find(ref.Column); found {
		return s.book.cellOf(r.cells[i])
	}
	cell := Cell{Formula: s.arrays.at(ref) != nil}
	if r != nil && r.styled {
		cell.Style = r.style
	} else if column := s.columnStyles.at(ref); column != nil {
		cell.Style = column.value
	}
	return cell
}

// Row yields the cells that the file has in a row, by column.
func (s *Sheet) Row(number int) iter.Seq2[int, Cell] {
	return func(yield func(int, Cell) bool) {
		r := s.rows[number]
		for i := 0; r != nil && i < len(r.cells); i++ {
			if !yield(int(r.cells[i].column), s.book.cellOf(r.cells[i])) {
				return
			}
		}
	}
}

// LastRow is the last that has a cell, even an empty one.
func (s *Sheet) LastRow() int { return s.extent.Row }

// MergedInto is the merged range that a cell belongs to, which shows only its first cell.
func (s *Sheet) MergedInto(ref Ref) (area Area, merged bool) {
	if found := s.merged.at(ref); found != nil {
		return found.Area, true
	}
	return Area{}, false
}

// Format is the number format of a style.
func (s *Sheet) Format(style int) *pgvalue.NumberFormat { return s.book.parts.Format(style) }

// AppendShown appends a cell's value as a load would read it: a date in ISO form, and a code with its zeros.
func (s *Sheet) AppendShown(dst []byte, cell Cell) []byte {
	if cell.Kind != Number {
		return append(dst, cell.Text...)
	}
	dst, _ = s.Format(cell.Style).Append(dst, cell.Text, s.book.parts.Date1904)
	return dst
}

// Set fills a cell that holds no formula. Its only error is [ErrTooLarge].
func (s *Sheet) Set(ref Ref, value Value, style int) error {
	s.store(ref, value, style, filledFlag).filled = true
	s.changed = true
	return s.book.checkSize()
}

func (s *Sheet) store(ref Ref, value Value, style int, flags uint8) *row {
	b, r := s.book, s.rowAt(ref.Row)
	stored := storedCell{
		offset: b.text.add(value.Text), length: uint32(len(value.Text)), style: uint32(style),
		column: uint16(ref.Column), kind: value.Kind, flags: flags,
	}
	if i, found := r.find(ref.Column); found {
		r.cells[i] = stored
	} else {
		r.cells = slices.Insert(r.cells, i, stored)
		b.cells++
	}
	s.extent = Ref{max(s.extent.Row, ref.Row), max(s.extent.Column, ref.Column)}
	return r
}

func (s *Sheet) rowAt(number int) *row {
	// A row takes the memory of about this many cells.
	const rowCost = 4
	r := s.rows[number]
	if r == nil {
		r = new(row)
		s.rows[number] = r
		s.book.cells += rowCost
	}
	return r
}

// filledRows lists the rows that have a filled cell, in order.
func (s *Sheet) filledRows() []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.rows)), func(number int) bool { return !s.rows[number].filled })
}
