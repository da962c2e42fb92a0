// Package explain traces one figure of a result to the records behind it, and those to their files and lines.
//
// [FindCell] finds the figure. A [Tracer] takes the rows of the pattern's explain query, puts each record's together,
// looks up where the record came from, and sorts them on disk, so a figure can have any number. It then judges
// whether they give the figure.
package explain

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/worker/calls/compare"
	"github.com/datacall/datacall/worker/model"
)

// Cell is one figure of a result, with the rest of its row.
type Cell struct {
	// Set counts from 0, and Row from 1.
	Set    int
	Row    int64
	Column string

	described messages.ResultSet
	values    [][]byte
}

// condition is a KEY=VALUE.
type condition struct {
	key   string
	value []byte
}

// FindCell refuses a query that does not name exactly one figure.
func FindCell(ctx context.Context, result *messages.Result, query model.ExplainQuery) (*Cell, error) {
	conditions, err := parseConditions(query.At)
	if err != nil {
		return nil, err
	}
	sets, err := setsThatFit(result, query, conditions)
	if err != nil {
		return nil, err
	}
	var found []*Cell
	var matches int64
	for _, set := range sets {
		cell, count, err := findRow(ctx, result, set, conditions)
		if err != nil {
			return nil, err
		}
		if count > 0 {
			cell.Column = query.Column
			found, matches = append(found, cell), count
		}
	}
	// Of two sets such as one by state and one by state and year, --at state=ND means the first.
	named := slices.DeleteFunc(slices.Clone(found), func(c *Cell) bool { return len(c.keys()) != len(conditions) })
	if len(found) > 1 && len(named) == 1 {
		query.Set = named[0].Set + 1
		return FindCell(ctx, result, query)
	}
	switch {
	case len(found) == 0:
		return nil, model.NotFound("the result has no row with %.300s", cmp.Or(strings.Join(query.At, " and "), "that column"))
	case len(found) > 1:
		return nil, model.Invalid("result sets %d and %d both have that figure: choose one with --set", found[0].Set+1, found[1].Set+1)
	case matches > 1 && len(conditions) < len(found[0].keys()):
		return nil, model.Invalid("%d rows fit: name one with --at KEY=VALUE, for each of %s", matches, keyNames(found[0].described))
	case matches > 1:
		return nil, model.Conflict("%d rows have the same keys, so their records cannot be told apart", matches)
	}
	return found[0], nil
}

func parseConditions(at []string) ([]condition, error) {
	var conditions []condition
	for _, text := range at {
		key, value, isPair := strings.Cut(text, "=")
		if !isPair {
			return nil, model.Invalid("--at takes KEY=VALUE, not %.100q", text)
		}
		if slices.ContainsFunc(conditions, func(c condition) bool { return c.key == key }) {
			return nil, model.Invalid("--at names %.100q twice, and a figure is in one row", key)
		}
		conditions = append(conditions, condition{key, []byte(value)})
	}
	return conditions, nil
}

// setsThatFit have the column as a figure, and each condition's key. If none does, the refusal is that of the nearest.
func setsThatFit(result *messages.Result, query model.ExplainQuery, conditions []condition) (sets []int, refusal error) {
	if query.Set > len(result.Sets) {
		return nil, model.Invalid("there is no result set %d: the result has %d", query.Set, len(result.Sets))
	}
	var figures []string
	for i, set := range result.Sets {
		if query.Set != 0 && query.Set != i+1 {
			continue
		}
		keys := compare.Keys(set)
		isKey := func(name string) bool { return slices.Contains(keys, placeOf(set, name)) }
		for _, column := range set.Columns {
			if !isKey(column.Name) && !slices.Contains(figures, column.Name) {
				figures = append(figures, column.Name)
			}
		}
		if placeOf(set, query.Column) < 0 || isKey(query.Column) {
			continue
		}
		if at := slices.IndexFunc(conditions, func(c condition) bool { return !isKey(c.key) }); at >= 0 {
			refusal = model.Invalid("%.100q is not a key of result set %d, whose keys are: %s", conditions[at].key, i+1, keyNames(set))
			continue
		}
		sets = append(sets, i)
	}
	switch {
	case len(sets) > 0:
		return sets, nil
	case refusal != nil:
		return nil, refusal
	}
	return nil, model.Invalid("the result has no figure %.100q: it has %.1000s", query.Column, cmp.Or(strings.Join(figures, ", "), "none"))
}

func placeOf(set messages.ResultSet, name string) int {
	return slices.IndexFunc(set.Columns, func(c messages.Column) bool { return c.Name == name })
}

func keyNames(set messages.ResultSet) string {
	var names []string
	for _, place := range compare.Keys(set) {
		names = append(names, set.Columns[place].Name)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// findRow returns the first row that meets the conditions, and counts those that do.
func findRow(ctx context.Context, result *messages.Result, set int, conditions []condition) (cell *Cell, count int64, err error) {
	described := result.Sets[set]
	places := make([]int, len(conditions))
	wanted := make([][]byte, len(conditions))
	for i, c := range conditions {
		places[i] = placeOf(described, c.key)
		wanted[i] = compare.Canonical(described.Columns[places[i]], c.value)
	}
	var number int64
	err = result.Rows(ctx, set, func(values [][]byte) error {
		number++
		if number == described.Rows && described.Suppression.Remainder {
			return nil // It is not the pattern's.
		}
		for i, place := range places {
			if !bytes.Equal(compare.Canonical(described.Columns[place], values[place]), wanted[i]) {
				return nil
			}
		}
		count++
		if cell == nil {
			cell = &Cell{Set: set, Row: number, described: described}
			for _, value := range values {
				cell.values = append(cell.values, bytes.Clone(value))
			}
		}
		return nil
	})
	return cell, count, err
}

func (c *Cell) keys() []sqlexec.Key {
	var keys []sqlexec.Key
	for _, place := range compare.Keys(c.described) {
		keys = append(keys, sqlexec.Key{Column: c.described.Columns[place].Name, Value: c.values[place]})
	}
	return keys
}

// Question asks for the cell's records. What the run read is the caller's to add.
func (c *Cell) Question() sqlexec.Question {
	columns := []string{c.Column}
	if parts, isRatio := c.described.Ratios[c.Column]; isRatio {
		columns = parts[:]
	}
	return sqlexec.Question{Set: c.Set, Keys: c.keys(), Columns: columns}
}

// Describe starts the cell's explanation.
func (c *Cell) Describe() *model.Explanation {
	e := &model.Explanation{Set: c.Set + 1, Row: c.Row, Column: c.Column, At: model.RowKey{}, Verdict: model.Unchecked}
	e.Figure = string(c.values[placeOf(c.described, c.Column)])
	for _, key := range c.keys() {
		e.At = append(e.At, model.KeyValue{Column: key.Column, Value: string(key.Value)})
	}
	return e
}

// figure returns the row's value in a column, unless the result lacks the column or the value may have been blanked.
func (c *Cell) figure(column string) (value []byte, described messages.Column, isKnown bool) {
	place := placeOf(c.described, column)
	if place < 0 || c.values[place] == nil && slices.Contains(c.described.Suppression.Columns, column) {
		return nil, messages.Column{}, false
	}
	return c.values[place], c.described.Columns[place], true
}
