package feeds

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Schedule is a cron expression or an interval. The zero value is none.
type Schedule struct {
	Cron  string        `yaml:"cron,omitempty"`
	Every time.Duration `yaml:"every,omitempty"`
	// TimeZone is UTC by default. An interval of whole days keeps its time of day there.
	TimeZone string `yaml:"time_zone,omitempty"`
}

const day = 24 * time.Hour

func (s Schedule) String() string {
	switch {
	case s.Cron != "":
		return s.Cron + " " + cmp.Or(s.TimeZone, "UTC")
	case s.Every != 0:
		return "every " + s.Every.String()
	}
	return ""
}

func (d *Definition) checkSchedule() error {
	s := d.Schedule
	if s == (Schedule{}) {
		return nil
	}
	if _, err := time.LoadLocation(s.TimeZone); err != nil || s.TimeZone == "Local" {
		return fmt.Errorf("%q is not a time zone such as America/Chicago", s.TimeZone)
	}
	if (s.Cron == "") == (s.Every == 0) || s.Cron == "" && s.Every < time.Second {
		return errors.New("give either cron, or every with at least 1s")
	}
	if s.Cron != "" {
		if _, err := s.parseCron(); err != nil {
			return fmt.Errorf("cron: %w", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Params)) {
		if d.Params[name].Default == nil {
			return fmt.Errorf("the parameter %s needs a default, as nobody is there to give it", name)
		}
	}
	now := time.Now()
	return cmp.Or(unless(d.Source != Source{}, "it needs a source to read"), unless(!s.next(now, now).IsZero(), "that time never comes"))
}

// next is the first turn after now, or zero if there is none. last is when the
// one before was due. However many were missed, only one is made up for.
func (s Schedule) next(last, now time.Time) time.Time {
	zone, _ := time.LoadLocation(s.TimeZone) // It was checked when it was applied.
	if now.Before(last) {
		now = last // The database's clock, which makes a job due, may be ahead of ours.
	}
	switch {
	case s.Every > 0 && s.Every%day == 0:
		next := last.In(zone)
		for days := int(s.Every / day); !next.After(now); {
			next = next.AddDate(0, 0, days)
		}
		return next
	case s.Every > 0:
		return last.Add((now.Sub(last)/s.Every + 1) * s.Every)
	case s.Cron == "":
		return time.Time{}
	}
	spec, _ := s.parseCron()
	const everyHour = 1<<24 - 1
	spec.Location = zone
	if spec.Hour&everyHour == everyHour {
		return spec.Next(now)
	}
	// Times of day are counted on the wall clock, where each comes once whatever daylight saving does.
	spec.Location = time.UTC
	for wall := spec.Next(rezoned(now.In(zone), time.UTC)); !wall.IsZero(); wall = spec.Next(wall) {
		next := rezoned(wall, zone)
		// A time that the clocks skip comes as much later as they moved.
		next = next.Add(max(0, wall.Sub(rezoned(next, time.UTC))))
		if next.After(now) {
			return next
		}
	}
	return time.Time{}
}

// rezoned has the same reading on the clock, in another zone.
func rezoned(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}
