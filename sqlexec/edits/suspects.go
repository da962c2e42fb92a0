package edits

import (
	"fmt"
	"strings"
)

// SuspectsView describes the view that lists a shipped table's doubtful records.
type SuspectsView struct {
	Name string `yaml:"name"`
	// Columns is the select list that follows the problem.
	Columns string `yaml:"columns"`
	// Needed are the values that reports need. An edit passes on null, so the view lists these besides.
	Needed []Needed `yaml:"needed"`
}

// Needed is a value that a record should have.
type Needed struct {
	Problem string `yaml:"problem"`
	// When is an SQL condition that is true of a record that lacks it.
	When string `yaml:"when"`
}

// SQL is the view's query over source: one row for each problem of each record.
func (v SuspectsView) SQL(source string, edits []Edit) string {
	var problems []string
	for _, edit := range edits {
		problems = append(problems, fmt.Sprintf("(%s, %s, %s, %s)",
			edit.BrokenSQL(), literal(edit.Wording), literal(edit.ID), literal(string(edit.Severity))))
	}
	for _, needed := range v.Needed {
		problems = append(problems, fmt.Sprintf("(%s, %s, NULL, NULL)", needed.When, literal(needed.Problem)))
	}
	return fmt.Sprintf(`SELECT found.problem, %s, found.edit, found.severity
FROM %s, LATERAL (VALUES %s) AS found (applies, problem, edit, severity)
WHERE found.applies`, v.Columns, source, strings.Join(problems, ",\n"))
}

// literal is right whatever standard_conforming_strings says.
func literal(text string) string {
	return "E'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(text) + "'"
}
