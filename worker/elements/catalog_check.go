package elements

import (
	"errors"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// check looks at an element alone, and gives its identifiers and scale their usual spelling.
func (spelled entry) check(e *model.Element, found *Problems) {
	refuse := func(wrong bool, key, problem string) {
		if wrong {
			found.Add("%s: %s", spelled.placeOf(key), problem)
		}
	}
	found.Check(spelled.placeOf("name"), CheckColumnName(e.Name))
	for i, identifier := range e.Identifiers {
		e.Identifiers[i] = strings.ToLower(identifier)
		found.Check(spelled.placeOf("identifiers"), CheckColumnName(e.Identifiers[i], templateColumns...))
		refuse(slices.Contains(e.Identifiers[:i], e.Identifiers[i]), "identifiers", identifier+" is there twice")
	}
	if PostgresTypes[e.Type] == "" {
		return
	}
	numeric, ordered := isNumeric(*e), isNumeric(*e) || e.Type == model.Date
	if scale, err := decimal.NewFromString(e.Scale); err == nil {
		e.Scale = scale.String()
		refuse(!scale.IsPositive() || !numeric, "scale", "a scale is above zero, and only for a number")
	}
	refuse(writers.LooksLikeFormula(e.Unit), "unit", "a spreadsheet would take it for a formula")
	refuse(!ordered && e.Min != "", "min", "only a number or a date has one")
	refuse(!ordered && e.Max != "", "max", "only a number or a date has one")
	refuse(e.ValidTo != "" && e.ValidTo < e.ValidFrom, "valid_to", "it is before valid_from")
	combines := map[model.Combination]bool{"": true, model.Sum: numeric, model.Least: ordered, model.Greatest: ordered}
	aligns := map[model.Combination]bool{"": true, model.Sum: numeric, model.Last: true}
	refuse(!combines[e.Combine], "combine", "use sum for a number, or min or max for a number or a date")
	refuse(!aligns[e.OverTime], "over_time", "use sum for a number, or last")
	_, err := newChecker(*e)
	if wrong, ok := errors.AsType[*mapping.Error](err); ok {
		refuse(true, wrong.Setting, wrong.Reason)
	} else {
		found.Check(spelled.place, err)
	}
	if e.Formula != "" {
		inputs, err := FormulaInputs(e.Formula)
		found.Check(spelled.placeOf("formula"), err)
		refuse(err == nil && len(inputs) == 0, "formula", "it names no element")
		refuse(e.Type != model.Number, "type", "a formula gives a number")
		for _, key := range []string{"identifiers", "min", "max", "at_least", "at_most", "pattern", "in", "combine", "over_time"} {
			refuse(len(spelled.settings[key].field.Text)+len(spelled.settings[key].items) > 0, key,
				"a formula has none: it is calculated for each row that is delivered")
		}
	}
}
