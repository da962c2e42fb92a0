package records

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/rowsecurity"
)

// RequestError is a request that cannot be met as it stands. Its text may quote the query.
type RequestError struct {
	Problem string
	// Missing means that a table does not exist, and Blocked that the data stands in the way.
	Missing, Blocked bool
}

func (e *RequestError) Error() string { return e.Problem }

func invalid(format string, args ...any) error {
	return &RequestError{Problem: fmt.Sprintf(format, args...)}
}

// explain turns what Postgres holds against a request into a [*RequestError].
func explain(err error) error {
	if hidden, ok := errors.AsType[*rowsecurity.Refusal](rowsecurity.Explain(err)); ok {
		return &RequestError{Problem: hidden.Error(), Blocked: true}
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	switch class := refusal.Code[:2]; class {
	case "23", "P0": // A constraint or a trigger.
		return &RequestError{Problem: refusal.Message, Blocked: true}
	case "22", "42", "0A", "54": // A bad value, a type with no such comparison, a missing right or too deep a query.
		return invalid("%s", refusal.Message)
	}
	return err
}
