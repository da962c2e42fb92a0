package pgvalue

import (
	"bytes"
	"strings"
	"time"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

const microsecondDigits = 6

var (
	errNotTime        = badinput.Valuef("does not have a time such as 14:30, 14:30:05.25 or 2:30 PM, with any zone as Z or +01:00")
	errNoSuchTime     = badinput.Valuef("has a time that does not exist")
	errZoneInTime     = badinput.Valuef("has a zone, which a time would drop")
	errNoOffset       = badinput.Valuef("has no offset such as -05:00: add one, or set time_zone to UTC if that is its zone")
	errRoundedSeconds = badinput.Valuef("has a fraction of a second that the column would round")
	errSkippedTime    = badinput.Valuef("is a time that time_zone skips when its clocks go forward")
	errRepeatedTime   = badinput.Valuef("is a time that time_zone has twice when its clocks go back: add its offset")

	errNoZone      = &badinput.AmbiguousError{Reason: "a timestamp has no zone", Setting: "time_zone", Choices: zoneChoices}
	errDroppedZone = &badinput.AmbiguousError{
		Reason:  "a timestamp has an offset, and its column has no zone",
		Setting: "time_zone",
		Choices: zoneChoices,
	}
)

const zoneChoices = "a name such as UTC or America/Chicago"

// A clockTime is a time of day, and its offset from UTC if it shows one.
type clockTime struct {
	sinceMidnight time.Duration
	offset        time.Duration
	zoned         bool
}

func sinceMidnight(hour, minute, second int) (time.Duration, error) {
	if hour > 23 || minute > 59 || second > 59 {
		return 0, errNoSuchTime
	}
	return time.Duration(hour*3600+minute*60+second) * time.Second, nil
}

// cutSixtieths reads the minutes or seconds that follow a separator.
func cutSixtieths(text []byte, separator byte) (value int, rest []byte, ok bool) {
	if len(text) < 3 || text[0] != separator || chars.CountDigits(text[1:]) != 2 {
		return 0, text, false
	}
	return digitsValue(text[1:3]), text[3:], true
}

// isDottedClock reports DB2's 14.30.00. Without its seconds, it could be a number.
func isDottedClock(text []byte) bool {
	return len(text) >= len("14.30.00") && text[2] == '.' && text[5] == '.'
}

func readClock(text []byte) (clock clockTime, err error) {
	separator := byte(':')
	if isDottedClock(text) {
		separator = '.'
	}
	digits := chars.CountDigits(text)
	minute, rest, ok := cutSixtieths(text[digits:], separator)
	if digits == 0 || digits > 2 || !ok {
		return clock, errNotTime
	}
	hour := digitsValue(text[:digits])
	second, rest, ok := cutSixtieths(rest, separator)
	var fraction time.Duration
	if ok && len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') && chars.IsDigit(rest[1]) {
		fraction, rest = cutFraction(rest[1:])
	}
	rest = bytes.TrimSpace(rest)
	var buffer [2]byte
	if half := string(lowerASCII(buffer[:], rest[:chars.CountLetters(rest)])); half == "am" || half == "pm" {
		if hour < 1 || hour > 12 {
			return clock, errNoSuchTime
		}
		hour, rest = hour%12, bytes.TrimSpace(rest[2:])
		if half == "pm" {
			hour += 12
		}
	}
	clock.zoned = len(rest) > 0
	if clock.zoned {
		clock.offset, ok = readOffset(rest)
		if !ok {
			return clock, errNotTime
		}
	}
	clock.sinceMidnight, err = sinceMidnight(hour, minute, second)
	clock.sinceMidnight += fraction
	return clock, err
}

// cutFraction drops the digits below a microsecond, which no column can hold. Rounding them would move
// 23:59:59.9999999 into the next day, and so perhaps into the next year.
func cutFraction(text []byte) (fraction time.Duration, rest []byte) {
	digits := chars.CountDigits(text)
	unit := time.Second
	for _, c := range text[:min(digits, microsecondDigits)] {
		unit /= 10
		fraction += time.Duration(c-'0') * unit
	}
	return fraction, text[digits:]
}

