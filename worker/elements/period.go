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

// Period is a calendar year, half, quarter, month or day. It includes both start and end.
type Period struct {
	Label      string
	Start, End time.Time
	// months is its length, or 0 for a day.
	months int
}

var partOfYear = regexp.MustCompile(`^(\d{4})-?(H[12]|Q[1-4])$`)

// ParsePeriod reads a period such as 2024, 2024-Q3 or 2024-09-30.
func ParsePeriod(text string) (Period, error) {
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
	return Period{}, fmt.Errorf("%q is not a period such as 2024, 2024-H2, 2024-Q3, 2024-09 or 2024-09-30", text)
}

func periodFrom(start time.Time, months int) Period {
	p := Period{Start: start, End: start.AddDate(0, months, -1), months: months}
	switch months {
	case 0:
		p.Label, p.End = start.Format(time.DateOnly), start
	case 1:
		p.Label = start.Format("2006-01")
	case 3:
		p.Label = fmt.Sprintf("%04d-Q%d", start.Year(), (start.Month()+2)/3)
	case 6:
		p.Label = fmt.Sprintf("%04d-H%d", start.Year(), (start.Month()+5)/6)
	default:
		p.Label = start.Format("2006")
	}
	return p
}

// ParsePeriods reads periods and ranges such as 2024-01..2024-06, and returns them in order. None may overlap another.
func ParsePeriods(texts []string) ([]Period, error) {
	var periods []Period
	for _, text := range texts {
		from, to, isRange := strings.Cut(text, "..")
		if !isRange {
			to = from
		}
		first, err := ParsePeriod(strings.TrimSpace(from))
		if err != nil {
			return nil, err
		}
		last, err := ParsePeriod(strings.TrimSpace(to))
		if err != nil {
			return nil, err
		}
		if first.months != last.months || last.Start.Before(first.Start) {
			return nil, fmt.Errorf("the range %s must go forward, between two periods of one kind", text)
		}
		for p := first; !p.Start.After(last.Start); p = periodFrom(p.End.AddDate(0, 0, 1), p.months) {
			periods = append(periods, p)
			if len(periods) > maxPeriods {
				return nil, fmt.Errorf("there can be at most %d", maxPeriods)
			}
		}
	}
	slices.SortFunc(periods, func(a, b Period) int { return a.Start.Compare(b.Start) })
	for i := 1; i < len(periods); i++ {
		if periods[i-1].Overlaps(periods[i]) {
			return nil, fmt.Errorf("%s and %s overlap", periods[i-1].Label, periods[i].Label)
		}
	}
	return periods, nil
}

// Overlaps reports that two periods have a day in common.
func (p Period) Overlaps(other Period) bool {
	return !p.Start.After(other.End) && !other.Start.After(p.End)
}

// Contains reports that p has every day of other.
func (p Period) Contains(other Period) bool {
	return !p.Start.After(other.Start) && !other.End.After(p.End)
}
