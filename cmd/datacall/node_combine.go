package main

import (
	"strings"

	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/sqlexec/combine"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

// combineGathered makes a combination that lasts until the command ends.
func combineGathered(a *app, gathered *node.Gathering, options combine.Options) (*combine.Combination, error) {
	var parts []combine.Part
	for _, delivery := range gathered.Deliveries {
		parts = append(parts, combine.Part{Org: delivery.Manifest.Org, Result: delivery.Result})
	}
	report, err := combine.Results(a.ctx, parts, options)
	if err == nil {
		a.closers = append(a.closers, report.Close)
	}
	return report, err
}

func (c *nodeResults) combine(a *app, hosted *node.Client, recipients []node.Published) error {
	sum, err := hosted.Gather(a.ctx, recipients, c.Wait)
	if err != nil {
		return err
	}
	options := combine.Options{MinCarriers: int(c.Fewest)}
	if c.Fewest > 0 {
		options.Disjoint, err = c.Shown.sets(a.ctx, hosted, sum.Deliveries[0].Manifest)
		if err != nil {
			return err
		}
	}
	report, err := combineGathered(a, sum, options)
	if err != nil {
		return err
	}
	facts := []writers.Fact{writers.TextFact("id", c.Call.ID), writers.NumberFact("version", sum.Version)}
	var notes []string
	for _, list := range []struct {
		key, label string
		names      []string
	}{
		{"carriers", "Combined", sum.Included},
		{"missing_carriers", "Missing", remarkTexts(sum.Missing)},
		{"partial_carriers", "Partial", sum.Partial},
		{"suppressing_carriers", "Suppressed small figures", sum.Suppressed},
		{"empty_carriers", "Store was empty", remarkTexts(sum.Shortfalls.Empty)},
		{"carriers_with_gaps", "Store has gaps", remarkTexts(sum.Shortfalls.Gaps)},
		{"carriers_ending_early", "Store ends early", remarkTexts(sum.Shortfalls.EndsEarly)},
		{"carriers_without_periods", "Did not say which months it has", remarkTexts(sum.Shortfalls.Unreported)},
		{"carriers_with_invalid_records", "Counted records that break an edit", remarkTexts(sum.Shortfalls.Invalid)},
		{"correcting_carriers", "Counted with a result that they are correcting", sum.Correcting},
		{"unchecked_carriers", "Counted as intact, signer unchecked", sum.Unchecked},
		{"carrier_notes", "Notes", remarkTexts(sum.Notes)},
		{"dropped_columns", "Left out, as they cannot be combined", report.Dropped},
	} {
		facts = append(facts, writers.ListFact(list.key, list.names))
		if len(list.names) > 0 {
			notes = append(notes, list.label+": "+cellText(list.names))
		}
	}
	facts = append(facts, writers.NumberFact("hidden_rows", report.HiddenRows))
	notes = append(notes, hidingNotes(report, options)...)
	err = c.Output.print(a, report.Result, facts...)
	if format, _ := c.Output.format(a); format == tabular.Table {
		say("\n%s", strings.Join(notes, "\n")) // A saved table must say who is missing from it.
	} else {
		note("%s", strings.Join(notes, "\n"))
	}
	if err == nil && len(sum.Missing) > 0 {
		return errPartial
	}
	return err
}

func remarkTexts(remarks []node.Remark) (texts []string) {
	for _, remark := range remarks {
		texts = append(texts, remark.String())
	}
	return texts
}
