package messages

import (
	"bytes"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
)

// IsExact reports whether the column holds integers or decimals.
func (c Column) IsExact() bool {
	return slices.Contains([]string{"smallint", "integer", "bigint", "numeric"}, c.Type) ||
		strings.HasPrefix(c.Type, "numeric(") && strings.HasSuffix(c.Type, ")")
}

// IsNumber reports whether the column holds numbers, exact or not.
func (c Column) IsNumber() bool {
	return c.IsExact() || c.Type == "real" || c.Type == "double precision"
}

// Sum adds numbers in Postgres's text form exactly, as SQL's sum does: nulls
// are skipped, and the total has the most decimal places of any value.
type Sum struct {
	total decimal.Decimal
	any   bool
}

// Add reports false, and adds nothing, for a value such as NaN that is no plain decimal.
func (s *Sum) Add(value []byte) bool {
	if value == nil {
		return true
	}
	if bytes.ContainsAny(value, "eE") {
		return false // An exponent could stand for more digits than memory holds.
	}
	number, err := decimal.NewFromString(string(value))
	if err == nil {
		s.total, s.any = s.total.Add(number), true
	}
	return err == nil
}

// Text is the total, or nil if every value was null.
func (s *Sum) Text() []byte {
	if !s.any {
		return nil
	}
	return []byte(s.total.StringFixed(max(-s.total.Exponent(), 0)))
}
