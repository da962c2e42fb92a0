package feeds

import (
	"strings"
	"testing"
	"time"
)

func TestScheduleRunsOnceAcrossDaylightSaving(t *testing.T) {
	const layout = "2006-01-02 15:04 MST"
	for _, test := range []struct {
		schedule   Schedule
		from, want string
	}{
		{Schedule{Cron: "30 2 * * *", TimeZone: "America/New_York"}, "2026-03-07 12:00 UTC",
			"03-08 03:30 EDT, 03-09 02:30 EDT, 03-10 02:30 EDT"},
		{Schedule{Cron: "30 1 * * *", TimeZone: "America/New_York"}, "2026-10-31 12:00 UTC",
			"11-01 01:30 EDT, 11-02 01:30 EST, 11-03 01:30 EST"},
		{Schedule{Cron: "30 2 * * *", TimeZone: "Europe/Berlin"}, "2026-03-28 12:00 UTC",
			"03-29 03:30 CEST, 03-30 02:30 CEST, 03-31 02:30 CEST"},
		{Schedule{Cron: "30 2 * * *", TimeZone: "Europe/Berlin"}, "2026-10-24 12:00 UTC",
			"10-25 02:30 CET, 10-26 02:30 CET, 10-27 02:30 CET"},
		{Schedule{Cron: "30 * * * *", TimeZone: "America/New_York"}, "2026-11-01 05:00 UTC",
			"11-01 01:30 EDT, 11-01 01:30 EST, 11-01 02:30 EST"},
		{Schedule{Every: day, TimeZone: "America/New_York"}, "2026-03-07 11:00 UTC", "03-08 06:00 EDT, 03-09 06:00 EDT, 03-10 06:00 EDT"},
		{Schedule{Cron: "@monthly"}, "2026-01-31 12:00 UTC", "02-01 00:00 UTC, 03-01 00:00 UTC, 04-01 00:00 UTC"},
	} {
		at, err := time.Parse(layout, test.from)
		zone, zoneErr := time.LoadLocation(test.schedule.TimeZone)
		if err != nil || zoneErr != nil {
			t.Fatal(err, zoneErr)
		}
		var turns []string
		for range 3 {
			at = test.schedule.next(at, at.Add(time.Second))
			turns = append(turns, at.In(zone).Format(layout[5:]))
		}
		if got := strings.Join(turns, ", "); got != test.want {
			t.Errorf("%v: got %s, want %s", test.schedule, got, test.want)
		}
	}
}

func TestCronEndsTheWeekOnSunday(t *testing.T) {
	for days, want := range map[string]string{
		"7": "Sun Sun Sun", "0": "Sun Sun Sun", "3,7": "Wed Sun Wed", "6-7": "Sat Sun Sat", "Fri-SUN": "Fri Sat Sun",
		"3-7/2": "Wed Fri Sun", "2-7/4": "Tue Sat Tue", "0-7": "Mon Tue Wed", "sun-sun": "Sun Sun Sun",
	} {
		at := time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
		var turns []string
		for range 3 {
			at = Schedule{Cron: "7 7 * * " + days}.next(at, at)
			turns = append(turns, at.Format("Mon"))
		}
		if got := strings.Join(turns, " "); got != want || at.Format("15:04") != "07:07" {
			t.Errorf("%s: got %s, ending at %v; want %s", days, got, at, want)
		}
	}
	for _, days := range []string{"8", "8-7", "x-7", "1-7/0"} {
		if _, err := (Schedule{Cron: "0 0 * * " + days}).parseCron(); err == nil {
			t.Errorf("%s was accepted", days)
		}
	}
}

func TestScheduleMakesUpForDowntimeOnce(t *testing.T) {
	due := time.Date(2026, 1, 1, 6, 0, 0, 0, time.UTC)
	back := due.Add(10*day + 10*time.Minute)
	for schedule, want := range map[Schedule]time.Duration{
		{Cron: "0 6 * * *"}: 11 * day, {Every: day}: 11 * day, {Every: time.Hour}: 10*day + time.Hour,
	} {
		if got := schedule.next(due, back).Sub(due); got != want {
			t.Errorf("%v: the next turn is %v after the missed one, want %v", schedule, got, want)
		}
	}
}

// A definition that parses must survive its template, its checks and being stored.
func FuzzDefinition(f *testing.F) {
	f.Add("name: a\ntable: t\nkey: [k]\nthreshold: 10% and 5\nfields: {k: {in: [01, '2'], default: 007}}", "2025-Q1")
	f.Add("name: a\nextends: base\nfields: {x: &x {from: [a, b]}, y: *x, old: null}\nschedule: {cron: '0 6 30 2 *'}", "2025-01..2025-03")
	f.Add("name: a\nperiod: {column: d}\nschedule: {every: 48h, time_zone: Asia/Tokyo}\nsource: {folder: in}", "202513")
	f.Fuzz(func(t *testing.T, text, period string) {
		d, err := parse(text)
		if err != nil || d.Name == "" {
			return
		}
		d, err = extend("name: base\nfields:\n  old: {required: true}\n", text)
		if err != nil {
			return
		}
		_ = d.checkSchedule()
		if span, err := d.period(period); err == nil && span != nil && span.Replace != nil && !span.Replace.From.Before(span.Replace.To) {
			t.Fatalf("%q is an empty period", period)
		}
		stored, err := d.text()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := parse(stored); err != nil {
			t.Fatalf("%v in\n%s", err, stored)
		}
	})
}
