package findings

import (
	"fmt"
	"strings"
)

// Verdict says what a measurement of a result's disclosure came to.
type Verdict string

// The verdicts.
const (
	Cleared   Verdict = "cleared"
	Flagged   Verdict = "flagged"
	RowLevel  Verdict = "row_level"
	Unchecked Verdict = "unchecked"
)

// Disclosure says how many subjects stand behind a result's figures. None of it goes to the node.
type Disclosure struct {
	Verdict Verdict `json:"verdict" enum:"cleared,flagged,row_level,unchecked"`
	// Subjects and Dominance are the rule that it was measured by.
	Subjects  int    `json:"subjects"`
	Dominance int    `json:"dominance" doc:"In percent"`
	Why       string `json:"why,omitempty" doc:"Why it is row-level or unchecked, or was flagged later"`

	ByRecord []string `json:"by_record,omitempty" doc:"The tables that name no subject, so that each record was counted as one"`

	Figures int `json:"figures"`
	Short   int `json:"short" doc:"The figures, and rows without one, that fall short"`
	Blanked int `json:"blanked,omitempty" doc:"Those figures, and others that would give them away"`
	Probes  int `json:"probes,omitempty" doc:"How often the pattern was run on part of its data"`

	Cells []ShortCell `json:"cells,omitempty" doc:"The first 1000 that fall short. Viewers do not get them"`
}

// String is the finding in one sentence, with no value from the data.
func (d *Disclosure) String() string {
	if len(d.ByRecord) == 0 {
		return d.outcome()
	}
	const caveat = "%s; several records of %s may be one policyholder's, since `datacall expose --subject` has not said how to tell"
	return fmt.Sprintf(caveat, d.outcome(), strings.Join(d.ByRecord, ", "))
}

func (d *Disclosure) outcome() string {
	switch d.Verdict {
	case Cleared:
		counted := "policyholders"
		if len(d.ByRecord) > 0 {
			counted = "records"
		}
		return fmt.Sprintf("at least %d %s stand behind every figure, and none makes up over %d%% of one", d.Subjects, counted, d.Dominance)
	case RowLevel:
		return "it shows single records: " + d.Why
	case Unchecked:
		return "what it discloses was not checked: " + d.Why
	}
	text := fmt.Sprintf("some cells fall short of %d policyholders, or one makes up over %d%% (%d)", d.Subjects, d.Dominance, d.Short)
	if d.Why != "" {
		text += ": " + d.Why
	}
	if d.Blanked > 0 {
		text += fmt.Sprintf("; figures were blanked (%d)", d.Blanked)
	}
	return text
}

// Cause is why a cell falls short.
type Cause string

// The causes.
const (
	FewSubjects     Cause = "few_subjects"
	Dominated       Cause = "dominated"
	OneValue        Cause = "one_value"
	SmallCount      Cause = "small_count"
	SmallDifference Cause = "small_difference"
)

// ShortCell is a figure that falls short, or a row that does and has no figure to blame.
type ShortCell struct {
	// Set and Row count from 1.
	Set    int    `json:"set"`
	Row    int    `json:"row"`
	Column string `json:"column,omitempty"`
	Keys   string `json:"keys"`
	Cause  Cause  `json:"cause" enum:"few_subjects,dominated,one_value,small_count,small_difference"`
	// Earlier names the result that was sent before, for a [SmallDifference].
	Earlier string `json:"earlier,omitempty"`
	Blanked bool   `json:"blanked,omitempty"`
}

// Reason is the cause in words.
func (c ShortCell) Reason() string {
	switch c.Cause {
	case Dominated:
		return "one policyholder makes up most of it"
	case OneValue:
		return "it is one policyholder's own value"
	case SmallCount:
		return "the row's declared count is too small"
	case SmallDifference:
		return "it differs by a few policyholders from a figure sent in " + c.Earlier
	}
	return "too few policyholders could be shown to stand behind it"
}

func (c ShortCell) String() string {
	place := strings.Join(strings.Fields(fmt.Sprintf("set %d, row %d %s %s", c.Set, c.Row, c.Keys, c.Column)), " ")
	if c.Blanked {
		place += " (blanked)"
	}
	return place + ": " + c.Reason()
}
