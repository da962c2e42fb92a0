package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nkeys"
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
			return fmt.Errorf(
				"policy.requesters, entry %d: give a name, and the public key that the requester's `datacall node key` prints",
				i+1,
			)
		}
		if p.NameOf(requester.Key) != requester.Name {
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

// NameOf is empty for a key that is not pinned. It goes by today's pins, so removing one takes effect on open calls too.
func (p Policy) NameOf(key string) string {
	for _, requester := range p.Requesters {
		if requester.Key == key {
			return requester.Name
		}
	}
	return ""
}

// fitsSigner reports whether a rule is for calls that are signed with key, which is empty for an unsigned one.
func (p Policy) fitsSigner(rule Rule, key string) bool {
	name := p.NameOf(key)
	return rule.Key == "" || name != "" && (rule.Key == name || rule.Key == key)
}

// ForSigner is the policy without the rules that name another key.
func (p Policy) ForSigner(key string) Policy {
	narrowed := p
	narrowed.Rules = slices.DeleteFunc(slices.Clone(p.Rules), func(rule Rule) bool { return !p.fitsSigner(rule, key) })
	return narrowed
}
