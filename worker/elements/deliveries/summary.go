package deliveries

import (
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/model"
)

func (p *plan) summaryColumns() ([]column, error) {
	combinable := p.combinable()
	if len(combinable) == 0 {
		return nil, model.Invalid("summaries: none of the elements says how to combine its values: give them combine: sum, min or max")
	}
	others := slices.DeleteFunc(slices.Clone(p.elements), func(name string) bool { return slices.Contains(combinable, name) })
	if len(others) > 0 {
		p.notes = append(p.notes, "the summaries leave out the elements that have no combine: "+strings.Join(others, ", "))
	}
	return p.columns(combinable)
}

// summarize combines the elements. Formulas are calculated afresh from that, so a ratio is one of totals.
func (p *plan) summarize(of deliveredTable, by []string) string {
	var keys, values []string
	for _, key := range slices.Concat(elements.PeriodColumns, by) {
		keys = append(keys, sqltext.Name(key))
	}
	for _, name := range p.combinable() {
		values = append(values, fmt.Sprintf("%s(%s) AS %[2]s", p.catalog.Latest(name).Combine, sqltext.Name(name)))
	}
	return fmt.Sprintf("SELECT %s, %s FROM %s GROUP BY %[1]s", strings.Join(keys, ", "), strings.Join(values, ", "), of.sql())
}

// combinable are the elements that say how to combine across identifiers.
func (p *plan) combinable() (names []string) {
	for _, name := range p.elements {
		if p.catalog.Latest(name).Combine != "" {
			names = append(names, name)
		}
	}
	return names
}
