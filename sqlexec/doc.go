// Package sqlexec runs SQL that was written outside the carrier.
//
// A [Sandbox] runs each pattern on a login role that can only read what is
// exposed, in one repeatable-read transaction that is always rolled back.
// [Sandbox.Run] streams the result to a [Sink], and leaves out and reports source
// records that fail the pattern. [Sandbox.Rehearse] tries a pattern on empty
// tables. [Classify] tells which errors are worth another attempt.
//
// Whatever a pattern can reach is distrusted once it has run: its session's
// settings, search path and prepared statements, and its errors' codes and text.
// Limits are therefore kept from outside, by ending the backend.
package sqlexec