// readOffset takes no abbreviations such as CST, which mean several zones.
func readOffset(text []byte) (offset time.Duration, ok bool) {
	const maxOffsetHours = 15
	switch string(text) {
	case "Z", "z", "UTC", "GMT":
		return 0, true
	}
	sign, text := text[0], text[1:]
	var minute, second int
	switch digits := chars.CountDigits(text); {
	case sign != '+' && sign != '-':
		return 0, false
	case digits == 4 && len(text) == 4:
		minute = digitsValue(text[2:])
	case digits == 2:
		var rest []byte
		minute, rest, _ = cutSixtieths(text[2:], ':')
		second, rest, _ = cutSixtieths(rest, ':')
		if len(rest) > 0 {
			return 0, false
		}
	default:
		return 0, false
	}
	hour := digitsValue(text[:2])
	offset, err := sinceMidnight(hour, minute, second)
	if sign == '-' {
		offset = -offset
	}
	return offset, err == nil && hour <= maxOffsetHours
}

// checkPrecision refuses a time that a column with this many decimals would round.
func (c clockTime) checkPrecision(decimals int) error {
	unit := time.Second
	for range min(decimals, microsecondDigits) {
		unit /= 10
	}
	if c.sinceMidnight%unit != 0 {
		return errRoundedSeconds
	}
	return nil
}

const clockLayout = "15:04:05.999999"

func timeOfDay(decimals int) converter {
	return func(dst []byte, field Field) ([]byte, error) {
		clock, err := readClock(field.Text)
		if err != nil {
			return nil, err
		}
		if clock.zoned {
			return nil, errZoneInTime
		}
		return time.Time{}.Add(clock.sinceMidnight).AppendFormat(dst, clockLayout), clock.checkPrecision(decimals)
	}
}

// zonedTime takes a missing offset from time_zone only if that is UTC, since other zones need a date to have one.
func (r *dateReader) zonedTime(decimals int) converter {
	return func(dst []byte, field Field) ([]byte, error) {
		clock, err := readClock(field.Text)
		if err != nil {
			return nil, err
		}
		if !clock.zoned && r.zone != time.UTC {
			return nil, errNoOffset
		}
		dst = time.Time{}.Add(clock.sinceMidnight).AppendFormat(dst, clockLayout)
		offset := time.Time{}.In(time.FixedZone("", int(clock.offset.Seconds()))).Format("-07:00:00")
		offset = strings.TrimSuffix(strings.TrimSuffix(offset, ":00"), ":00")
		return append(dst, offset...), clock.checkPrecision(decimals)
	}
}

func (r *dateReader) timestamp(decimals int, withZone bool) converter {
	return func(dst []byte, field Field) ([]byte, error) {
		if isInfinity(field.Text) {
			return append(dst, field.Text...), nil
		}
		date, clock, err := r.read(field)
		if err != nil {
			return nil, err
		}
		moment := time.Date(date.year, time.Month(date.month), date.day, 0, 0, 0, 0, time.UTC).Add(clock.sinceMidnight - clock.offset)
		switch {
		case clock.zoned == withZone:
		case r.zone == nil && withZone:
			return nil, errNoZone
		case r.zone == nil:
			return nil, errDroppedZone
		case withZone:
			moment, err = instantOf(moment, r.zone)
			if err != nil {
				return nil, err
			}
		default:
			moment = moment.In(r.zone)
		}
		if year := moment.Year(); year < 1 || year > maxYear {
			return nil, errNoSuchDate
		}
		dst = moment.AppendFormat(dst, time.DateOnly+" "+clockLayout)
		if withZone {
			dst = append(dst, "+00"...)
		}
		return dst, clock.checkPrecision(decimals)
	}
}

// instantOf finds the one instant at which the zone's clocks show wall, which is
// given as if in UTC. time.Date would pick one where there are two or none.
func instantOf(wall time.Time, zone *time.Location) (time.Time, error) {
	const day = 24 * time.Hour
	offsetAt := func(instant time.Time) time.Duration {
		_, seconds := instant.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.Add(-day)), offsetAt(wall.Add(day))
	fitsBefore, fitsAfter := offsetAt(wall.Add(-before)) == before, offsetAt(wall.Add(-after)) == after
	switch {
	case fitsBefore && fitsAfter && before != after:
		return wall, errRepeatedTime
	case fitsBefore:
		return wall.Add(-before), nil
	case fitsAfter:
		return wall.Add(-after), nil
	}
	return wall, errSkippedTime
}
