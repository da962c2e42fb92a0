package sqlexec

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A record that fails a pattern is at fault only if it breaks a rejecting edit, or
// in one of the two ways here. Anything else is the pattern's mistake, such as a
// cast that is too narrow, and to leave the record out would give a wrong figure.

const (
	divisionByZero      = "22012"
	nullValueNotAllowed = "22004"
	invalidText         = "22P02"
	invalidDate         = "22007"
	dateOutOfRange      = "22008"
)

// isRefusedByRule also wants the record to hold the null or zero that the rule
// complains of, since a pattern can give a rule a value of its own making.
func (iso *isolation) isRefusedByRule(s suspect, own contents) bool {
	// The first line of the context is the function that raised the error.
	raiser, _, _ := strings.Cut(s.cause.raised.Where, "\n")
	var offends func(value *string) bool
	switch {
	case s.cause.SQLState == nullValueNotAllowed && strings.Contains(raiser, "missing_value(text)"):
		offends = func(value *string) bool { return value == nil || strings.TrimSpace(*value) == "" }
	case s.cause.SQLState == divisionByZero && strings.Contains(raiser, "refuse_zero_months(numeric)"):
		offends = func(value *string) bool { return value != nil && isZero(*value) }
	default:
		return false
	}
	columns := s.table.columnNames(true)
	for i, value := range own.Values {
		if offends(value) && iso.mentions(columns[i]) {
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
	isNumber := s.cause.SQLState == invalidText && numberType.MatchString(quotedText.ReplaceAllString(message, ""))
	isDate := s.cause.SQLState == invalidDate || s.cause.SQLState == dateOutOfRange
	quoted := firstQuote.FindStringSubmatch(message)
	if quoted == nil || !isNumber && !isDate {
		return false
	}
	unread := strings.TrimSpace(quoted[1])

	exposed := slices.DeleteFunc(slices.Clone(s.table.Columns), func(c column) bool { return !c.Exposed })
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
