package hds

import (
	"bytes"
	_ "embed"

	"go.yaml.in/yaml/v3"
)

//go:embed rules.yaml
var rulesYAML []byte

// Rule is one definition that patterns share, as a function of the patterns schema.
type Rule struct {
	// ID never changes.
	ID string `json:"id" yaml:"id"`
	// Function is the name to call in SQL.
	Function  string `json:"function" yaml:"function"`
	Signature string `json:"signature" yaml:"signature"`
	// Wording is the requirement in plain words.
	Wording  string    `json:"wording" yaml:"wording"`
	Examples []Example `json:"examples" yaml:"examples"`
}

// Example is a worked case of a rule, which the tests run.
type Example struct {
	Description string `json:"description" yaml:"description"`
	// SQL is an expression, for a search path that has the patterns schema.
	SQL string `json:"sql" yaml:"sql"`
	// Want is the expression's value as Postgres writes it.
	Want string `json:"want" yaml:"want"`
}

// Rules returns the rules, the simpler ones first.
func Rules() []Rule {
	var rules []Rule
	decoder := yaml.NewDecoder(bytes.NewReader(rulesYAML))
	decoder.KnownFields(true)
	if err := decoder.Decode(&rules); err != nil {
		panic("the embedded rules.yaml is malformed: " + err.Error())
	}
	return rules
}
