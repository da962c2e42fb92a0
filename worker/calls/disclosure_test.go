package calls_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/model"
)

// withPolicies adds 300 policies of seven transactions each. ZIP 58599 has one of them, and 58501 and 58502 the rest.
func (c *carrier) withPolicies() *carrier {
	localtest.Exec(c.t, c.db.AdminURL, `INSERT INTO openidl_base.personal_auto_policy (policy_identifier, vin, zip_code, premium_amount)
		SELECT 'P' || policy, 'VIN' || policy, CASE policy WHEN 1 THEN 58599 ELSE 58501 + policy % 2 END, 100.01 + policy * 7.13
		FROM generate_series(1, 300) AS policy, generate_series(1, 7)`)
	return c
}

var premiumByParams = &messages.Pattern{
	Name: "premium",
	Params: map[string]messages.Param{
		"zip":   {Type: messages.ParamText, Optional: true},
		"under": {Type: messages.ParamNumeric, Default: new("1000000")},
	},
	Extract: `SELECT count(*) AS n, sum(premium_amount) AS premium FROM personal_auto_policy
		WHERE zip_code = coalesce(:'zip', zip_code) AND premium_amount < :'under'`,
	Results: []messages.ResultSpec{{Count: "n"}},
}

func (c *carrier) askPremium(id string, params messages.Arguments) {
	c.t.Helper()
	call := &messages.Call{ID: id, Version: 1, Pattern: premiumByParams, Params: params}
	must(c.t, c.Receive(c.t.Context(), subjects.In(id, messages.InboundCall), messages.Encode(call), messages.CallSignature{}))
}

func (c *carrier) heldFor(id string) findings.Cause {
	c.t.Helper()
	return c.await(id, messages.StateHeld).CurrentRun().Disclosure.Cells[0].Cause
}

func TestPolicySendsOnlyWhatItHasMeasured(t *testing.T) {
	c := newCarrier(t, policy.Rule{Gates: policy.Gates}).withPolicies()
	c.askPremium("looked-at", nil)
	c.pass("looked-at", messages.StateOffered, messages.ActionApprove)
	equal(t, "the total", c.await("looked-at", messages.StateHeld).CurrentRun().Disclosure.Verdict, findings.Cleared)

	// Nobody has sent a result of it yet.
	c.askPremium("copy", nil)
	c.pass("copy", messages.StateHeld, messages.ActionSend)
	equal(t, "the sender of the copy", c.await("copy", messages.StateSent).CurrentRun().SentBy, "ann")
	c.askPremium("half", messages.Arguments{"zip": "58501"})
	equal(t, "the sender of a large cell", c.await("half", messages.StateSent).CurrentRun().SentBy, model.ActorPolicy)

	c.askPremium("one-policy", messages.Arguments{"zip": "58599"})
	equal(t, "seven transactions of one policy", c.heldFor("one-policy"), findings.FewSubjects)
	c.askPremium("meanwhile", nil)
	equal(t, "the next call", c.await("meanwhile", messages.StateOffered).ApprovedBy, "")
	viewed := get(c.Show(t.Context(), model.Caller{Name: "vic", Role: model.Viewer}, "one-policy", 0))(t)
	equal(t, "cells shown to a viewer", len(viewed.CurrentRun().Disclosure.Cells), 0)
	c.pass("one-policy", messages.StateHeld, messages.ActionSend)

	c.askPremium("less-one", messages.Arguments{"under": "2239"})
	equal(t, "the total less one policy", c.heldFor("less-one"), findings.SmallDifference)
	equal(t, "the trail has the hold", strings.Contains(c.trail("less-one"), "disclosure_hold"), true)
}

func TestTwoCallsAtOnceCannotBothLeaveIfTheyDifferByOnePolicy(t *testing.T) {
	c := newCarrier(t, policy.Rule{Gates: policy.Gates}).withPolicies()
	c.askPremium("first", messages.Arguments{"zip": "58501"})
	c.pass("first", messages.StateOffered, messages.ActionApprove)
	c.pass("first", messages.StateHeld, messages.ActionSend)

	c.askPremium("a", messages.Arguments{"under": "1500"})
	c.askPremium("b", messages.Arguments{"under": "1507"})
	c.eventually(func() error {
		if trails := c.trail("a") + c.trail("b"); !strings.Contains(trails, "disclosure_hold") {
			return errors.New(trails)
		}
		return nil
	})
	equal(t, "results sent", strings.Count(c.trail("a")+c.trail("b"), "send"), 1)
}

func TestAnApprovalAllowsAColumnToItsOwnVersionAlone(t *testing.T) {
	c := newCarrier(t).withPolicies()
	const sql = "SELECT min(vin) FROM personal_auto_policy"
	c.offer("allowed", sql)
	c.offer("other", sql)
	_, err := c.try("allowed", messages.StateOffered, messages.ActionApprove, model.Decision{Allow: []string{"personal_auto_policy.vim"}})
	refused(t, err, "no such column")
	get(c.try("allowed", messages.StateOffered, messages.ActionApprove, model.Decision{Allow: []string{"personal_auto_policy.vin"}}))(t)
	c.pass("other", messages.StateOffered, messages.ActionApprove)
	c.await("other", messages.StateFailed)

	// An approval that lacked the column can be given again.
	get(c.try("other", messages.StateFailed, messages.ActionApprove, model.Decision{Allow: []string{"personal_auto_policy.vin"}}))(t)
	equal(t, "the second approval's columns", c.await("other", messages.StateHeld).CurrentRun().Allowed[0], "personal_auto_policy.vin")
	equal(t, "its trail", c.trail("other"), "offer approve start fail rerun start finish")

	c.pass("allowed", messages.StateHeld, messages.ActionRerun)
	equal(t, "the rerun's columns", c.await("allowed", messages.StateHeld).CurrentRun().Allowed[0], "personal_auto_policy.vin")
	localtest.Exec(t, c.db.AdminURL, "UPDATE openidl_base.personal_auto_policy SET territory = 'x'")
	equal(t, "stale", c.pass("allowed", messages.StateHeld, model.ActionRecheck).Stale, false)
	equal(t, "on the trail", get(c.Audit(t.Context(), "allowed"))(t).Entries[1].Details().Allow[0], "personal_auto_policy.vin")
}
