package model

import (
	"fmt"
	"net/http"
)

// Error is a refusal that the caller can act on. It travels as an RFC 9457 problem.
type Error struct {
	Status int    `json:"status"`
	Code   string `json:"code" doc:"A stable name for the kind of refusal"`
	Detail string `json:"detail"`
	Run    int64  `json:"run,omitempty" doc:"The run that failed, where a load got as far as having one"`
}

func (e *Error) Error() string { return e.Detail }

// GetStatus is the HTTP status.
func (e *Error) GetStatus() int { return e.Status }

func refuse(status int, code, format string, args []any) *Error {
	return &Error{Status: status, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid refuses a request that could never succeed as it is.
func Invalid(format string, args ...any) *Error {
	return refuse(http.StatusUnprocessableEntity, "invalid", format, args)
}

// NotFound refuses a request for something that does not exist.
func NotFound(format string, args ...any) *Error {
	return refuse(http.StatusNotFound, "not_found", format, args)
}

// Conflict refuses a request that the present state does not allow.
func Conflict(format string, args ...any) *Error {
	return refuse(http.StatusConflict, "conflict", format, args)
}

// Unauthenticated refuses a caller without a valid token.
func Unauthenticated(format string, args ...any) *Error {
	return refuse(http.StatusUnauthorized, "unauthenticated", format, args)
}

// Forbidden refuses a caller who may not do this.
func Forbidden(format string, args ...any) *Error {
	return refuse(http.StatusForbidden, "forbidden", format, args)
}

// TooLarge refuses an upload that is over its limit.
func TooLarge(format string, args ...any) *Error {
	return refuse(http.StatusRequestEntityTooLarge, "too_large", format, args)
}

// TooManyRequests refuses a caller who should try again later.
func TooManyRequests(format string, args ...any) *Error {
	return refuse(http.StatusTooManyRequests, "too_many_requests", format, args)
}

// CodeOutcomeUnknown is the code of [OutcomeUnknown].
const CodeOutcomeUnknown = "outcome_unknown"

// OutcomeUnknown reports a change that may have been made, or may yet be.
func OutcomeUnknown(format string, args ...any) *Error {
	return refuse(http.StatusServiceUnavailable, CodeOutcomeUnknown, format, args)
}

// Unavailable reports that something the worker needs does not answer.
func Unavailable(format string, args ...any) *Error {
	return refuse(http.StatusServiceUnavailable, "unavailable", format, args)
}

// MaxURLBytes bounds a request's URL and headers.
const MaxURLBytes = 256 << 10
