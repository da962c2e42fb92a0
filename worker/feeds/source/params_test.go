package source

import (
	"fmt"
	"strings"
	"testing"
)

func TestParametersBecomeMarkers(t *testing.T) {
	params := map[string]Param{
		"year": {Type: "integer", Value: new("2024")}, "day": {Type: "date", Value: new("2024-1-2")},
		"name": {Value: new("O'Hare")}, "none": {Value: new("")},
	}
	for _, c := range []struct {
		dialect     *dialect
		query, want string
	}{
		{postgres, `:'year'::int, $x$ :'name' $x$, E'\' --', :'none' -- :'day'`,
			`$1::int, $x$ :'name' $x$, E'\' --', $2 -- :'day' [[50 48 50 52] <nil>]`},
		{mySQL, `'it\'s', :'name', :'year' # :'day'`, `'it\'s', ?, ? # :'day' [O'Hare 2024]`},
		{sqlServer, `[it's], :'day', /* it's */ :'day'`, `[it's], @p1, /* it's */ @p2 [20240102 20240102]`},
		{oracle, `'12:'||'30', :'day'`, `'12:'||'30', TO_DATE(:1, 'YYYY-MM-DD') [2024-01-02]`},
	} {
		filled, err := c.dialect.fill(c.query, params)
		if got := fmt.Sprintf("%s %v", filled.sql, filled.arguments); err != nil || got != c.want {
			t.Errorf("got %s, %v; want %s", got, err, c.want)
		}
	}
	for want, param := range map[string]Param{"needs a value": {}, "is not a number": {Type: "integer", Value: new("1 OR 1=1")}} {
		_, err := mySQL.fill(":'p'", map[string]Param{"p": param})
		if !strings.Contains(fmt.Sprint(err), "the parameter p "+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAQueryThatNoRunCouldFillIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"postgres", "y = :'year' AND j ? 'k' AND '$1' <> x::year", "<nil>"},
		{"sqlserver", "DECLARE @year int = :'year'; SELECT @year", "<nil>"},
		{"postgres", "y = :'yaer'", "not under params"},
		{"postgres", "y = $1", "nothing fills $1"},
		{"mysql", "y = ?", "nothing fills ?"},
		{"oracle", "y = :1", "nothing fills :1"},
		{"postgres", "y = :year", "as :'year'"},
		{"mysql", "y = @year", "as :'year'"},
		{"postgres", "y = ${year}", "as :'year'"},
		{"postgres", "y = {{ year }}", "as :'year'"},
	} {
		if err := CheckQuery(c[0]+"://host", c[1], []string{"year"}); !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%s: got %v, want %s", c[1], err, c[2])
		}
	}
}
