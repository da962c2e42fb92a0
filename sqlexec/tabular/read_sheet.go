package tabular

import (
	"encoding/xml"
	"errors"
	"io"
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
}

func (b *workbook) openSheet(sheet sheetEntry, keepSpaces bool) (*sheetRows, error) {
	tokens, err := b.openPart(sheet.path)
	return &sheetRows{book: b, tokens: tokens, keepSpaces: keepSpaces}, err
}

func (s *sheetRows) next() (*Record, error) {
	for {
		element, err := s.tokens.nextElement()
		if errors.Is(err, io.EOF) && !s.started {
			return nil, errEmptyFile
		}
		if err != nil {
			return nil, err
		}
		if s.started = true; element.Name.Local != "row" {
			continue
		}
		number, err := strconv.Atoi(attribute(element, "r"))
		if err != nil {
			number = s.row.Line + 1
		}
		s.row.restart(number)
		s.column = -1
		if _, err := s.tokens.within(s.readCell); err != nil {
			return nil, err
		}
		if s.row.textBytes() > maxRecordBytes {
			return nil, &FileError{Line: number, Err: errLongRecord}
		}
		if len(s.row.Fields) > 0 {
			return &s.row, nil
		}
	}
}

// A cell is the parts of a <c> element.
type cell struct {
	kind, style          string
	value, formula       []byte
	hasValue, hasFormula bool
}

func (s *sheetRows) readCell(element xml.StartElement) error {
	if element.Name.Local != "c" {
		return s.tokens.skip(element)
	}
	s.column++
	if column := columnOf(attribute(element, "r")); column >= 0 {
		s.column = column
	}
	c := cell{kind: attribute(element, "t"), style: attribute(element, "s")}
	if _, err := s.tokens.within(func(child xml.StartElement) (err error) {
		switch child.Name.Local {
		case "v":
			c.value, err = s.tokens.within(s.tokens.skip)
			c.hasValue = true
		case "is":
			c.value, err = appendRichText(nil, s.tokens)
		case "f":
			c.formula, err = s.tokens.within(s.tokens.skip)
			c.hasFormula = true
		default:
			err = s.tokens.skip(child)
		}
		return err
	}); err != nil {
		return err
	}
	field, ok := s.book.fieldOf(c)
	switch field.Text = bareText(field.Text, s.keepSpaces); {
	case field.Text == nil && ok:
		return nil
	case !ok || s.column < len(s.row.Fields):
		return badFile(s.row.Line, "the workbook is damaged at cell %s%d", columnLetters(s.column), s.row.Line)
	case s.column >= maxColumns:
		return &FileError{Line: s.row.Line, Err: errManyColumns}
	}
	s.row.Fields = append(append(s.row.Fields, make([]Field, s.column-len(s.row.Fields))...), field)
	return nil
}

// columnOf is the column of a reference such as C7, from 0, or -1 if it has none.
func columnOf(reference string) int {
	const maxLetters = 4
	column := 0
	for i := 0; i < min(len(reference), maxLetters) && 'A' <= reference[i] && reference[i] <= 'Z'; i++ {
		column = column*26 + int(reference[i]-'A') + 1
	}
	return column - 1
}

func (b *workbook) fieldOf(c cell) (field Field, ok bool) {
	switch {
	case c.kind == "str" && c.hasValue:
		return Field{Text: unescapeCellText(c.value)}, true
	case len(c.value) == 0 && c.hasFormula:
		return Field{Text: append([]byte("="), c.formula...), Kind: Failed}, true
	case len(c.value) == 0, c.kind == "inlineStr":
		return Field{Text: c.value}, true
	case c.kind == "s":
		field.Text, ok = b.sharedString(c.value)
		return field, ok
	case c.kind == "e":
		return Field{Text: c.value, Kind: Failed}, true
	case c.kind == "d":
		return Field{Text: c.value, Kind: Native}, true
	case c.kind == "b":
		truth, err := strconv.ParseBool(string(c.value))
		return Field{Text: strconv.AppendBool(nil, truth), Kind: Native}, err == nil
	}
	meaning := plainNumber
	if style, _ := strconv.Atoi(c.style); style >= 0 && style < len(b.styles) {
		meaning = b.styles[style]
	}
	return numberCell(c.value, meaning, b.date1904), true
}
