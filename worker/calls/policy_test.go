package calls

import (
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

func TestARuleOpensItsGatesForTrustedPatternsWithItsLabels(t *testing.T) {
	approve := []messages.Action{messages.ActionApprove}
	for _, test := range []struct {
		rule          Rule
		trusted, want bool
	}{
		{Rule{Gates: approve}, true, true},
		{Rule{Gates: approve}, false, false},
		{Rule{Gates: approve, AnyPattern: true}, false, true},
		{Rule{Gates: approve, Jurisdiction: "ND"}, true, true},
		{Rule{Gates: approve, Jurisdiction: "ND"}, false, false},
		{Rule{Gates: approve, Jurisdiction: "ND", Line: "auto"}, true, false},
		{Rule{Gates: []messages.Action{messages.ActionSend}, AnyPattern: true}, true, false},
	} {
		v := &version{CallSummary: model.CallSummary{Jurisdiction: "ND"}, trusted: test.trusted}
		if got := (Policy{Rules: []Rule{test.rule}}).opens(messages.ActionApprove, v); got != test.want {
			t.Errorf("%+v, for a pattern whose trust is %v: got %v", test.rule, test.trusted, got)
		}
	}
}
