package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/datacall/datacall/deploy/patterns"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/sqlexec/combine"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/script"
)

// disjointFlag is for the commands that hide rows with few carriers.
type disjointFlag struct {
	Disjoint []int `placeholder:"SET" help:"The result sets to show, from 1. You vouch that no record counts in two of their rows."`
}

// disjointPatterns are the shipped patterns in whose first set no record counts in two rows. The loss triangle's are running totals.
var disjointPatterns = []string{
	"auto-coverage.yaml", "auto-territory.yaml", "catastrophe-claims.yaml", "homeowners-forms.yaml", "homeowners-market.yaml",
}

// sets returns those that the flag gives, or else the first if the manifest answers a plain grouping or one of [disjointPatterns].
func (f disjointFlag) sets(ctx context.Context, hosted *node.Client, answer *messages.Manifest) ([]int, error) {
	if len(f.Disjoint) > 0 {
		return f.Disjoint, nil
	}
	published, err := hosted.Earlier(ctx, answer.CallID, answer.Version+1)
	if err != nil {
		return nil, err
	}
	isAnswered := published.Call.ApprovalDigest() == answer.Approval
	if isAnswered && script.IsPlainGrouping(published.Call.Pattern, shippedRules()) {
		return []int{1}, nil
	}
	for _, name := range disjointPatterns {
		pattern, err := shippedPattern(name)
		if err != nil {
			return nil, err
		}
		call := messages.Call{Pattern: pattern, Params: published.Call.Params}
		if call.ApprovalDigest() == answer.Approval {
			return []int{1}, nil
		}
	}
	return nil, fmt.Errorf("%w. Read its query: if no record counts in two rows of a result set, as it would in a subtotal "+
		"or a running total, name that set, as in --disjoint 1", combine.ErrMayOverlap)
}

func shippedRules() (functions []string) {
	for _, pack := range packs.Shipped() {
		for _, rule := range pack.Rules {
			functions = append(functions, rule.Function)
		}
	}
	return functions
}

func shippedPattern(name string) (*messages.Pattern, error) {
	text, err := patterns.Files.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return script.Parse(name, text)
}

// hidingNotes say what a combination has left out to keep each carrier's figures to itself.
func hidingNotes(report *combine.Combination, options combine.Options) (notes []string) {
	if report.HiddenRows == 0 {
		return nil
	}
	const hidden = "Rows hidden, as under %d carriers stand behind them or they may overlap others: %d"
	notes = append(notes, fmt.Sprintf(hidden, options.MinCarriers, report.HiddenRows))
	for set := 1; set <= len(report.Sets); set++ {
		if !slices.Contains(options.Disjoint, set) {
			notes = append(notes, fmt.Sprintf("Result set %d is hidden whole, as --disjoint does not name it", set))
		}
	}
	return notes
}
