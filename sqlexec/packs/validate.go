package packs

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/edits"
)

// The limits of a pack.
const (
	maxTables  = 100
	maxColumns = 500
	maxRules   = 500
)

var (
	packNameForm = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,39}$`)
	versionForm  = regexp.MustCompile(`^(0|[1-9]\d{0,5})(\.(0|[1-9]\d{0,5})){2}$`)
	rangeForm    = regexp.MustCompile(`^\^\d{1,6}(\.\d{1,6}){1,2}$`)
	sqlNameForm  = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)
	ruleIDForm   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
	// The arguments are names and types, of which only a type's modifier has parentheses.
	signatureForm = regexp.MustCompile(
		`^(?P<function>[a-z_][a-z0-9_]{0,62})\((?P<arguments>(?:[\w ,\[\]]|\([\d, ]+\))*)\) (?i:returns) [\w ]+(?:\[\])?$`)
)

// columnKinds has the types that a pack's column can have. There is no float, since figures must be exact.
var columnKinds = map[string]edits.ColumnKind{
	"text": edits.OtherColumn, "boolean": edits.OtherColumn,
	"date": edits.DateColumn, "timestamptz": edits.DateColumn,
	"numeric": edits.NumberColumn, "integer": edits.NumberColumn, "bigint": edits.NumberColumn,
}

const sqlNameRule = "up to 63 lower-case letters, digits and underscores"

// names refuses a name that it has been given before.
type names map[string]bool

func (taken names) claim(what, name string) error {
	if taken[name] {
		return fmt.Errorf("the %s %s is there twice", what, name)
	}
	taken[name] = true
	return nil
}

func (taken names) claimSQL(what, name string) error {
	if !sqlNameForm.MatchString(name) {
		return fmt.Errorf("the %s %.70q needs a name of %s", what, name, sqlNameRule)
	}
	return taken.claim(what, name)
}

func (p *Pack) validate() error {
	switch {
	case !packNameForm.MatchString(p.Name):
		return errors.New("a pack needs a name of up to 40 lower-case letters, digits, hyphens and underscores")
	case !versionForm.MatchString(p.Version):
		return errors.New("a pack needs a version of three numbers, such as 1.0.0")
	case len(p.Tables)+len(p.Rules)+len(p.Views) == 0:
		return errors.New("the pack has no table, view or rule")
	case len(p.Tables)+len(p.Views) > maxTables || len(p.Rules) > maxRules:
		return fmt.Errorf("a pack can have %d tables and views, and %d rules", maxTables, maxRules)
	}
	for name, required := range p.Requires {
		if !packNameForm.MatchString(name) || !rangeForm.MatchString(required) {
			return fmt.Errorf(`requires has %.50q: write a pack's name and a range such as "^1.0"`, name+": "+required)
		}
	}
	if strings.Contains(string(p.contents()), `\u0000`) {
		return errors.New("the pack holds a NUL")
	}
	if err := p.validateRelations(); err != nil {
		return err
	}
	return p.validateRules()
}

func (p *Pack) validateRelations() error {
	relations := names{}
	views := slices.Clone(p.Views)
	for _, table := range p.Tables {
		if err := relations.claimSQL("table", table.Name); err != nil {
			return err
		}
		if err := table.validate(); err != nil {
			return fmt.Errorf("%s: %w", table.Name, err)
		}
		if table.Suspects != nil {
			views = append(views, View{Name: table.Suspects.Name, SQL: table.Suspects.Columns})
		}
	}
	for _, view := range views {
		if err := relations.claimSQL("view", view.Name); err != nil {
			return err
		}
		if strings.TrimSpace(view.SQL) == "" {
			return fmt.Errorf("the view %s has nothing to show", view.Name)
		}
	}
	return nil
}

func (t Table) validate() error {
	if len(t.Columns) == 0 || len(t.Columns) > maxColumns {
		return fmt.Errorf("a table has from 1 to %d columns", maxColumns)
	}
	taken := names{}
	kinds := map[string]edits.ColumnKind{}
	for _, column := range t.Columns {
		if err := taken.claimSQL("column", column.Name); err != nil {
			return err
		}
		kinds[column.Name] = columnKinds[column.Type]
		if kinds[column.Name] == "" {
			types := strings.Join(slices.Sorted(maps.Keys(columnKinds)), ", ")
			return fmt.Errorf("the column %s has the type %.30q: use one of %s", column.Name, column.Type, types)
		}
	}
	if len(t.Key) == 0 {
		if taken["id"] {
			return errors.New("a table without a key gets a generated id: make id the key, or leave it out")
		}
		kinds["id"] = edits.NumberColumn
	}
	// A misspelt name must not pass, for the column that was meant would be exposed.
	for _, name := range slices.Concat(t.Key, t.Withheld) {
		if kinds[name] == "" {
			return fmt.Errorf("key or withheld names %q, which is no column of the table", name)
		}
	}
	if err := t.Validate(); err != nil {
		return err
	}
	return t.ValidateColumns(kinds)
}

func (p *Pack) validateRules() error {
	ids, functions := names{}, names{}
	for i, rule := range p.Rules {
		if !ruleIDForm.MatchString(rule.ID) {
			return fmt.Errorf("rule %d needs an id of up to 64 letters, digits, dots, hyphens and underscores", i+1)
		}
		if err := rule.validate(); err != nil {
			return fmt.Errorf("the rule %s %w", rule.ID, err)
		}
		if err := errors.Join(ids.claim("rule", rule.ID), functions.claim("function", rule.Function)); err != nil {
			return err
		}
	}
	return nil
}

func (r Rule) validate() error {
	isIncomplete := func(e Example) bool { return e.Description == "" || e.SQL == "" }
	switch {
	case !signatureForm.MatchString(r.Signature):
		return errors.New("needs a signature such as `late_fee(premium numeric, days integer) returns numeric`")
	case strings.TrimSpace(r.SQL) == "":
		return errors.New("needs sql: the expression that it returns")
	case strings.TrimSpace(r.Wording) == "":
		return errors.New("needs a wording: its requirement in plain words")
	case len(r.Examples) == 0 || slices.ContainsFunc(r.Examples, isIncomplete):
		return errors.New("needs worked examples, each with description, sql and want")
	}
	return nil
}
