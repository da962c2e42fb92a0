package tabular

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A dateFormat is a list of fields, named as for Postgres's to_date, and of
// single characters that stand between them.
type dateFormat []string

var (
	dateFormatToken = regexp.MustCompile(`YYYY|YY|MONTH|MON|MM|DDD|DD|HH24|MI|SS|[ T[:punct:]]`)
	// dateFieldDigits is the most digits that each field has.
	dateFieldDigits = map[string]int{"YYYY": 4, "YY": 2, "MM": 2, "DDD": 3, "DD": 2, "HH24": 2, "MI": 2, "SS": 2}
)

func parseDateFormat(text string) (dateFormat, error) {
	if text == "" {
		return nil, nil
	}
	format := dateFormat(dateFormatToken.FindAllString(strings.ToUpper(text), -1))
	if strings.Join(format, "") != strings.ToUpper(text) ||
		format.count("YYYY", "YY") != 1 || format.count("MONTH", "MON", "MM", "DDD") != 1 || format.count("DD", "DDD") > 1 {
		return nil, fmt.Errorf("date_format is %q: it needs one year and one month, written with YYYY, YY, MM, MON, DD, DDD, HH24, MI, SS and punctuation", text)
	}
	return format, nil
}

func (f dateFormat) count(tokens ...string) int {
	count := 0
	for _, token := range f {
		if slices.Contains(tokens, token) {
			count++
		}
	}
	return count
}

// hasDayBeforeMonth reports a format such as YYYY-DD-MM, beside which an ISO
// date cannot be told apart.
func (f dateFormat) hasDayBeforeMonth() bool { return len(f) > 2 && f[0] == "YYYY" && f[2] == "DD" }

// readFormatted takes a day that the format lacks to be the first.
func (r *dateReader) readFormatted(text []byte) (date civilDate, clock clockTime, rest []byte, err error) {
	if strings.Trim(string(text), "0-/.: ") == "" {
		return date, clock, nil, errZeroDate
	}
	date.day, rest = 1, text
	var hour, minute, second int
	for i, token := range r.format {
		value, after, ok := r.format.cutToken(i, rest)
		if rest = after; !ok {
			return date, clock, nil, errWrongFormat
		}
		switch token {
		case "YYYY":
			date.year = value
		case "YY":
			if date.year, err = r.fullYear(value); err != nil {
				return date, clock, nil, err
			}
		case "MONTH", "MON", "MM":
			date.month = value
		case "DD", "DDD":
			date.day = value
		case "HH24":
			hour = value
		case "MI":
			minute = value
		case "SS":
			second = value
		}
	}
	if slices.Contains(r.format, "DDD") {
		day := time.Date(date.year, time.January, date.day, 0, 0, 0, 0, time.UTC)
		if day.Year() != date.year {
			return date, clock, nil, errNoSuchDate
		}
		date.month, date.day = int(day.Month()), day.Day()
	}
	clock.sinceMidnight, err = sinceMidnight(hour, minute, second)
	return date, clock, rest, err
}

// cutToken reads the format's i-th token. A field may lack its leading zero only
// where no other field touches it.
func (f dateFormat) cutToken(i int, text []byte) (value int, rest []byte, ok bool) {
	token := f[i]
	width := dateFieldDigits[token]
	switch {
	case len(token) == 1:
		return 0, text[min(1, len(text)):], len(text) > 0 && text[0] == token[0]
	case width == 0:
		value, rest = cutMonthName(text)
		return value, rest, value > 0
	}
	touches := i > 0 && dateFieldDigits[f[i-1]] > 0 || i+1 < len(f) && dateFieldDigits[f[i+1]] > 0
	digits := min(countDigits(text), width)
	return digitsValue(text[:digits]), text[digits:], digits == width || digits > 0 && !touches && token[0] != 'Y'
}
