package series_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls/series"
	"github.com/datacall/datacall/worker/model"
)

func parse(t *testing.T, given model.Calendar) *series.Calendar {
	t.Helper()
	calendar, err := series.Parse(given)
	if err != nil {
		t.Fatal(err)
	}
	return calendar
}

func TestAFilingFollowsItsPeriod(t *testing.T) {
	const all = "{period} {start} {end} {next} {year_start} {year} {quarter} {month} {a,b}"
	for _, test := range []struct {
		calendar model.Calendar
		number   int
		want     string
	}{
		{
			model.Calendar{Every: "month", From: "2023-12", DueDays: 15}, 2,
			"s-2024-02: 2024-02 2024-02-01 2024-02-29 2024-03-01 2024-01-01 2024 1 2 {a,b}; 03-01 00:00:00 to 03-15 23:59:59",
		},
		{
			model.Calendar{Every: "quarter", From: "2025-Q3", DueDays: 45}, 1,
			"s-2025-Q4: 2025-Q4 2025-10-01 2025-12-31 2026-01-01 2025-01-01 2025 4 12 {a,b}; 01-01 00:00:00 to 02-14 23:59:59",
		},
		{
			model.Calendar{Every: "year", From: "2025", Until: "2025", DueDays: 1, TimeZone: "Asia/Tokyo"}, 0,
			"s-2025: 2025 2025-01-01 2025-12-31 2026-01-01 2025-01-01 2025 4 12 {a,b}; 12-31 15:00:00 to 01-01 14:59:59",
		},
		{ // The clocks go forward between its end and its deadline.
			model.Calendar{Every: "month", From: "2025-02", DueDays: 15, TimeZone: "America/Chicago"}, 0,
			"s-2025-02: 2025-02 2025-02-01 2025-02-28 2025-03-01 2025-01-01 2025 1 2 {a,b}; 03-01 06:00:00 to 03-16 04:59:59",
		},
		{ // Havana has no midnight on 2025-03-09.
			model.Calendar{Every: "week", From: "2025-03-02", DueDays: 1, TimeZone: "America/Havana"}, 0,
			"s-2025-03-02: 2025-03-02 2025-03-02 2025-03-08 2025-03-09 2025-01-01 2025 1 3 {a,b}; 03-09 05:00:00 to 03-10 03:59:59",
		},
	} {
		period, _ := parse(t, test.calendar).Period(test.number)
		call, err := period.Call(messages.Call{ID: "s", Params: messages.Arguments{"all": all}})
		if err != nil {
			t.Fatal(err)
		}
		const layout = "01-02 15:04:05"
		got := fmt.Sprintf("%s: %s; %s to %s", call.ID, call.Params["all"], period.OpensAt.Format(layout), call.Deadline.Format(layout))
		if got != test.want {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}

func TestEachPeriodOpensAtTheFirstMomentAfterIt(t *testing.T) {
	for _, name := range []string{"America/New_York", "America/Havana", "America/Santiago", "Asia/Beirut", "Australia/Lord_Howe"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		calendar := parse(t, model.Calendar{Every: "week", From: "2023-01-01", DueDays: 3, TimeZone: name})
		for number := range 200 {
			period, _ := calendar.Period(number)
			next, _ := calendar.Period(number + 1)
			before, at := period.OpensAt.Add(-time.Second).In(zone), period.OpensAt.In(zone)
			if at.Format(time.DateOnly) != next.Label || before.Format(time.DateOnly) == next.Label {
				t.Fatalf("in %s, the week of %s opens at %s", name, period.Label, at)
			}
		}
	}
}

func TestBadCalendarsAreRefused(t *testing.T) {
	for want, given := range map[string]model.Calendar{
		"not every":     {Every: "day", From: "2025-01-01", DueDays: 1},
		"as 2030-Q2":    {Every: "quarter", From: "2025-Q5", DueDays: 1},
		"as 2030-06;":   {Every: "month", From: "2025-01-15", DueDays: 1},
		"not before it": {Every: "year", From: "2025", Until: "2024", DueDays: 1},
		"due days":      {Every: "year", From: "2025"},
		"no time zone":  {Every: "year", From: "2025", DueDays: 1, TimeZone: "Local"},
	} {
		if _, err := series.Parse(given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", given, err, want)
		}
	}
}
