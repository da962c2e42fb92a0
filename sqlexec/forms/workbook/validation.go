package workbook

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/datacall/datacall/sqlexec/tabular/xmltoken"
)

// A validation is a rule that a spreadsheet applies to what is typed into some cells.
type validation struct {
	kind, operator string
	formulas       [2]string
	// warns is set if a person may overrule it.
	warns bool
	// origin is the cell for which its relative references are written.
	origin Ref

	// These are worked out at its first use.
	resolved bool
	bounds   [2]operand
	choices  *choices
}

// readValidation takes both forms: the usual one, and the extension that can refer to other sheets.
func (s *Sheet) readValidation(element *xmltoken.Reader) {
	style := string(element.Attribute("errorStyle"))
	v := &validation{
		kind:     string(element.Attribute("type")),
		operator: cmp.Or(string(element.Attribute("operator")), "between"),
		warns:    style == "warning" || style == "information",
	}
	ranges := string(element.Attribute("sqref"))
	for element.NextChild(nil) {
		name := string(element.Name)
		text := strings.TrimSpace(allText(element))
		switch name {
		case "formula1":
			v.formulas[0] = strings.TrimPrefix(text, "=")
		case "formula2":
			v.formulas[1] = strings.TrimPrefix(text, "=")
		case "sqref":
			ranges = text
		}
	}
	if v.kind == "" || v.kind == "none" {
		return
	}
	// A validation takes the memory of about this many ranges.
	const validationCost = 4
	s.book.areas += validationCost
	for _, text := range strings.Fields(ranges) {
		if area, ok := parseArea(text); ok {
			v.origin = cmp.Or(v.origin, area.First)
			s.validations.add(area, v)
			s.book.areas++
		}
	}
}

func allText(element *xmltoken.Reader) string {
	var text []byte
	for element.NextChild(&text) {
		element.Finish(&text)
	}
	return string(text)
}

// Outcome is what a validation makes of a value that it does not simply accept.
type Outcome uint8

// The outcomes.
const (
	accepted Outcome = iota
	Refused
	// Doubted is a refusal that the spreadsheet lets a person overrule.
	Doubted
	// Unchecked is for a rule that only a spreadsheet can calculate.
	Unchecked
)

// Verdict is the outcome for one filled cell.
type Verdict struct {
	Outcome
	At   Ref
	Cell Cell
	// Wants says what the rule takes, such as "a whole number between 0 and 100". It is empty if Unchecked.
	Wants string
}

// Validate yields a verdict for each filled cell that its validation does not accept. A blank always passes.
// Call it once all cells are filled, since a rule may refer to any of them.
func (s *Sheet) Validate() iter.Seq[Verdict] {
	return func(yield func(Verdict) bool) {
		if len(s.validations.all) == 0 {
			return
		}
		for _, number := range s.filledRows() {
			for column, cell := range s.Row(number) {
				if !cell.Filled || cell.Kind == Blank {
					continue
				}
				verdict := s.judge(Ref{number, column}, cell)
				if verdict.Outcome != accepted && !yield(verdict) {
					return
				}
			}
		}
	}
}

func (s *Sheet) judge(at Ref, cell Cell) Verdict {
	found := s.validations.at(at)
	if found == nil {
		return Verdict{}
	}
	v := found.value
	s.resolve(v)
	verdict := Verdict{At: at, Cell: cell}
	switch {
	case v.kind == "list":
		verdict.Outcome, verdict.Wants = v.choices.judge(cell.Value, at == v.origin)
	case measures[v.kind] != "":
		verdict.Outcome, verdict.Wants = s.compare(v, at, cell.Value)
	default:
		verdict.Outcome = Unchecked
	}
	if verdict.Outcome == Refused && v.warns {
		verdict.Outcome = Doubted
	}
	return verdict
}

// measures names what each kind of validation compares with its bounds.
var measures = map[string]string{
	"whole": "a whole number", "decimal": "a number", "date": "a date", "time": "a time", "textLength": "a length",
}

type comparison struct {
	words string
	// isRange is set if it has two bounds.
	isRange bool
	holds   func(value, first, second float64) bool
}

var comparisons = map[string]comparison{
	"between":            {"between", true, func(v, a, b float64) bool { return a <= v && v <= b }},
	"notBetween":         {"not between", true, func(v, a, b float64) bool { return v < a || b < v }},
	"equal":              {"of exactly", false, func(v, a, _ float64) bool { return v == a }},
	"notEqual":           {"other than", false, func(v, a, _ float64) bool { return v != a }},
	"greaterThan":        {"above", false, func(v, a, _ float64) bool { return v > a }},
	"lessThan":           {"below", false, func(v, a, _ float64) bool { return v < a }},
	"greaterThanOrEqual": {"of at least", false, func(v, a, _ float64) bool { return v >= a }},
	"lessThanOrEqual":    {"of at most", false, func(v, a, _ float64) bool { return v <= a }},
}

func (s *Sheet) compare(v *validation, at Ref, value Value) (outcome Outcome, wants string) {
	measured, ok := s.measure(v.kind, value)
	if !ok {
		return Refused, measures[v.kind]
	}
	rule, known := comparisons[v.operator]
	shift := Ref{at.Row - v.origin.Row, at.Column - v.origin.Column}
	first, firstKnown := v.bounds[0].number(shift)
	second, secondKnown := v.bounds[1].number(shift)
	if !known || !firstKnown || rule.isRange && !secondKnown {
		return Unchecked, ""
	}
	if rule.holds(measured, first, second) {
		return accepted, ""
	}
	wants = fmt.Sprintf("%s %s %s", measures[v.kind], rule.words, s.spellBound(v.kind, first))
	if rule.isRange {
		wants += " and " + s.spellBound(v.kind, second)
	}
	return Refused, wants
}

// measure is not ok for a value of the wrong kind.
func (s *Sheet) measure(kind string, value Value) (measured float64, ok bool) {
	if kind == "textLength" {
		return float64(len(utf16.Encode([]rune(string(value.Text))))), true
	}
	if value.Kind == Number {
		number, err := strconv.ParseFloat(string(value.Text), 64)
		return number, err == nil && (kind != "whole" || number == math.Trunc(number))
	}
	// A date is written as text where the cell has no date format.
	day, err := time.Parse(time.DateOnly, string(value.Text))
	if kind != "date" || err != nil {
		return 0, false
	}
	return s.book.Serial(day)
}

func (s *Sheet) spellBound(kind string, bound float64) string {
	number := strconv.AppendFloat(nil, bound, 'g', 15, 64)
	if kind == "date" {
		number, _ = dateFormat.Append(nil, number, s.book.parts.Date1904)
	}
	return string(number)
}
