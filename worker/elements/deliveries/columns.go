package deliveries

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/model"
)

// column is an element's or a formula's.
type column struct {
	model.DeliveredColumn
	description string
	// sql calculates a formula from the row's other columns, and is empty for an element.
	sql string
}

// columns are those of a table that has these elements, with the formulas that they allow.
func (p *plan) columns(collected []string) (columns []column, err error) {
	for _, name := range collected {
		columns = append(columns, p.elementColumn(name))
	}
	formulas := p.Formulas
	if formulas == nil {
		formulas = slices.DeleteFunc(p.catalog.Names(), func(name string) bool { return p.catalog.Latest(name).Formula == "" })
	}
	for _, name := range formulas {
		calculated, err := p.formulaColumn(name, collected)
		if err != nil {
			return nil, model.Invalid("the formula %s %v", name, err)
		}
		if calculated.sql != "" && !slices.ContainsFunc(columns, func(c column) bool { return c.Name == name }) {
			columns = append(columns, calculated)
		}
	}
	return columns, p.checkWidth(len(columns))
}

func (p *plan) newColumn(name string, versions map[int]bool) column {
	latest := p.catalog.Latest(name)
	c := column{description: latest.Description, DeliveredColumn: model.DeliveredColumn{
		Name: name, Type: elements.PostgresTypes[latest.Type], Unit: latest.Unit, Combine: latest.Combine, OverTime: latest.OverTime,
		Versions: []model.Element{},
	}}
	for _, version := range slices.Sorted(maps.Keys(versions)) {
		c.Versions = append(c.Versions, p.catalog[name][version-1])
	}
	return c
}

func (p *plan) elementColumn(name string) column {
	versions := map[int]bool{}
	for _, from := range p.sources {
		if version, has := from.versions[name]; has {
			versions[version] = true
		}
	}
	c := p.newColumn(name, versions)
	// Whole dollars are not whole thousands.
	latest := p.catalog.Latest(name)
	if latest.Type == model.Integer && slices.ContainsFunc(p.catalog[name], func(version model.Element) bool {
		return version.Type != latest.Type || elements.ScaleOf(version) != elements.ScaleOf(latest)
	}) {
		c.Type = elements.PostgresTypes[model.Number]
	}
	return c
}

var errNoInput = errors.New("an input has no values")

// formulaColumn has no sql if the formula's inputs are not all there in any one period. It is null in the periods that lack one.
func (p *plan) formulaColumn(name string, collected []string) (column, error) {
	versions := map[int]bool{}
	inputs := map[string]bool{}
	periodsOf := map[string][]string{}
	for i, during := range p.periods {
		var read []string
		var inBaseUnits func(string) (string, error)
		inBaseUnits = func(input string) (string, error) {
			if latest := p.catalog.Latest(input); latest.Formula == "" {
				if !p.present[i][input] || !slices.Contains(collected, input) {
					return "", errNoInput
				}
				read = append(read, input)
				return fmt.Sprintf("(%s * %s::numeric)", sqltext.Name(input), elements.ScaleOf(latest)), nil
			}
			version, err := p.catalog.During(input, during)
			if err != nil {
				return "", errNoInput
			}
			return elements.FormulaSQL(version.Formula, inBaseUnits)
		}
		sql, err := inBaseUnits(name)
		if errors.Is(err, errNoInput) {
			continue
		} else if err != nil {
			return column{}, err
		}
		version, _ := p.catalog.During(name, during) // It has just been found.
		versions[version.Version], periodsOf[sql] = true, append(periodsOf[sql], sqltext.Text(during.Label))
		for _, input := range read {
			inputs[input] = true
		}
	}
	c := p.newColumn(name, versions)
	c.Inputs = slices.Sorted(maps.Keys(inputs))
	for _, sql := range slices.Sorted(maps.Keys(periodsOf)) {
		c.sql += fmt.Sprintf(" WHEN period IN (%s) THEN %s", strings.Join(periodsOf[sql], ", "), sql)
	}
	if c.sql != "" {
		c.sql = inUnit("CASE"+c.sql+" END", elements.ScaleOf(p.catalog.Latest(name))+"::numeric")
	}
	return c, nil
}

// inUnit divides by a scale. Postgres alone would keep only about 16 digits of the quotient.
func inUnit(amount, scale string) string {
	return fmt.Sprintf("trim_scale(round(%s, 30) / %s)", amount, scale)
}

// noteAbsences says which of the columns that were to be expected are empty or missing.
func (p *plan) noteAbsences(columns []column) {
	has := map[string]bool{}
	for _, c := range columns {
		has[c.Name] = true
		if len(c.Versions) == 0 {
			p.notes = append(p.notes, c.Name+" has no values")
		}
	}
	for _, name := range p.catalog.Names() {
		formula := p.catalog.Latest(name).Formula
		if formula == "" || has[name] {
			continue
		}
		inputs, _ := elements.FormulaInputs(formula) // The catalog checked it.
		if slices.Contains(p.Formulas, name) ||
			p.Formulas == nil && !slices.ContainsFunc(inputs, func(input string) bool { return !has[input] }) {
			p.notes = append(p.notes,
				fmt.Sprintf("%s is left out: in none of the periods is it valid, with values for all of %s", name,
					strings.Join(inputs, ", ")))
		}
	}
}
