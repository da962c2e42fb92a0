package pgvalue_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// On spellings that Postgres reads too, the parser must accept exactly those
// that Postgres stores unchanged, and give the same text.
func TestParserAgreesWithPostgres(t *testing.T) {
	conn := localtest.Connect(t, localtest.NewDatabase(t).AdminURL)
	_, err := conn.Exec(t.Context(), `
		SET TimeZone = 'UTC'; SET DateStyle = 'ISO';
		CREATE FUNCTION pg_temp.stored(input text, narrow text, wide text) RETURNS text LANGUAGE plpgsql AS $$
		DECLARE result text;
		BEGIN
			EXECUTE format('SELECT $1::%3$s::%2$s::text WHERE $1::%3$s::%2$s::text::%3$s = $1::%3$s', input, narrow,
	wide) INTO result USING input;
			RETURN coalesce(result, 'reject');
		EXCEPTION WHEN data_exception THEN
			RETURN 'reject';
		END $$`)
	must(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	digits := func(most int) (text string) {
		for range 1 + random.IntN(most) {
			text += oneOf("0", "0", "0", "1", "3", "5", "9")
		}
		return text
	}
	number := func() string {
		return oneOf("", "-", "+") + digits(3) + oneOf("", "."+digits(3)) + oneOf("", "", fmt.Sprint("e", random.IntN(14)-7))
	}
	// Larger ones can lie halfway between two floats, where Postgres prints more digits for the same float.
	float := func() string { return fmt.Sprint(oneOf("", "-"), digits(2), ".", digits(3), "e", random.IntN(15)-9) }
	date := func() string {
		return fmt.Sprintf("%d-%02d-%02d", 1900+random.IntN(9)*25, 1+random.IntN(12), 26+random.IntN(6))
	}
	clock := func() string {
		return fmt.Sprintf("%d:%02d", random.IntN(24), random.IntN(60)) + oneOf("", ":07", ":59."+digits(6))
	}
	amount := func() string { return oneOf("", "-") + digits(2) }
	length := func() string {
		return oneOf("", amount()+" years ", amount()+".5 yr ") + oneOf("", amount()+" mons ") + oneOf(
			amount()+" days", amount()+".25 weeks ago", amount()+" days "+oneOf("", "-")+fmt.Sprint(random.IntN(40), ":07:09.", digits(4)),
			amount()+" hours "+amount()+" min", "0 s")
	}
	isoLength := func() string { return "P" + amount() + "M" + oneOf("", amount()+"D") + oneOf("", "T"+amount()+".5S") }
	element := func() string {
		return oneOf("a", " a b ", `"a,b"`, `""`, "null", `"NULL"`, `\"`, `a\ `, `"\\{"`, "é", "(1)")
	}
	for _, c := range []struct {
		narrow, wide string
		spell        func() string
	}{
		{"smallint", "numeric", number}, {"integer", "numeric", number}, {"numeric", "numeric", number},
		{"numeric(5,2)", "numeric", number}, {"numeric(3,-1)", "numeric", number}, {"numeric(2,4)", "numeric", number},
		{"real", "real", float}, {"double precision", "double precision", float},
		{"interval", "interval", length}, {"interval(2)", "interval", length}, {"interval", "interval", isoLength},
		{"interval year", "interval", length}, {"interval day", "interval", length}, {"interval day to minute", "interval", length},
		{"timetz(1)", "timetz", func() string { return clock() + oneOf("Z", "-06", "+05:30") }},
		{"numeric(5,2)[]", "numeric[]", func() string { return "{" + number() + ", NULL}" }},
		{"text[]", "text[]", func() string { return "{{" + element() + "," + element() + "}, {a," + element() + "}}" }},
		{"tsrange", "tsrange", func() string { return "[" + date() + " " + clock() + ",)" }},
		{"date", "date", date}, {"time(2)", "time", clock},
		{"timestamp(3)", "timestamp", func() string { return date() + oneOf(" ", "T") + clock() }},
		{"timestamptz", "timestamptz", func() string { return date() + " " + clock() + oneOf("Z", "-06", "+05:30", " -0930") }},
	} {
		inputs := make([]string, 600)
		for i := range inputs {
			inputs[i] = c.spell()
		}
		var stored []string
		must(t, conn.QueryRow(t.Context(), `SELECT array_agg(pg_temp.stored(input, $2, $3) ORDER BY n)
			FROM unnest($1::text[]) WITH ORDINALITY AS given (input, n)`, inputs, c.narrow, c.wide).Scan(&stored))
		for i, input := range inputs {
			got, _,
				_ := strings.Cut(parsed(t, c.narrow, valueOptions{Decimal: pgvalue.DecimalPoint}, pgvalue.Field{Text: []byte(input)}), ": ")
			if got != stored[i] {
				t.Errorf("%s: %q gave %q, and in Postgres %q", c.narrow, input, got, stored[i])
			}
		}
	}
}
