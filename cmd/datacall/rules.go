package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/worker/client"
)

type rulesCommand struct {
	List rulesList `cmd:"" default:"1" help:"List the rules in plain words."`
	Show rulesShow `cmd:"" help:"Show a rule with its worked examples."`
}

type rulesList struct{}

func (*rulesList) Run(a *app) error {
	rules, err := a.rules()
	if err != nil {
		return err
	}
	return present(a, rules, func(list *client.RuleList) {
		for _, rule := range list.Rules {
			say("%s (%s, in the pack %s)\n  %s\n", rule.ID, rule.Function, rule.Pack, wrapped(rule.Wording))
		}
	})
}

// rules are those that the HDS has or, with no HDS to ask, those that ship.
func (a *app) rules() (*client.RuleList, error) {
	shipped := new(client.RuleList)
	for _, pack := range packs.Shipped() {
		shipped.Rules = append(shipped.Rules, pack.Rules...)
	}
	return askHDS(a, shipped, (*client.Client).Rules, func(conn *pgx.Conn) (*client.RuleList, error) {
		rules, err := registry.Rules(a.ctx, conn)
		if err == nil && len(rules) == 0 {
			return nil, hds.ErrNotInitialised
		}
		return &client.RuleList{Rules: rules}, err
	})
}

type rulesShow struct {
	Rule string `arg:"" help:"A rule's id, or its function's name."`
}

func (c *rulesShow) Run(a *app) error {
	list, err := a.rules()
	if err != nil {
		return err
	}
	rules := list.Rules
	at := slices.IndexFunc(rules, func(rule packs.Rule) bool {
		return strings.EqualFold(rule.ID, c.Rule) || strings.EqualFold(rule.Function, c.Rule)
	})
	if at < 0 {
		return fmt.Errorf("there is no rule %q: see `datacall rules list`", c.Rule)
	}
	return present(a, rules[at], func(rule packs.Rule) {
		say("%s\n  %s\n\nExamples", rule.ID, wrapped(rule.Wording))
		for _, example := range rule.Examples {
			say("  %s\n    gives %s", wrapped(example.Description), example.Want)
		}
		section("In SQL", rule.Signature+"\n\n"+rule.SQL)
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
