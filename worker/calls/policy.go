package calls

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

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

func (p Policy) digest() messages.Digest {
	encoded, _ := json.Marshal(p) // Nothing in it can fail to encode.
	return messages.DigestOf(encoded)
}

func (p Policy) hasGate(gate messages.Action) bool {
	return slices.ContainsFunc(p.Rules, func(rule Rule) bool { return slices.Contains(rule.Gates, gate) })
}

func (p Policy) opensForAnyPattern(gate messages.Action) bool {
	return slices.ContainsFunc(p.Rules, func(rule Rule) bool { return rule.AnyPattern && slices.Contains(rule.Gates, gate) })
}

// precedents are what people have decided about a pattern.
type precedents struct {
	// approved and sent end when a person says no to a result of it.
	approved, sent bool
	// paused means that a result of it waits for a person because of what it discloses.
	paused bool
}

// ruling is what policy says of one gate for one call.
type ruling int

const (
	gateClosed ruling = iota
	gateOpen
	// gateClosedByDisclosure means that it would be open if the result had been cleared.
	gateClosedByDisclosure
)

// rule judges a gate by the rules that need a known pattern. measured is needed only for the send gate.
func (p Policy) rule(gate messages.Action, body *messages.Call, known precedents, measured *findings.Disclosure) ruling {
	isSend := gate == messages.ActionSend
	if !known.approved || known.paused || isSend && !known.sent {
		return gateClosed
	}
	found := gateClosed
	for _, rule := range p.Rules {
		switch {
		case !slices.Contains(rule.Gates, gate) || !rule.matches(body):
		case !isSend || rule.RowLevel || p.isMetBy(measured):
			return gateOpen
		default:
			found = gateClosedByDisclosure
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

// askPolicy reads what the rules need to know of v, and judges a gate.
func (c *call) askPolicy(ctx context.Context, gate messages.Action, v *version) (ruling, error) {
	policy := c.policyFor(v)
	switch {
	case policy.opensForAnyPattern(gate):
		return gateOpen, nil
	case !policy.hasGate(gate):
		return gateClosed, nil
	}
	c.queueSave()
	var known precedents
	var body messages.Call
	var measured *findings.Disclosure
	c.tx.Queue(`SELECT body, trusted IS TRUE, sent IS TRUE, EXISTS (SELECT FROM call_disclosure_holds WHERE pattern_digest = $3),
			(SELECT convert_from(report, 'UTF8')::json -> 'disclosure' FROM call_outcomes WHERE (call_id, version, run) = ($1, $2, $4))
		FROM call_bodies b LEFT JOIN approved_patterns ON digest = $3
		WHERE (b.call_id, b.version) = ($1, $2)`, c.id, v.Version, c.trustKey(v), v.Run).QueryRow(func(row pgx.Row) error {
		var message []byte
		if err := row.Scan(&message, &known.approved, &known.sent, &known.paused, &measured); err != nil {
			return err
		}
		return json.Unmarshal(message, &body)
	})
	if err := c.tx.Flush(ctx); err != nil {
		return gateClosed, err
	}
	return policy.rule(gate, &body, known, measured), nil
}
