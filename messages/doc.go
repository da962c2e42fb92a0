// Package messages is the wire contract between a hosted node and a carrier:
// subjects, envelopes, patterns, result pages and the life of a call.
//
// It does no I/O. docs/protocol.md describes the same contract for nodes in
// other languages, and schemas/ holds the JSON Schemas that [Decode] enforces.
package messages
