package patterns_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/script"
)

// wantExplained adds up each explain query for all rows at once, and compares every figure with the report's.
func (s store) wantExplained(name string, args messages.Arguments) {
	s.t.Helper()
	pattern := s.pattern(name)
	extracts := slices.DeleteFunc(
		script.Statements(pattern, script.Site{}),
		func(each script.Statement) bool { return each.Script != script.Extract },
	)
	var checks []string
	for i, spec := range pattern.Results {
		var totals, differences []string
		for _, column := range spec.Additive {
			total := "sum(%[1]s) AS %[1]s"
			if column == "occurrences" {
				total = "count(DISTINCT %[1]s) AS %[1]s"
			}
			totals = append(totals, fmt.Sprintf(total, column))
			differences = append(differences, fmt.Sprintf("abs(coalesce(r.%[1]s, 0) - coalesce(e.%[1]s, 0)) > 0.0050001", column))
		}
		const checkSQL = `SELECT count(r.row) >= 3, count(*) FILTER (WHERE %[1]s)
			FROM (SELECT ROW(%[2]s)::text AS row, * FROM (%[3]s) AS report) AS r
			FULL JOIN (SELECT ROW(%[2]s)::text AS row, %[4]s FROM (%[5]s) AS explained GROUP BY 1) AS e USING (row)`
		keys := strings.Join(spec.Keys, ", ")
		checks = append(
			checks,
			fmt.Sprintf(checkSQL, strings.Join(differences, " OR "), keys, extracts[i].Text, strings.Join(totals, ", "), spec.Explain),
		)
	}
	pattern.Extract, pattern.Results = strings.Join(checks, ";"), nil
	var got report
	_, err := s.sandbox.Run(s.t.Context(), pattern, args, &got)
	must(s.t, err)
	if want := slices.Repeat([]string{"t,0"}, len(checks)); len(checks) == 0 || !slices.Equal(got.rows, want) {
		s.t.Errorf("%s %v: whether each set has rows, and how many differ from their explanations: %v", name, args, got.rows)
	}
}

func TestEveryFigureEqualsItsExplanation(t *testing.T) {
	t.Parallel()
	s := newStore(t, "homeowners", "market")
	s.load(sample.Book{Seed: 17, Transactions: 4000, Varied: true})
	s.load(sample.Book{Line: sample.Homeowners, Seed: 18, Transactions: 3000, Varied: true})
	s.loadMarket(sample.Market{Seed: 19, Terms: 3000})
	for _, narrowed := range []messages.Arguments{nil, {"company": "9998"}} {
		for _, name := range []string{"auto-coverage", "auto-territory", "homeowners-forms"} {
			s.wantExplained(name, with(messages.Arguments{"from": "2023-05-01", "to": "2025-01-01", "valued": "2025-06-30"}, narrowed))
		}
		s.wantExplained("homeowners-market", with(messages.Arguments{"year": "2024", "valued": "2025-02-15"}, narrowed))
		s.wantExplained("catastrophe-claims", with(messages.Arguments{"event": "HAIL24", "as_of": "2024-08-15"}, narrowed))
		s.wantExplained("loss-triangle", with(messages.Arguments{"line": "homeowners", "valued": "2025-12-31"}, narrowed))
	}
}
