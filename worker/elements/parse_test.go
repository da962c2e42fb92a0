package elements

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func bracketed(name string) (string, error) { return "[" + name + "]", nil }

var formulas = map[string]string{
	"a - b - 2 * -case":  "(([a] - [b]) - (2::numeric * (- [case])))",
	"(a + .5) /\n b":     "(([a] + .5::numeric) / nullif([b], 0))",
	"ROUND(abs(a), 2)":   "round(abs([a]), 2::numeric::integer)",
	"coalesce(a, 0)":     "coalesce([a], 0::numeric)",
	"least(a, b)":        "(CASE WHEN num_nulls([a], [b]) = 0 THEN least([a], [b]) END)",
	"a /* b */":          "",
	"a -- b":             "",
	"a ** b":             "",
	"0x10 + a":           "",
	"1e3 + a":            "",
	"a.b":                "",
	"coalesce(a, b...)":  "",
	"current_setting(a)": "",
	"a; DROP TABLE b":    "",
	"":                   "",
}

func TestFormulasAreOnlyArithmetic(t *testing.T) {
	for formula, want := range formulas {
		if got, err := FormulaSQL(formula, bracketed); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q and %v, want %q", formula, got, err, want)
		}
	}
	if _, err := FormulaSQL(strings.Repeat("least(1,", 40)+"a"+strings.Repeat(")", 40), bracketed); err == nil {
		t.Error("a formula that doubles at each step was taken")
	}
}

func FuzzFormula(f *testing.F) {
	for formula := range formulas {
		f.Add(formula)
	}
	allowed := regexp.MustCompile(`^(\[\w*\]|[\d.]+::numeric|::integer|[-+*/] |[ (),=0]|` +
		`nullif|round|abs|coalesce|least|greatest|num_nulls|CASE|WHEN|THEN|END)*$`)
	f.Fuzz(func(t *testing.T, formula string) {
		if sql, err := FormulaSQL(formula, bracketed); err == nil && !allowed.MatchString(sql) {
			t.Fatalf("%q became %s", formula, sql)
		}
	})
}

var periodLists = map[string]string{
	"2024":                   "2024 2024-01-01 2024-12-31;",
	"2024h2":                 "2024-H2 2024-07-01 2024-12-31;",
	"2023-Q4 .. 2024-Q1":     "2023-Q4 2023-10-01 2023-12-31;2024-Q1 2024-01-01 2024-03-31;",
	"2024-02":                "2024-02 2024-02-01 2024-02-29;",
	"2024-02-29..2024-03-01": "2024-02-29 2024-02-29 2024-02-29;2024-03-01 2024-03-01 2024-03-01;",
	"2024-Q5":                "",
	"2023-02-29":             "",
	"2024..2023":             "",
	"2024-01..2024-Q2":       "",
	"1000..2024":             "",
}

func TestPeriods(t *testing.T) {
	for text, want := range periodLists {
		periods, err := ParsePeriods([]string{text})
		var got string
		for _, p := range periods {
			got += p.Label + " " + p.Start.Format(time.DateOnly) + " " + p.End.Format(time.DateOnly) + ";"
		}
		if got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func FuzzPeriods(f *testing.F) {
	for text := range periodLists {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		periods, _ := ParsePeriods([]string{text})
		for _, p := range periods {
			if again, err := ParsePeriod(p.Label); err != nil || again != p || p.End.Before(p.Start) {
				t.Fatalf("%q gave %+v, whose label gives %+v, %v", text, p, again, err)
			}
		}
	})
}

// Stored values and template ids depend on these exact bytes.
func FuzzKeysPackAsJSON(f *testing.F) {
	f.Add("33901", "")
	f.Add(`a "b" \`, "<é>&\u2028\x7f")
	f.Add("é", "}, {")
	f.Fuzz(func(t *testing.T, zip, claim string) {
		values := map[string]string{"zip": zip, "claim": claim}
		want, _ := json.Marshal(values)
		if got := (key{{"zip", zip}, {"claim", claim}}).pack(); got != packedKey(want) {
			t.Fatalf("packed as %s, want %s", got, want)
		}
		spaced, _ := json.MarshalIndent(values, "", " ")
		if again := packedKey(spaced).unpack().pack(); again != packedKey(want) && utf8.ValidString(zip) && utf8.ValidString(claim) {
			t.Fatalf("unpacked and packed as %s, want %s", again, want)
		}
	})
}
