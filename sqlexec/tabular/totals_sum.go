package tabular

import (
	"bytes"
	"math"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// A roughNumber is a field read with a decimal point, and with a decimal comma. The reader does not know which
// the file has. It serves only to recognise a totals row, so floats are exact enough.
type roughNumber [2]float64

func readRoughly(field pgvalue.Field) (number roughNumber, ok bool) {
	field.Text = bytes.TrimSpace(field.Text)
	if len(field.Text) == 0 || chars.CountLetters(field.Text) > 0 {
		return number, false
	}
	for i, mark := range [...]pgvalue.DecimalMark{pgvalue.DecimalPoint, pgvalue.DecimalComma} {
		if value, isNumber := pgvalue.Approximate(field, mark); isNumber {
			number[i] = value
			ok = true
		}
	}
	return number, ok
}

func (n roughNumber) plus(other roughNumber) roughNumber {
	return roughNumber{n[0] + other[0], n[1] + other[1]}
}

// equals compares under either reading. One that failed is zero, which proves nothing.
func (n roughNumber) equals(other roughNumber) bool {
	const tolerance = 1e-11
	for i := range n {
		if n[i] != 0 && math.Abs(n[i]-other[i]) <= tolerance*math.Abs(n[i]) {
			return true
		}
	}
	return n == other
}

// A columnSum adds up all records, and those since the last totals row.
type columnSum struct {
	all, group       roughNumber
	last, beforeLast float64
}

func (s *columnSum) add(number roughNumber) {
	s.all, s.group = s.all.plus(number), s.group.plus(number)
	s.beforeLast, s.last = s.last, number[0]
}

func (s *columnSum) is(number roughNumber) bool {
	return number.equals(s.all) || number.equals(s.group)
}

// isFollowedBy reports a number that goes on in the same step as the last two.
func (s *columnSum) isFollowedBy(number roughNumber) bool {
	return number[0]-s.last == s.last-s.beforeLast
}
