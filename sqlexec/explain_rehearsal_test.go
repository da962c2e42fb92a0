package sqlexec

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/session"
)

func TestARehearsalParsesEachExplainQuery(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	for explain, problem := range map[string]string{
		"SELECT * FROM records -- all of them":                        "",
		"SELECT state, premium FROM records":                          `explain, statement 2, line 1: column "tableoid" does not exist`,
		"SELECT tableoid, ctid, premium FROM records":                 `column "state" does not exist`,
		"SELECT *,\nnothing FROM records":                             `line 2: column "nothing" does not exist`,
		"SELECT tableoid, ctid, state, vin FROM personal_auto_policy": "permission denied",
		"SELECT * FROM records; SELECT 1":                             "must be one query",
		"SELECT * INTO kept FROM records":                             "must be one query",
	} {
		p := &messages.Pattern{
			Setup:   "CREATE TEMP VIEW records AS SELECT tableoid, ctid, state, premium_amount AS premium FROM personal_auto_policy",
			Extract: "SELECT 1; SELECT state, sum(premium) AS premium FROM records GROUP BY 1",
			Results: []messages.ResultSpec{{}, {Keys: []string{"state"}, Explain: explain}},
		}
		report, err := f.Describe(t.Context(), p, nil)
		if err != nil {
			t.Fatal(err)
		}
		found := fmt.Sprint(report.Problems)
		if report.OK() != (problem == "") || !strings.Contains(found, problem) {
			t.Errorf("%s: got %s, want %q", explain, found, problem)
		}
		if problem == "" && (len(report.Sets) != 2 || !slices.Contains(report.Columns, "personal_auto_policy.premium_amount")) {
			t.Errorf("it returns %v, and reads %v", report.Sets, report.Columns)
		}
	}
}
