package script

import (
	"slices"
	"strings"
)

// fromIsNoSource are the functions that have FROM among their arguments.
var fromIsNoSource = []string{"extract", "substring", "trim", "overlay"}

// Tables goes by the text alone. It returns the tables of the base schema that the statement surely reads, the
// names that it gives to tables and queries of its own, and all its names. Unlike [Statement.Sources], it errs towards too few.
func (s Statement) Tables(baseSchema string) (read, defined, names []string) {
	code := appendCode(nil, s.Text, 0, 0)
	// opened has the word before each parenthesis that is open.
	var opened []token
	for i, t := range code {
		next, end := code.nameAt(code.skip(i+1, "only", "if", "not", "exists"))
		switch {
		case t.is("("):
			opened = append(opened, code.at(i-1))
		case t.is(")") && len(opened) > 0:
			if before := opened[len(opened)-1]; before.isName() && code.at(i+1).is("as") && code.at(i+2).is("(", "materialized", "not") {
				defined = append(defined, before.name())
			}
			opened = opened[:len(opened)-1]
		case t.is("table", "view", "into", "temp", "temporary") && i > 0:
			defined = append(defined, next.Object)
		case t.is("from", "join"):
			isArgument := len(opened) > 0 && opened[len(opened)-1].is(fromIsNoSource...) || code.at(i-1).is("distinct")
			isTable := next.Object != "" && !code.at(end).is("(") && !code.at(i+1).is("lateral", "rows")
			isBase := next.Schema == baseSchema || next.Schema == "" && !strings.HasPrefix(next.Object, "pg_")
			if isTable && isBase && !isArgument {
				read = append(read, next.Object)
			}
		case t.isName() && code.at(i+1).is("as") && code.at(i+2).is("(", "materialized", "not"):
			defined = append(defined, t.name())
		}
		if t.isName() {
			names = append(names, t.name())
		}
	}
	slices.Sort(names)
	return read, defined, slices.Compact(names)
}
