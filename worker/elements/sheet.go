package elements

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// sheet checks the rows of a filled template, in any order, against those that were issued.
type sheet struct {
	*template
	reader  *tabular.Reader
	parsers parsers
	// columns has the place of the template's own columns and of its identifiers.
	columns    map[string]int
	keyColumns []string
	asked      map[string]*question
	cells      []cell
	size       int
}

// question is an element as one template asks it.
type question struct {
	model.Element
	rule    mapping.Checker
	keys    *keyIndex
	percent bool
	// answered marks the issued keys that have an answer, and blankAt is where one that is required was left blank.
	answered []bool
	blankAt  map[int]cell
	// filled is the index in the sheet's cells of each answer so far.
	filled map[packedKey]int
}

// cell is an answer, or if it has a problem a reject.
type cell struct {
	line                           int
	place, element, value, problem string
	// given is the start of the value as it was written.
	given   string
	key     packedKey
	version int
}

func newSheet(issued *template, reader *tabular.Reader, parsers parsers) (*sheet, error) {
	s := &sheet{
		template: issued, keyColumns: issued.identifiers(), reader: reader, parsers: parsers, columns: map[string]int{},
		asked: map[string]*question{},
		cells: make([]cell, 0, issued.rows),
	}
	for _, name := range append([]string{"element", "value", "unit", "template"}, s.keyColumns...) {
		s.columns[name] = reader.Index(name)
		if s.columns[name] < 0 {
			return nil, model.Invalid("the column %q of the template is missing", name)
		}
	}
	indexes := map[string]*keyIndex{}
	for _, element := range issued.elements {
		group := GroupOf(element)
		if indexes[group] == nil {
			indexes[group] = newKeyIndex(issued.keys[group])
		}
		rule, err := newChecker(element)
		if err != nil {
			return nil, err
		}
		s.asked[element.Name] = &question{
			Element: element, rule: rule, keys: indexes[group], percent: inPercent(element),
			answered: make([]bool, len(issued.keys[group])), blankAt: map[int]cell{}, filled: map[packedKey]int{},
		}
	}
	return s, nil
}

// take checks one row. An error refuses the whole file.
func (s *sheet) take(record *tabular.Record) error {
	text := func(column string) string { return strings.TrimSpace(string(record.Fields[s.columns[column]].Text)) }
	place := func(column string) string { return s.reader.Place(record, s.columns[column]) }
	next := cell{line: record.Line, place: place("value")}
	reject := func(column, format string, args ...any) error {
		next.place, next.problem = place(column), fmt.Sprintf(format, args...)
		s.cells = append(s.cells, next)
		return nil
	}
	if record.Problem != "" {
		return reject("value", "the row %s", record.Problem)
	}
	next.given = fmt.Sprintf("%.100s", text("value"))
	if id := text("template"); id != "" && id != s.id {
		return model.Invalid("%s: the row is from the template %.200q, and the first is from %s: a file holds one template",
			place("template"), id, s.id)
	}
	asked := s.asked[strings.ToLower(text("element"))]
	if asked == nil && text("value") == "" {
		return nil
	} else if asked == nil {
		return reject("element", "is not an element of this template")
	}
	next.element, next.version = asked.Name, asked.Version

	given := make(key, len(asked.Identifiers))
	for i, name := range asked.Identifiers {
		given[i] = keyPart{name, text(name)}
	}
	var issued int
	next.key, issued = asked.keys.find(given)
	field := record.Fields[s.columns["value"]]
	if asked.percent {
		field = withoutPercentSign(field)
	}
	value, blank, err := s.parsers[asked.Type].Append(nil, field)
	if _, ambiguous := errors.AsType[*badinput.AmbiguousError](err); ambiguous {
		return model.Invalid("%s: %v", next.place, err)
	}
	if unit := text("unit"); unit != "" && !strings.EqualFold(unit, asked.Unit) {
		if issued != notIssued {
			asked.answered[issued] = true
		}
		return reject("unit", "was changed: the value must be given in %s", cmp.Or(asked.Unit, "no unit"))
	}
	if blank || err == nil && strings.TrimSpace(string(value)) == "" {
		if asked.Required {
			asked.blankAt[issued] = next
		}
		return nil
	}
	if issued == notIssued {
		return reject(asked.Identifiers[0], "%s was not asked for with these identifiers", asked.Name)
	}
	asked.answered[issued] = true
	for _, part := range given {
		if err := checkKey(part.value); err != nil {
			return reject(part.name, "%v", err)
		}
	}
	for _, name := range s.keyColumns {
		if !slices.Contains(asked.Identifiers, name) && text(name) != "" {
			return reject(name, "must stay blank: %s does not hang on %s", asked.Name, name)
		}
	}
	if asked.percent {
		err = cmp.Or(checkPercentCell(field), err)
	}
	if err == nil {
		err = asked.rule.Check(value)
	}
	s.size += len(value) + len(next.key)
	next.value = string(value)
	if err != nil {
		next.problem = err.Error()
	}
	s.add(asked, next)
	return nil
}

// add rejects both of two answers to one question, since the order of the rows must not decide.
func (s *sheet) add(asked *question, next cell) {
	if first, twice := asked.filled[next.key]; twice {
		const problem = "answers the same element and identifiers as "
		s.cells[first].problem = cmp.Or(s.cells[first].problem, problem+next.place)
		next.problem = cmp.Or(next.problem, problem+s.cells[first].place)
	} else {
		asked.filled[next.key] = len(s.cells)
	}
	s.cells = append(s.cells, next)
}

// finish counts the issued rows that have no answer, and rejects those that are required, and answers that pass their bounds.
func (s *sheet) finish() (blank int) {
	s.checkBounds()
	for _, element := range s.elements {
		asked := s.asked[element.Name]
		for i, key := range asked.keys.keys {
			missing, wasBlank := asked.blankAt[i]
			switch {
			case asked.answered[i]:
			case !element.Required:
				blank++
			case wasBlank:
				missing.problem = "is required, and blank"
				s.cells = append(s.cells, missing)
			default:
				s.cells = append(s.cells, cell{element: element.Name, key: key, problem: "is required, and its row is missing"})
			}
		}
	}
	slices.SortStableFunc(s.cells, func(a, b cell) int { return a.line - b.line })
	return blank
}
