// Package packs reads lines of business that are written as files: tables, their edits, and rule functions.
// Package hds installs them, and package registry says what an HDS has.
package packs

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/datacall/datacall/sqlexec/edits"
)

// Pack is a pack.yaml, with the rules.yaml beside it.
type Pack struct {
	Name        string `yaml:"name"`
	Version     string `yaml:"version"`
	Description string `yaml:"description"`
	// Requires has a range such as ^1.0 for each pack whose rules or tables this one uses.
	Requires map[string]string `yaml:"requires"`
	Tables   []Table           `yaml:"tables"`
	Views    []View            `yaml:"views"`
	Rules    []Rule            `yaml:"-"`
	// Shipped means that it comes with datacall.
	Shipped bool `yaml:"-"`
}

// Table is a table's layout, with its definition.
type Table struct {
	edits.Table `yaml:",inline"`
	// Key is the primary key. A table without one gets a generated id.
	Key     []string `json:"key,omitempty" yaml:"key"`
	Columns Columns  `json:"columns" yaml:"columns"`
	// Withheld are the columns that patterns cannot read until the carrier allows it.
	Withheld []string  `json:"withheld,omitempty" yaml:"withheld"`
	Suspects *Suspects `json:"suspects,omitempty" yaml:"suspects"`
}

// Column is one of a table's columns.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Columns are in the table's order.
type Columns []Column

// UnmarshalYAML takes a map of names to types, or a list of such maps, so that tables can share groups of columns.
func (c *Columns) UnmarshalYAML(node *yaml.Node) error {
	switch node.Kind {
	case yaml.AliasNode:
		return c.UnmarshalYAML(node.Alias)
	case yaml.SequenceNode:
		for _, group := range node.Content {
			if err := c.UnmarshalYAML(group); err != nil {
				return err
			}
		}
	case yaml.MappingNode:
		for i := 0; i < len(node.Content); i += 2 {
			*c = append(*c, Column{Name: node.Content[i].Value, Type: node.Content[i+1].Value})
		}
	default:
		return fmt.Errorf("line %d: write each column as name: type", node.Line)
	}
	return nil
}

// Suspects describes the view that has a row for each problem of each of a table's records.
type Suspects struct {
	Name string `json:"name" yaml:"name"`
	// Columns is the select list that follows the problem.
	Columns string `json:"columns" yaml:"columns"`
	// Needed are the values that reports need. An edit passes on null, so the view lists these besides.
	Needed []Needed `json:"needed,omitempty" yaml:"needed"`
}

// Needed is a value that a record should have.
type Needed struct {
	Problem string `json:"problem" yaml:"problem"`
	// When is an SQL condition that is true of a record that lacks it.
	When string `json:"when" yaml:"when"`
}

// View is a validation view, which patterns can read for as long as they can read all that it does.
type View struct {
	Name string `json:"name" yaml:"name"`
	SQL  string `json:"sql" yaml:"sql"`
}

// Rule is one definition that patterns share, as a function of the patterns schema.
type Rule struct {
	// ID never changes.
	ID   string `json:"id" yaml:"id"`
	Pack string `json:"pack" yaml:"-"`
	// Function is the name to call in SQL, and Signature is that with its arguments and result.
	Function  string `json:"function" yaml:"-"`
	Signature string `json:"signature" yaml:"signature"`
	// SQL is the expression that the function returns.
	SQL string `json:"sql" yaml:"sql"`
	// Wording is the requirement in plain words.
	Wording  string    `json:"wording" yaml:"wording"`
	Examples []Example `json:"examples" yaml:"examples"`
}

// Head is the function's name with its arguments, as SQL refers to it.
func (r Rule) Head() string {
	return signatureForm.ReplaceAllString(r.Signature, "$function($arguments)")
}

// Example is a worked case of a rule.
type Example struct {
	Description string `json:"description" yaml:"description"`
	// SQL is an expression, for a search path that has the patterns schema.
	SQL string `json:"sql" yaml:"sql"`
	// Want is the expression's value as Postgres writes it.
	Want string `json:"want" yaml:"want"`
}
