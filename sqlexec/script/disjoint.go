package script

import (
	"slices"

	"github.com/datacall/datacall/messages"
)

// overlapWords can each bring a record into more than one row.
var overlapWords = []string{"select", "table", "values", "join", "union", "over", "rollup", "cube", "grouping"}

// plainCalls are the keywords and types that may stand before a parenthesis, and the common functions that return one value.
var plainCalls = []string{
	"select", "where", "and", "or", "not", "in", "any", "by", "having", "when", "then", "else", "between", "distinct", "filter",
	"cast", "numeric", "decimal", "count", "sum", "avg", "min", "max", "coalesce", "nullif", "greatest", "least", "abs", "round",
	"trunc", "floor", "ceil", "left", "right", "substr", "substring", "upper", "lower", "trim", "extract", "date_part", "date_trunc",
	"make_date", "to_char",
}

// IsPlainGrouping reports a pattern whose text shows that no record counts in two rows. It is one query of one table, with no
// subquery, window or subtotal. It may call the common functions, and the rules, which must each return one value.
func IsPlainGrouping(p *messages.Pattern, rules []string) bool {
	statements := slices.DeleteFunc(Statements(p, Site{}), func(s Statement) bool { return s.Script == Explain })
	if len(statements) != 1 {
		return false
	}
	called, _ := statements[0].Functions()
	for _, name := range called {
		if !slices.Contains(plainCalls, name) && !slices.Contains(rules, name) {
			return false
		}
	}
	code := appendCode(nil, statements[0].Text, 0, 0)
	overlaps := func(t token) bool { return t.is(overlapWords...) }
	return code.at(0).is("select") && !slices.ContainsFunc(code[1:], overlaps) && code.hasOneSource()
}

// hasOneSource reports a query with no comma in its FROM clause.
func (p phrase) hasOneSource() bool {
	depth, inFrom := 0, false
	for _, t := range p {
		switch {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case depth > 0:
		case t.is(",") && inFrom:
			return false
		case t.is("from", "group", "order"):
			inFrom = t.is("from")
		}
	}
	return true
}
