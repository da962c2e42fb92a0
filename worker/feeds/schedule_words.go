package feeds

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Words says the schedule as a person would: "at 06:30 UTC, on Monday and Friday".
func (s Schedule) Words() string {
	if s.Cron == "" {
		return intervalWords(s.Every)
	}
	spec, err := s.parseCron()
	if err != nil {
		return s.String()
	}
	words := timesWords(setIn(spec.Hour, 0, 23), setIn(spec.Minute, 0, 59), cmp.Or(s.TimeZone, "UTC"))
	var days []string
	if dates := setIn(spec.Dom, 1, 31); len(dates) < 31 {
		days = append(days, "on the "+listWords(dates, humanize.Ordinal)+" of the month")
	}
	if weekdays := setIn(spec.Dow, 0, 6); len(weekdays) < 7 {
		days = append(days, "on "+listWords(weekdays, func(day int) string { return time.Weekday(day).String() }))
	}
	// Cron takes either kind of day, unless one of the two is a star.
	const star = 1 << 63
	if len(days) == 0 || len(days) == 1 && (spec.Dom|spec.Dow)&star == 0 {
		days = []string{"every day"}
	}
	words += ", " + strings.Join(days, " or ")
	if months := setIn(spec.Month, 1, 12); len(months) < 12 {
		words += ", in " + listWords(months, func(month int) string { return time.Month(month).String() })
	}
	return words
}

func intervalWords(every time.Duration) string {
	if every == 0 {
		return ""
	}
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{day, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}} {
		if every%unit.length == 0 {
			return "every " + strings.TrimPrefix(english.Plural(int(every/unit.length), unit.name, ""), "1 ")
		}
	}
	return "every " + every.String()
}

func timesWords(hours, minutes []int, zone string) string {
	const mostListed = 6
	if len(hours)*len(minutes) <= mostListed {
		var times []string
		for _, hour := range hours {
			for _, minute := range minutes {
				times = append(times, fmt.Sprintf("%02d:%02d", hour, minute))
			}
		}
		return "at " + english.WordSeries(times, "and") + " " + zone
	}
	words := "at " + listWords(minutes, strconv.Itoa) + " minutes past the hour"
	if isEven(minutes) {
		words = intervalWords(time.Hour / time.Duration(len(minutes)))
	}
	if len(hours) < 24 {
		words += ", in the hours of " + listWords(hours, func(hour int) string { return fmt.Sprintf("%02d:00", hour) }) + " " + zone
	}
	return words
}

// isEven reports minutes that divide the hour into equal parts, from its start.
func isEven(minutes []int) bool {
	for i, minute := range minutes {
		if minute*len(minutes) != i*60 {
			return false
		}
	}
	return true
}

func setIn(bits uint64, first, last int) (numbers []int) {
	for number := first; number <= last; number++ {
		if bits&(1<<number) != 0 {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// listWords names an unbroken run of three or more by its ends.
func listWords(numbers []int, name func(int) string) string {
	if count := len(numbers); count > 2 && numbers[count-1]-numbers[0] == count-1 {
		return name(numbers[0]) + " to " + name(numbers[count-1])
	}
	names := make([]string, len(numbers))
	for i, number := range numbers {
		names[i] = name(number)
	}
	return english.WordSeries(names, "and")
}
