package feeds

import (
	"testing"
	"time"
)

func TestSchedulesInWords(t *testing.T) {
	for want, schedule := range map[string]Schedule{
		"":                 {},
		"every day":        {Every: 24 * time.Hour},
		"every 90 minutes": {Every: 90 * time.Minute},
		"at 06:30 America/Chicago, on Monday to Friday":                         {Cron: "30 6 * * 1-5", TimeZone: "America/Chicago"},
		"at 06:00 and 18:00 UTC, on the 1st and 15th of the month or on Sunday": {Cron: "0 6,18 1,15 * 7"},
		"at 00:00 UTC, on the 5th of the month, in January and July":            {Cron: "0 0 5 1,7 *"},
		"every 15 minutes, in the hours of 09:00 to 17:00 UTC, every day":       {Cron: "*/15 9-17 * * *"},
		"at 10 minutes past the hour, every day":                                {Cron: "10 * * * *"},
	} {
		if got := schedule.Words(); got != want {
			t.Errorf("%v is %q, want %q", schedule, got, want)
		}
	}
}
