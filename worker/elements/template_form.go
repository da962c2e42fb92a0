package elements

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/model"
)

// templateColumns are a template's own. The identifiers go between the description and the value.
var templateColumns = []string{"element", "description", "value", "unit", "instructions", "template"}

// Template writes a recipient's current template, as xlsx or CSV.
func (s *Service) Template(ctx context.Context, by model.Caller, name, recipient string, format tabular.Format, w io.Writer) error {
	if err := by.Need(model.Admin); err != nil {
		return err
	}
	list, err := s.requests(ctx, name, recipient)
	if err != nil {
		return err
	}
	if len(list) == 0 {
		return model.NotFound("there is no request %q with the recipient %q", name, recipient)
	}
	request := list[0]
	issued, err := readTemplate(ctx, s.ledger.LongPool(), request.Recipients[0].Template)
	if err != nil {
		return err
	}
	form := issued.form()
	if format == tabular.CSV {
		return form.WriteCSV(w)
	}
	form.Instructions = append([]string{"For " + recipient + "."}, request.Instructions...)
	return Refusal(form.WriteXLSX(w))
}

func (t *template) form() writers.Form {
	const before = 2
	identifiers := t.identifiers()
	form := writers.Form{
		Columns: slices.Concat(templateColumns[:before], identifiers, templateColumns[before:]), Answer: before + len(identifiers),
	}
	for i := range identifiers {
		form.Entry = append(form.Entry, before+i)
	}
	for _, element := range t.elements {
		rule := cellRule(element)
		section := writers.FormSection{Rule: rule}
		for _, packed := range t.keys[GroupOf(element)] {
			issued := packed.unpack()
			row, hint := append(make([]string, 0, len(form.Columns)), element.Name, element.Description), rule.Hint
			for _, name := range identifiers {
				value, has := issued.value(name)
				row = append(row, value)
				if has && value == "" {
					hint += " Copy this row for each " + name + "."
				}
			}
			section.Rows = append(section.Rows, append(row, "", element.Unit, hint, t.id))
		}
		form.Sections = append(form.Sections, section)
	}
	return form
}

func cellRule(e model.Element) writers.CellRule {
	rule := writers.CellRule{Type: string(e.Type), Min: e.Min, Max: e.Max, Choices: e.In}
	switch e.Type {
	case model.Number:
		rule.Type, rule.Hint = "numeric", "A number"
	case model.Integer:
		rule.Hint = "A whole number"
	case model.Date:
		rule.Hint = "A date, as YYYY-MM-DD"
	case model.Boolean:
		rule.Type = "text"
		rule.Hint = "yes or no"
		rule.Choices = []string{"yes", "no"}
	case model.Text:
		rule.Hint = "Text"
	}
	if inPercent(e) {
		rule.Type, rule.Hint = "text", rule.Hint+" such as 5 or 5%"
	}
	for _, part := range [][2]string{
		{", in ", e.Unit}, {", at least ", e.Min}, {", at most ", e.Max}, {", one of: ", strings.Join(e.In, ", ")},
		{", at least ", e.AtLeast}, {", at most ", e.AtMost}, {", matching ", e.Pattern},
	} {
		if part[1] != "" {
			rule.Hint += part[0] + part[1]
		}
	}
	rule.Hint += "."
	if e.Required {
		rule.Hint += " Required."
	}
	return rule
}

// instructionsFor puts the request's own words between what it is and how to answer.
func instructionsFor(request model.ElementRequest, own string) []string {
	lines := []string{
		fmt.Sprintf("Request %s, for the period %s. Due: %s.", request.Name, request.Period, cmp.Or(request.Due, "no date set")),
	}
	own = strings.TrimSpace(own)
	if own != "" {
		lines = append(lines, strings.Split(own, "\n")...)
	}
	return append(lines,
		"Put each answer in the value column, in the unit that its row shows.",
		"Leave a value blank if it is not known. Blank is not zero: enter 0 for none.",
		"You may sort whole rows, and add columns with headings of your own. Leave the other cells as they are.",
		"To correct an answer, send the whole sheet again: it replaces all of the earlier one.")
}
