package tabular

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
)

// sheetRows streams the rows of a sheet that have any value, hidden ones too.
// It gives what cells hold, not what they show.
type sheetRows struct {
	book       *workbook
	tokens     *xmlTokens
	keepSpaces bool
	row        Record
	// column is that of the last cell read, from 0.
	column  int
	started bool
	cell    cell
	// values holds the text of the row's fields, of which sharedBytes are from shared strings.
	values      []byte
	sharedBytes int
	// spills has, by column, the last row of an array formula, in a workbook that awaits calculation.
	spills map[int]int
}

func (b *workbook) openSheet(sheet sheetEntry, open partOpener, keepSpaces bool) (*sheetRows, error) {
	tokens, err := openPart(sheet.path, open)
	return &sheetRows{book: b, tokens: tokens, keepSpaces: keepSpaces, spills: map[int]int{}}, err
}

func (s *sheetRows) next() (*Record, error) {
	for {
		err := s.tokens.nextElement()
		if errors.Is(err, io.EOF) && !s.started {
			return nil, errEmptyFile
		}
		if err != nil {
			return nil, err
		}
		if s.started = true; !s.tokens.is("row") {
			continue
		}
		number, err := strconv.Atoi(string(s.tokens.attribute("r")))
		if err != nil {
			number = s.row.Line + 1
		}
		s.row.restart(number)
		if err := s.readCells(); err != nil {
			return nil, err
		}
		if len(s.row.Fields) > 0 {
			return &s.row, nil
		}
	}
}

func (s *sheetRows) readCells() error {
	s.column, s.values, s.sharedBytes = -1, s.values[:0], 0
	for s.tokens.nextChild(nil) {
		if !s.tokens.is("c") {
			s.tokens.finish(nil)
			continue
		}
		if s.cell.read(s.tokens); s.tokens.err != nil {
			break
		}
		if err := s.addCell(); err != nil {
			return err
		}
	}
	// A shared string is stored once, however many cells hold it.
	return cmp.Or(s.tokens.err, s.book.archive.upload.expand(int64(s.sharedBytes)))
}

func (s *sheetRows) addCell() error {
	if s.column++; s.cell.column >= 0 {
		s.column = s.cell.column
	}
	start := len(s.values)
	if s.book.awaitsCalculation {
		s.followSpills()
	}
	values, field, ok := s.book.appendCell(s.values, &s.cell)
	field.Text = bareText(slices.Clip(values[start:]), s.keepSpaces)
	switch {
	case field.Text == nil && ok:
		return nil
	case !ok || s.column < len(s.row.Fields):
		return badFile(s.row.Line, "the workbook is damaged at cell %s%d", columnLetters(s.column), s.row.Line)
	case s.column >= maxColumns:
		return &FileError{Line: s.row.Line, Err: errManyColumns}
	case len(values) > maxRecordBytes:
		return &FileError{Line: s.row.Line, Err: errLongRecord}
	}
	if s.values = values; string(s.cell.kind) == "s" {
		s.sharedBytes += len(values) - start
	}
	s.row.Fields = append(append(s.row.Fields, make([]Field, s.column-len(s.row.Fields))...), field)
	return nil
}

// followSpills marks the cells that an array formula fills as formulas too.
func (s *sheetRows) followSpills() {
	if _, corner, isRange := bytes.Cut(s.cell.spill, []byte(":")); isRange {
		lastRow, _ := strconv.Atoi(string(corner[countLetters(corner):]))
		for column := s.column; column <= min(columnOf(corner), maxColumns); column++ {
			s.spills[column] = lastRow
		}
	}
	if len(s.spills) > 0 && !s.cell.hasFormula && s.row.Line <= s.spills[s.column] {
		s.cell.formula, s.cell.hasFormula = s.cell.formula[:0], true
	}
}
