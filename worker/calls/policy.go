package calls

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls/results"
)

// Policy says which gates open without a person. The zero value opens none.
type Policy struct {
	Rules   []Rule          `yaml:"rules" json:"rules,omitempty"`
	MinCell results.MinCell `yaml:"min_cell" json:"min_cell,omitzero"`
	// SeparateSender requires that a person other than the approver sends each result.
	SeparateSender bool `yaml:"separate_sender" json:"separate_sender,omitempty"`
}

// Rule opens gates for patterns that a person has approved before. The labels
// only narrow it: the node writes them, so they prove nothing.
type Rule struct {
	Gates []messages.Action `yaml:"gates" json:"gates"`
	// AnyPattern opens the gates for SQL that nobody has read.
	AnyPattern   bool   `yaml:"any_pattern" json:"any_pattern,omitempty"`
	Requester    string `yaml:"requester" json:"requester,omitempty"`
	Jurisdiction string `yaml:"jurisdiction" json:"jurisdiction,omitempty"`
	Line         string `yaml:"line" json:"line,omitempty"`
}

// Gates are the actions that a rule can take for a person.
var Gates = []messages.Action{messages.ActionApprove, messages.ActionSend, messages.ActionRelease}

// Check refuses a policy that would not do what it seems to say.
func (p Policy) Check() error {
	for i, rule := range p.Rules {
		isNoGate := func(action messages.Action) bool { return !slices.Contains(Gates, action) }
		if len(rule.Gates) == 0 || slices.ContainsFunc(rule.Gates, isNoGate) {
			return fmt.Errorf("policy rule %d: gates must list some of approve, send and release", i+1)
		}
		if rule.AnyPattern && rule.Requester+rule.Jurisdiction+rule.Line != "" {
			return fmt.Errorf(
				"policy rule %d: the node writes the labels itself, so they cannot narrow any_pattern; remove one or the other", i+1)
		}
		if p.SeparateSender && slices.Contains(rule.Gates, messages.ActionSend) {
			return fmt.Errorf("policy rule %d opens the send gate, and separate_sender requires a person there", i+1)
		}
	}
	if !p.MinCell.IsValid() {
		return errors.New("policy.min_cell needs a size above zero, and an action of hold or suppress")
	}
	return nil
}

func (p Policy) digest() messages.Digest {
	encoded, _ := json.Marshal(p) // Nothing in it can fail to encode.
	return messages.DigestOf(encoded)
}

func (p Policy) asksTrust() bool {
	return slices.ContainsFunc(p.Rules, func(rule Rule) bool { return !rule.AnyPattern })
}

func (p Policy) hasGate(gate messages.Action) bool {
	return slices.ContainsFunc(p.Rules, func(rule Rule) bool { return slices.Contains(rule.Gates, gate) })
}

func (p Policy) opens(gate messages.Action, v *version) bool {
	matches := func(wanted, label string) bool { return wanted == "" || wanted == label }
	return slices.ContainsFunc(p.Rules, func(rule Rule) bool {
		return slices.Contains(rule.Gates, gate) && (rule.AnyPattern || v.trusted) &&
			matches(rule.Requester, v.Requester) && matches(rule.Jurisdiction, v.Jurisdiction) && matches(rule.Line, v.Line)
	})
}
