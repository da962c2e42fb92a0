package workbook

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// This file works out the formulas of validations that need no calculation: constants, references and names.

const shortDateFormatID = 14

var dateFormat = pgvalue.BuiltInFormat(shortDateFormatID)

func (s *Sheet) resolve(v *validation) {
	if v.resolved {
		return
	}
	v.resolved = true
	if v.kind == "list" {
		v.choices = s.cachedChoices(v.formulas[0])
		return
	}
	for i, formula := range v.formulas {
		v.bounds[i] = s.operandOf(s.expand(formula))
	}
}

// expand replaces a defined name by what it stands for. A sheet's own name hides the workbook's.
func (s *Sheet) expand(formula string) string {
	expanded := formula
	for _, defined := range s.book.names {
		if !strings.EqualFold(defined.name, formula) {
			continue
		}
		if defined.sheet == s {
			return defined.formula
		}
		if defined.sheet == nil {
			expanded = defined.formula
		}
	}
	return expanded
}

// reference returns no sheet for a formula that is not a range of one.
func (s *Sheet) reference(formula string) (*Sheet, Area) {
	name, cells := CutSheet(formula)
	area, ok := parseArea(cells)
	switch {
	case !ok:
		return nil, Area{}
	case name == "":
		return s, area
	}
	return s.book.Sheet(name), area
}

// An operand is a constant or a cell. The zero value is one that cannot be worked out.
type operand struct {
	constant   float64
	isConstant bool
	sheet      *Sheet
	at         Ref
	// A reference without its dollar signs moves with the cell that is validated.
	rowMoves, columnMoves bool
}

var dateCall = regexp.MustCompile(`^DATE\((\d{4}), *(\d\d?), *(\d\d?)\)$`)

func (s *Sheet) operandOf(formula string) operand {
	if number, err := strconv.ParseFloat(formula, 64); err == nil {
		return operand{constant: number, isConstant: true}
	}
	if parts := dateCall.FindStringSubmatch(formula); parts != nil {
		day, err := time.Parse("2006 1 2", strings.Join(parts[1:], " "))
		serial, ok := s.book.Serial(day)
		return operand{constant: serial, isConstant: ok && err == nil}
	}
	sheet, area := s.reference(formula)
	if sheet == nil || area.First != area.Last {
		return operand{}
	}
	_, cell := CutSheet(formula)
	return operand{sheet: sheet, at: area.First, columnMoves: cell[0] != '$', rowMoves: !strings.Contains(cell[1:], "$")}
}

// number is not known for a formula's cell, whose stored result may be out of date once the form is filled.
func (o operand) number(shift Ref) (number float64, known bool) {
	if o.sheet == nil {
		return o.constant, o.isConstant
	}
	at := o.at
	if o.rowMoves {
		at.Row += shift.Row
	}
	if o.columnMoves {
		at.Column += shift.Column
	}
	cell := o.sheet.Cell(at)
	if cell.Formula || cell.Kind != Number {
		return 0, false
	}
	number, err := strconv.ParseFloat(string(cell.Text), 64)
	return number, err == nil
}

// choices are the entries of a list validation. Nil stands for a list that cannot be worked out.
type choices struct {
	keys  map[string]bool
	wants string
	// anyCase is set for a list in cells, since a spreadsheet heeds case only in a list that is written out.
	anyCase bool
	// moves is set for a relative range, which is right only for the validation's first cell.
	moves bool
}

// cachedChoices reads a list once, although each of many cells may have a validation of its own that refers to it.
func (s *Sheet) cachedChoices(formula string) *choices {
	found, cached := s.lists[formula]
	if !cached {
		found = s.choicesOf(s.expand(formula))
		s.lists[formula] = found
	}
	return found
}

func (s *Sheet) choicesOf(formula string) *choices {
	found := &choices{keys: map[string]bool{}}
	if len(formula) >= 2 && formula[0] == '"' && formula[len(formula)-1] == '"' {
		entries := strings.Split(strings.ReplaceAll(formula[1:len(formula)-1], `""`, `"`), ",")
		for _, entry := range entries {
			found.keys[found.key(entry)] = true
			found.keys[numberKey(entry)] = true
		}
		found.wants = "one of " + badinput.Listed(entries)
		return found
	}
	sheet, area := s.reference(formula)
	if sheet == nil {
		return nil
	}
	found.anyCase = true
	found.moves = !strings.Contains(formula, "$")
	found.wants = "one of the values in " + sheet.Name + "!" + area.String()
	for _, number := range sheet.rowsOf(area) {
		for column, cell := range sheet.Row(number) {
			if !area.HasColumn(column) {
				continue
			}
			if cell.Formula {
				return nil
			}
			found.keys[found.key(string(sheet.AppendShown(nil, cell)))] = true
			found.keys[numberKey(string(cell.Text))] = true
		}
	}
	return found
}

// rowsOf lists those rows of an area that have cells.
func (s *Sheet) rowsOf(area Area) []int {
	outside := func(number int) bool { return number < area.First.Row || number > area.Last.Row }
	if area.Last.Row-area.First.Row > len(s.rows) {
		return slices.DeleteFunc(slices.Collect(maps.Keys(s.rows)), outside)
	}
	var numbers []int
	for number := area.First.Row; number <= area.Last.Row; number++ {
		numbers = append(numbers, number)
	}
	return numbers
}

func (c *choices) key(text string) string {
	if c.anyCase {
		text = strings.ToLower(text)
	}
	return "text " + strings.TrimSpace(text)
}

// numberKey is the same for every spelling of a number.
func numberKey(text string) string {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return ""
	}
	return strconv.FormatFloat(number, 'g', -1, 64)
}

func (c *choices) judge(value Value, atOrigin bool) (outcome Outcome, wants string) {
	if c == nil || c.moves && !atOrigin {
		return Unchecked, ""
	}
	text := string(value.Text)
	listed := c.keys[c.key(text)]
	switch value.Kind {
	case Number:
		listed = c.keys[numberKey(text)]
	case Boolean:
		listed = listed || c.keys[c.key(strings.ToUpper(text))]
	}
	if listed {
		return accepted, ""
	}
	return Refused, c.wants
}
