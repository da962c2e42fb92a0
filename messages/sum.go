package messages

import (
	"bytes"
	"slices"
	"strconv"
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
	// The total is large plus small, which is in units of 10^-places. Most
	// values fit small, where adding costs no allocation.
	large  decimal.Decimal
	small  int64
	places int
	any    bool
}

// smallLimit bounds both a value and the small total, so that their sum cannot overflow.
const smallLimit = 1e17

// Add reports false, and adds nothing, for a value such as NaN that is no plain decimal.
func (s *Sum) Add(value []byte) bool {
	if value == nil {
		return true
	}
	digits, negative := bytes.CutPrefix(value, []byte("-"))
	var units int64
	point := len(digits) - 1
	for at, c := range digits {
		switch {
		case '0' <= c && c <= '9':
			units = min(units*10+int64(c-'0'), smallLimit)
		case c != '.' || at == 0 || at >= point || point < len(digits)-1:
			return false
		default:
			point = at
		}
	}
	if len(digits) == 0 {
		return false
	}
	places := len(digits) - 1 - point
	if !s.any {
		s.any, s.places = true, places
	}
	if negative {
		units = -units
	}
	if places != s.places || max(s.small, -s.small) > smallLimit {
		s.large = s.total()
		s.small = 0
		s.places = places
	}
	if max(units, -units) == smallLimit {
		s.large = s.large.Add(decimal.RequireFromString(string(value)))
	} else {
		s.small += units
	}
	return true
}

func (s *Sum) total() decimal.Decimal { return s.large.Add(decimal.New(s.small, int32(-s.places))) }

// Text is the total, or nil if every value was null.
func (s *Sum) Text() []byte {
	if !s.any {
		return nil
	}
	if s.large == (decimal.Decimal{}) {
		return s.smallText()
	}
	total := s.total()
	return []byte(total.StringFixed(max(-total.Exponent(), 0)))
}

// smallText is the text of a total that is all in small.
func (s *Sum) smallText() []byte {
	text := strconv.AppendInt(make([]byte, 0, 24), max(s.small, -s.small), 10)
	for len(text) <= s.places {
		text = slices.Insert(text, 0, '0')
	}
	if s.places > 0 {
		text = slices.Insert(text, len(text)-s.places, '.')
	}
	if s.small < 0 {
		text = slices.Insert(text, 0, '-')
	}
	return text
}
