package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/datacall/datacall/sqlexec/hds"
)

type rulesCommand struct {
	List rulesList `cmd:"" default:"1" help:"List the rules in plain words."`
	Show rulesShow `cmd:"" help:"Show a rule with its worked examples."`
}

type rulesList struct{}

func (*rulesList) Run(a *app) error {
	type listing struct {
		Rules []hds.Rule `json:"rules"`
	}
	return present(a, listing{hds.Rules()}, func(l listing) {
		for _, rule := range l.Rules {
			say("%s (%s)\n  %s\n", rule.ID, rule.Function, wrapped(rule.Wording))
		}
	})
}

type rulesShow struct {
	Rule string `arg:"" help:"A rule's id, or its function's name."`
}

func (c *rulesShow) Run(a *app) error {
	rules := hds.Rules()
	at := slices.IndexFunc(rules, func(rule hds.Rule) bool {
		return strings.EqualFold(rule.ID, c.Rule) || strings.EqualFold(rule.Function, c.Rule)
	})
	if at < 0 {
		return fmt.Errorf("there is no rule %q: see `datacall rules list`", c.Rule)
	}
	return present(a, rules[at], func(rule hds.Rule) {
		say("%s\n  %s\n\nExamples", rule.ID, wrapped(rule.Wording))
		for _, example := range rule.Examples {
			say("  %s\n    gives %s", wrapped(example.Description), example.Want)
		}
		section("In SQL", rule.Signature)
	})
}

// wrapped breaks a paragraph into indented lines.
func wrapped(paragraph string) string {
	const width = 96
	var lines []string
	for _, word := range strings.Fields(paragraph) {
		last := len(lines) - 1
		if last < 0 || utf8.RuneCountInString(lines[last]+" "+word) > width {
			lines = append(lines, word)
			continue
		}
		lines[last] += " " + word
	}
	return strings.Join(lines, "\n  ")
}
