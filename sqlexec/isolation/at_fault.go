package isolation

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/standin"
)

// A record that fails a pattern is at fault only if it breaks a rejecting edit, or
// in one of the two ways here. Anything else is the pattern's mistake, such as a
// cast that is too narrow, and to leave the record out would give a wrong figure.

// isRefusedByRule also wants the record to hold the null or zero that the rule
// complains of, since a pattern can give a rule a value of its own making.
func (iso *isolation) isRefusedByRule(s suspect, own contents) bool {
	// The first line of the context is the function that raised the error.
	raiser, _, _ := strings.Cut(s.cause.Raised.Where, "\n")
	var offends func(value *string) bool
	switch {
	case s.cause.SQLState == fault.NullValueNotAllowed && strings.Contains(raiser, "missing_value(text)"):
		offends = func(value *string) bool { return value == nil || strings.TrimSpace(*value) == "" }
	case s.cause.SQLState == fault.DivisionByZero && strings.Contains(raiser, "refuse_zero_months(numeric)"):
		offends = func(value *string) bool { return value != nil && isZero(*value) }
	default:
		return false
	}
	columns := s.Table.ColumnNames(true)
	for i, value := range own.Values {
		if offends(value) && iso.Mentions(columns[i]) {
			return true
		}
	}
	return false
}

func isZero(value string) bool {
	number, err := strconv.ParseFloat(value, 64)
	return err == nil && number == 0
}

// These go by type names and quotation marks, which Postgres's translations keep or vary within this set.
var (
	quotedText = regexp.MustCompile(`(?s)["«»](.*)["«»]`)
	firstQuote = regexp.MustCompile(`(?s)["«»](.*?)["«»]`)
	numberType = regexp.MustCompile(`\b(smallint|integer|bigint|numeric|real|double precision|money)\b`)
	textType   = regexp.MustCompile(`^(text|character|bpchar|json|xml)`)
)

// hasUnreadableText reports that the error quotes the record's own text, as no number or no date.
func hasUnreadableText(s suspect, own contents) bool {
	message := s.cause.Message
	isNumber := s.cause.SQLState == fault.InvalidText && numberType.MatchString(quotedText.ReplaceAllString(message, ""))
	isDate := s.cause.SQLState == fault.InvalidDate || s.cause.SQLState == fault.DateOutOfRange
	quoted := firstQuote.FindStringSubmatch(message)
	if quoted == nil || !isNumber && !isDate {
		return false
	}
	unread := strings.TrimSpace(quoted[1])

	exposed := slices.DeleteFunc(slices.Clone(s.Table.Columns), func(c standin.Column) bool { return !c.Exposed })
	for i, value := range own.Values {
		if value == nil || !textType.MatchString(exposed[i].Type) {
			continue
		}
		text := strings.TrimSpace(*value)
		if text == unread || unread != "" && strings.Contains(text, unread) {
			return true
		}
	}
	return false
}

// contents is a record as the observer reads it.
type contents struct {
	ID  string
	Key *string
	// Edit is the place, from 1, of the first rejecting edit that it breaks.
	Edit *int
	// Values are those of the exposed columns, and Amounts those of the table's amounts.
	Values, Amounts []*string
	Checksum        string
}
