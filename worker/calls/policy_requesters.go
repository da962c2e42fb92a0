package calls

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nkeys"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// Requester pins a public key to a name. A name may have several keys, as while one replaces another.
type Requester struct {
	Name string `yaml:"name" json:"name"`
	Key  string `yaml:"key" json:"key"`
}

func (p Policy) checkRequesters() error {
	for i, requester := range p.Requesters {
		// The value is not quoted, since it may be a seed that was pasted by mistake.
		if requester.Name == "" || !nkeys.IsValidPublicKey(requester.Key) {
			return fmt.Errorf("policy.requesters, entry %d: give a name, and the public key that the requester's `datacall node key` prints", i+1)
		}
		if p.nameOf(requester.Key) != requester.Name {
			return fmt.Errorf("policy.requesters pins the key %s to two names", requester.Key)
		}
	}
	for i, rule := range p.Rules {
		isMeant := func(requester Requester) bool { return p.fitsSigner(rule, requester.Key) }
		if rule.Key != "" && !slices.ContainsFunc(p.Requesters, isMeant) {
			return fmt.Errorf("policy rule %d: its key must be a name or a key under policy.requesters", i+1)
		}
	}
	if p.RefuseUnsigned && len(p.Requesters) == 0 {
		return errors.New("policy.refuse_unsigned would refuse every call: pin a key under policy.requesters")
	}
	return nil
}

// nameOf is empty for a key that is not pinned. It goes by today's pins, so removing one takes effect on open calls too.
func (p Policy) nameOf(key string) string {
	for _, requester := range p.Requesters {
		if requester.Key == key {
			return requester.Name
		}
	}
	return ""
}

// fitsSigner reports whether a rule is for calls that are signed with key, which is empty for an unsigned one.
func (p Policy) fitsSigner(rule Rule, key string) bool {
	name := p.nameOf(key)
	return rule.Key == "" || name != "" && (rule.Key == name || rule.Key == key)
}

// forSigner is the policy without the rules that name another key.
func (p Policy) forSigner(key string) Policy {
	narrowed := p
	narrowed.Rules = slices.DeleteFunc(slices.Clone(p.Rules), func(rule Rule) bool { return !p.fitsSigner(rule, key) })
	return narrowed
}

// policyFor is the policy as it applies to a version.
func (c *call) policyFor(v *version) Policy { return c.service.config.Policy.forSigner(v.SignerKey) }

// policyOfRun is [call.policyFor] for a run, which has not loaded its call.
func (s *Service) policyOfRun(ctx context.Context, key string, number int) (Policy, error) {
	policy := s.config.Policy
	if len(policy.Requesters) == 0 {
		return policy, nil
	}
	var signer string
	err := s.ledger.Pool().QueryRow(ctx, `SELECT signer_key FROM call_versions WHERE (call_id, version) = ($1, $2)`, key, number).Scan(&signer)
	return policy.forSigner(signer), ledger.Outage(err)
}

// checkSigner refuses a call whose signature is wrong, or that lacks one which the policy requires.
func (s *Service) checkSigner(in *inbound) error {
	if err := in.signature.Check(s.config.Org, in.body); err != nil {
		return err
	}
	if policy := s.config.Policy; policy.RefuseUnsigned && policy.nameOf(in.signature.Key) == "" {
		return messages.Refuse(messages.CodeUnsigned, "this carrier takes only calls that are signed with a key that it has pinned")
	}
	return nil
}

// takeSignature gives a version the signature that a later copy of it has. A pinned key is never
// replaced, and replaces any other, so that a forger gains nothing by sending a copy first or last.
func (c *call) takeSignature(v *version, key string) (taken bool) {
	policy := c.service.config.Policy
	isBetter := policy.nameOf(v.SignerKey) == "" && policy.nameOf(key) != "" || v.SignerKey == "" && key != ""
	if !isBetter {
		return false
	}
	v.SignerKey, v.changed = key, true
	c.record(v, step{action: "sign", actor: model.ActorNode, note: c.signatureNote(v)}, nil)
	return true
}

// signatureNote is for the trail, which keeps the name that the key had then.
func (c *call) signatureNote(v *version) string {
	if v.SignerKey == "" {
		return ""
	}
	signed := model.CallSummary{SignerKey: v.SignerKey, SignedBy: c.service.config.Policy.nameOf(v.SignerKey)}
	return signed.Signature() + ": " + v.SignerKey
}
