package pgvalue

import (
	"bytes"
	"fmt"
	"time"
)

const (
	microsPerSecond = int64(time.Second / time.Microsecond)
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
	microsPerDay    = 24 * microsPerHour
)

// An interval is a length of time as Postgres keeps it.
type interval struct{ months, days, micros int64 }

// appendTo writes it as Postgres does. After a negative part, the next shows its sign.
func (v interval) appendTo(dst []byte) []byte {
	start := len(dst)
	afterNegative := false
	startPart := func(negative bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		switch {
		case negative:
			dst = append(dst, '-')
		case afterNegative:
			dst = append(dst, '+')
		}
		afterNegative = negative
	}
	units := [...]string{"year", "mon", "day"}
	for i, count := range [...]int64{v.months / 12, v.months % 12, v.days} {
		if count == 0 {
			continue
		}
		startPart(count < 0)
		dst = fmt.Appendf(dst, "%d %s", max(count, -count), units[i])
		if count != 1 {
			dst = append(dst, 's')
		}
	}
	if v.micros == 0 && len(dst) > start {
		return dst
	}
	startPart(v.micros < 0)
	size := max(v.micros, -v.micros)
	dst = fmt.Appendf(dst, "%02d:%02d:%02d", size/microsPerHour, size/microsPerMinute%60, size/microsPerSecond%60)
	if fraction := size % microsPerSecond; fraction != 0 {
		dst = bytes.TrimRight(fmt.Appendf(dst, ".%06d", fraction), "0")
	}
	return dst
}
