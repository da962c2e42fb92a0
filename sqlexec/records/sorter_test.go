package records

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSorterOrdersLinesAsTheirFields(t *testing.T) {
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
		s := &sorter{batchBytes: rapid.IntRange(1, 400).Draw(t, "batch")}
		defer s.close()
		for part := range slices.Chunk([]byte(strings.Join(lines, "")), rapid.IntRange(1, 50).Draw(t, "part")) {
			if _, err := s.Write(part); err != nil {
				t.Fatal(err)
			}
		}
		var got strings.Builder
		slices.SortFunc(lines, func(a, b string) int { return slices.CompareFunc(splitLine(a), splitLine(b), compareFields) })
		if err := s.finish(&got); err != nil || got.String() != strings.Join(lines, "") {
			t.Fatalf("got %q and %v, want %q", got.String(), err, lines)
		}
	})
}
