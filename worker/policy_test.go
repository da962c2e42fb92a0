package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/client"
)

func TestRuleOpensGatesOnlyForApprovedPatternsWithItsLabels(t *testing.T) {
	c := newCarrier(t, func(config *worker.Config) {
		config.Policy.Rules = []policy.Rule{{Gates: []messages.Action{messages.ActionApprove}, Requester: "ND"}}
	})
	offer := func(id, sql, requester string) {
		call := newCall(id, sql)
		call.Requester = requester
		c.publish(call)
		c.awaitIntake()
	}
	offer("first", "SELECT 1", "ND")
	c.pass("first", messages.StateOffered, messages.ActionApprove)
	offer("same", "SELECT 1", "ND")
	equal(t, "approver", c.await("same", messages.StateHeld).ApprovedBy, "policy")
	offer("changed", "SELECT 2", "ND")
	offer("stranger", "SELECT 1", "SD")

	// Declining a result takes the pattern's standing away.
	get(c.decide("same", messages.ActionDecline, client.Decision{Reason: "too fine", Digest: c.await("same", messages.StateHeld).Digest}))(
		t,
	)
	offer("after", "SELECT 1", "ND")
	for _, id := range []string{"changed", "stranger", "after"} {
		equal(t, id, get(c.api.Call(t.Context(), id, 0))(t).State, messages.StateOffered)
	}
}

func TestMisleadingPoliciesAreRefused(t *testing.T) {
	for says, rules := range map[string]policy.Policy{
		"gates must":      {Rules: []policy.Rule{{Gates: []messages.Action{"aprove"}}}},
		"cannot narrow":   {Rules: []policy.Rule{{Gates: policy.Gates, AnyPattern: true, Requester: "ND"}}},
		"separate_sender": {Rules: []policy.Rule{{Gates: policy.Gates}}, SeparateSender: true},
		"min_cell":        {MinCell: results.MinCell{Dominance: 101}},
		"row_level":       {Rules: []policy.Rule{{Gates: policy.Gates, RowLevel: true}}},
	} {
		contains(t, fmt.Sprint(rules.Check()), says)
	}
}

func TestMinimumCellSizeAlwaysWaitsForAPerson(t *testing.T) {
	for action, want := range map[results.CellAction]string{
		results.CellHold:     "k,n\na,5\nb,4\nc,0\nd,\n0 {5 2 false}",
		results.CellSuppress: "k,n\na,5\nb,\nc,0\nd,\n1 {5 1 true}",
	} {
		t.Run(string(action), func(t *testing.T) {
			c := newCarrier(t, gatesOpen, func(config *worker.Config) { config.Policy.MinCell = results.MinCell{Size: 5, Action: action} })
			for id, sql := range map[string]string{
				"small":     `SELECT * FROM (VALUES ('a', 5), ('b', 4), ('c', 0), ('d', NULL)) AS v (k, n)`,
				"large":     `SELECT 'a' AS k, 5 AS n`,
				"uncounted": `SELECT 'a' AS k, 1 AS other`,
			} {
				call := newCall(id, sql)
				if id != "uncounted" {
					call.Pattern.Results = []messages.ResultSpec{{Count: "n"}}
				}
				c.publish(call)
			}
			c.await("large", messages.StateSent)
			contains(t, strings.Join(c.await("uncounted", messages.StateHeld).CurrentRun().Holds, ""), "no count column")
			contains(t, strings.Join(c.pass("small", messages.StateHeld, messages.ActionSend).CurrentRun().Holds, ""),
				"minimum cell size of 5")
			delivery, csv := c.receive("small")
			equal(t, "result", fmt.Sprint(csv, delivery.Suppressed, " ", *delivery.Manifest.SmallCells), want)
			c.awaitIntake()
			c.await("small", messages.StateReceived)
		})
	}
}

func TestSeparateSender(t *testing.T) {
	c := newCarrier(t, func(config *worker.Config) {
		config.Policy = policy.Policy{SeparateSender: true, Rules: []policy.Rule{{Gates: []messages.Action{messages.ActionApprove}}}}
	})
	bob := c.as("bob", client.Reviewer)
	for _, id := range []string{"by-hand", "by-policy"} {
		c.publish(newCall(id, "SELECT 1"))
		if id == "by-hand" {
			c.pass(id, messages.StateOffered, messages.ActionApprove)
		}
		c.await(id, messages.StateHeld)
		_, err := c.decide(id, messages.ActionSend, client.Decision{})
		refused(t, err, http.StatusForbidden, "someone else")
		equal(t, "sender", get(bob.Decide(t.Context(), id, messages.ActionSend, client.Decision{}))(t).CurrentRun().SentBy, "bob")
	}
}
