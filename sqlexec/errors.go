package sqlexec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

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

	// raised is what Postgres sent. It is not unwrapped, so that no caller takes
	// a code that the pattern chose for the server's.
	raised *pgconn.PgError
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

func patternErrorf(format string, args ...any) *PatternError {
	return &PatternError{Message: fmt.Sprintf(format, args...)}
}

func (e *PatternError) at(place script.Place) *PatternError {
	e.Script, e.Statement, e.Line = place.Script, place.Number, place.Line
	return e
}

// dependsOnRows reports an error that other rows or parameter values might not bring about.
func (e *PatternError) dependsOnRows() bool {
	return slices.ContainsFunc([]string{"21", "22", "23", "2F", "P0"}, func(class string) bool { return strings.HasPrefix(e.SQLState, class) })
}

// raisedByPostgres returns err if it is an error of the pattern's that Postgres
// raised, which leaves the session in step, and otherwise nil.
func raisedByPostgres(err error) *PatternError {
	if failure, ok := errors.AsType[*PatternError](err); ok && failure.raised != nil {
		return failure
	}
	return nil
}

// compileError blames the pattern for what [script.Compile] refused.
func compileError(err error) *PatternError {
	if refused, ok := errors.AsType[*script.StatementError](err); ok {
		return (&PatternError{Message: refused.Reason, Hint: refused.Hint}).at(refused.Place)
	}
	return &PatternError{Message: err.Error()}
}

// raisedError blames statement for an error that Postgres sent.
func raisedError(raised *pgconn.PgError, statement script.Statement) *PatternError {
	place := statement.Place
	place.Line += strings.Count(beforePosition(statement.SQL, raised.Position), "\n")
	failure := &PatternError{
		SQLState: raised.Code, Message: clip(raised.Message), Detail: clip(raised.Detail), Hint: clip(raised.Hint), raised: raised,
	}
	if failure.Detail == "" {
		failure.Detail = clip(raised.Where)
	}
	return failure.at(place)
}

// beforePosition returns what precedes an error's position, which Postgres counts in characters from 1.
func beforePosition(sql string, position int32) string {
	for offset := range sql {
		if position--; position <= 0 {
			return sql[:offset]
		}
	}
	return sql
}

// clip makes a server's text fit to store and show.
func clip(text string) string {
	const maxBytes = 2000
	if len(text) > maxBytes {
		text = text[:maxBytes] + "…"
	}
	return strings.ToValidUTF8(text, "?")
}

// VersionError reports a pattern that was written for another version of the HDS.
type VersionError struct {
	Required string `json:"required"`
	Actual   string `json:"actual"`
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("the pattern requires HDS version %.64s, and this HDS is version %s", e.Required, e.Actual)
}
