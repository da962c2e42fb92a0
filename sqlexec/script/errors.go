package script

import "fmt"

// StatementError reports a statement that cannot be sent.
type StatementError struct {
	Place
	Reason string
	Hint   string
}

func (e *StatementError) Error() string {
	return fmt.Sprintf("%s, statement %d, line %d: %s", e.Script, e.Number, e.Line, e.Reason)
}

// ParamError reports a parameter whose declaration or value is wrong.
type ParamError struct {
	Name   string
	Reason string
}

func (e *ParamError) Error() string {
	return fmt.Sprintf("parameter %.64q %s", e.Name, e.Reason)
}
