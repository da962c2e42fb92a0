package calls

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"strconv"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
)

const (
	// maxDistinct is where a column's count of distinct values stops, to bound memory.
	maxDistinct = 1000
	// maxExtremeLength bounds the least and greatest values shown, in characters.
	maxExtremeLength = 100
)

// Summarize reads the whole result, and describes each column.
func (r *StoredResult) Summarize(ctx context.Context) (*client.ResultSummary, error) {
	summary := &client.ResultSummary{Run: r.Manifest.Run, Digest: r.Digest, Omissions: r.Omissions, Sets: []client.SetSummary{}}
	seed := maphash.MakeSeed()
	for i, set := range r.Sets {
		tallies := make([]tally, len(set.Columns))
		for place, column := range set.Columns {
			tallies[place] = tally{column: column, numeric: column.IsNumber(), exact: column.IsExact(), seed: seed, seen: map[uint64]bool{}}
		}
		err := r.Rows(ctx, i, func(values [][]byte) error {
			for place, value := range values {
				tallies[place].add(value)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		described := client.SetSummary{Name: set.Name, Rows: set.Rows, Columns: []client.ColumnSummary{}}
		for place := range tallies {
			described.Columns = append(described.Columns, tallies[place].summary())
		}
		summary.Sets = append(summary.Sets, described)
	}
	return summary, nil
}

type tally struct {
	column         messages.Column
	numeric, exact bool
	seed           maphash.Seed

	nulls     int64
	seen      map[uint64]bool
	min, max  []byte
	low, high float64
	sum       messages.Sum
}

func (t *tally) add(value []byte) {
	if value == nil {
		t.nulls++
		return
	}
	first := len(t.seen) == 0
	if len(t.seen) <= maxDistinct {
		t.seen[maphash.Bytes(t.seed, value)] = true
	}
	var less, greater bool
	if t.numeric {
		// The float only orders the values; what is shown is their text.
		number, _ := strconv.ParseFloat(string(value), 64)
		if math.IsNaN(number) {
			number = math.Inf(1)
		}
		if less = first || number < t.low; less {
			t.low = number
		}
		if greater = first || number > t.high; greater {
			t.high = number
		}
		t.exact = t.exact && t.sum.Add(value)
	} else {
		less, greater = first || bytes.Compare(value, t.min) < 0, bytes.Compare(value, t.max) > 0
	}
	if less {
		t.min = append(t.min[:0], value...)
	}
	if greater {
		t.max = append(t.max[:0], value...)
	}
}

func (t *tally) summary() client.ColumnSummary {
	summary := client.ColumnSummary{
		Column: t.column, Nulls: t.nulls, Distinct: min(len(t.seen), maxDistinct), MoreDistinct: len(t.seen) > maxDistinct,
		Min: fmt.Sprintf("%.*s", maxExtremeLength, t.min), Max: fmt.Sprintf("%.*s", maxExtremeLength, t.max),
	}
	if t.exact {
		summary.Sum = string(t.sum.Text())
	}
	return summary
}
