package mapping

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/shopspring/decimal"
)

const maxNamedTotals = 32

// totalName is compiled when it is needed, since that takes a tenth of the program's start-up.
var totalName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\pL[\pL\pN_ -]{0,62}$`) })

// NamedTotal is one line of a transmittal.
type NamedTotal struct {
	Name string `yaml:"name"`
	// Sum is a numeric field. Without one, the total counts records.
	Sum string `yaml:"sum,omitempty"`
	// Where limits it to the records in which each of these fields has one of its values.
	Where map[string]Names `yaml:"where,omitempty"`
}

// NamedSums are the sums of a [NamedTotal], by what became of the records.
type NamedSums struct {
	Name string
	Sums
	// Stated is what the file's trailers say, or nil.
	Stated *decimal.Decimal
}

// namedTotal is a [NamedTotal], compiled.
type namedTotal struct {
	// sum is nil for a count.
	sum   anyRowField
	where []codeFilter
	// stated is its column in a trailer, if it has one.
	stated *variable
}

type codeFilter struct {
	field anyRowField
	codes []string
}

// anyRowField is a field of the whole record, or else its variables in the rows that have it.
type anyRowField []*variable

func (f anyRowField) valueIn(r *record) []byte {
	for _, v := range f {
		if value := r.values[v.index]; value != nil {
			return value
		}
	}
	return nil
}

func (c *compiler) findInAnyRow(name string) (field anyRowField, err error) {
	for _, row := range c.rows {
		if v := row.found[name]; v != nil && !c.record.declares(name) {
			field = append(field, v)
		}
	}
	if len(field) == 0 {
		v, err := c.find(c.record, name)
		if err != nil || v == nil {
			return nil, err
		}
		field = append(field, v)
	}
	for i, v := range field {
		// An expression is not evaluated for a record that is filtered out, which the total must count too.
		if len(v.gates) > 0 && v.sql != "" {
			field[i] = v.inputs[name]
		}
		if field[i] == nil {
			return nil, wrong("a control total cannot go by %s, which is computed only for the records that are selected", name)
		}
		field[i].wanted = true
	}
	return field, nil
}

func (c *compiler) compileNamedTotals() error {
	if len(c.Control.Totals) > maxNamedTotals {
		return wrong("control.totals can have at most %d", maxNamedTotals)
	}
	for i, total := range c.Control.Totals {
		if !totalName().MatchString(total.Name) || c.Control.Place(total.Name) != i {
			return wrong(
				"each of control.totals needs a name of its own, of letters, digits, spaces, _ and -, and %.64q is none",
				total.Name,
			)
		}
		compiled, err := c.compileNamedTotal(total)
		if err != nil {
			return err
		}
		c.named = append(c.named, compiled)
		c.Totals.Named = append(c.Totals.Named, NamedSums{Name: total.Name})
	}
	return c.compileStatedTotals()
}

// Place is that of the total with this name, or -1.
func (c *Control) Place(name string) int {
	return slices.IndexFunc(c.Totals, func(total NamedTotal) bool { return total.Name == name })
}

func (c *compiler) compileNamedTotal(total NamedTotal) (compiled namedTotal, err error) {
	if total.Sum != "" {
		compiled.sum, err = c.findInAnyRow(total.Sum)
		if err != nil {
			return compiled, err
		}
		if len(compiled.sum) == 0 || slices.ContainsFunc(compiled.sum, func(v *variable) bool { return !v.isNumber() }) {
			return compiled, wrong(
				"the control total %s must sum a field or column with a numeric type, and %q is none",
				total.Name,
				total.Sum,
			)
		}
	}
	for _, name := range sortedKeys(total.Where) {
		field, err := c.findInAnyRow(name)
		if err != nil {
			return compiled, err
		}
		if len(field) == 0 || len(total.Where[name]) == 0 {
			return compiled, wrong(
				"the where of the control total %s must give values of a field or column, and %q has none",
				total.Name,
				name,
			)
		}
		compiled.where = append(compiled.where, codeFilter{field, total.Where[name]})
	}
	return compiled, nil
}

// compileStatedTotals reads a trailer's sum as the field that it adds up is read.
func (c *compiler) compileStatedTotals() (err error) {
	if c.Control.Trailer == nil {
		return nil
	}
	columns := c.Control.Trailer.Totals
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		place := c.Control.Place(name)
		if place < 0 {
			return wrong("control.trailer names the total %q, which control.totals lacks", name)
		}
		field := Field{Type: "numeric", Required: true, ValueOptions: c.declared(c.Control.Totals[place].Sum).ValueOptions}
		c.named[place].stated, err = c.define(newScope(nil, nil, nil), columns[name], field, false)
		if err != nil {
			return err
		}
	}
	return nil
}

// declared is a field as the record declares it, or else as the first row does.
func (m *Mapping) declared(name string) Field {
	for _, row := range append([]Row{m.Row}, m.Rows...) {
		if field, ok := row.Fields[name]; ok {
			return field
		}
	}
	return Field{}
}

var countedOnce = []byte("1")

// amountIn is what a record adds, or nil.
func (t *namedTotal) amountIn(r *record) []byte {
	for _, filter := range t.where {
		value := filter.field.valueIn(r)
		if !slices.ContainsFunc(filter.codes, func(code string) bool { return code == string(value) }) {
			return nil
		}
	}
	if t.sum == nil {
		return countedOnce
	}
	return t.sum.valueIn(r)
}

// tally adds a record to one kind of sum, of the control amount and of each named total.
// It leaves those amounts in p.amounts, with commas between them.
func (p *Program) tally(r *record, kind func(*Sums) *Total) {
	amount := p.amountOf(r)
	kind(&p.Totals.Sums).add(amount)
	p.amounts = append(p.amounts[:0], amount...)
	for i := range p.named {
		p.amounts = append(p.amounts, ',')
		if amount := p.named[i].amountIn(r); amount != nil {
			kind(&p.Totals.Named[i].Sums).add(amount)
			p.amounts = append(p.amounts, amount...)
		}
	}
}

func accepted(s *Sums) *Total { return &s.Accepted }
func rejected(s *Sums) *Total { return &s.Rejected }
func filtered(s *Sums) *Total { return &s.Filtered }

// refuse takes the amounts that [Program.tally] left, of a record that the write has rejected.
func (t *Totals) refuse(amounts []byte) {
	each := bytes.Split(amounts, []byte(","))
	t.Refused.add(orNull(each[0]))
	for i, amount := range each[1:] {
		if len(amount) > 0 {
			t.Named[i].Refused.add(amount)
		}
	}
}
