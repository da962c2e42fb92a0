package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/datacall/datacall/worker/client"
)

func namedTotals(run *client.LoadRun) string {
	var totals []string
	for _, t := range run.Control.Totals {
		totals = append(totals, fmt.Sprint(t.Name, " ", t.Read, "=", t.Loaded, "+", t.Filtered, "+", t.Rejected))
	}
	return strings.Join(totals, ", ")
}

func TestPlanFeedKeepsPaymentsAndReservesApart(t *testing.T) {
	c := newPlanCarrier(t)
	c.exec(`ALTER TABLE personal_auto_claim ADD CHECK (loss_amount < 1000)`)
	premium, payment := premiumLine("9999", 1, "0000010700"), lossLine("9999", 3, "50000")
	reserve := payment[:15] + "3" + payment[16:]
	file := premium + strings.Replace(premium, "0311", "0312", 1) + payment + reserve + lossLine("9999", 3, "5000.00")
	run := func(expect ...string) (*client.LoadRun, error) {
		return c.tryFeed("auto-statplan", file, client.FeedRun{Params: []string{"year=2025"}, Expect: expect})
	}
	held := get(run("written_premium=214", "paid_loss=6000", "outstanding_loss=0", "paid_records=2"))(t)
	contains(t, namedTotals(held), "written_premium 214.00=107.00+107.00+0.00, written_exposure 2=1+1+0, premium_records 2=1+1+0",
		"paid_loss 5500.00=500.00+0.00+5000.00, paid_claims 2=1+0+1", "outstanding_loss 500.00=500.00+0.00+0.00")
	contains(t, fmt.Sprint(held.Holds), "paid_loss is not what was expected", "outstanding_loss is not")
	contains(t, fmt.Sprint(held.HoldDetails), "5,500.00 was read")
	seen := get(c.as("viewer", client.Viewer).LoadRun(t.Context(), held.ID))(t)
	equal(t, "what a viewer sees", namedTotals(seen)+fmt.Sprint(seen.HoldDetails), "[]")

	refused(t, errorOf(run("paid=1")), http.StatusUnprocessableEntity, "no control total", "paid_loss")
	refused(t, errorOf(run("paid_loss=5,500")), http.StatusUnprocessableEntity, "plain number")
	c.wantRun(get(run("paid_loss=5500", "outstanding_loss=500.00"))(t), "applied 5 3 0 1 1 / 3 0 0")
}

func TestTrailerStatesSeveralTotals(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE loss (kind text, amount numeric)`)
	const definition = `
name: losses
table: loss
layout:
  fields: [{name: kind, start: 1, length: 1}]
  type_field: kind
  types:
    - {name: loss, codes: [P, R], fields: [{name: amount, start: 2, length: 4}]}
    - {name: trailer, codes: [T], skip: true, fields: [{name: paid, start: 2, length: 4}, {name: reserves, start: 6, length: 1}]}
fields: {amount: {implied_decimals: 2}}
control:
  totals: [{name: paid loss, sum: amount, where: {kind: P}}, {name: reserves, where: {kind: R}}]
  trailer: {type: trailer, totals: {paid loss: paid, reserves: reserves}}
`
	c.defineFeed(definition)
	equal(t, "holds", fmt.Sprint(c.feedText("losses", "P0100\nR0250\nT02501\n").Holds),
		"[the control total paid loss is not what the trailer states]")
	contains(t, c.feedText("losses", "P0100\nR0250\n").Holds[0], "no trailer")
	applied := c.wantRun(c.feedText("losses", "P0100\nT01000\nP0050\nR0250\nT00501\n"), "applied 5 3 0 2 0 / 3 0 0")
	equal(t, "totals", namedTotals(applied), "paid loss 1.50=1.50+0.00+0.00, reserves 1=1+0+0")

	for _, wrong := range [][3]string{
		{"sum: amount", "sum: kind", "numeric type"}, {"{kind: R}", "{sort: R}", "sort"},
		{"name: reserves, where", "name: paid loss, where", "name of its own"}, {"reserves: reserves", "other: reserves", "lacks"},
	} {
		refused(
			t,
			errorOf(c.tryFeedDefinition(strings.Replace(definition, wrong[0], wrong[1], 1))),
			http.StatusUnprocessableEntity,
			wrong[2],
		)
	}
}
