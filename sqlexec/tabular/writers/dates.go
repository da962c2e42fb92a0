package writers

import (
	"strconv"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
)

const (
	secondsPerDay = 24 * 60 * 60
	// epochSerial is a spreadsheet's number for 1970-01-01.
	epochSerial = 25569
	// firstSerial is 1900-03-01. Spreadsheets disagree on the days before it.
	firstSerial = 61
)

func isTimestamp(c messages.Column) bool {
	return strings.HasPrefix(c.Type, "timestamp") && strings.HasSuffix(c.Type, "time zone")
}

// readDate takes the years 1 to 9999. It is written out because time.Parse would take most of an export's time.
func readDate(text []byte) (day time.Time, ok bool) {
	if len(text) != len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return day, false
	}
	year := readDigits(text[:4])
	month := readDigits(text[5:7])
	date := readDigits(text[8:])
	day = time.Date(year, time.Month(month), date, 0, 0, 0, 0, time.UTC)
	const shortestMonth = 28
	return day, year >= 1 && month >= 1 && month <= 12 && date >= 1 && (date <= shortestMonth || day.Day() == date)
}

// readDigits is negative for text that has anything else.
func readDigits(text []byte) (number int) {
	for _, b := range text {
		if b < '0' || b > '9' {
			return -1
		}
		number = number*10 + int(b-'0')
	}
	return number
}

// readTimestamp takes one with no offset to be in UTC.
func readTimestamp(text []byte) (moment time.Time, ok bool) {
	for _, layout := range []string{time.DateTime, time.DateTime + "Z07:00"} {
		moment, err := time.Parse(layout, strings.TrimSuffix(string(text), "+00"))
		if err == nil {
			return moment, true
		}
	}
	moment, err := time.Parse(time.DateTime+"Z07", string(text))
	return moment, err == nil
}

// dateCell gives a date, or a time in whole seconds, as the number and style that a spreadsheet shows it by.
// A time with a zone is shown in UTC. It reports false for a value that must stay text to stay exact.
func dateCell(column messages.Column, text []byte) (serial []byte, style int, ok bool) {
	var moment time.Time
	switch {
	case column.Type == "date":
		style = styleDate
		moment, ok = readDate(text)
	case isTimestamp(column):
		style = styleTime
		moment, ok = readTimestamp(text)
	}
	days := float64(moment.Unix())/secondsPerDay + epochSerial
	if !ok || days < firstSerial || moment.Nanosecond() != 0 {
		return nil, 0, false
	}
	return strconv.AppendFloat(nil, days, 'f', -1, 64), style, true
}
