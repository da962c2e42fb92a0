package records

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLinesAreOrderedAsTheirFields(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	value := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{`\\`, `\t`, `\n`, `\b`, "\x01", " ", "N", "t", "]", "é", "eight..."}), 0,
		3),
		func(parts []string) string { return strings.Join(parts, "") })
	row := rapid.Map(rapid.SliceOfN(rapid.OneOf(rapid.Just(`\N`), value), 3, 3), func(fields []string) string {
		return strings.Join(fields, "\t") + "\n"
	})
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(row, 0, 60).Draw(t, "lines")
		got := slices.Clone(lines)
		slices.SortFunc(got, func(a, b string) int { return compareLines([]byte(a), []byte(b)) })
		slices.SortFunc(lines, func(a, b string) int { return slices.CompareFunc(splitLine(a), splitLine(b), compareFields) })
		if !slices.Equal(got, lines) {
			t.Fatalf("got %q, want %q", got, lines)
		}
	})
}
