package script_test

import (
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/script"
)

func TestOnlyAPlainGroupingIsKnownToBeDisjoint(t *testing.T) {
	for sql, want := range map[string]bool{
		"SELECT zip, sum(paid), count(*) FROM claims GROUP BY zip ORDER BY 1, 2;":                          true,
		"SELECT left(zip, 3), round(sum(paid) FILTER (WHERE code IN ('2', '3')), 2) FROM c GROUP BY 1":     true,
		"SELECT extract(year FROM day), a_rule(code, kind), sum(paid) FROM c WHERE s = :'s' GROUP BY 1, 2": true,
		"SELECT 'union', sum(paid) FROM c -- or a join":                                                    true,
		"SELECT zip, sum(paid) FROM c GROUP BY ROLLUP (zip)":                                               false,
		"SELECT zip, sum(paid) FROM c GROUP BY 1 UNION ALL SELECT region, sum(paid) FROM c GROUP BY 1":     false,
		"SELECT zip, sum(paid) FROM c GROUP BY 1; SELECT region, sum(paid) FROM c GROUP BY 1":              false,
		"SELECT month, sum(sum(paid)) OVER w FROM c GROUP BY 1 WINDOW w AS (ORDER BY month)":               false,
		"SELECT unnest(ARRAY[zip, region]), sum(paid) FROM c GROUP BY 1":                                   false,
		"SELECT area, sum(paid) FROM c JOIN areas USING (zip) GROUP BY 1":                                  false,
		"SELECT area, sum(paid) FROM c, areas WHERE c.zip = areas.zip GROUP BY 1":                          false,
		"SELECT zip, sum(paid), (SELECT sum(paid) FROM c) FROM c GROUP BY 1":                               false,
		"WITH every AS (TABLE c) SELECT zip, sum(paid) FROM every GROUP BY 1":                              false,
		"SELECT zip, sum(paid) FROM with_subtotals() GROUP BY 1":                                           false,
	} {
		if got := script.IsPlainGrouping(&messages.Pattern{Extract: sql}, []string{"a_rule"}); got != want {
			t.Errorf("%s: got %v", sql, got)
		}
	}
	withSetup := &messages.Pattern{Setup: "CREATE VIEW v AS TABLE c UNION ALL TABLE c", Extract: "SELECT sum(paid) FROM v"}
	if script.IsPlainGrouping(withSetup, nil) {
		t.Error("a view of the pattern's own was taken for a table")
	}
}
