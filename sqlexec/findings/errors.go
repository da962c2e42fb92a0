// Package findings holds what the sandbox tells the carrier about a pattern: its errors, its rehearsal, and
// the records that it leaves out. They are plain data, so that a client can read them without a database driver.
package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/script"
)

// PatternError is a failure that is the pattern's own, limits included. Its text
// may hold row values and whatever the pattern chose to say, so it is for the
// carrier's eyes alone: never for the node, a log or a metric.
type PatternError struct {
	// Script, Statement and Line are empty when no one statement is at fault.
	// Both numbers count from 1 within the script.
	Script    string `json:"script,omitempty"`
	Statement int    `json:"statement,omitempty"`
	Line      int    `json:"line,omitempty"`
	// SQLState is empty when the sandbox, not Postgres, found the fault.
	SQLState string `json:"sqlstate,omitempty"`
	Message  string `json:"message"`
	Detail   string `json:"detail,omitempty"`
	Hint     string `json:"hint,omitempty"`

	// Records are those that the pattern fails on, as far as they were found, and Amounts add them up.
	Records []ExcludedRecord `json:"records,omitempty"`
	Amounts []Amount         `json:"amounts,omitempty"`
	// CanLeaveOut means that the pattern passes without exactly these records: see [LeaveOut].
	CanLeaveOut bool `json:"can_leave_out,omitempty"`

	// Raised is nil unless Postgres sent the error. It wraps nothing, so that no
	// caller takes a code that the pattern chose for the server's.
	Raised *Raised `json:"-"`
}

// Raised is where Postgres found an error.
type Raised struct {
	// Position counts characters of the statement from 1. It is 0 for an error that did not come from reading it.
	Position int32
	// InternalQuery is the SQL inside a function that the error came from reading, at InternalPosition.
	InternalQuery    string
	InternalPosition int32
	// Where is the stack of functions, innermost first, and Routine is Postgres's own function.
	Where, Routine string
}

func (e *PatternError) Error() string {
	var text strings.Builder
	if e.Script != "" {
		fmt.Fprintf(&text, "%s, statement %d, line %d: ", e.Script, e.Statement, e.Line)
	}
	text.WriteString(e.Message)
	if e.SQLState != "" {
		fmt.Fprintf(&text, " (SQLSTATE %s)", e.SQLState)
	}
	if e.Detail != "" {
		text.WriteString("\nDetail: " + e.Detail)
	}
	if e.Hint != "" {
		text.WriteString("\nHint: " + e.Hint)
	}
	return text.String()
}

func Errorf(format string, args ...any) *PatternError {
	return &PatternError{Message: fmt.Sprintf(format, args...)}
}

func (e *PatternError) At(place script.Place) *PatternError {
	e.Script = place.Script
	e.Statement = place.Number
	e.Line = place.Line
	return e
}

// DependsOnRows reports an error that other rows or parameter values might not bring about.
func (e *PatternError) DependsOnRows() bool {
	return slices.ContainsFunc(
		[]string{"21", "22", "23", "2F", "P0"},
		func(class string) bool { return strings.HasPrefix(e.SQLState, class) },
	)
}

// Clip makes a server's text fit to store and show.
func Clip(text string) string {
	const maxBytes = 2000
	if len(text) > maxBytes {
		text = text[:maxBytes] + "…"
	}
	return strings.ToValidUTF8(text, "?")
}

// VersionError reports a pattern that was written for another version of the HDS, or of one of its packs.
type VersionError struct {
	Pack     string `json:"pack,omitempty"`
	Required string `json:"required"`
	// Actual is empty for a pack that is not installed.
	Actual string `json:"actual"`
}

func (e *VersionError) Error() string {
	switch {
	case e.Pack != "" && e.Actual == "":
		return fmt.Sprintf("the pattern requires the pack %.64s, which is not installed: see `datacall packs list`", e.Pack)
	case e.Pack != "":
		return fmt.Sprintf(
			"the pattern requires version %.64s of the pack %.64s, and this HDS has version %s",
			e.Required,
			e.Pack,
			e.Actual,
		)
	}
	return fmt.Sprintf("the pattern requires HDS version %.64s, and this HDS is version %s", e.Required, e.Actual)
}

// IsDataError reports a failure that a record could have caused. One with a
// position came from reading the statement.
func (e *PatternError) IsDataError() bool {
	return e != nil && e.Raised != nil && strings.HasPrefix(e.SQLState, "22") && e.Raised.Position == 0
}
