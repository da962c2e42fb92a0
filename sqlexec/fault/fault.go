// Package fault tells the errors that are worth another attempt from those that are not.
package fault

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/findings"
)

// Kind says whether another attempt could succeed.
type Kind int

const (
	// Permanent would fail again in the same way.
	Permanent Kind = iota
	// Passing is a deadlock, a serialization failure, a lack of resources, or a
	// backend that was ended while the server stayed up. A pattern can cause it, so
	// its retries must be counted.
	Passing
	// Interrupted is a connection lost with no word from the server, a shutdown
	// or restart of the server, or a cancelled context.
	Interrupted
	// Outage means that nothing ran, for want of a connection.
	Outage
)

func (f Kind) String() string {
	return [...]string{"permanent", "passing", "interrupted", "outage"}[f]
}

// Error is a fault that the sandbox has judged. Its text holds nothing that
// a pattern wrote, so it may be logged.
type Error struct {
	kind Kind
	error
}

// New marks err as a fault of this kind.
func New(kind Kind, err error) error { return &Error{kind, err} }

func (e *Error) Unwrap() error { return e.error }

// Classify judges an error of this package, or one from pgx on a connection that
// runs no pattern.
func Classify(err error) Kind {
	if judged, ok := errors.AsType[*Error](err); ok {
		return judged.kind
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return Outage
	}
	if raised, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch {
		case strings.HasPrefix(raised.Code, "57P"), strings.HasPrefix(raised.Code, "08"):
			return Interrupted
		case Passes(raised):
			return Passing
		}
		return Permanent
	}
	// An errno is a net.Error too, so a sink's full disk must not be taken for one.
	_, network := errors.AsType[*net.OpError](err)
	if network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Interrupted
	}
	return Permanent
}

// PassingError is a statement's error that another attempt may not meet. Its own text is safe to log.
type PassingError struct {
	// Cause is for the carrier's eyes alone, once the attempts have run out.
	Cause *findings.PatternError
}

func (e *PassingError) Error() string { return "the pattern met a passing database fault" }

// Passes goes by SQLSTATE alone, since a function may catch a deadlock and raise
// it again. A pattern that borrows such a code gains only its counted attempts.
func Passes(raised *pgconn.PgError) bool {
	switch raised.Code {
	case "40001", "40P01", // serialization failure, deadlock
		"53000", "53100", "53200", "53300", // resources, disk, memory, connections
		"58000", "58030", // system and I/O errors
		LockNotAvailable:
		return true
	}
	return false
}

// IsFatal reports an error that ended the session. SQL cannot raise one.
func IsFatal(raised *pgconn.PgError) bool { return raised.SeverityUnlocalized != "ERROR" }

// ServerIsDown tells a server that is not there from one that refused or ended
// a new session, which a pattern can bring about.
func ServerIsDown(err error) bool {
	if raised, ok := errors.AsType[*pgconn.PgError](err); ok {
		return raised.Code == cannotConnectNow
	}
	network, ok := errors.AsType[*net.OpError](err)
	return ok && network.Op == "dial" || errors.Is(err, context.DeadlineExceeded)
}
