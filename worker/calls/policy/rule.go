package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/script"
)

// Rule opens gates for patterns that a person has approved before. The labels
// only narrow it: the node writes them, so they prove nothing.
type Rule struct {
	Gates []messages.Action `yaml:"gates" json:"gates"`
	// AnyPattern opens the gates for SQL that nobody has read, and sends its results unmeasured.
	AnyPattern   bool   `yaml:"any_pattern" json:"any_pattern,omitempty"`
	Requester    string `yaml:"requester" json:"requester,omitempty"`
	Jurisdiction string `yaml:"jurisdiction" json:"jurisdiction,omitempty"`
	Line         string `yaml:"line" json:"line,omitempty"`
	// Key narrows it to calls that are signed with a pinned key, given as itself or by its name. Unlike a label, it cannot be forged.
	Key string `yaml:"key" json:"key,omitempty"`
	// Pattern narrows it to one pattern, by name or digest.
	Pattern string `yaml:"pattern" json:"pattern,omitempty"`
	// Params narrow it to calls whose parameters of these names are within bounds.
	Params map[string]Bounds `yaml:"params" json:"params,omitempty"`
	// RowLevel sends that pattern's results whatever they disclose.
	RowLevel bool `yaml:"row_level" json:"row_level,omitempty"`
}

// Bounds are the values that a rule takes for one parameter.
type Bounds struct {
	In []string `yaml:"in" json:"in,omitempty"`
	// Min and Max are included. They are compared as numbers where the parameter is one, and otherwise as text, which orders dates.
	Min string `yaml:"min" json:"min,omitempty"`
	Max string `yaml:"max" json:"max,omitempty"`
	// Absent takes a call that leaves the parameter null. Alone, it takes no other.
	Absent bool `yaml:"absent" json:"absent,omitempty"`
}

func (r Rule) check() error {
	isNoGate := func(action messages.Action) bool { return !slices.Contains(Gates, action) }
	isNarrowed := r.Requester+r.Jurisdiction+r.Line+r.Pattern != "" || len(r.Params) > 0
	switch {
	case len(r.Gates) == 0 || slices.ContainsFunc(r.Gates, isNoGate):
		return errors.New("gates must list some of approve, send and release")
	case r.AnyPattern && isNarrowed:
		return errors.New("the node writes labels, names and parameters itself, so they cannot narrow any_pattern; remove one or the other")
	case r.RowLevel && (r.Pattern == "" || !slices.Contains(r.Gates, messages.ActionSend)):
		return errors.New("row_level needs the send gate, and the pattern that it is meant for")
	}
	for name, bounds := range r.Params {
		if !bounds.takesValues() && !bounds.Absent {
			return fmt.Errorf("the parameter %s needs in, min, max or absent", name)
		}
	}
	return nil
}

func (r Rule) matches(body *messages.Call) bool {
	fits := func(wanted, label string) bool { return wanted == "" || wanted == label }
	if body.Pattern == nil || !fits(r.Requester, body.Requester) || !fits(r.Jurisdiction, body.Jurisdiction) || !fits(r.Line, body.Line) {
		return false
	}
	if !fits(r.Pattern, body.Pattern.Name) && r.Pattern != string(body.Pattern.Digest()) {
		return false
	}
	declared := script.Params(body.Pattern)
	for name, bounds := range r.Params {
		param, isDeclared := declared[name]
		value := param.Default
		if given, found := body.Params[name]; found {
			value = &given
		}
		// A misspelt name must not leave the real parameter unbounded.
		if !isDeclared || !bounds.take(param.Type, value) {
			return false
		}
	}
	return true
}

func (b Bounds) takesValues() bool { return len(b.In) > 0 || b.Min != "" || b.Max != "" }

func (b Bounds) take(kind messages.ParamType, value *string) bool {
	if value == nil {
		return b.Absent
	}
	isListed := len(b.In) == 0 || slices.Contains(b.In, *value)
	return b.takesValues() && isListed && isInOrder(kind, cmp.Or(b.Min, *value), *value) && isInOrder(kind, *value, cmp.Or(b.Max, *value))
}

func isInOrder(kind messages.ParamType, low, high string) bool {
	if kind != messages.ParamInteger && kind != messages.ParamNumeric {
		return strings.Compare(low, high) <= 0
	}
	lowNumber, lowErr := decimal.NewFromString(low)
	highNumber, highErr := decimal.NewFromString(high)
	return lowErr == nil && highErr == nil && lowNumber.LessThanOrEqual(highNumber)
}
