package messages

import (
	"fmt"
	"strings"
)

// Code is the stable reason for a refusal or a failure.
type Code string

// Codes of refused messages.
const (
	CodeMalformed Code = "malformed"
	CodeTooLarge  Code = "too_large"
	CodeUnknown   Code = "unknown_message"
	CodeConflict  Code = "conflict"
	CodeParams    Code = "invalid_params"
	// CodeUnsigned is from a carrier that takes only calls signed by a key that it has pinned.
	CodeUnsigned     Code = "unsigned"
	CodeBadSignature Code = "bad_signature"
)

// Codes of failed runs. Whatever goes wrong once SQL has started has the one
// code, since a choice of codes would let a pattern signal what it read.
const (
	CodeRunFailed  Code = "run_failed"
	CodeHDSVersion Code = "hds_version"
)

// MaxReasonLength bounds the reason in an event, in characters.
const MaxReasonLength = 1000

// Refusal says why a message was not taken. Its reason comes from the message
// alone, so it is safe to send back.
type Refusal struct {
	Code   Code
	Reason string
}

// Refuse builds a refusal whose reason is short enough, and clean enough, to store and send.
func Refuse(code Code, format string, args ...any) *Refusal {
	reason := fmt.Sprintf("%.*s", MaxReasonLength, fmt.Sprintf(format, args...))
	return &Refusal{Code: code, Reason: strings.ToValidUTF8(strings.ReplaceAll(reason, "\x00", ""), "?")}
}

func (r *Refusal) Error() string { return r.Reason }
