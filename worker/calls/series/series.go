// Package series works out the periods of a recurring filing, and the filing of each. It does no I/O.
//
// Periods are counted from 0, and are made of calendar days. A time zone comes in only where a day
// becomes a moment, so no change of the clocks can skip or repeat a period.
package series

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

const maxDueDays = 730

// unit is the length of a period, and how one is written.
type unit struct {
	months, days int
	// layout is empty for a quarter, which package time cannot write.
	layout, example string
}

var units = map[string]unit{
	"week":    {days: 7, layout: time.DateOnly, example: "2030-06-03, its first day"},
	"month":   {months: 1, layout: "2006-01", example: "2030-06"},
	"quarter": {months: 3, example: "2030-Q2"},
	"year":    {months: 12, layout: "2006", example: "2030"},
}

var quarterLabel = regexp.MustCompile(`^(\d{4})-Q([1-4])$`)

// parse gives the first day of the period that label names.
func (u unit) parse(label string) (day time.Time, ok bool) {
	if u.layout != "" {
		day, err := time.Parse(u.layout, label)
		return day, err == nil
	}
	parts := quarterLabel.FindStringSubmatch(label)
	if parts == nil {
		return day, false
	}
	year, _ := strconv.Atoi(parts[1]) // Both are digits.
	quarter, _ := strconv.Atoi(parts[2])
	return time.Date(year, time.Month(3*quarter-2), 1, 0, 0, 0, 0, time.UTC), true
}

func (u unit) label(start time.Time) string {
	if u.layout != "" {
		return start.Format(u.layout)
	}
	return fmt.Sprintf("%d-Q%d", start.Year(), quarterOf(start))
}

func quarterOf(day time.Time) int { return (int(day.Month()) + 2) / 3 }

// Calendar is a [model.Calendar] that has been checked.
type Calendar struct {
	unit unit
	// first and last are the first days of those periods. last is zero in a series without an end.
	first, last time.Time
	dueDays     int
	zone        *time.Location
}

// Parse checks a calendar.
func Parse(given model.Calendar) (*Calendar, error) {
	u, known := units[given.Every]
	if !known {
		return nil, model.Invalid("a series recurs every week, month, quarter or year, not every %.20q", given.Every)
	}
	first, ok := u.parse(given.From)
	if !ok {
		return nil, model.Invalid("from must be the first %s, written as %s; got %.20q", given.Every, u.example, given.From)
	}
	c := &Calendar{unit: u, first: first, dueDays: given.DueDays}
	if given.Until != "" {
		c.last, ok = u.parse(given.Until)
		if !ok || c.last.Before(first) {
			return nil, model.Invalid(
				"until must be the last %s, written as from is and not before it; got %.20q",
				given.Every,
				given.Until,
			)
		}
	}
	if given.DueDays < 1 || given.DueDays > maxDueDays {
		return nil, model.Invalid("a series needs its due days: from 1 to %d after a period's last day", maxDueDays)
	}
	zone, err := time.LoadLocation(cmp.Or(given.TimeZone, "UTC"))
	if err != nil || zone == time.Local {
		return nil, model.Invalid("there is no time zone %.60q: name one such as America/Chicago", given.TimeZone)
	}
	c.zone = zone
	return c, nil
}

// Period is one of a series.
type Period struct {
	// Label is as in 2030-06.
	Label string
	// OpensAt is the moment that the period has ended.
	OpensAt, Deadline time.Time
	start, end        time.Time
}

// Period returns the numbered period, unless the series ends before it.
func (c *Calendar) Period(number int) (_ Period, ok bool) {
	start, next := c.start(number), c.start(number+1)
	if !c.last.IsZero() && start.After(c.last) {
		return Period{}, false
	}
	return Period{
		Label: c.unit.label(start), start: start, end: next.AddDate(0, 0, -1),
		OpensAt: c.dawnOf(next), Deadline: c.dawnOf(next.AddDate(0, 0, c.dueDays)).Add(-time.Second),
	}, true
}

func (c *Calendar) start(number int) time.Time {
	return c.first.AddDate(0, number*c.unit.months, number*c.unit.days)
}

// dawnOf is a day's first moment in the calendar's zone.
func (c *Calendar) dawnOf(day time.Time) time.Time {
	moment := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, c.zone)
	// Where the clocks skip midnight, that is still the evening before.
	if moment.Day() != day.Day() {
		_, moment = moment.ZoneBounds()
	}
	return moment.UTC()
}

// ID is that of the period's filing.
func (p Period) ID(series string) string { return series + "-" + p.Label }

var placeholder = regexp.MustCompile(`\{[a-z_]+\}`)

// Call is the period's filing, made from the series' own.
func (p Period) Call(template messages.Call) (*messages.Call, error) {
	values := strings.NewReplacer(
		"{period}", p.Label,
		"{start}", p.start.Format(time.DateOnly),
		"{end}", p.end.Format(time.DateOnly),
		"{next}", p.end.AddDate(0, 0, 1).Format(time.DateOnly),
		"{year_start}", p.end.Format("2006")+"-01-01",
		"{year}", p.end.Format("2006"),
		"{quarter}", strconv.Itoa(quarterOf(p.end)),
		"{month}", strconv.Itoa(int(p.end.Month())),
	)
	call := template
	call.ID = p.ID(template.ID)
	call.Deadline = p.Deadline
	call.Name = values.Replace(template.Name)
	call.Purpose = values.Replace(template.Purpose)
	call.Params = maps.Clone(template.Params)
	for name, value := range template.Params {
		call.Params[name] = values.Replace(value)
		if unknown := placeholder.FindString(call.Params[name]); unknown != "" {
			return nil, model.Invalid("the parameter %.63s has %.40s, and a series knows only "+
				"{period}, {start}, {end}, {next}, {year_start}, {year}, {quarter} and {month}", name, unknown)
		}
	}
	return &call, nil
}
