package bulk

import (
	"maps"
	"slices"
	"time"
)

// month counts months from the start of the year 0.
type month int

// appendMonth takes a date or a time stamp as the parser spells it. Null and infinity have no month.
func appendMonth(months []month, date []byte) []month {
	if len(date) < len(time.DateOnly) {
		return months
	}
	year, hasYear := digits(date[:4])
	number, hasMonth := digits(date[5:7])
	if !hasYear || !hasMonth {
		return months
	}
	return append(months, month(12*year+number-1))
}

func firstDays(months map[month]bool) []time.Time {
	return each(slices.Sorted(maps.Keys(months)), func(m month) time.Time {
		return time.Date(int(m/12), time.Month(m%12+1), 1, 0, 0, 0, 0, time.UTC)
	})
}
