package tabular

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// numberMeaning is what a cell's format says that its number stands for.
type numberMeaning struct {
	date, time bool
	// codeDigits is the width of a format such as 00000, which keeps a code's zeros.
	codeDigits int
}

var (
	plainNumber = numberMeaning{}
	dateNumber  = numberMeaning{date: true}
	timeNumber  = numberMeaning{time: true}
)

// meaningOfBuiltIn knows the formats that a workbook uses without defining them.
func meaningOfBuiltIn(id int) numberMeaning {
	switch {
	case id >= 18 && id <= 21, id == 45, id == 47:
		return timeNumber
	case id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 50 && id <= 58:
		return dateNumber
	}
	return plainNumber
}

var (
	formatLiterals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]`)
	codeFormat     = regexp.MustCompile(`^0{2,20}$`)
	elapsedTime    = regexp.MustCompile(`\[(h+|m+|s+)\]`)
)

func meaningOfFormat(code string) numberMeaning {
	code = strings.ToLower(code)
	switch fields := formatLiterals.ReplaceAllString(code, ""); {
	case codeFormat.MatchString(code):
		return numberMeaning{codeDigits: len(code)}
	case elapsedTime.MatchString(code):
		return plainNumber
	case strings.ContainsAny(fields, "yd"):
		return dateNumber
	case strings.ContainsAny(fields, "hs"):
		return timeNumber
	case strings.Contains(fields, "m"):
		return dateNumber
	}
	return plainNumber
}

// numberCell gives a date in ISO form, and a number to the 15 digits that a
// spreadsheet works to: the file has 1234.5599999999999 where 1234.56 was typed.
func numberCell(stored []byte, meaning numberMeaning, date1904 bool) Field {
	const spreadsheetDigits, lastSerial = 15, 2958465
	value, err := strconv.ParseFloat(string(stored), 64)
	switch {
	case err != nil || math.IsNaN(value) || math.IsInf(value, 0):
		return Field{Text: stored, Kind: Failed}
	case (meaning.date || meaning.time) && value >= 0 && value < lastSerial+1:
		return Field{Text: serialText(value, meaning, date1904), Kind: Native}
	case isDigits(stored):
		return Field{Text: append(appendRepeated(nil, '0', meaning.codeDigits-len(stored)), stored...), Kind: Native}
	case isDigits(bytes.TrimPrefix(stored, []byte("-"))):
		return Field{Text: stored, Kind: Native}
	}
	if rounded, err := strconv.ParseFloat(strconv.FormatFloat(value, 'g', spreadsheetDigits, 64), 64); err == nil {
		value = rounded
	}
	return Field{Text: strconv.AppendFloat(nil, value, 'f', -1, 64), Kind: Native}
}

func serialText(serial float64, meaning numberMeaning, date1904 bool) []byte {
	const (
		day = 24 * time.Hour
		// The 1900 system counts a 29 February 1900, which never was.
		phantomLeapDay = 60
	)
	// A float holds no finer time than a millisecond beside a date.
	milliseconds := int64(math.Round(serial * float64(day.Milliseconds())))
	days, clock := int(milliseconds/day.Milliseconds()), time.Duration(milliseconds%day.Milliseconds())*time.Millisecond
	var text []byte
	switch {
	case days == 0 && meaning.time:
		return time.Time{}.Add(clock).AppendFormat(nil, clockLayout)
	case date1904:
		text = time.Date(1904, time.January, 1+days, 0, 0, 0, 0, time.UTC).AppendFormat(nil, time.DateOnly)
	case days <= phantomLeapDay && days > 31:
		text = civilDate{1900, 2, days - 31}.appendTo(nil)
	case days <= phantomLeapDay:
		text = civilDate{1900, 1, days}.appendTo(nil)
	default:
		text = time.Date(1900, time.January, days-1, 0, 0, 0, 0, time.UTC).AppendFormat(nil, time.DateOnly)
	}
	if clock == 0 {
		return text
	}
	return time.Time{}.Add(clock).AppendFormat(append(text, ' '), clockLayout)
}
