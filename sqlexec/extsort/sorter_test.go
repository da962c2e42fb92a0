package extsort

import (
	"flag"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func seeded(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}

func TestLinesComeOutInOrderHoweverTheyArrive(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.StringMatching(`[abé]{0,9}\n`), 0, 60).Draw(t, "lines")
		s := New(slices.Compare[[]byte])
		defer s.Close()
		s.batchBytes = rapid.IntRange(1, 400).Draw(t, "batch")
		for part := range slices.Chunk([]byte(strings.Join(lines, "")), rapid.IntRange(1, 50).Draw(t, "part")) {
			if _, err := s.Write(part); err != nil {
				t.Fatal(err)
			}
		}
		var got []string
		err := s.Each(func(line []byte) error {
			got = append(got, string(line))
			return nil
		})
		slices.Sort(lines)
		if err != nil || !slices.Equal(got, lines) {
			t.Fatalf("got %q and %v, want %q", got, err, lines)
		}
	})
}

func TestRowsKeepTheirValuesAndComeLargestFirst(t *testing.T) {
	values := [][]byte{nil, {}, []byte("two\nlines\n"), []byte("þÿ\t\\N")}
	seeded(t, func(t *rapid.T) {
		amounts := rapid.SliceOfN(rapid.Float64(), 0, 40).Draw(t, "amounts")
		rows := NewRows()
		defer rows.Close()
		rows.lines.batchBytes = 100
		for i, amount := range amounts {
			if err := rows.Add(AppendLargestFirst(nil, amount), []byte{'0' + byte(i)}, values[i%len(values)]); err != nil {
				t.Fatal(err)
			}
		}
		seen, last := 0, math.Inf(1)
		err := rows.Each(func(row [][]byte) error {
			i := int(row[1][0] - '0')
			want := values[i%len(values)]
			if math.Abs(amounts[i]) > last || string(row[2]) != string(want) || (row[2] == nil) != (want == nil) {
				t.Fatalf("after %v came %v with %q, and it was given %q", last, amounts[i], row[2], want)
			}
			last = math.Abs(amounts[i])
			seen++
			return nil
		})
		if err != nil || seen != len(amounts) {
			t.Fatalf("got %d rows and %v, want %d", seen, err, len(amounts))
		}
	})
}
