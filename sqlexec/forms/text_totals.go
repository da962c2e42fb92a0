package forms

import (
	"context"
	"maps"
	"slices"

	"github.com/shopspring/decimal"
)

// A runningTotal is a [total] being added up, exactly.
type runningTotal struct {
	name string
	// parts has what it takes from each set that it covers.
	parts map[int]*totalPart
	sum   decimal.Decimal
}

type totalPart struct {
	// summed is nil in a count of lines.
	summed     *resultColumn
	conditions []condition
}

type condition struct {
	column resultColumn
	values []string
}

func (t *textFiller) bindTotals(totals []*total) []*runningTotal {
	var running []*runningTotal
	for _, declared := range totals {
		where := placef("the total %.63q", declared.Name)
		bound := &runningTotal{name: declared.Name, parts: map[int]*totalPart{}}
		for _, set := range t.setsOf(where, declared) {
			bound.parts[set] = t.bindPart(where, declared, set)
		}
		running = append(running, bound)
	}
	return running
}

// setsOf lists the sets that a total covers, which are all that the file has unless it names one.
func (t *textFiller) setsOf(where place, declared *total) []int {
	var written []int
	for _, r := range t.records {
		if r.set >= 0 && !slices.Contains(written, r.set) {
			written = append(written, r.set)
		}
	}
	if declared.Set == "" {
		return written
	}
	set, found := t.findSet(where, declared.Set)
	if !found {
		return nil
	}
	if !slices.Contains(written, set) {
		t.problems.addf(where, "no record writes set %d", set+1)
	}
	return []int{set}
}

func (t *textFiller) bindPart(where place, declared *total, set int) *totalPart {
	part := new(totalPart)
	if declared.Sum != "" {
		column, found := t.findColumn(where, set, declared.Sum)
		if found && !column.kind.isNumber() {
			t.problems.addf(where, "%.63s is not a number, and cannot be added up", declared.Sum)
		}
		part.summed = &column
	}
	for _, name := range slices.Sorted(maps.Keys(declared.Where)) {
		column, _ := t.findColumn(where, set, name)
		part.conditions = append(part.conditions, condition{column, declared.Where[name]})
	}
	return part
}

// addUp works out the transmittal from the lines that will be written, and gives its totals to the fields that show them.
func (t *textFiller) addUp(ctx context.Context, totals []*runningTotal) error {
	for _, r := range t.records {
		if r.set < 0 || len(totals) == 0 {
			continue
		}
		err := t.rows(ctx, r.set, func(row [][]byte) error {
			for _, total := range totals {
				t.add(total, total.parts[r.set], row)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	values := map[string][]byte{}
	for _, total := range totals {
		value := total.sum.StringFixed(max(0, -total.sum.Exponent()))
		values[total.name] = []byte(value)
		t.report.Transmittal = append(t.report.Transmittal, Total{Name: total.name, Value: value})
	}
	for _, r := range t.records {
		for i, f := range r.fields {
			if f.Total != "" {
				r.fields[i].constant.text = values[f.Total]
			}
		}
	}
	return nil
}

var oneLine = decimal.NewFromInt(1)

func (t *textFiller) add(total *runningTotal, part *totalPart, row [][]byte) {
	if part == nil || slices.ContainsFunc(part.conditions, func(c condition) bool { return !c.holds(row) }) {
		return
	}
	if part.summed == nil {
		total.sum = total.sum.Add(oneLine)
		return
	}
	value := part.summed.of(row)
	if value.text == nil {
		return
	}
	digits, err := value.digits()
	if err != nil {
		t.problems.addf(placef("the total %.63q", total.name), "%.20s %v", value.text, err)
		return
	}
	total.sum = total.sum.Add(decimal.RequireFromString(string(digits)))
}

func (c condition) holds(row [][]byte) bool {
	value := c.column.of(row)
	return value.text != nil && slices.ContainsFunc(c.values, func(wanted string) bool {
		if value.kind == booleanFigure {
			return value.isTrue() == figure{text: []byte(wanted)}.isTrue()
		}
		if value.kind.isNumber() {
			return string(withoutTrailingZeros(value.text)) == string(withoutTrailingZeros([]byte(wanted)))
		}
		return string(value.text) == wanted
	})
}
