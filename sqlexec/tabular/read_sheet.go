package tabular

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
	"github.com/datacall/datacall/sqlexec/tabular/xmltoken"
)

// sheetRows streams the rows of a sheet that have any value, hidden ones too.
// It gives what cells hold, not what they show.
type sheetRows struct {
	book       *workbook
	tokens     *xmltoken.Reader
	keepSpaces bool
	// keepEmpty tells a cell of empty text from a blank one, which is null.
	keepEmpty bool
	row       Record
	// column is that of the last cell read, from 0.
	column  int
	started bool
	cell    xlsx.Cell
	// values holds the text of the row's fields, of which sharedBytes are from shared strings.
	values      []byte
	sharedBytes int
	// spills has, by column, the last row of an array formula, in a workbook that awaits calculation.
	spills map[int]int
}

func (b *workbook) openSheet(sheet xlsx.Sheet, open xlsx.Opener, keepSpaces bool) (*sheetRows, error) {
	tokens, err := b.Tokens(sheet.Path, open)
	return &sheetRows{book: b, tokens: tokens, keepSpaces: keepSpaces, spills: map[int]int{}}, err
}

func (s *sheetRows) next() (*Record, error) {
	for {
		err := s.tokens.NextElement()
		if errors.Is(err, io.EOF) && !s.started {
			return nil, errEmptyFile
		}
		if err != nil {
			return nil, err
		}
		s.started = true
		if !s.tokens.Is("row") {
			continue
		}
		number, err := strconv.Atoi(string(s.tokens.Attribute("r")))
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
	s.column = -1
	s.values = s.values[:0]
	s.sharedBytes = 0
	for s.tokens.NextChild(nil) {
		if !s.tokens.Is("c") {
			s.tokens.Finish(nil)
			continue
		}
		s.cell.Read(s.tokens)
		if s.tokens.Err != nil {
			break
		}
		if err := s.addCell(); err != nil {
			return err
		}
	}
	// A shared string is stored once, however many cells hold it.
	return cmp.Or(s.tokens.Err, s.book.archive.upload.expand(int64(s.sharedBytes)))
}

func (s *sheetRows) addCell() error {
	s.column++
	if s.cell.Column >= 0 {
		s.column = s.cell.Column
	}
	start := len(s.values)
	if s.book.AwaitsCalculation {
		s.followSpills()
	}
	values, field, ok := s.book.AppendCell(s.values, &s.cell)
	field.Text = pgvalue.BareText(slices.Clip(values[start:]), s.keepSpaces)
	isText := string(s.cell.Kind) == "s" || string(s.cell.Kind) == "inlineStr"
	if field.Text == nil && isText && s.keepEmpty {
		field.Text = []byte{}
	}
	switch {
	case field.Text == nil && ok:
		return nil
	case !ok || s.column < len(s.row.Fields):
		return badinput.Filef(s.row.Line, "the workbook is damaged at cell %s%d", xlsx.ColumnLetters(s.column), s.row.Line)
	case s.column >= maxColumns:
		return &badinput.FileError{Line: s.row.Line, Err: errManyColumns}
	case len(values) > badinput.MaxRecordBytes:
		return &badinput.FileError{Line: s.row.Line, Err: badinput.ErrLongRecord}
	}
	s.values = values
	if string(s.cell.Kind) == "s" {
		s.sharedBytes += len(values) - start
	}
	s.row.Fields = append(append(s.row.Fields, make([]pgvalue.Field, s.column-len(s.row.Fields))...), field)
	return nil
}

// followSpills marks the cells that an array formula fills as formulas too.
func (s *sheetRows) followSpills() {
	if _, corner, isRange := bytes.Cut(s.cell.Spill, []byte(":")); isRange {
		lastRow, _ := strconv.Atoi(string(corner[chars.CountLetters(corner):]))
		for column := s.column; column <= min(xlsx.ColumnOf(corner), maxColumns); column++ {
			s.spills[column] = lastRow
		}
	}
	if len(s.spills) > 0 && !s.cell.HasFormula && s.row.Line <= s.spills[s.column] {
		s.cell.Formula, s.cell.HasFormula = s.cell.Formula[:0], true
	}
}
