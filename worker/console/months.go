package console

import (
	"slices"
	"time"

	"github.com/datacall/datacall/messages"
)

const (
	monthLayout = "2006-01"
	// maxChartedYears keeps one mistyped year from making the chart very long.
	maxChartedYears = 10
)

// monthChart has a line for each year of a table, and in that a cell for each month.
type monthChart struct {
	messages.Period
	Years []chartedYear
}

type chartedYear struct {
	Year   int
	Months []chartedMonth
}

type chartedMonth struct {
	Name string
	// Status is loaded, missing, nil or outside.
	Status string
}

// MonthCharts are those of the tables that the run read.
func (p *callPage) MonthCharts() (charts []monthChart) {
	for _, period := range p.Run.Periods {
		charts = append(charts, chartMonths(period))
	}
	return charts
}

func chartMonths(period messages.Period) monthChart {
	chart := monthChart{Period: period}
	first, firstErr := time.Parse(monthLayout, period.First)
	last, lastErr := time.Parse(monthLayout, period.Last)
	if firstErr != nil || lastErr != nil {
		return chart // It has no date, or one that no calendar has. Its words say so.
	}
	for year := max(first.Year(), last.Year()-maxChartedYears+1); year <= last.Year(); year++ {
		line := chartedYear{Year: year}
		for month := time.January; month <= time.December; month++ {
			name := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).Format(monthLayout)
			line.Months = append(line.Months, chartedMonth{monthName(name), statusOf(period, name)})
		}
		chart.Years = append(chart.Years, line)
	}
	return chart
}

func statusOf(period messages.Period, month string) string {
	switch {
	case slices.Contains(period.Nil, month):
		return "nil"
	case slices.Contains(period.Missing, month):
		return "missing"
	case month < period.First || month > period.Last:
		return "outside"
	}
	return "loaded"
}

// monthName turns 2025-12 into December 2025.
func monthName(month string) string {
	parsed, err := time.Parse(monthLayout, month)
	if err != nil {
		return month
	}
	return parsed.Format("January 2006")
}
