package results

import (
	"regexp"
	"slices"

	"github.com/datacall/datacall/messages"
)

// codeName matches the names that end in a word for a code, a date's part or an identifier.
var codeName = regexp.MustCompile(`(?i)(^|[_ ])` +
	`(code|id|identifier|number|date|vin|phone|key|no|zip|zipcode|naic|fips|` +
	`year|yr|quarter|month|day|period|territory|class|state|county|line|type)$`)

// IsQuantity reports a column of numbers that measure something, unlike a year or a ZIP code. Only those are
// written with thousands separators. What the pattern declares comes first, and otherwise the column's name tells.
func IsQuantity(set messages.ResultSpec, column messages.Column) bool {
	switch {
	case !column.IsNumber() || slices.Contains(set.Keys, column.Name):
		return false
	case column.Name == set.Count || slices.Contains(set.Additive, column.Name):
		return true
	}
	return !codeName.MatchString(column.Name)
}

// hasSum reports a quantity that means something once it is added up. A pattern that declares additive columns has no others.
func hasSum(set messages.ResultSpec, column messages.Column) bool {
	if len(set.Additive) > 0 {
		return column.Name == set.Count || slices.Contains(set.Additive, column.Name)
	}
	return IsQuantity(set, column) && !slices.Contains(slices.Concat(set.Max, set.Min), column.Name)
}
