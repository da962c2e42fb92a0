// Package badinput has the three kinds of error that input can cause. None of them quotes a record's values.
package badinput

import (
	"errors"
	"fmt"
)

// ErrCutOff is the cause of a [FileError] for a file that ends too early.
var ErrCutOff = errors.New("the file is cut off")

// FileError reports a file that cannot be read to its end, so that nothing of
// it should be loaded.
type FileError struct {
	// Line is 0 where the fault has no one place.
	Line int
	Err  error
}

func (e *FileError) Error() string {
	if e.Line == 0 {
		return e.Err.Error()
	}
	return fmt.Sprintf("line %d: %v", e.Line, e.Err)
}

func (e *FileError) Unwrap() error { return e.Err }

func Filef(line int, format string, args ...any) error {
	return &FileError{Line: line, Err: fmt.Errorf(format, args...)}
}

// AmbiguousError reports input with more than one reading.
type AmbiguousError struct {
	Reason string
	// Setting is the option's key, and Choices says what it can be.
	Setting, Choices string
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%s: set %s to %s", e.Reason, e.Setting, e.Choices)
}

// ValueError reports a field that its column cannot hold unchanged.
type ValueError struct{ Reason string }

func (e *ValueError) Error() string { return e.Reason }

func Valuef(format string, args ...any) error {
	return &ValueError{Reason: fmt.Sprintf(format, args...)}
}

// MaxRecordBytes bounds what a reader holds of one record.
const MaxRecordBytes = 1 << 20

// ErrLongRecord is the cause of a [FileError] for a record past that limit.
var ErrLongRecord = fmt.Errorf("a record is longer than %d MiB", MaxRecordBytes>>20)
