// Package policy says which of a call's gates open without a person. It does no I/O.
package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/calls/results"
)

// Policy says which gates open without a person. The zero value opens none.
type Policy struct {
	Rules   []Rule          `yaml:"rules" json:"rules,omitempty"`
	MinCell results.MinCell `yaml:"min_cell" json:"min_cell,omitzero"`
	// MaxChange is the percent by which a result may differ from the earlier answer, and still pass without a person.
	MaxChange *float64 `yaml:"max_change" json:"max_change,omitempty"`
	// SeparateSender requires that a person other than the approver sends each result.
	SeparateSender bool `yaml:"separate_sender" json:"separate_sender,omitempty"`
	// Requesters are the keys that the carrier knows, and RefuseUnsigned refuses a call that none of them has signed.
	Requesters     []Requester `yaml:"requesters" json:"requesters,omitempty"`
	RefuseUnsigned bool        `yaml:"refuse_unsigned" json:"refuse_unsigned,omitempty"`
	// ListOwnTables tells the node of the carrier's own packs, tables and columns, as well as of those that ship.
	ListOwnTables bool `yaml:"list_own_tables" json:"list_own_tables,omitempty"`
}

// Gates are the actions that a rule can take for a person.
var Gates = []messages.Action{messages.ActionApprove, messages.ActionSend, messages.ActionRelease}

// Check refuses a policy that would not do what it seems to say.
func (p Policy) Check() error {
	for i, rule := range p.Rules {
		if err := rule.check(); err != nil {
			return fmt.Errorf("policy rule %d: %w", i+1, err)
		}
		if p.SeparateSender && slices.Contains(rule.Gates, messages.ActionSend) {
			return fmt.Errorf("policy rule %d opens the send gate, and separate_sender requires a person there", i+1)
		}
	}
	if p.MaxChange != nil && !(*p.MaxChange >= 0 && *p.MaxChange <= math.MaxFloat64) {
		return errors.New("policy.max_change is a percent, of zero or more")
	}
	if !p.MinCell.IsValid() {
		return errors.New("policy.min_cell takes a size above zero, a dominance of up to 100 percent, and an action of hold or suppress")
	}
	return p.checkRequesters()
}

func (p Policy) Digest() messages.Digest {
	encoded, _ := json.Marshal(p) // Nothing in it can fail to encode.
	return messages.DigestOf(encoded)
}

func (p Policy) HasGate(gate messages.Action) bool {
	return slices.ContainsFunc(p.Rules, func(rule Rule) bool { return slices.Contains(rule.Gates, gate) })
}

func (p Policy) OpensForAnyPattern(gate messages.Action) bool {
	return slices.ContainsFunc(p.Rules, func(rule Rule) bool { return rule.AnyPattern && slices.Contains(rule.Gates, gate) })
}

// AdmitsRecords reports whether a rule says that this call's pattern is meant to list records one by one.
func (p Policy) AdmitsRecords(body *messages.Call) bool {
	return slices.ContainsFunc(p.Rules, func(rule Rule) bool { return rule.RowLevel && rule.matches(body) })
}

// Precedents are what people have decided about a pattern.
type Precedents struct {
	// Approved and sent end when a person says no to a result of it.
	Approved, Sent bool
	// Paused means that a result of it waits for a person because of what it discloses.
	Paused bool
}

// Ruling is what policy says of one gate for one call.
type Ruling int

const (
	Closed Ruling = iota
	Open
	// ClosedByDisclosure means that it would be open if the result had been cleared.
	ClosedByDisclosure
)

// Judge judges a gate by the rules that need a known pattern. measured is needed only for the send gate.
func (p Policy) Judge(gate messages.Action, body *messages.Call, known Precedents, measured *findings.Disclosure) Ruling {
	isSend := gate == messages.ActionSend
	if !known.Approved || known.Paused || isSend && !known.Sent {
		return Closed
	}
	found := Closed
	for _, rule := range p.Rules {
		switch {
		case !slices.Contains(rule.Gates, gate) || !rule.matches(body):
		case !isSend || rule.RowLevel || p.isMetBy(measured):
			return Open
		default:
			found = ClosedByDisclosure
		}
	}
	return found
}

// isMetBy goes by today's minimum, which may be stricter than the one that the result was measured by.
func (p Policy) isMetBy(measured *findings.Disclosure) bool {
	wanted := p.MinCell.Rule()
	isCleared := measured != nil && measured.Verdict == findings.Cleared
	return isCleared && measured.Subjects >= wanted.Subjects && measured.Dominance <= wanted.Dominance
}
