// Package sqlexec runs SQL that was written outside the carrier.
//
// A [Sandbox] runs each pattern on a login role that can only read what is
// exposed, in one repeatable-read transaction that is always rolled back.
// [Sandbox.Run] streams the result to a sink, checks the tables that it was made
// from, and leaves out and reports the source records that are at fault.
// [Sandbox.Rehearse] tries a pattern on empty tables.
//
// This package only puts the steps in order. From the bottom up, session runs
// statements, survey reads the tables beside a run, and standin replaces the tables
// for rehearsal and isolation. The package findings has what they report, and fault
// tells which errors are worth another attempt.
//
// Whatever a pattern can reach is distrusted once it has run: its session's
// settings, search path and prepared statements, and its errors' codes and text.
// Limits are therefore kept from outside, by ending the backend.
package sqlexec
