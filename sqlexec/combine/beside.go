package combine

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/datacall/datacall/messages"
)

// ErrOtherColumns reports a total that is not of the pattern that a result answers.
var ErrOtherColumns = errors.New("the total does not have the result's sets and keys")

// Beside lays a carrier's own result beside a combination of other carriers'. A row has its keys, each combined
// figure after the carrier's own, and the combination's last two columns. The result must be closed.
func Beside(ctx context.Context, own, others *messages.Result) (*Combination, error) {
	if len(own.Sets) != len(others.Sets) {
		return nil, ErrOtherColumns
	}
	c := newCombination(len(own.Sets))
	c.Omissions, c.Coverage = own.Omissions, own.Coverage
	for set := range own.Sets {
		if err := c.joinSet(ctx, set, own, others); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

// The sides of a join. The others' row is sorted before the carrier's own.
const (
	othersSide = iota
	ownSide
)

// join says where each side's values go in a joined row.
type join struct {
	columns []messages.Column
	// places has, for each column of each side, a place in columns or -1.
	places [2][]int
	// keys has the places of each side's keys in its own rows.
	keys [2][]int
}

func newJoin(own, others messages.ResultSet) (*join, error) {
	j := &join{}
	j.places[ownSide] = slices.Repeat([]int{-1}, len(own.Columns))
	for i, theirs := range others.Columns {
		mine := slices.IndexFunc(own.Columns, func(c messages.Column) bool { return c.Name == theirs.Name })
		if mine >= 0 {
			j.places[ownSide][mine] = len(j.columns)
			j.columns = append(j.columns, own.Columns[mine])
		}
		if slices.Contains(own.Keys, theirs.Name) && mine >= 0 {
			j.keys[ownSide] = append(j.keys[ownSide], mine)
			j.keys[othersSide] = append(j.keys[othersSide], i)
		} else {
			name := freeName("others_"+theirs.Name, slices.Concat(own.Columns, j.columns))
			j.columns = append(j.columns, messages.Column{Name: name, Type: theirs.Type})
		}
		j.places[othersSide] = append(j.places[othersSide], len(j.columns)-1)
	}
	if len(j.keys[ownSide]) != len(own.Keys) {
		return nil, ErrOtherColumns
	}
	return j, nil
}

func (c *Combination) joinSet(ctx context.Context, set int, own, others *messages.Result) error {
	j, err := newJoin(own.Sets[set], others.Sets[set])
	if err != nil {
		return err
	}
	rows := &sorter{limit: runBytes}
	defer rows.close()
	for side, result := range []*messages.Result{othersSide: others, ownSide: own} {
		if err := j.collect(ctx, rows, side, result, set); err != nil {
			return err
		}
	}
	spec := messages.ResultSpec{Name: own.Sets[set].Name, Keys: own.Sets[set].Keys}
	return c.writeSet(set, spec, func(pager *messages.Pager) error { return j.write(rows, pager) })
}

func (j *join) collect(ctx context.Context, rows *sorter, side int, result *messages.Result, set int) error {
	var sortKey, values []byte
	return result.Rows(ctx, set, func(row [][]byte) error {
		sortKey, values = sortKey[:0], values[:0]
		for _, place := range j.keys[side] {
			sortKey = appendKey(sortKey, j.columns[j.places[side][place]], row[place])
		}
		for _, value := range row {
			values = messages.AppendValue(values, value)
		}
		sortKey = append(sortKey, byte(side))
		return rows.add(sortKey, values)
	})
}

// write gives each of the carrier's rows a row of its own, and joins the others' row to the first of its key.
func (j *join) write(rows *sorter, pager *messages.Pager) error {
	if err := pager.BeginSet(j.columns); err != nil {
		return err
	}
	var row [][]byte
	var last record
	err := rows.each(func(r record) error {
		keyEnd := len(r.key()) - 1
		side := r.key()[keyEnd]
		joinsLast := side == ownSide && last != nil && bytes.Equal(last.key(), append(r.key()[:keyEnd:keyEnd], othersSide))
		if !joinsLast {
			if err := writeRow(pager, row); err != nil {
				return err
			}
			row = make([][]byte, len(j.columns))
		}
		last = bytes.Clone(r)
		values := last.value()
		for _, place := range j.places[side] {
			var value []byte
			value, values = messages.CutValue(values)
			if place >= 0 {
				row[place] = value
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return writeRow(pager, row)
}

// writeRow writes nothing for nil.
func writeRow(pager *messages.Pager, row [][]byte) error {
	if row == nil {
		return nil
	}
	return pager.Row(row)
}
