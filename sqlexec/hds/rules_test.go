package hds_test

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/registry"
)

const withRules = "&search_path=openidl_ep,openidl_base"

func TestTheRules(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	// Adding a pack runs its worked examples, which init spares itself.
	for _, pack := range packs.Shipped() {
		must(t, addPack(t, db, pack))
	}
	wantSafeRoles(t, db.Setup())
	conn := localtest.Connect(t, db.PatternURL+withRules)
	t.Run("are inlined", func(t *testing.T) { rulesAreInlined(t, conn) })
	t.Run("give null for a missing value", func(t *testing.T) { missingValuesGiveNull(t, conn) })
	t.Run("round as exact fractions do", func(t *testing.T) { roundedSumsAreExact(t, conn) })
	t.Run("ignore the search path", func(t *testing.T) { rulesIgnoreTheSearchPath(t, conn) })
}

func rulesAreInlined(t *testing.T, conn *pgx.Conn) {
	columnOfType := map[string]string{
		"date": "accounting_date", "numeric": "premium_amount", "text": "coverage_code", "integer": "months_covered",
		"bigint": "months_covered", "numeric[]": "ARRAY[premium_amount]",
	}
	argumentType := regexp.MustCompile(` ([\w\[\]]+)[,)]`)
	rules, err := registry.Rules(t.Context(), conn)
	must(t, err)
	if len(rules) < 30 {
		t.Fatalf("only %d rules are installed", len(rules))
	}
	for _, rule := range rules {
		var arguments []string
		for _, match := range argumentType.FindAllStringSubmatch(rule.Head(), -1) {
			arguments = append(arguments, columnOfType[match[1]])
		}
		var plan string
		call := fmt.Sprintf("%s(%s)", rule.Function, strings.Join(arguments, ", "))
		must(t, conn.QueryRow(t.Context(), "EXPLAIN (VERBOSE, FORMAT JSON) SELECT "+call+" FROM personal_auto_policy").Scan(&plan))
		for _, other := range rules {
			if regexp.MustCompile(`\b` + other.Function + `\(`).MatchString(plan) {
				t.Errorf("%s is not inlined in %s:\n%s", other.ID, rule.ID, plan)
			}
		}
	}
}

func rulesIgnoreTheSearchPath(t *testing.T, conn *pgx.Conn) {
	_, err := conn.Exec(t.Context(), `BEGIN; SET search_path = openidl_ep, pg_catalog;
		CREATE FUNCTION date_part(text, date) RETURNS float8 RETURN 0;
		CREATE FUNCTION round(numeric, int) RETURNS numeric RETURN 0`)
	must(t, err)
	var earned string
	must(
		t,
		conn.QueryRow(t.Context(), `SELECT earned_premium('1', 600, 6, '2000-03-15', '2000-09-15', '2000-01-01', '2001-01-01')::text`).
			Scan(&earned),
	)
	if earned != "600" {
		t.Errorf("earned %s, want 600", earned)
	}
}

func missingValuesGiveNull(t *testing.T, conn *pgx.Conn) {
	for _, call := range []string{
		`months_in_window(NULL, '2000-09-15', '2000-01-01', '2001-01-01')`,
		`car_years('1', 1, '2000-03-15', NULL, '2000-01-01', '2001-01-01')`,
		`earned_premium(NULL, 600, 6, '2000-03-15', '2000-09-15', '2000-01-01', '2001-01-01')`,
		`daily_earned_premium(600, '2000-03-15', NULL, NULL, '2000-01-01', '2001-01-01')`,
		`written_premium('1', 600, NULL, '2000-01-01', '2001-01-01')`,
		`incurred_loss('3', 500, '2000-01-01', NULL, '2000-01-01', '2001-01-01', '2000-12-31')`,
	} {
		var isNull bool
		must(t, conn.QueryRow(t.Context(), "SELECT "+call+" IS NULL").Scan(&isNull))
		if !isNull {
			t.Errorf("%s is not null", call)
		}
	}
}

// A few cents over terms that share factors often add up to exactly half a cent.
func roundedSumsAreExact(t *testing.T, conn *pgx.Conn) {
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
			SELECT round_amount(sum(earned_premium('1', cents * 0.01, months, '2000-12-15', '2001-12-15', '2000-01-01',
			'2001-01-01'))) = $3::text::numeric
			FROM unnest($1::int8[], $2::int8[]) AS premium (cents, months)`, cents, months, exact.FloatString(2)).Scan(&agrees)
		if err != nil || !agrees {
			t.Fatalf("want %s; error %v", exact.FloatString(2), err)
		}
	})
}
