package policy

import (
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/calls/results"
)

func TestARuleTakesOnlyCallsWithinItsBounds(t *testing.T) {
	pattern := &messages.Pattern{Name: "totals", Extract: "SELECT 1", Params: map[string]messages.Param{
		"year": {Type: messages.ParamInteger},
		"from": {Type: messages.ParamDate, Default: new("2024-01-01")},
		"zip":  {Type: messages.ParamText, Optional: true},
	}}
	body := &messages.Call{Jurisdiction: "ND", Pattern: pattern, Params: messages.Arguments{"year": "2025"}}
	bound := func(name string, bounds Bounds) Rule { return Rule{Params: map[string]Bounds{name: bounds}} }
	for _, test := range []struct {
		rule Rule
		want bool
	}{
		{Rule{}, true},
		{Rule{Jurisdiction: "ND"}, true},
		{Rule{Jurisdiction: "ND", Line: "auto"}, false},
		{Rule{Pattern: "totals"}, true},
		{Rule{Pattern: string(pattern.Digest())}, true},
		{Rule{Pattern: "other"}, false},
		{bound("year", Bounds{Min: "999", Max: "2025"}), true},
		{bound("year", Bounds{Max: "2024"}), false},
		{bound("year", Bounds{In: []string{"2024", "2025"}}), true},
		{bound("year", Bounds{Absent: true}), false},
		{bound("from", Bounds{Max: "2023-12-31"}), false},
		{bound("zip", Bounds{Absent: true}), true},
		{bound("zip", Bounds{In: []string{"58501"}}), false},
		{bound("zpi", Bounds{Absent: true}), false},
	} {
		if got := test.rule.matches(body); got != test.want {
			t.Errorf("%+v: got %v", test.rule, got)
		}
	}
}

func TestPolicySendsOnlyWhatIsClearedByTodaysMinimum(t *testing.T) {
	body := &messages.Call{Pattern: &messages.Pattern{Name: "vins"}}
	open := Policy{Rules: []Rule{{Gates: Gates}}}
	stricter := Policy{Rules: open.Rules, MinCell: results.MinCell{Size: 10}}
	rowLevel := Policy{Rules: []Rule{{Gates: Gates, Pattern: "vins", RowLevel: true}}}
	sent := Precedents{Approved: true, Sent: true}
	found := func(verdict findings.Verdict) *findings.Disclosure {
		return &findings.Disclosure{Verdict: verdict, Subjects: 5, Dominance: 85}
	}
	for name, test := range map[string]struct {
		policy   Policy
		known    Precedents
		measured *findings.Disclosure
		want     Ruling
	}{
		"cleared":            {open, sent, found(findings.Cleared), Open},
		"only looked at":     {open, Precedents{Approved: true}, found(findings.Cleared), Closed},
		"paused":             {open, Precedents{Approved: true, Sent: true, Paused: true}, found(findings.Cleared), Closed},
		"flagged":            {open, sent, found(findings.Flagged), ClosedByDisclosure},
		"unchecked":          {open, sent, found(findings.Unchecked), ClosedByDisclosure},
		"from before":        {open, sent, nil, ClosedByDisclosure},
		"a stricter minimum": {stricter, sent, found(findings.Cleared), ClosedByDisclosure},
		"row-level by rule":  {rowLevel, sent, found(findings.RowLevel), Open},
	} {
		if got := test.policy.Judge(messages.ActionSend, body, test.known, test.measured); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestARuleCanNameOnlyAPinnedKey(t *testing.T) {
	const key = "UDVEU3DD4KOFECV66VIHWEZOYX4ZKR3WV27L464SIIPOU2IUI3JCYSJF"
	pinned := []Requester{{Name: "ND", Key: key}}
	naming := func(key string) []Rule { return []Rule{{Gates: Gates, AnyPattern: true, Key: key}} }
	for name, test := range map[string]struct {
		policy  Policy
		isValid bool
	}{
		"by name":           {Policy{Requesters: pinned, Rules: naming("ND")}, true},
		"by key":            {Policy{Requesters: pinned, Rules: naming(key)}, true},
		"not pinned":        {Policy{Rules: naming(key)}, false},
		"no key":            {Policy{Requesters: []Requester{{Name: "ND"}}}, false},
		"two names":         {Policy{Requesters: append(pinned, Requester{Name: "SD", Key: key})}, false},
		"refusing everyone": {Policy{RefuseUnsigned: true}, false},
	} {
		if err := test.policy.Check(); (err == nil) != test.isValid {
			t.Errorf("%s: %v", name, err)
		}
	}
}
