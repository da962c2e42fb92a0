package elements

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxPeriods = 1000

// period is a calendar year, half, quarter, month or day. It includes both start and end.
type period struct {
	label      string
	start, end time.Time
	// months is its length, or 0 for a day.
	months int
}

var partOfYear = regexp.MustCompile(`^(\d{4})-?(H[12]|Q[1-4])$`)

func parsePeriod(text string) (period, error) {
	if match := partOfYear.FindStringSubmatch(strings.ToUpper(text)); match != nil && match[1] != "0000" {
		year, _ := strconv.Atoi(match[1]) // The expression matched digits.
		months := map[byte]int{'H': 6, 'Q': 3}[match[2][0]]
		return periodFrom(time.Date(year, time.Month(int(match[2][1]-'1')*months+1), 1, 0, 0, 0, 0, time.UTC), months), nil
	}
	for layout, months := range map[string]int{"2006": 12, "2006-01": 1, time.DateOnly: 0} {
		if start, err := time.Parse(layout, text); err == nil && start.Year() > 0 {
			return periodFrom(start, months), nil
		}
	}
	return period{}, fmt.Errorf("%q is not a period such as 2024, 2024-H2, 2024-Q3, 2024-09 or 2024-09-30", text)
}

func periodFrom(start time.Time, months int) period {
	p := period{start: start, end: start.AddDate(0, months, -1), months: months}
	switch months {
	case 0:
		p.label, p.end = start.Format(time.DateOnly), start
	case 1:
		p.label = start.Format("2006-01")
	case 3:
		p.label = fmt.Sprintf("%04d-Q%d", start.Year(), (start.Month()+2)/3)
	case 6:
		p.label = fmt.Sprintf("%04d-H%d", start.Year(), (start.Month()+5)/6)
	default:
		p.label = start.Format("2006")
	}
	return p
}

// parsePeriods reads periods and ranges such as 2024-01..2024-06, and returns them in order. None may overlap another.
func parsePeriods(texts []string) ([]period, error) {
	var periods []period
	for _, text := range texts {
		from, to, isRange := strings.Cut(text, "..")
		if !isRange {
			to = from
		}
		first, err := parsePeriod(strings.TrimSpace(from))
		if err != nil {
			return nil, err
		}
		last, err := parsePeriod(strings.TrimSpace(to))
		if err != nil {
			return nil, err
		}
		if first.months != last.months || last.start.Before(first.start) {
			return nil, fmt.Errorf("the range %s must go forward, between two periods of one kind", text)
		}
		for p := first; !p.start.After(last.start); p = periodFrom(p.end.AddDate(0, 0, 1), p.months) {
			if periods = append(periods, p); len(periods) > maxPeriods {
				return nil, fmt.Errorf("there can be at most %d", maxPeriods)
			}
		}
	}
	slices.SortFunc(periods, func(a, b period) int { return a.start.Compare(b.start) })
	for i := 1; i < len(periods); i++ {
		if periods[i-1].overlaps(periods[i]) {
			return nil, fmt.Errorf("%s and %s overlap", periods[i-1].label, periods[i].label)
		}
	}
	return periods, nil
}

func (p period) overlaps(other period) bool {
	return !p.start.After(other.end) && !other.start.After(p.end)
}

func (p period) contains(other period) bool {
	return !p.start.After(other.start) && !other.end.After(p.end)
}
