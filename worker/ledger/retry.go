package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// ErrLeaseLost reports that a job was withdrawn or taken over. Nothing more
// that its former holder does can commit.
var ErrLeaseLost = errors.New("the job was withdrawn or taken over by another worker")

// ErrAbandoned is why a job is given up when its workers kept dying.
var ErrAbandoned = errors.New("the worker died or froze on every attempt")

// A job's error decides what happens next. An unmarked one uses up an attempt.
type verdict int

const (
	retry verdict = iota
	permanent
	interrupted
	outage
)

// freeInterruptions bounds the restarts of a job that may itself be what breaks its connection.
const freeInterruptions = 20

type markedError struct {
	error
	verdict verdict
}

func (e *markedError) Unwrap() error { return e.error }

// Permanent marks an error that another attempt would repeat.
func Permanent(err error) error { return &markedError{err, permanent} }

// Outage marks an error of something that the job needs. The job waits, and
// uses up no attempt. Nil stays nil.
func Outage(err error) error {
	if err == nil {
		return nil
	}
	return &markedError{err, outage}
}

// Interrupted marks a connection lost in mid-work. It counts as an outage,
// until it has happened so often that the job is the likely cause.
func Interrupted(err error) error { return &markedError{err, interrupted} }

// IsOutage reports whether err was marked by [Outage].
func IsOutage(err error) bool { return verdictOf(err) == outage }

func verdictOf(err error) verdict {
	if marked, ok := errors.AsType[*markedError](err); ok {
		return marked.verdict
	}
	return retry
}

func (l *Ledger) newBackOff(longest time.Duration) *backoff.ExponentialBackOff {
	return backoff.NewExponentialBackOff(backoff.WithInitialInterval(min(l.options.RetryDelay, longest)),
		backoff.WithMultiplier(2), backoff.WithMaxInterval(longest), backoff.WithMaxElapsedTime(0))
}

// quickPolls paces a wait that is usually over in milliseconds, and ends it after limit.
func quickPolls(ctx context.Context, limit time.Duration) backoff.BackOff {
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(2*time.Millisecond), backoff.WithMaxInterval(100*time.Millisecond), backoff.WithMaxElapsedTime(limit))
	return backoff.WithContext(pauses, ctx)
}

// retryDelay is the jittered wait after a job's nth failure.
func (l *Ledger) retryDelay(failures int) time.Duration {
	delays := l.newBackOff(time.Hour)
	for range failures - 1 {
		delays.NextBackOff()
	}
	return delays.NextBackOff()
}
