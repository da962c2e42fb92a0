package pgvalue

import (
	"math"
	"math/big"
	"regexp"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

var (
	errNotInterval     = badinput.Valuef("is not a length of time such as 3 days, 1 year 2 months, 8:30:00 or P1DT8H")
	errNoUnit          = badinput.Valuef("is a number without a unit such as days or hours")
	errIntervalSign    = badinput.Valuef("has a minus that may or may not hold for its later parts: give each part its sign")
	errRoundedInterval = badinput.Valuef("has a fraction of a month, or a part that its column would drop")
	errLongInterval    = badinput.Valuef("is out of range for interval")
)

// intervalUnits has the length of each unit, by its names without a final s.
var intervalUnits = map[string]interval{
	"decade": {months: 120}, "year": {months: 12}, "yr": {months: 12}, "y": {months: 12}, "month": {months: 1}, "mon": {months: 1},
	"week": {days: 7}, "w": {days: 7}, "day": {days: 1}, "d": {days: 1},
	"hour": {micros: microsPerHour}, "hr": {micros: microsPerHour}, "h": {micros: microsPerHour},
	"minute": {micros: microsPerMinute}, "min": {micros: microsPerMinute}, "m": {micros: microsPerMinute},
	"second": {micros: microsPerSecond}, "sec": {micros: microsPerSecond}, "s": {micros: microsPerSecond},
	"millisecond": {micros: 1000}, "ms": {micros: 1000}, "microsecond": {micros: 1}, "us": {micros: 1},
}

// An intervalReader reads lengths of time in Postgres's, SQL's and ISO's spellings.
type intervalReader struct {
	// finest is the smallest length that the column keeps.
	finest interval
	// impliedUnit is that of a bare number, in a column such as interval day.
	impliedUnit string
	// shortClock marks interval minute to second, where 8:30 has no hours.
	shortClock   bool
	decimalComma bool
}

// newIntervalReader takes what follows the word interval in a type, such as "day to hour".
func newIntervalReader(fields string, secondDigits int, mark DecimalMark) intervalReader {
	r := intervalReader{decimalComma: mark == DecimalComma}
	r.finest.micros = int64(math.Pow10(max(microsecondDigits-secondDigits, 0)))
	words := strings.Fields(fields)
	if len(words) > 0 && words[len(words)-1] != "second" {
		r.finest = intervalUnits[words[len(words)-1]]
	}
	if len(words) == 1 {
		r.impliedUnit = words[0]
	}
	r.shortClock = len(words) > 1 && words[0] == "minute"
	return r
}

func (r intervalReader) convert(dst []byte, field Field) ([]byte, error) {
	const maxLength = 200
	if isInfinity(field.Text) {
		return append(dst, field.Text...), nil
	}
	if len(field.Text) > maxLength {
		return nil, errNotInterval
	}
	text := strings.ToLower(string(field.Text))
	if r.decimalComma && field.Kind != Native {
		if groupedAmount.MatchString(text) {
			return nil, errNotInterval
		}
		text = commaInNumber.ReplaceAllString(text, "$1.$2")
	}
	var sum intervalSum
	err := r.addAll(&sum, text)
	if err != nil {
		return nil, err
	}
	value, err := sum.total()
	if err == nil && !r.keeps(value) {
		err = errRoundedInterval
	}
	return value.appendTo(dst), err
}

func (r intervalReader) keeps(v interval) bool {
	switch {
	case r.finest.months > 0:
		return v.months%r.finest.months == 0 && v.days == 0 && v.micros == 0
	case r.finest.days > 0:
		return v.micros == 0
	}
	return v.micros%max(r.finest.micros, 1) == 0
}

const intervalAmount = `([+-]?(?:\d+\.?\d*|\.\d+))`

var (
	groupedAmount = regexp.MustCompile(`(^|[^:\d])\d+\.\d`)
	commaInNumber = regexp.MustCompile(`(\d),(\d)`)

	isoInterval = regexp.MustCompile(strings.ReplaceAll(
		`^(-?)p(?:#y)?(?:#m)?(?:#w)?(?:#d)?(?:t(?:#h)?(?:#m)?(?:#s)?)?$`, "#", intervalAmount))
	isoIntervalUnits = []string{"year", "month", "week", "day", "hour", "minute", "second"}

	clockPart     = regexp.MustCompile(`^([+-]?)(\d+):([0-5]?\d)(?::([0-5]?\d))?(\.\d+)?(?:\s+|$)`)
	yearMonthPart = regexp.MustCompile(`^([+-]?)(\d+)-(0?\d|1[01])(?:\s+|$)`)
	amountPart    = regexp.MustCompile(`^` + intervalAmount + `(?:\s*([a-z]+)(?:,?\s+)?|\s+|$)`)
)

func (r intervalReader) addAll(sum *intervalSum, text string) (err error) {
	if parts := isoInterval.FindStringSubmatch(text); parts != nil && strings.ContainsAny(text, "0123456789") {
		sum.negated = parts[1] == "-"
		for i, amount := range parts[2:] {
			sum.add("0"+strings.TrimLeft(amount, "+-"), strings.HasPrefix(amount, "-"), intervalUnits[isoIntervalUnits[i]])
		}
		return nil
	}
	text, sum.negated = strings.CutSuffix(strings.TrimLeft(text, "@ "), " ago")
	if text == "" {
		return errNotInterval
	}
	for text != "" && err == nil {
		text, err = r.addPart(sum, text)
	}
	return err
}

// addPart takes the first part of text.
func (r intervalReader) addPart(sum *intervalSum, text string) (rest string, err error) {
	negative := text[0] == '-'
	if parts := clockPart.FindStringSubmatch(text); parts != nil {
		hours := parts[2]
		minutes := parts[3]
		seconds := parts[4]
		fraction := parts[5]
		if seconds == "" && (fraction != "" || r.shortClock) {
			minutes, seconds = hours, minutes
			hours = "0"
		}
		sum.add(hours, negative, intervalUnits["hour"])
		sum.add(minutes, negative, intervalUnits["minute"])
		sum.add("0"+seconds+fraction, negative, intervalUnits["second"])
		return text[len(parts[0]):], nil
	}
	if parts := yearMonthPart.FindStringSubmatch(text); parts != nil {
		sum.add(parts[2], negative, intervalUnits["year"])
		sum.add(parts[3], negative, intervalUnits["month"])
		return afterUnitless(text, len(parts[0]))
	}
	parts := amountPart.FindStringSubmatch(text)
	if parts == nil {
		return "", errNotInterval
	}
	amount, name := "0"+strings.TrimLeft(parts[1], "+-"), parts[2]
	rest = text[len(parts[0]):]
	switch {
	case name != "":
	case clockPart.MatchString(rest):
		sum.add(amount, negative, intervalUnits["day"])
		return afterUnitless(text, len(parts[0]))
	case rest == "" && r.impliedUnit != "":
		name = r.impliedUnit
	case rest == "" && strings.Trim(amount, "0.") == "":
		return "", nil
	default:
		return "", errNoUnit
	}
	unit, known := intervalUnits[name]
	if !known {
		unit, known = intervalUnits[strings.TrimSuffix(name, "s")]
	}
	if !known {
		return "", errNotInterval
	}
	sum.add(amount, negative, unit)
	return rest, nil
}

// afterUnitless refuses -1 02:00. To SQL and Oracle that is 26 hours back, and to Postgres 22.
func afterUnitless(text string, length int) (rest string, err error) {
	rest = text[length:]
	if text[0] == '-' && rest != "" && chars.IsDigit(rest[0]) {
		return "", errIntervalSign
	}
	return rest, nil
}

// An intervalSum adds parts exactly.
type intervalSum struct {
	months, micros big.Rat
	days           big.Int
	negated        bool
}

// add takes an amount in decimal digits. A fraction of a day is that much of 24 hours.
func (s *intervalSum) add(digits string, negative bool, unit interval) {
	amount, _ := new(big.Rat).SetString(digits)
	if negative != s.negated {
		amount.Neg(amount)
	}
	times := func(a *big.Rat, b int64) *big.Rat { return new(big.Rat).Mul(a, big.NewRat(b, 1)) }
	s.months.Add(&s.months, times(amount, unit.months))
	s.micros.Add(&s.micros, times(amount, unit.micros))
	days := times(amount, unit.days)
	wholeDays := truncated(days)
	s.days.Add(&s.days, wholeDays)
	days.Sub(days, new(big.Rat).SetInt(wholeDays))
	s.micros.Add(&s.micros, times(days, microsPerDay))
}

func truncated(number *big.Rat) *big.Int { return new(big.Int).Quo(number.Num(), number.Denom()) }

// total drops what is below a microsecond, as a time does.
func (s *intervalSum) total() (interval, error) {
	if !s.months.IsInt() {
		return interval{}, errRoundedInterval
	}
	months, micros := s.months.Num(), truncated(&s.micros)
	if months.BitLen() > 31 || s.days.BitLen() > 31 || micros.BitLen() > 63 {
		return interval{}, errLongInterval
	}
	return interval{months: months.Int64(), days: s.days.Int64(), micros: micros.Int64()}, nil
}
