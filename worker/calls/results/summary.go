package results

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

const (
	// maxDistinct is where a column's count of distinct values stops, to bound memory.
	maxDistinct = 1000
	// maxExtremeLength bounds the least and greatest values shown, in characters.
	maxExtremeLength = 100
)

// Summarize reads the whole result, and describes each column.
func (r *Stored) Summarize(ctx context.Context) (*model.ResultSummary, error) {
	summary := &model.ResultSummary{Run: r.Manifest.Run, Digest: r.Digest, Omissions: r.Omissions, Sets: []model.SetSummary{}}
	summary.Coverage, summary.Stale = r.Coverage, r.Stale
	summary.Books = r.Books
	for i, set := range r.Sets {
		columns, err := r.SummarizeSet(ctx, i)
		if err != nil {
			return nil, err
		}
		summary.Sets = append(summary.Sets, model.SetSummary{Name: set.Name, Rows: set.Rows, Columns: columns})
	}
	return summary, nil
}

// SummarizeSet reads only one result set, counted from 0.
func (r *Stored) SummarizeSet(ctx context.Context, set int) ([]model.ColumnSummary, error) {
	tallies := make([]tally, len(r.Sets[set].Columns))
	for place, column := range r.Sets[set].Columns {
		tallies[place] = newTally(column)
	}
	err := r.Rows(ctx, set, func(values [][]byte) error {
		for place, value := range values {
			tallies[place].add(value)
		}
		return nil
	})
	columns := make([]model.ColumnSummary, len(tallies))
	for place := range tallies {
		columns[place] = tallies[place].summary()
		if !hasSum(r.Sets[set].ResultSpec, columns[place].Column) {
			columns[place].Sum = ""
		}
	}
	return columns, err
}

type tally struct {
	column  messages.Column
	compare func(a, b []byte) int
	// exact is true for as long as sum has taken every value.
	exact bool
	seed  maphash.Seed

	nulls int64
	// seen is the sorted hashes of the distinct values.
	seen     []uint64
	min, max []byte
	sum      messages.Sum
}

func newTally(column messages.Column) tally {
	t := tally{column: column, compare: bytes.Compare, exact: column.IsExact(), seed: maphash.MakeSeed()}
	if t.exact {
		t.compare = compareDecimals
	} else if column.IsNumber() {
		t.compare = compareFloats
	}
	return t
}

func (t *tally) add(value []byte) {
	if value == nil {
		t.nulls++
		return
	}
	if t.exact && !t.sum.Add(value) {
		t.exact, t.compare = false, compareFloats
	}
	first := len(t.seen) == 0
	if len(t.seen) <= maxDistinct {
		hash := maphash.Bytes(t.seed, value)
		at, known := slices.BinarySearch(t.seen, hash)
		if known {
			return
		}
		t.seen = slices.Insert(t.seen, at, hash)
	}
	if first || t.compare(value, t.min) < 0 {
		t.min = append(t.min[:0], value...)
	}
	if first || t.compare(value, t.max) > 0 {
		t.max = append(t.max[:0], value...)
	}
}

// compareDecimals relies on Postgres writing no leading zeros.
func compareDecimals(a, b []byte) int {
	if negative := a[0] == '-'; negative != (b[0] == '-') {
		return cmp.Compare(a[0], b[0]) // The sign sorts before the digits.
	} else if negative {
		a, b = b, a
	}
	wholeA, _, _ := bytes.Cut(a, []byte("."))
	wholeB, _, _ := bytes.Cut(b, []byte("."))
	return cmp.Or(len(wholeA)-len(wholeB), bytes.Compare(a, b))
}

func compareFloats(a, b []byte) int {
	x, _ := strconv.ParseFloat(string(a), 64) // Postgres wrote them as numbers.
	y, _ := strconv.ParseFloat(string(b), 64)
	return cmp.Compare(x, y)
}

func (t *tally) summary() model.ColumnSummary {
	summary := model.ColumnSummary{
		Column: t.column, Nulls: t.nulls, Distinct: min(len(t.seen), maxDistinct), MoreDistinct: len(t.seen) > maxDistinct,
		Min: fmt.Sprintf("%.*s", maxExtremeLength, t.min), Max: fmt.Sprintf("%.*s", maxExtremeLength, t.max),
	}
	if t.exact {
		summary.Sum = string(t.sum.Text())
	}
	return summary
}
