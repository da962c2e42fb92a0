// Package compare tells how two results differ, by their keys. It is the one way in which results are
// compared: for staleness, for corrections and with last year's answer. It sorts on disk, so they can be of any size.
package compare

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

// Sink takes the changes: a set of rows for each result set, largest first.
type Sink interface {
	BeginSet(columns []messages.Column) error
	Row(values [][]byte) error
}

// Options say which changes are wanted beside the summary. The zero value wants none.
type Options struct {
	Sink Sink
	// Limit bounds the changes of each set. Zero is all.
	Limit int64
}

// Results compares each set of later with its match in earlier. The summary's sides are the caller's to fill in.
func Results(ctx context.Context, earlier, later *messages.Result, options Options) (*model.Diff, error) {
	diff := &model.Diff{Same: true, Sets: []model.SetDiff{}}
	for _, pair := range pairSets(earlier.Sets, later.Sets) {
		set, err := compareSet(ctx, [2]*messages.Result{earlier, later}, pair, options)
		if err != nil {
			return nil, err
		}
		diff.Sets = append(diff.Sets, set)
		diff.Same = diff.Same && set.Same()
	}
	return diff, nil
}

func compareSet(ctx context.Context, results [2]*messages.Result, pair [2]int, options Options) (model.SetDiff, error) {
	var sets [2]messages.ResultSet
	var onlyIn string
	switch {
	case pair[before] < 0:
		sets[after] = results[after].Sets[pair[after]]
		sets[before] = withoutRows(sets[after])
		onlyIn = "after"
	case pair[after] < 0:
		sets[before] = results[before].Sets[pair[before]]
		sets[after] = withoutRows(sets[before])
		onlyIn = "before"
	default:
		sets[before] = results[before].Sets[pair[before]]
		sets[after] = results[after].Sets[pair[after]]
	}

	found := newChanges(newLayout(sets[before], sets[after]))
	defer found.sorted.Close()
	found.summary.Name = cmp.Or(sets[after].Name, sets[before].Name)
	found.summary.OnlyIn = onlyIn
	if slices.Equal(sets[before].Columns, sets[after].Columns) && slices.Equal(sets[before].Pages, sets[after].Pages) {
		found.summary.Unchanged = sets[after].Rows
	} else if err := match(ctx, results, pair, found); err != nil {
		return model.SetDiff{}, err
	}
	err := found.finish(ctx, options)
	return found.summary, err
}

func withoutRows(set messages.ResultSet) messages.ResultSet {
	return messages.ResultSet{ResultSpec: set.ResultSpec, Columns: set.Columns}
}

// MovedOver says what has moved by more than percent, or is empty. It names columns, and no value.
func MovedOver(diff *model.Diff, percent float64) string {
	for i, set := range diff.Sets {
		if set.Reshaped() {
			return fmt.Sprintf("the columns of result set %d are not the same", i+1)
		}
		for _, moved := range set.Moved {
			if moved.FromZero || moved.Percent > percent {
				return fmt.Sprintf("%s has moved by more than %v%%", moved.Column, percent)
			}
		}
		// Rows can differ in ways that have no amount: in their text, or in figures that are blanked.
		differing, earlier := set.Came+set.Went+set.Changed, set.Went+set.Changed+set.Unchanged
		if len(set.Moved) == 0 && float64(differing)*100 > percent*float64(earlier) {
			return fmt.Sprintf("more than %v%% of the rows of result set %d differ", percent, i+1)
		}
	}
	return ""
}
