package mapping

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/hds"
)

func (v *variable) needs() []*variable { return slices.Concat(v.gates, v.madeFrom) }

func (v *variable) column() string { return fmt.Sprintf(`"#%d"`, v.index) }

// sqlType has no modifier, since the value fits already. Types of the carrier's own are text to an expression.
func (v *variable) sqlType() string {
	match := builtinType.FindStringSubmatch(v.valueType)
	switch {
	case match == nil:
		return "text"
	case match[1] == "char" || match[1] == "character":
		return "bpchar"
	}
	return match[1] + match[4]
}

// query evaluates the first count expressions. Each sees only its own inputs, under
// its own names for them. Within a CASE, Postgres refuses a function that returns a set.
func (e *evaluator) query(count int) string {
	arrays, columns := []string{"generate_series(1, $1::integer)"}, []string{`"#record"`}
	for i, v := range e.sent {
		arrays, columns = append(arrays, fmt.Sprintf("unnest($%d::%s[])", i+2, v.sqlType())), append(columns, v.column())
	}
	var results []string
	from := fmt.Sprintf("ROWS FROM (%s) AS records (%s)", strings.Join(arrays, ", "), strings.Join(columns, ", "))
	for _, v := range e.computed[:count] {
		var inputs []string
		for _, name := range sortedKeys(v.inputs) {
			inputs = append(inputs, v.inputs[name].column()+" AS "+pgx.Identifier{name}.Sanitize())
		}
		gates, value := []string{"true"}, "(\n"+v.sql+"\n)"
		for _, gate := range v.gates {
			gates = append(gates, gate.column())
		}
		if v.condition {
			value = "(" + value + " AND true)"
		} else if v.fallback != nil {
			value = "coalesce(" + value + ", " + hds.QuoteLiteral(string(v.fallback)) + ")"
		}
		// An expression that others read is fenced, so that it is not evaluated again for each.
		fence := ""
		if slices.ContainsFunc(e.computed, func(other *variable) bool { return slices.Contains(other.needs(), v) }) {
			fence = " OFFSET 0"
		}
		from += fmt.Sprintf(", LATERAL (SELECT CASE WHEN %s THEN %s END AS %s FROM (SELECT %s) AS record%s) AS \"#step%d\"",
			strings.Join(gates, " AND "), value, v.column(), strings.Join(inputs, ", "), fence, v.index)
		results = append(results, v.column())
	}
	return "SELECT " + strings.Join(results, ", ") + " FROM " + from
}
