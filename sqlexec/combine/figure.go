package combine

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/messages"
)

// tally counts carriers, whose rows come one after another.
type tally struct{ count, next int }

func (t *tally) add(carrier int) {
	if carrier >= t.next {
		t.count++
		t.next = carrier + 1
	}
}

// cell gathers one column of the combined row.
type cell struct {
	sum messages.Sum
	// value is the first carrier's, or the extreme so far. It is null while carriers is zero.
	value    []byte
	carriers tally
	// suppressed means that a carrier may have blanked its share.
	suppressed bool
	// lopsided marks a ratio of which a carrier blanked one part and not the other.
	lopsided bool
}

func (x *cell) add(c *column, carrier int, value []byte) error {
	if value == nil {
		return nil
	}
	if c.IsNumber() && c.role != key {
		value = withoutExponent(value)
	}
	if c.role == sum && !x.sum.Add(value) {
		return fmt.Errorf("cannot add %.40q in column %s exactly", value, c.Name)
	}
	isFirst := x.carriers.count == 0
	isBeyond := !isFirst && (c.role == largest && compare(c, value, x.value) > 0 || c.role == smallest && compare(c, value, x.value) < 0)
	if isFirst || isBeyond {
		x.value = append(x.value[:0], value...)
	}
	x.carriers.add(carrier)
	return nil
}

// kept is the value that add kept, or nil.
func (x *cell) kept() []byte {
	if x.carriers.count == 0 {
		return nil
	}
	if x.value == nil {
		return []byte{}
	}
	return x.value
}

// withoutExponent writes a float such as 1e+15 as the decimal that it shows.
func withoutExponent(value []byte) []byte {
	if bytes.IndexByte(value, 'e') < 0 {
		return value
	}
	number, err := strconv.ParseFloat(string(value), 64)
	if err != nil {
		return value
	}
	return strconv.AppendFloat(nil, number, 'f', -1, 64)
}

// compare orders numbers as Postgres does, with NaN last, and anything else by its bytes.
func compare(c *column, a, b []byte) int {
	if !c.IsNumber() {
		return bytes.Compare(a, b)
	}
	if order := cmp.Compare(beyondNumbers[string(a)], beyondNumbers[string(b)]); order != 0 || beyondNumbers[string(a)] != 0 {
		return order
	}
	x, xErr := decimal.NewFromString(string(a))
	y, yErr := decimal.NewFromString(string(b))
	if xErr != nil || yErr != nil {
		return bytes.Compare(a, b)
	}
	return x.Cmp(y)
}

var beyondNumbers = map[string]int{"-Infinity": -1, "Infinity": 1, "NaN": 2}
