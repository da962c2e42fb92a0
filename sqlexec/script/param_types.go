package script

import (
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/datacall/datacall/messages"
)

// paramType accepts only spellings that mean the same on every server and
// every day, which Postgres's own 'yesterday' and '01/02/03' do not.
type paramType struct {
	accepts func(value string) bool
	// sample shows the spelling in errors, and stands in during a rehearsal.
	sample string
}

var paramTypes = map[messages.ParamType]paramType{
	messages.ParamText:      {isText, "sample"},
	messages.ParamInteger:   {isInteger, "1"},
	messages.ParamNumeric:   {regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`).MatchString, "1.5"},
	messages.ParamBoolean:   {isBoolean, "true"},
	messages.ParamDate:      {isTime(time.DateOnly), "2000-01-01"},
	messages.ParamTimestamp: {isTimestamp, "2000-01-01T00:00:00Z"},
}

func isText(value string) bool { return utf8.ValidString(value) && !strings.Contains(value, "\x00") }

func isBoolean(value string) bool { return token{text: value}.is("true", "false") }

func isInteger(value string) bool {
	_, err := strconv.ParseInt(value, 10, 64)
	return err == nil
}

var (
	zonedLayouts = []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07"}
	isTimestamp  = isTime(append([]string{"2006-01-02T15:04:05", time.DateTime, time.DateOnly}, zonedLayouts...)...)
)

func isTime(layouts ...string) func(string) bool {
	return func(value string) bool {
		_, ok := parseTime(value, layouts)
		return ok
	}
}

func parseTime(value string, layouts []string) (time.Time, bool) {
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, value); err == nil {
			return parsed, parsed.Year() > 0
		}
	}
	return time.Time{}, false
}
