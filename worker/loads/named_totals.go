package loads

import (
	"strings"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// ExpectTotals takes the figures of a transmittal, each as NAME=NUMBER. A run whose own differ is held.
func (g *Guard) ExpectTotals(figures []string, control *mapping.Control) error {
	g.totals = map[string]decimal.Decimal{}
	for _, figure := range figures {
		name, number, _ := strings.Cut(figure, "=")
		if control.Place(name) < 0 {
			names := []string{}
			for _, total := range control.Totals {
				names = append(names, total.Name)
			}
			return model.Invalid("the feed has no control total %.64q; under control.totals it has %q", name, names)
		}
		amount, err := decimal.NewFromString(number)
		if _, repeated := g.totals[name]; err != nil || repeated || strings.ContainsAny(number, "eE") {
			return model.Invalid(
				"an expected total is NAME=NUMBER, once for each name, with a plain number such as -1234.50; got %.99q",
				figure,
			)
		}
		g.totals[name] = amount
	}
	return nil
}

// judgeNamedTotals reports each, and holds the run for each that is not what the caller or the trailer states.
func (e *execution) judgeNamedTotals(totals []mapping.NamedSums) {
	for _, sums := range totals {
		read := sums.Read()
		spell := func(amount decimal.Decimal) string { return amount.StringFixed(sums.Decimals()) }
		refused := sums.Refused.Amount()
		e.run.Control.Totals = append(e.run.Control.Totals, model.NamedTotal{
			Name: sums.Name, Read: spell(read), Loaded: spell(sums.Accepted.Amount().Sub(refused)),
			Filtered: spell(sums.Filtered.Amount()), Rejected: spell(sums.Rejected.Amount().Add(refused)),
		})
		compare := func(source string, stated decimal.Decimal) {
			if !stated.Equal(read) {
				e.hold("the control total %s is not %s", sums.Name, source)
				e.detail(sums.Name, []string{writers.Grouped(spell(read)), "was read, and", source, "is", writers.Grouped(stated.String())})
			}
		}
		if expected, given := e.spec.Guard.totals[sums.Name]; given {
			compare("what was expected", expected)
		}
		if sums.Stated != nil && !e.run.Corrections {
			compare("what the trailer states", *sums.Stated)
		}
	}
}
