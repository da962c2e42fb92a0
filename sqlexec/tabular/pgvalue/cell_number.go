package pgvalue

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

// NumberFormat is what a cell's format says that its number stands for.
type NumberFormat struct {
	// elapsed marks a length of time, whose hours can pass 24.
	date, time, elapsed bool
	code                codeFormat
}

var (
	plainNumber   = NumberFormat{}
	dateNumber    = NumberFormat{date: true}
	timeNumber    = NumberFormat{time: true}
	elapsedNumber = NumberFormat{elapsed: true}
)

// IsDate reports a format that shows its number as a date.
func (f *NumberFormat) IsDate() bool { return f.date }

// BuiltInFormat knows the formats that a workbook uses without defining them.
func BuiltInFormat(id int) NumberFormat {
	switch {
	case id == 46:
		return elapsedNumber
	case id >= 18 && id <= 21, id == 45, id == 47:
		return timeNumber
	case id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 50 && id <= 58:
		return dateNumber
	}
	return plainNumber
}

var (
	formatLiterals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]`)
	elapsedTime    = regexp.MustCompile(`\[(h+|m+|s+)\]`)
)

func ParseFormat(format string) NumberFormat {
	if code := parseCodeFormat(format); code != nil {
		return NumberFormat{code: code}
	}
	format = strings.ToLower(format)
	switch fields := formatLiterals.ReplaceAllString(format, ""); {
	case elapsedTime.MatchString(format):
		return elapsedNumber
	case strings.ContainsAny(fields, "yd"):
		return dateNumber
	case strings.ContainsAny(fields, "hs"):
		return timeNumber
	case strings.Contains(fields, "m"):
		return dateNumber
	}
	return plainNumber
}

// spreadsheetDigits is the precision that a spreadsheet works to.
const spreadsheetDigits = 15

// Append gives a date in ISO form, and a number to a spreadsheet's digits: the file has 1234.5599999999999 where
// 1234.56 was typed. It appends the text to dst, and returns the field without it.
func (f *NumberFormat) Append(dst, stored []byte, date1904 bool) ([]byte, Field) {
	const lastSerial = 2958465
	calculated := Field{Kind: Native, cell: calculatedNumber}
	if !f.date && !f.time && !f.elapsed && f.code == nil {
		if number, ok := shortNumber(stored); ok {
			return append(dst, number...), calculated
		}
	}
	value, err := strconv.ParseFloat(string(stored), 64)
	switch {
	case err != nil || math.IsNaN(value) || math.IsInf(value, 0):
		return append(dst, stored...), Field{Kind: Failed}
	case (f.date || f.time) && value >= 0 && value < lastSerial+1:
		return appendSerial(dst, value, f, date1904), Field{Kind: Native}
	case f.elapsed && math.Abs(value) < lastSerial+1:
		milliseconds := int64(math.Round(value * float64(microsPerDay/1000)))
		return interval{micros: milliseconds * 1000}.appendTo(dst), Field{Kind: Native}
	}
	start := len(dst)
	dst = appendRounded(dst, stored, value)
	template := f.code.templateFor(value)
	if template == "" || !chars.IsDigits(dst[start:]) {
		return dst, calculated
	}
	var buffer [usualDigits]byte
	digits := append(buffer[:0], dst[start:]...)
	return appendCode(dst[:start], template, digits), Field{Kind: Native, cell: codeNumber}
}

// appendRounded keeps all the digits of a whole number.
func appendRounded(dst, stored []byte, value float64) []byte {
	if chars.IsDigits(bytes.TrimPrefix(stored, []byte("-"))) {
		return append(dst, stored...)
	}
	var buffer [usualDigits]byte
	if rounded, err := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], value, 'g', spreadsheetDigits, 64)), 64); err == nil {
		value = rounded
	}
	return strconv.AppendFloat(dst, value, 'f', -1, 64)
}

// shortNumber takes a number that needs no rounding, less the zeros that end its fraction.
func shortNumber(stored []byte) (number []byte, ok bool) {
	unsigned := bytes.TrimPrefix(stored, []byte("-"))
	switch whole := chars.CountDigits(unsigned); {
	case whole == 0 || len(unsigned) > spreadsheetDigits:
		return nil, false
	case whole == len(unsigned):
		return stored, true
	case unsigned[whole] != '.' || !chars.IsDigits(unsigned[whole+1:]) || whole > 1 && unsigned[0] == '0':
		return nil, false
	}
	return bytes.TrimSuffix(bytes.TrimRight(stored, "0"), []byte(".")), true
}

func appendSerial(dst []byte, serial float64, meaning *NumberFormat, date1904 bool) []byte {
	const (
		day = 24 * time.Hour
		// The 1900 system counts a 29 February 1900, which never was.
		phantomLeapDay = 60
	)
	// A float holds no finer time than a millisecond beside a date.
	milliseconds := int64(math.Round(serial * float64(day.Milliseconds())))
	days, clock := int(milliseconds/day.Milliseconds()), time.Duration(milliseconds%day.Milliseconds())*time.Millisecond
	switch {
	case days == 0 && meaning.time:
		return time.Time{}.Add(clock).AppendFormat(dst, clockLayout)
	case date1904:
		dst = appendDayOf(dst, 1904, 1+days)
	case days <= phantomLeapDay && days > 31:
		dst = civilDate{1900, 2, days - 31}.appendTo(dst)
	case days <= phantomLeapDay:
		dst = civilDate{1900, 1, days}.appendTo(dst)
	default:
		dst = appendDayOf(dst, 1900, days-1)
	}
	if clock == 0 {
		return dst
	}
	return time.Time{}.Add(clock).AppendFormat(append(dst, ' '), clockLayout)
}

// appendDayOf writes the date of a year's day, counting from 1 and on past its end.
func appendDayOf(dst []byte, firstYear, number int) []byte {
	year, month, day := time.Date(firstYear, time.January, number, 0, 0, 0, 0, time.UTC).Date()
	if year > maxYear {
		dst = strconv.AppendInt(dst, int64(year/(maxYear+1)), 10)
	}
	return civilDate{year % (maxYear + 1), int(month), day}.appendTo(dst)
}
