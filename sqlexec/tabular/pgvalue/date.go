package pgvalue

import (
	"bytes"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // A container may have no zone files.

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

const maxYear = 9999

var (
	errNotDate    = badinput.Valuef("is not a date in a known spelling: write it as YYYY-MM-DD, or set date_format")
	errSerialDate = badinput.Valuef("is a number, perhaps a spreadsheet's for a date: format the cell as a date, or set date_format")
	errYearLast   = badinput.Valuef("is not YYYYMMDD: if its year is last, set date_format to MMDDYYYY or DDMMYYYY")
	errNoSuchDate = badinput.Valuef("is a date that does not exist")
	errZeroDate   = badinput.Valuef("is a zero date, which Postgres cannot store: list it under nulls if it means none")
	errTimeInDate = badinput.Valuef("has a time of day or a zone, which a date would drop")
	errDateOrder  = &badinput.AmbiguousError{
		Reason:  "the order of day and month in a date is not known",
		Setting: "date_order",
		Choices: "mdy, dmy or ymd",
	}
	errShortYear = &badinput.AmbiguousError{
		Reason:  "a date has a two-digit year",
		Setting: "century_start",
		Choices: "the earliest year that it can mean, such as 1950",
	}
	errWrongFormat = badinput.Valuef("does not match date_format")
)

type civilDate struct{ year, month, day int }

var longestMonths = [...]int{0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func (d civilDate) check() error {
	if d == (civilDate{}) {
		return errZeroDate
	}
	if d.year < 1 || d.year > maxYear || d.month < 1 || d.month > 12 {
		return errNoSuchDate
	}
	leapYear := d.year%4 == 0 && (d.year%100 != 0 || d.year%400 == 0)
	leapDay := d.day == 29 && d.month == int(time.February)
	if d.day < 1 || d.day > longestMonths[d.month] || leapDay && !leapYear {
		return errNoSuchDate
	}
	return nil
}

func (d civilDate) appendTo(dst []byte) []byte {
	dst = appendTwoDigits(dst, d.year/100)
	dst = appendTwoDigits(dst, d.year%100)
	dst = appendTwoDigits(append(dst, '-'), d.month)
	return appendTwoDigits(append(dst, '-'), d.day)
}

func appendTwoDigits(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

// A dateReader reads dates, and the times that follow them.
type dateReader struct {
	order        DateOrder
	format       dateFormat
	centuryStart int
	// zone is nil if none was set.
	zone *time.Location
}

func newDateReader(options ValueOptions) (*dateReader, error) {
	if err := badinput.CheckChoice("date_order", options.DateOrder, MonthFirst, DayFirst, YearFirst); err != nil {
		return nil, err
	}
	if start := options.CenturyStart; start != 0 && (start < 1000 || start > maxYear-99) {
		return nil, fmt.Errorf("century_start is %d: use a year such as 1950", start)
	}
	r := &dateReader{order: options.DateOrder, centuryStart: options.CenturyStart}
	var err error
	if options.TimeZone != "" {
		// "Local" would differ from one worker to the next.
		r.zone, err = time.LoadLocation(options.TimeZone)
		if err != nil || r.zone == time.Local {
			return nil, fmt.Errorf("time_zone is %q: use %s", options.TimeZone, zoneChoices)
		}
	}
	r.format, err = parseDateFormat(options.DateFormat)
	return r, err
}

func (r *dateReader) date(dst []byte, field Field) ([]byte, error) {
	if date, ok := isoDate(field.Text); ok && len(field.Text) == len(time.DateOnly) && r.format == nil {
		return append(dst, field.Text...), date.check()
	}
	if isInfinity(field.Text) {
		return append(dst, field.Text...), nil
	}
	if dateWithZone(field.Text) {
		field.Text = field.Text[:len(time.DateOnly)]
	}
	date, clock, err := r.read(field)
	if err != nil {
		return nil, err
	}
	if clock.sinceMidnight != 0 || clock.offset != 0 {
		return nil, errTimeInDate
	}
	return date.appendTo(dst), nil
}

// dateWithZone reports XML's 2024-01-05-05:00, which is that day wherever it was written.
func dateWithZone(text []byte) bool {
	if _, ok := isoDate(text); !ok {
		return false
	}
	zone := text[len(time.DateOnly):]
	if string(zone) != "Z" && len(zone) != len("-05:00") {
		return false
	}
	_, ok := readOffset(zone)
	return ok
}

// isInfinity matches only as Postgres writes it, for an open-ended period.
func isInfinity(text []byte) bool { return string(text) == "infinity" || string(text) == "-infinity" }

func isoDate(text []byte) (date civilDate, ok bool) {
	if len(text) < len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return date, false
	}
	digit := func(i int) int { return int(text[i] - '0') }
	if max(digit(0), digit(1), digit(2), digit(3), digit(5), digit(6), digit(8), digit(9)) > 9 {
		return date, false
	}
	return civilDate{digit(0)*1000 + digit(1)*100 + digit(2)*10 + digit(3), digit(5)*10 + digit(6), digit(8)*10 + digit(9)}, true
}

func digitsValue(digits []byte) int {
	value := 0
	for _, c := range digits {
		value = value*10 + int(c-'0')
	}
	return value
}

// read returns a date that exists and its time, which is midnight if none is shown.
func (r *dateReader) read(field Field) (date civilDate, clock clockTime, err error) {
	var rest []byte
	date, iso := isoDate(field.Text)
	switch {
	case iso && (field.Kind == Native || !r.format.hasDayBeforeMonth()):
		rest = field.Text[len(time.DateOnly):]
	case r.format != nil:
		date, clock, rest, err = r.readFormatted(field.Text)
	default:
		date, rest, err = r.readSpelled(field.Text)
	}
	if err == nil {
		err = date.check()
	}
	if err != nil || len(rest) == 0 {
		return date, clock, err
	}
	text := bytes.TrimLeft(rest, " ,T")
	if rest[0] == '-' && isDottedClock(rest[1:]) {
		text = rest[1:]
	}
	if len(text) == len(rest) || clock != (clockTime{}) {
		return date, clock, errNotDate
	}
	clock, err = readClock(text)
	return date, clock, err
}

// A datePart is a run of digits, or a month's name.
type datePart struct {
	value int
	// digits is 0 for a name.
	digits int
}

// readSpelled reads the usual spellings: three parts, or YYYYMMDD.
func (r *dateReader) readSpelled(text []byte) (date civilDate, rest []byte, err error) {
	const compactDigits = len("YYYYMMDD")
	switch digits := chars.CountDigits(text); {
	case digits == compactDigits:
		date, err = r.readCompact(text)
		return date, text[digits:], err
	case digits == len("45000"):
		return date, nil, errSerialDate
	}
	var parts [3]datePart
	rest = cutWeekday(text)
	for i := range parts {
		if i > 0 {
			rest = bytes.TrimLeft(rest, " -/.,")
		}
		var ok bool
		parts[i], rest, ok = cutDatePart(rest)
		if !ok {
			return date, nil, errNotDate
		}
	}
	if parts[0].value+parts[1].value+parts[2].value == 0 {
		return date, nil, errZeroDate
	}
	year, month, day, err := r.arrange(parts)
	if err != nil {
		return date, nil, err
	}
	if day.digits == 0 || day.digits > 2 || month.digits > 2 || year.digits != 2 && year.digits != 4 {
		return date, nil, errNotDate
	}
	date = civilDate{year.value, month.value, day.value}
	if year.digits == 2 {
		date.year, err = r.fullYear(year.value)
	}
	return date, rest, err
}

// readCompact reads eight digits. A 19 or 20 in the fifth and sixth cannot be a month, so then the year is last.
func (r *dateReader) readCompact(text []byte) (civilDate, error) {
	century := digitsValue(text[4:6])
	if century != 19 && century != 20 {
		return civilDate{digitsValue(text[:4]), digitsValue(text[4:6]), digitsValue(text[6:8])}, nil
	}
	first := digitsValue(text[:2])
	second := digitsValue(text[2:4])
	year := digitsValue(text[4:8])
	switch r.order {
	case MonthFirst:
		return civilDate{year, first, second}, nil
	case DayFirst:
		return civilDate{year, second, first}, nil
	}
	return civilDate{}, errYearLast
}

// arrange tells the year, month and day apart by their spelling and by date_order. It never goes by which numbers
// would fit, or one file could be read in two orders.
func (r *dateReader) arrange(parts [3]datePart) (year, month, day datePart, err error) {
	first := parts[0]
	second := parts[1]
	third := parts[2]
	switch {
	case first.digits == 0:
		return third, first, second, nil
	case first.digits == 4, r.order == YearFirst && third.digits <= 2:
		return first, second, third, nil
	case second.digits == 0, r.order == DayFirst:
		return third, second, first, nil
	case r.order == MonthFirst:
		return third, first, second, nil
	case r.order == "" && max(first.digits, second.digits) <= 2 && (third.digits == 2 || third.digits == 4):
		return year, month, day, errDateOrder
	}
	return year, month, day, errNotDate
}

func (r *dateReader) fullYear(twoDigits int) (int, error) {
	if r.centuryStart == 0 {
		return 0, errShortYear
	}
	return r.centuryStart + (twoDigits-r.centuryStart%100+100)%100, nil
}

func cutDatePart(text []byte) (part datePart, rest []byte, ok bool) {
	digits := chars.CountDigits(text)
	if digits == 0 {
		part.value, rest = cutMonthName(text)
		return part, rest, part.value > 0
	}
	if digits > 4 {
		return part, nil, false
	}
	part, rest = datePart{digitsValue(text[:digits]), digits}, text[digits:]
	switch string(rest[:chars.CountLetters(rest)]) {
	case "st", "nd", "rd", "th":
		rest = rest[2:]
	}
	return part, rest, true
}

// abbreviates reports whether word is a name, or at least its first three letters.
func abbreviates(word []byte, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(string(word), name[:len(word)])
}

// cutMonthName returns 0 if text does not start with a month's English name.
func cutMonthName(text []byte) (month int, rest []byte) {
	letters := chars.CountLetters(text)
	for month := time.January; month <= time.December; month++ {
		if abbreviates(text[:letters], month.String()) {
			return int(month), text[letters:]
		}
	}
	return 0, text
}

func cutWeekday(text []byte) []byte {
	letters := chars.CountLetters(text)
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(text[:letters], day.String()) {
			return bytes.TrimLeft(text[letters:], " .,")
		}
	}
	return text
}
