package pgvalue

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

// A dateFormat is a list of fields, named as for Postgres's to_date, and of
// single characters that stand between them.
type dateFormat []dateToken

type dateToken struct {
	name string
	// digits is the most that a field in digits has; exact means that it has no fewer.
	digits int
	exact  bool
}

var (
	dateFormatToken = regexp.MustCompile(`YYYY|YY|MONTH|MON|MM|DDD|DD|HH24|MI|SS|[ T[:punct:]]`)
	// dateFieldDigits is the most digits that each field has.
	dateFieldDigits = map[string]int{"YYYY": 4, "YY": 2, "MM": 2, "DDD": 3, "DD": 2, "HH24": 2, "MI": 2, "SS": 2}
)

func parseDateFormat(text string) (dateFormat, error) {
	if text == "" {
		return nil, nil
	}
	names := dateFormatToken.FindAllString(strings.ToUpper(text), -1)
	format := make(dateFormat, len(names))
	for i, name := range names {
		// A field may lack its leading zero only where no other field touches it.
		touches := i > 0 && dateFieldDigits[names[i-1]] > 0 || i+1 < len(names) && dateFieldDigits[names[i+1]] > 0
		format[i] = dateToken{name: name, digits: dateFieldDigits[name], exact: touches || name[0] == 'Y'}
	}
	if strings.Join(names, "") != strings.ToUpper(text) ||
		format.count("YYYY", "YY") != 1 || format.count("MONTH", "MON", "MM", "DDD") != 1 || format.count("DD", "DDD") > 1 {
		return nil, fmt.Errorf(
			"date_format is %q: it needs one year and one month, written with YYYY, YY, MM, MON, DD, DDD, HH24, MI, SS and punctuation",
			text,
		)
	}
	return format, nil
}

func (f dateFormat) count(names ...string) int {
	count := 0
	for _, token := range f {
		if slices.Contains(names, token.name) {
			count++
		}
	}
	return count
}

// hasDayBeforeMonth reports a format such as YYYY-DD-MM, beside which an ISO
// date cannot be told apart.
func (f dateFormat) hasDayBeforeMonth() bool {
	return len(f) > 2 && f[0].name == "YYYY" && f[2].name == "DD"
}

// readFormatted takes a day that the format lacks to be the first.
func (r *dateReader) readFormatted(text []byte) (date civilDate, clock clockTime, rest []byte, err error) {
	if len(bytes.TrimLeft(text, "0-/.: ")) == 0 {
		return date, clock, nil, errZeroDate
	}
	date.day, rest = 1, text
	var hour, minute, second int
	dayOfYear := false
	for _, token := range r.format {
		value, after, ok := token.cut(rest)
		rest = after
		if !ok {
			return date, clock, nil, errWrongFormat
		}
		switch token.name {
		case "YYYY":
			date.year = value
		case "YY":
			date.year, err = r.fullYear(value)
			if err != nil {
				return date, clock, nil, err
			}
		case "MONTH", "MON", "MM":
			date.month = value
		case "DD", "DDD":
			date.day, dayOfYear = value, token.name == "DDD"
		case "HH24":
			hour = value
		case "MI":
			minute = value
		case "SS":
			second = value
		}
	}
	if dayOfYear {
		day := time.Date(date.year, time.January, date.day, 0, 0, 0, 0, time.UTC)
		if day.Year() != date.year {
			return date, clock, nil, errNoSuchDate
		}
		date.month, date.day = int(day.Month()), day.Day()
	}
	clock.sinceMidnight, err = sinceMidnight(hour, minute, second)
	return date, clock, rest, err
}

func (t dateToken) cut(text []byte) (value int, rest []byte, ok bool) {
	switch {
	case len(t.name) == 1:
		return 0, text[min(1, len(text)):], len(text) > 0 && text[0] == t.name[0]
	case t.digits == 0:
		value, rest = cutMonthName(text)
		return value, rest, value > 0
	}
	digits := chars.CountDigits(text[:min(len(text), t.digits)])
	return digitsValue(text[:digits]), text[digits:], digits == t.digits || digits > 0 && !t.exact
}
