package forms

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
)

// A set with blanked figures may end in a row of their sums. A form has no place for that row, so the notice gives it.

// rowCount leaves out the remainder.
func (f *filling) rowCount(set int) int64 {
	described := f.result.Sets[set]
	if described.Suppression.Remainder {
		return described.Rows - 1
	}
	return described.Rows
}

// rows yields those of a set, without the remainder.
func (f *filling) rows(ctx context.Context, set int, yield func(values [][]byte) error) error {
	left := f.rowCount(set)
	return f.result.Rows(ctx, set, func(values [][]byte) error {
		left--
		if left < 0 {
			return nil
		}
		return yield(values)
	})
}

// remainders says, for each set that has one, what its blanked figures add up to.
func remainders(ctx context.Context, result *messages.Result) (lines []string, err error) {
	for number, set := range result.Sets {
		if !set.Suppression.Remainder {
			continue
		}
		var read int64
		var sums []string
		err := result.Rows(ctx, number, func(values [][]byte) error {
			read++
			for place, column := range set.Columns {
				if read == set.Rows && values[place] != nil && slices.Contains(set.Suppression.Columns, column.Name) {
					sums = append(sums, fmt.Sprintf("%s %s", column.Name, values[place]))
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Sprintf("The blanked figures of result set %d add up to: %s.", number+1, strings.Join(sums, ", ")))
	}
	return lines, nil
}
