package messages

import (
	"fmt"
	"slices"
)

// Pattern is the SQL of a call, with what it needs and what it returns.
type Pattern struct {
	Name     string           `json:"name,omitempty" yaml:"name"`
	Requires Requirements     `json:"requires,omitzero" yaml:"requires"`
	Params   map[string]Param `json:"params,omitempty" yaml:"params"`
	Setup    string           `json:"setup,omitempty" yaml:"setup"`
	Extract  string           `json:"extract" yaml:"extract"`
	Teardown string           `json:"teardown,omitempty" yaml:"teardown"`
	Results  []ResultSpec     `json:"results,omitempty" yaml:"results"`
	// ValidOnly leaves out, and names, every record that breaks a rejecting edit.
	ValidOnly bool       `json:"valid_only,omitempty" yaml:"valid_only"`
	Valuation *Valuation `json:"valuation,omitempty" yaml:"valuation"`
}

// Valuation says which records must be loaded for a result to be whole. It has Param, Before or both.
type Valuation struct {
	// Param names the date parameter at which losses are valued. A run is refused unless those are loaded.
	Param string `json:"param,omitempty" yaml:"param"`
	// Before names the date parameter, if any, that ends the period which is reported.
	Before string `json:"before,omitempty" yaml:"before"`
	// Company and State name the parameters, if any, that narrow the pattern to
	// one company or state. The losses of the others are then not needed.
	Company string `json:"company,omitempty" yaml:"company"`
	State   string `json:"state,omitempty" yaml:"state"`
	// Year names the integer parameter, if any, of the calendar year whose premiums must be loaded too.
	Year string `json:"year,omitempty" yaml:"year"`
}

// Requirements say which stores a pattern was written for.
type Requirements struct {
	// HDS is a semantic version range, such as "^1.0". Empty accepts any.
	HDS string `json:"hds,omitempty" yaml:"hds"`
	// Packs has such a range for each pack that must be installed, by name.
	Packs map[string]string `json:"packs,omitempty" yaml:"packs"`
}

// ParamType is the SQL type that a parameter's value is checked against.
type ParamType string

// The parameter types.
const (
	ParamText      ParamType = "text"
	ParamInteger   ParamType = "integer"
	ParamNumeric   ParamType = "numeric"
	ParamBoolean   ParamType = "boolean"
	ParamDate      ParamType = "date"
	ParamTimestamp ParamType = "timestamp"
)

// Param declares one parameter. It must be given unless it has a Default or is
// Optional, in which case a missing value is SQL null.
type Param struct {
	Type        ParamType `json:"type"`
	Default     *string   `json:"default,omitempty"`
	Optional    bool      `json:"optional,omitempty"`
	Description string    `json:"description,omitempty"`
}

// Arguments are the values that a call gives to its pattern's parameters, by name.
type Arguments map[string]string

// Digest identifies the pattern alone, whatever its arguments.
func (p *Pattern) Digest() Digest { return digestOfJSON(p) }

// Script is one of a pattern's pieces of SQL.
type Script struct{ Name, SQL string }

// Scripts returns all the SQL that the pattern has: its three parts, and then its explain queries.
func (p *Pattern) Scripts() (scripts []Script) {
	for _, script := range []Script{{"setup", p.Setup}, {"extract", p.Extract}, {"teardown", p.Teardown}} {
		if script.SQL != "" {
			scripts = append(scripts, script)
		}
	}
	for i, spec := range p.Results {
		if spec.Explain != "" {
			scripts = append(scripts, Script{fmt.Sprint("explain, result set ", i+1), spec.Explain})
		}
	}
	return scripts
}

// NewerFields names those of the pattern's fields for which a worker of the first release refuses it.
func (p *Pattern) NewerFields() (names []string) {
	add := func(name string, isUsed bool) {
		if isUsed && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	add("requires.packs", len(p.Requires.Packs) > 0)
	add("valid_only", p.ValidOnly)
	add("valuation", p.Valuation != nil)
	for _, spec := range p.Results {
		add("explain", spec.Explain != "")
		add("max", len(spec.Max) > 0)
		add("min", len(spec.Min) > 0)
		add("ratios", len(spec.Ratios) > 0)
	}
	return names
}
