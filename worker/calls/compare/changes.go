package compare

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/extsort"
	"github.com/datacall/datacall/worker/model"
)

const (
	// maxLargest is how many changes a summary lists, and maxSummaryChars how much of each value.
	maxLargest      = 10
	maxSummaryChars = 200
	// maxListedBytes keeps a change, which has two values, within a page.
	maxListedBytes = 64 << 10
)

// changes gathers the values of one set that differ.
type changes struct {
	layout
	summary model.SetDiff
	// weights add up the sizes of each column's earlier figures, and moves those of its changes.
	weights, moves []float64
	sorted         *extsort.Rows
	line           [][]byte
	rank           []byte
}

func newChanges(l layout) *changes {
	c := &changes{layout: l, weights: make([]float64, len(l.columns)), moves: make([]float64, len(l.columns)), sorted: extsort.NewRows()}
	c.summary = model.SetDiff{Keys: []string{}, KeysGuessed: l.keysGuessed, AddedColumns: l.added, RemovedColumns: l.removed}
	for _, key := range l.columns[:l.keys] {
		c.summary.Keys = append(c.summary.Keys, key.name)
	}
	return c
}

// weigh takes each of the earlier rows.
func (c *changes) weigh(values [][]byte) {
	for i := c.keys; i < len(c.columns); i++ {
		if !c.columns[i].isNumber || values[i] == nil {
			continue
		}
		figure, _ := strconv.ParseFloat(string(values[i]), 64) // Postgres wrote it.
		if size := math.Abs(figure); size <= math.MaxFloat64 {
			c.weights[i] += size
		}
	}
}

// change is one value that differs. Its column is -1 for a row that has no value to list.
type change struct {
	kind   model.ChangeKind
	row    *row
	column int
	values [2][]byte
}

// addRow lists each value of a row that only one side has.
func (c *changes) addRow(s side, only *row) error {
	kind, count := model.RowCame, &c.summary.Came
	if s == before {
		kind, count = model.RowWent, &c.summary.Went
	}
	*count++
	listed := false
	for i := c.keys; i < len(c.columns); i++ {
		found := change{kind: kind, row: only, column: i}
		found.values[s] = only.written(i)
		if found.values[s] == nil {
			continue
		}
		listed = true
		if err := c.add(found); err != nil {
			return err
		}
	}
	if listed {
		return nil
	}
	return c.add(change{kind: kind, row: only, column: -1})
}

// addPair lists the values in which two rows with the same keys differ.
func (c *changes) addPair(earlier, later *row) error {
	c.summary.Changed++
	for i := c.keys; i < len(c.columns); i++ {
		if isEqual(earlier.canonical(i), later.canonical(i)) {
			continue
		}
		found := change{kind: model.ValueChanged, row: later, column: i, values: [2][]byte{earlier.written(i), later.written(i)}}
		for s, value := range found.values {
			if value == nil && c.columns[i].blankable[s] {
				found.kind = model.ValueBlanked
			}
		}
		if err := c.add(found); err != nil {
			return err
		}
	}
	return nil
}

func (c *changes) add(found change) error {
	var name []byte
	var moved movement
	if found.column >= 0 {
		name = []byte(c.columns[found.column].name)
		if c.columns[found.column].isNumber && found.kind != model.ValueBlanked {
			moved = measure(found.values)
			c.moves[found.column] += moved.size
		}
	}
	c.rank = extsort.AppendLargestFirst(c.rank[:0], moved.size)
	c.line = append(c.line[:0], c.rank)
	for i := range c.keys {
		c.line = append(c.line, clip(found.row.written(i)))
	}
	c.line = append(
		c.line,
		name,
		[]byte(found.kind),
		clip(found.values[before]),
		clip(found.values[after]),
		moved.difference,
		moved.percent,
	)
	return c.sorted.Add(c.line...)
}

func clip(value []byte) []byte {
	if len(value) <= maxListedBytes {
		return value
	}
	return fmt.Appendf(nil, "%.*s…", maxListedBytes/4, value)
}

// movement has no difference between values such as NaN, and no percent from zero.
type movement struct {
	difference, percent []byte
	size                float64
}

// measure takes a missing figure for zero.
func measure(values [2][]byte) movement {
	var figures [2]decimal.Decimal
	for s, value := range values {
		if value == nil {
			continue
		}
		var err error
		figures[s], err = decimal.NewFromString(string(value))
		if err != nil {
			return movement{size: math.Inf(1)}
		}
	}
	difference := figures[after].Sub(figures[before])
	text := difference.StringFixed(max(-difference.Exponent(), 0))
	amount, _ := strconv.ParseFloat(text, 64) // Past a float's range it is infinite, which will do.
	moved := movement{difference: []byte(text), size: math.Abs(amount)}
	if !figures[before].IsZero() {
		moved.percent = []byte(difference.Shift(2).DivRound(figures[before].Abs(), 2).StringFixed(2))
	}
	return moved
}

// header has the keys, and then what each change is.
func (c *changes) header() []messages.Column {
	valueType := "numeric"
	if slices.ContainsFunc(c.columns[c.keys:], func(other column) bool { return !other.isNumber }) {
		valueType = "text"
	}
	own := []messages.Column{
		{Name: "column", Type: "text"}, {Name: "change", Type: "text"}, {Name: "before", Type: valueType}, {Name: "after", Type: valueType},
		{Name: "difference", Type: "numeric"}, {Name: "percent", Type: "numeric"},
	}
	var header []messages.Column
	for _, key := range c.columns[:c.keys] {
		described := key.described[after]
		if described.Type != key.described[before].Type {
			described.Type = "text"
		}
		if slices.ContainsFunc(own, func(other messages.Column) bool { return other.Name == key.name }) {
			described.Name = "key_" + key.name
		}
		header = append(header, described)
	}
	return append(header, own...)
}

var errEnough = errors.New("no more changes are wanted")

// finish completes the summary, and gives the sink its changes.
func (c *changes) finish(ctx context.Context, options Options) error {
	for i, moved := range c.moves {
		switch {
		case moved > 0 && c.weights[i] == 0:
			c.summary.Moved = append(c.summary.Moved, model.Movement{Column: c.columns[i].name, FromZero: true})
		case moved > 0:
			const most = 1e15 // JSON has no infinity.
			c.summary.Moved = append(c.summary.Moved, model.Movement{Column: c.columns[i].name, Percent: min(100*moved/c.weights[i], most)})
		}
	}
	if options.Sink != nil {
		if err := options.Sink.BeginSet(c.header()); err != nil {
			return err
		}
	}
	var seen int64
	err := c.sorted.Each(func(values [][]byte) error {
		seen++
		if seen <= maxLargest {
			c.summary.Largest = append(c.summary.Largest, c.describe(values[1:]))
		}
		switch isWanted := options.Sink != nil && (options.Limit == 0 || seen <= options.Limit); {
		case ctx.Err() != nil:
			return ctx.Err()
		case isWanted:
			return options.Sink.Row(values[1:])
		case seen >= maxLargest:
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (c *changes) describe(values [][]byte) model.ValueChange {
	text := func(place int) string { return fmt.Sprintf("%.*s", maxSummaryChars, values[place]) }
	described := model.ValueChange{
		Key: model.RowKey{}, Column: text(c.keys), Kind: model.ChangeKind(values[c.keys+1]),
		Before: text(c.keys + 2), After: text(c.keys + 3), Difference: text(c.keys + 4), Percent: text(c.keys + 5),
	}
	for i, key := range c.columns[:c.keys] {
		described.Key = append(described.Key, model.KeyValue{Column: key.name, Value: text(i)})
	}
	return described
}
