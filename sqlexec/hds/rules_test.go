package hds_test

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/hds"
)

const withRules = "&search_path=openidl_ep,openidl_base"

func TestEveryWorkedExample(t *testing.T) {
	conn := localtest.Connect(t, localtest.NewHDS(t).RehearsalURL+withRules)
	for _, rule := range hds.Rules() {
		var signature string
		must(t, conn.QueryRow(t.Context(), `SELECT format('%s(%s) returns %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid))
			FROM pg_proc WHERE oid = $1::text::regproc AND provolatile = 'i' AND proparallel = 's'`, rule.Function).Scan(&signature))
		if signature != rule.Signature || rule.Wording == "" || len(rule.Examples) == 0 {
			t.Errorf("%s lacks wording or examples, or its signature should be %s", rule.ID, signature)
		}
		for _, example := range rule.Examples {
			var got string
			must(t, conn.QueryRow(t.Context(), "SELECT ("+example.SQL+")::text").Scan(&got))
			if got != example.Want {
				t.Errorf("%s: %s: got %s, want %s", rule.ID, example.Description, got, example.Want)
			}
		}
	}
}

func TestThePlannerInlinesEveryRule(t *testing.T) {
	db := localtest.NewHDS(t)
	columnOfType := map[string]string{"date": "accounting_date", "numeric": "premium_amount", "text": "coverage_code", "integer": "months_covered"}
	argumentType := regexp.MustCompile(` (\w+)[,)]`)
	for _, rule := range hds.Rules() {
		var arguments []string
		for _, match := range argumentType.FindAllStringSubmatch(rule.Signature, -1) {
			arguments = append(arguments, columnOfType[match[1]])
		}
		plan := localtest.Value[string](t, db.PatternURL, fmt.Sprintf(
			"EXPLAIN (VERBOSE, FORMAT JSON) SELECT openidl_ep.%s(%s) FROM openidl_base.personal_auto_policy", rule.Function, strings.Join(arguments, ", ")))
		if strings.Contains(strings.ReplaceAll(plan, "openidl_ep.refuse_zero_months", ""), "openidl_ep.") {
			t.Errorf("%s is not inlined:\n%s", rule.ID, plan)
		}
	}
}

func TestRulesIgnoreTheSearchPath(t *testing.T) {
	conn := localtest.Connect(t, localtest.NewHDS(t).PatternURL)
	_, err := conn.Exec(t.Context(), `BEGIN; SET search_path = openidl_ep, pg_catalog;
		CREATE FUNCTION date_part(text, date) RETURNS float8 RETURN 0;
		CREATE FUNCTION round(numeric, int) RETURNS numeric RETURN 0`)
	must(t, err)
	var earned string
	must(t, conn.QueryRow(t.Context(), `SELECT earned_premium('1', 600, 6, '2000-03-15', '2000-09-15', '2000-01-01', '2001-01-01')::text`).Scan(&earned))
	if earned != "600" {
		t.Errorf("earned %s, want 600", earned)
	}
}

func TestAMissingValueGivesNullNotAFigure(t *testing.T) {
	url := localtest.NewHDS(t).PatternURL + withRules
	for _, call := range []string{
		`months_in_window(NULL, '2000-09-15', '2000-01-01', '2001-01-01')`,
		`car_years('1', 1, '2000-03-15', NULL, '2000-01-01', '2001-01-01')`,
		`earned_premium(NULL, 600, 6, '2000-03-15', '2000-09-15', '2000-01-01', '2001-01-01')`,
		`written_premium('1', 600, NULL, '2000-01-01', '2001-01-01')`,
		`incurred_loss('3', 500, '2000-01-01', NULL, '2000-01-01', '2001-01-01', '2000-12-31')`,
	} {
		if !localtest.Value[bool](t, url, "SELECT "+call+" IS NULL") {
			t.Errorf("%s is not null", call)
		}
	}
}

// A few cents over terms that share factors often add up to exactly half a cent.
func TestRoundedSumsAgreeWithExactFractions(t *testing.T) {
	conn := localtest.Connect(t, localtest.NewHDS(t).PatternURL+withRules)
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		cents := rapid.SliceOfN(rapid.Int64Range(-9, 9), 3, 3).Draw(t, "cents")
		months := rapid.SliceOfN(rapid.SampledFrom([]int64{3, 6, 12}), 3, 3).Draw(t, "months")
		exact := new(big.Rat)
		for i := range cents {
			exact.Add(exact, big.NewRat(cents[i], 100*months[i]))
		}
		var agrees bool
		err := conn.QueryRow(ctx, `
			SELECT round_amount(sum(earned_premium('1', cents * 0.01, months, '2000-12-15', '2001-12-15', '2000-01-01', '2001-01-01'))) = $3::text::numeric
			FROM unnest($1::int8[], $2::int8[]) AS premium (cents, months)`, cents, months, exact.FloatString(2)).Scan(&agrees)
		if err != nil || !agrees {
			t.Fatalf("want %s; error %v", exact.FloatString(2), err)
		}
	})
}
