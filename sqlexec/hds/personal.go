package hds

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/sqltext"
)

// Personal is a column that a first exposure withheld because it looks personal.
type Personal struct {
	Table  string `json:"table"`
	Column string `json:"column"`
	// Reason says what it looks like.
	Reason string `json:"reason"`
}

// sign is a form of name or value, and what a column that has it looks like.
type sign struct {
	form   *regexp.Regexp
	reason string
}

const (
	people = `insured|policy_?holder|holder|claimant|owner|driver|operator|member|customer|client|person|patient|employee|` +
		`applicant|beneficiary|payee|spouse|contact|tenant|borrower|subscriber|dependent`
	numbers = `id|identifier|no|nr|num|nbr|number|key|ref`
)

// words matches whole words of a name that [inWords] has written, with any digits after them.
func words(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(`(^|_)(` + alternatives + `)\d*(_|$)`)
}

// whole matches all of such a name.
func whole(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + alternatives + `)_?\d*$`)
}

var personalNames = []sign{
	{words(`(first|last|middle|full|given|family|maiden|nick|sur|user|[flm]|` + people + `)?names?|nm`), "a name"},
	{whole(`(named_|primary_)?(` + people + `)|first|last`), "a name"},
	{words(`e_?mail|(tele|cell)?phone|tel|fax|mobile_(` + numbers + `)`), "a way to reach someone"},
	{whole(`mobile|cell`), "a way to reach someone"},
	{words(`[a-z]*(street|address|addr)|apt|apartment|po_?box|house_?(` + numbers + `)|zip_?(4|plus_?4|suffix)`), "an address"},
	{words(`lat|latitude|lon|lng|longitude|geocode|coordinates|parcel`), "a location"},
	{words(`dob|birth(date|day)?|born`), "a date of birth"},
	{words(`ssn|social_security|tin|ein|fein|tax_?(` + numbers + `)|passport|licen[cs]e|iban|routing`), "an official number"},
	{words(`vin|plate`), "a vehicle's number"},
	{
		words(`(policy|pol|account|acct|card|loan|certificate|contract|` + people + `)_?(` + numbers + `)`),
		"a policy's or a person's number",
	},
	{whole(`policy|account`), "a policy's or a person's number"},
	{whole(`notes?|comments?|remarks?|narrative|memo`), "free text"},
}

// impersonalNames are the names of things, and the columns that count or classify what would be personal.
var impersonalNames = regexp.MustCompile(
	`(^|_)(state|county|city|region|territory|company|carrier|coverage|form|product|plan|program|peril|line|class|category|` +
		`reporting|transaction|event|storm|catastrophe|office|department|element|file|table|month)_name$|_(count|fee|premium)$`)

// personalValues hold for a column if over half of its first values have the form.
var personalValues = []sign{
	{regexp.MustCompile(`^[^@\s]+@[^@\s]+\.\w+$`), "email addresses"},
	{regexp.MustCompile(`^\d{3}-\d\d-\d{4}$`), "Social Security numbers"},
	{regexp.MustCompile(`^(\+?1[ -]?)?(\(\d{3}\) ?|\d{3}[-. ])\d{3}[-. ]\d{4}$`), "telephone numbers"},
	{
		regexp.MustCompile(`(?i)^\d+\w? .*\b(st|street|ave|avenue|rd|road|dr|drive|ln|lane|blvd|ct|court|way|pl|place|hwy)\b`),
		"street addresses",
	},
}

// sampledRows is how many of a table's rows are looked at.
const sampledRows = 200

var (
	wordStart  = regexp.MustCompile(`([a-z])([A-Z])`)
	separators = regexp.MustCompile(`[^a-z0-9]+`)
)

// inWords writes PolicyNo, "Policy #" and policy_no alike.
func inWords(column string) string {
	split := wordStart.ReplaceAllString(strings.ReplaceAll(column, "#", " no"), "${1}_$2")
	return strings.Trim(separators.ReplaceAllString(strings.ToLower(split), "_"), "_")
}

// personalByName says what a column of this name looks like, or nothing if that is not personal.
func personalByName(column string) string {
	name := inWords(column)
	if impersonalNames.MatchString(name) {
		return ""
	}
	for _, sign := range personalNames {
		if sign.form.MatchString(name) {
			return sign.reason
		}
	}
	return ""
}

func personalByValues(values []string) string {
	for _, sign := range personalValues {
		others := slices.DeleteFunc(slices.Clone(values), sign.form.MatchString)
		if 2*len(others) < len(values) {
			return sign.reason
		}
	}
	return ""
}

// findPersonal judges some of a relation's columns by their names and, in a table, by their first values.
func findPersonal(ctx context.Context, s session, found relation, columns []string) ([]Personal, error) {
	var personal []Personal
	for _, column := range without(columns, found.Flags) {
		reason := personalByName(column)
		if reason == "" && found.Sampleable && slices.Contains(found.Texts, column) {
			values, err := firstValues(ctx, s, found.Table, column)
			if err != nil {
				return nil, err
			}
			reason = personalByValues(values)
		}
		if reason != "" {
			personal = append(personal, Personal{Table: found.Table, Column: column, Reason: reason})
		}
	}
	return personal, nil
}

func firstValues(ctx context.Context, s session, table, column string) ([]string, error) {
	sql := fmt.Sprintf(`SELECT value FROM (SELECT btrim(left(%s::text, 200)) AS value FROM %s LIMIT %d) AS first WHERE value <> ''`,
		sqltext.Name(column), sqltext.Name(s.Base, table), sampledRows)
	rows, _ := s.tx.Query(ctx, sql, pgx.QueryExecModeExec)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
