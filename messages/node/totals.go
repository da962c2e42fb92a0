package node

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/datacall/datacall/messages"
)

// totals adds up one result set across carriers. It holds one row per distinct key.
type totals struct {
	// columns are the keys and the additive ones, in the pattern's order; source is where each is in a row.
	columns  []messages.Column
	source   []int
	additive []bool
	dropped  []string

	groups  map[string]*group
	ordered []*group
	key     [][]byte
	encoded []byte
}

type group struct {
	values [][]byte
	sums   []messages.Sum
}

func newTotals(index int, set messages.ResultSet) (*totals, error) {
	if len(set.Additive) == 0 {
		return nil, fmt.Errorf("cannot combine result set %d: the pattern declares no additive column for it under results", index+1)
	}
	for _, name := range slices.Concat(set.Keys, set.Additive) {
		if !slices.ContainsFunc(set.Columns, func(c messages.Column) bool { return c.Name == name }) {
			return nil, fmt.Errorf("cannot combine result set %d: it has no column %q", index+1, name)
		}
	}
	t := &totals{groups: map[string]*group{}}
	for place, column := range set.Columns {
		key := slices.Contains(set.Keys, column.Name)
		additive := slices.Contains(set.Additive, column.Name)
		if !key && !additive {
			t.dropped = append(t.dropped, column.Name)
			continue
		}
		if !key {
			column.Type = "numeric"
		}
		t.columns = append(t.columns, column)
		t.source = append(t.source, place)
		t.additive = append(t.additive, !key)
	}
	return t, nil
}

func (t *totals) add(row [][]byte) error {
	t.key = t.key[:0]
	for i, place := range t.source {
		value := row[place]
		if t.additive[i] {
			value = nil
		} else if t.columns[i].IsExact() && bytes.Contains(value, []byte(".")) {
			// 250 and 250.00 are one key, as they are to Postgres.
			value = bytes.TrimSuffix(bytes.TrimRight(value, "0"), []byte("."))
		}
		t.key = append(t.key, value)
	}
	t.encoded = messages.AppendRow(t.encoded[:0], t.key)
	g := t.groups[string(t.encoded)]
	if g == nil {
		g = &group{sums: make([]messages.Sum, len(t.source))}
		for _, place := range t.source {
			g.values = append(g.values, bytes.Clone(row[place]))
		}
		t.groups[string(t.encoded)] = g
		t.ordered = append(t.ordered, g)
	}
	for i, place := range t.source {
		if t.additive[i] && !g.sums[i].Add(withoutExponent(row[place])) {
			return fmt.Errorf("cannot add %.40q in column %s exactly", row[place], t.columns[i].Name)
		}
	}
	return nil
}

// withoutExponent writes a float such as 1e+15 as the decimal that it shows.
func withoutExponent(value []byte) []byte {
	if bytes.ContainsRune(value, 'e') {
		if number, err := strconv.ParseFloat(string(value), 64); err == nil {
			return strconv.AppendFloat(nil, number, 'f', -1, 64)
		}
	}
	return value
}

// writeTo orders rows by their keys, so that the output does not depend on who answered first.
func (t *totals) writeTo(pager *messages.Pager) error {
	slices.SortFunc(t.ordered, func(a, b *group) int {
		for i := range t.columns {
			if order := compareKeys(a.values[i], b.values[i]); order != 0 && !t.additive[i] {
				return order
			}
		}
		return 0
	})
	if err := pager.BeginSet(t.columns); err != nil {
		return err
	}
	for _, g := range t.ordered {
		for i, additive := range t.additive {
			if additive {
				g.values[i] = g.sums[i].Text()
			}
		}
		if err := pager.Row(g.values); err != nil {
			return err
		}
	}
	return nil
}

// compareKeys puts numbers first, by value, since codes are often numbers kept as text.
func compareKeys(a, b []byte) int {
	x, xErr := strconv.ParseFloat(string(a), 64)
	y, yErr := strconv.ParseFloat(string(b), 64)
	switch {
	case xErr == nil && yErr == nil:
		return cmp.Or(cmp.Compare(x, y), bytes.Compare(a, b))
	case xErr == nil:
		return -1
	case yErr == nil:
		return 1
	}
	return bytes.Compare(a, b)
}
