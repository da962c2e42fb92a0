package pgvalue

import (
	"fmt"
	"strings"
	"time"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

// DateWriter spells dates in a date_format, so that a [Parser] with the same options reads them.
type DateWriter struct{ dates *dateReader }

// NewDateWriter uses DateFormat and CenturyStart.
func NewDateWriter(options ValueOptions) (*DateWriter, error) {
	dates, err := newDateReader(options)
	if err != nil {
		return nil, err
	}
	if dates.format.count("YY") > 0 && dates.centuryStart == 0 {
		return nil, errShortYear
	}
	return &DateWriter{dates}, nil
}

// Append refuses a year that two digits would turn into another.
func (w *DateWriter) Append(dst []byte, moment time.Time) ([]byte, error) {
	for _, token := range w.dates.format {
		switch token.name {
		case "YY":
			if year, _ := w.dates.fullYear(moment.Year() % 100); year != moment.Year() {
				return nil, badinput.Valuef("has a year that two digits would turn into %d", year)
			}
			dst = moment.AppendFormat(dst, "06")
		case "DDD":
			dst = fmt.Appendf(dst, "%03d", moment.YearDay())
		case "MON", "MONTH":
			dst = append(dst, strings.ToUpper(moment.Format(dateFieldLayouts[token.name]))...)
		default:
			if layout, isField := dateFieldLayouts[token.name]; isField {
				dst = moment.AppendFormat(dst, layout)
			} else {
				dst = append(dst, token.name...)
			}
		}
	}
	return dst, nil
}

var dateFieldLayouts = map[string]string{
	"YYYY": "2006", "MONTH": "January", "MON": "Jan", "MM": "01", "DD": "02", "HH24": "15", "MI": "04", "SS": "05",
}
