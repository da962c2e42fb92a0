package combine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
)

// role is how a column is combined.
type role int

const (
	undeclared role = iota
	key
	sum
	largest
	smallest
	ratio
)

// column is one of the pattern's columns, or a ratio that only the combination has.
type column struct {
	messages.Column
	role role
	// isReturned is false for a ratio that the query does not return.
	isReturned bool
	// numerator and denominator are the places of a ratio's parts, and places its decimal places.
	numerator, denominator, places int
	// unfit says why a declared column is left out.
	unfit string
}

func (c *column) isKept() bool   { return c.role != undeclared && c.unfit == "" }
func (c *column) isFigure() bool { return c.isKept() && c.role != key }

// isGiven reports a figure that comes from the carriers' values of it. A ratio comes from its parts.
func (c *column) isGiven() bool { return c.isFigure() && c.role != ratio }

// plan says how one result set is combined. Its columns start with the pattern's, in their order.
type plan struct {
	set     int
	spec    messages.ResultSpec
	columns []column
	options Options
}

func planSets(parts []Part, options Options) ([]*plan, error) {
	first := parts[0]
	sameName := func(a, b messages.Column) bool { return a.Name == b.Name }
	sameColumns := func(a, b messages.ResultSet) bool { return slices.EqualFunc(a.Columns, b.Columns, sameName) }
	for _, part := range parts {
		if !slices.EqualFunc(part.Sets, first.Sets, sameColumns) {
			return nil, fmt.Errorf("cannot combine: %s and %s returned different columns", first.Org, part.Org)
		}
	}
	var plans []*plan
	for i, set := range first.Sets {
		p := &plan{set: i, spec: set.ResultSpec, options: options}
		for place := range set.Columns {
			p.columns = append(p.columns, column{Column: commonColumn(parts, i, place), isReturned: true})
		}
		if err := p.assignRoles(); err != nil {
			return nil, fmt.Errorf("cannot combine result set %d: %w", i+1, err)
		}
		plans = append(plans, p)
	}
	return plans, nil
}

// commonColumn has a type that holds every carrier's values.
func commonColumn(parts []Part, set, place int) messages.Column {
	common := parts[0].Sets[set].Columns[place]
	for _, part := range parts {
		other := part.Sets[set].Columns[place]
		switch {
		case other.Type == common.Type:
		case other.IsNumber() && common.IsNumber():
			common.Type = "numeric"
		default:
			common.Type = "text"
		}
	}
	return common
}

func (p *plan) place(name string) int {
	return slices.IndexFunc(p.columns, func(c column) bool { return c.Name == name })
}

func (p *plan) assignRoles() error {
	spec := p.spec
	if len(spec.Additive)+len(spec.Max)+len(spec.Min) == 0 {
		return errors.New("the pattern declares no additive column for it under results, and no max or min")
	}
	if err := spec.Check(); err != nil {
		return err
	}
	// Keys come last, since a column that is also listed as additive is a key.
	for _, declared := range []struct {
		role  role
		names []string
	}{{sum, spec.Additive}, {largest, spec.Max}, {smallest, spec.Min}, {key, spec.Keys}} {
		for _, name := range declared.names {
			if p.place(name) < 0 {
				return fmt.Errorf("it has no column %q", name)
			}
			p.columns[p.place(name)].role = declared.role
		}
	}
	for _, name := range spec.RatioNames() {
		p.addRatio(name, spec.Ratios[name])
	}
	for i := range p.columns {
		c := &p.columns[i]
		isExtreme := c.role == largest || c.role == smallest
		switch {
		case c.role == sum:
			c.Type = "numeric"
		case isExtreme && p.options.WithoutExtremes:
			c.unfit = "it is one carrier's own value"
		case isExtreme && !hasKnownOrder(c.Column):
			c.unfit = "only Postgres can put values of type " + c.Type + " in order"
		}
	}
	return nil
}

// hasKnownOrder reports a type whose values can be compared as numbers, or byte by byte.
func hasKnownOrder(c messages.Column) bool {
	isOrdered := func(prefix string) bool { return strings.HasPrefix(c.Type, prefix) }
	orderedAsText := slices.ContainsFunc([]string{"date", "timestamp", "text", "character", "boolean"}, isOrdered)
	return c.IsNumber() || orderedAsText && !strings.HasSuffix(c.Type, "[]") && !strings.HasSuffix(c.Type, "range")
}

func (p *plan) countFigures() (count int) {
	for i := range p.columns {
		if p.columns[i].isFigure() {
			count++
		}
	}
	return count
}

func (p *plan) dropped() (names []string) {
	for _, c := range p.columns {
		if c.unfit != "" {
			names = append(names, fmt.Sprintf("%s (%s)", c.Name, c.unfit))
		} else if c.role == undeclared {
			names = append(names, c.Name)
		}
	}
	return names
}

// combinedSpec names only columns that the combination has.
func (p *plan) combinedSpec() messages.ResultSpec {
	return messages.ResultSpec{Name: p.spec.Name, Keys: p.spec.Keys, Additive: p.spec.Additive}
}

func (p *plan) combinedColumns() (columns []messages.Column) {
	for _, c := range p.columns {
		if c.isKept() {
			columns = append(columns, c.Column)
		}
	}
	columns = append(columns, messages.Column{Name: freeName("carriers", columns), Type: "integer"})
	return append(columns, messages.Column{Name: freeName("incomplete", columns), Type: "text"})
}

// freeName adds underscores to a name until none of the columns has it.
func freeName(name string, columns []messages.Column) string {
	for slices.ContainsFunc(columns, func(c messages.Column) bool { return c.Name == name }) {
		name += "_"
	}
	return name
}
