package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/client"
)

const claimsHeader = "company_code,state,transaction_code,accounting_date,loss_amount,occurrence_identifier\n"

func (c *carrier) loadTotals(lines string) *client.TotalsLoaded {
	c.t.Helper()
	file := uploadOf("books.csv", "company_code,state,line,period,measure,amount\n"+lines)
	return get(c.api.LoadTotals(c.t.Context(), file, client.TotalsOptions{}))(c.t)
}

// wantTies takes "store+excluded+rejected difference status" for each total.
func (c *carrier) wantTies(want ...string) *client.TotalsReport {
	c.t.Helper()
	report := get(c.api.CheckTotals(c.t.Context(), client.TotalsFilter{}))(c.t)
	var got []string
	for _, tie := range report.Totals {
		got = append(
			got,
			fmt.Sprint(tie.Store.Amount, "+", tie.Excluded.Amount, "+", tie.Rejected.Amount, " ", tie.Difference, " ", tie.Status),
		)
	}
	equal(c.t, "ties", strings.Join(got, "\n"), strings.Join(want, "\n"))
	return report
}

func TestRejectsAndExclusionsReconcileTheBooks(t *testing.T) {
	c := newCarrier(t)
	c.exec(`ALTER TABLE personal_auto_claim ADD CHECK (loss_amount < 1000)`)
	run := c.loadCSV("personal_auto_claim", bulk.Insert, "claim_count,"+claimsHeader+"1,0111,ND,2,2025-01-15,100,a\n"+
		"bad,0111,ND,2,2025-02-15,20,b\n1,0111,ND,2,2025-03-15,5000,c\n1,0111,ND,2,2025-03-15,bad,d\n1,0111,ND,6,2025-03-15,9,e\n")
	c.exec(`INSERT INTO personal_auto_claim (company_code, state, transaction_code, accounting_date, accident_date, loss_amount)
		VALUES ('0111', 'ND', '2', '2025-01-15', '2026-01-01', 3)`)
	c.loadTotals("0111,ND,auto,2025-Q1,paid_loss,5123\n")
	equal(t, "unplaced", c.wantTies("100.00+3.00+5020.00 0.00 agrees").UnplacedRejects, 1)

	c.loadCSV("personal_auto_claim", bulk.Insert, strings.Replace(c.rejectsFile(run), "bad,0111", "1,0111", 1))
	c.wantTies("120.00+3.00+5000.00 0.00 agrees")
	get(c.api.Dismiss(t.Context(), run.ID+1, client.Dismissal{}))(t)
	c.wantTies("120.00+3.00+5000.00 0.00 agrees")
	get(c.api.Dismiss(t.Context(), run.ID+1, client.Dismissal{NotARecord: true}))(t)
	c.wantTies("120.00+3.00+0.00 5000.00 differs")
}

func TestAHeldResultsReviewFollowsTheBooks(t *testing.T) {
	c := newCarrier(t, recheckEvery(time.Hour))
	c.loadCSV("personal_auto_claim", bulk.Insert, claimsHeader+"0111,ND,2,2025-01-15,100,a\n")
	c.publish(newCall("c", `SELECT sum(loss_amount) FROM personal_auto_claim`))
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	held := c.await("c", messages.StateHeld).CurrentRun()
	recheck := func() *client.Run { return get(c.decide("c", client.ActionRecheck, client.Decision{}))(t).CurrentRun() }

	c.loadTotals("0111,ND,auto,2025,paid_loss,99\n")
	differing := recheck()
	equal(t, "holds", fmt.Sprint(differing.Holds), "[its tables do not agree with the books (1 of 1 totals)]")
	equal(t, "difference", differing.Differences[0].Difference, "-1.00")

	c.loadTotals("0111,ND,auto,2025,paid_loss,100\n")
	agreeing := recheck()
	equal(t, "once corrected", fmt.Sprintf("%s %v", agreeing.Books.Status, agreeing.Holds), "agrees []")

	c.loadTotals("0111,ND,auto,2025,paid_loss,250\n")
	send := client.Decision{Digest: held.Digest}
	refused(t, errorOf(c.decide("c", messages.ActionSend, send)), http.StatusConflict, "do not agree")
	must(t, errorOf(c.decide("c", messages.ActionSend, send)))

	c.loadTotals("0111,ND,auto,2025,paid_loss,100\n")
	equal(t, "once sent", recheck().Books.Status, "differs")
}

func TestTotalsThatComeAfterARunAreNoticedUnasked(t *testing.T) {
	c := newCarrier(t, recheckEvery(20*time.Millisecond))
	c.loadCSV("personal_auto_claim", bulk.Insert, claimsHeader+"0111,ND,2,2025-01-15,100,a\n")
	c.publish(newCall("c", `SELECT sum(loss_amount) FROM personal_auto_claim`))
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	c.await("c", messages.StateHeld)
	c.loadTotals("0111,ND,auto,2025,paid_loss,99\n")
	c.awaitCount(`SELECT count(*) FROM datacall.call_outcomes WHERE flagged`, 1)
}

func TestAResultThatDoesNotAgreeWithTheBooksWaits(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	c.loadCSV("personal_auto_claim", bulk.Insert, claimsHeader+"0111,ND,2,2025-01-15,100,a\n")
	run := func(id string, state messages.State) *client.Run {
		t.Helper()
		c.publish(newCall(id, `SELECT sum(loss_amount) FROM personal_auto_claim`))
		return c.await(id, state).CurrentRun()
	}
	equal(t, "with no totals", run("before", messages.StateSent).Books.Status, "unchecked")

	// The premium's total is not of its table.
	c.loadTotals("0111,ND,auto,2025,paid_loss,987.65\n0111,ND,auto,2025,written_premium,1\n")
	held := run("differs", messages.StateHeld)
	equal(t, "holds", fmt.Sprint(held.Holds), "[its tables do not agree with the books (1 of 1 totals)]")
	equal(t, "difference", held.Differences[0].Difference, "887.65")
	viewer := c.as("viewer", client.Viewer)
	seen := get(viewer.Call(t.Context(), "differs", 0))(t).CurrentRun()
	equal(t, "what a viewer sees", fmt.Sprint(seen.Books.Status, seen.Differences), "differs[]")
	refused(t, errorOf(viewer.CheckTotals(t.Context(), client.TotalsFilter{})), http.StatusForbidden)

	id := held.Differences[0].ID
	accept := func(difference string) error {
		return errorOf(c.api.AcceptDifference(t.Context(), id, client.DifferenceAcceptance{Reason: "Salvage", Difference: difference}))
	}
	refused(t, accept("1"), http.StatusConflict, "is 887.65 now")
	must(t, accept("887.65"))
	equal(t, "unchanged", c.loadTotals("0111,ND,auto,2025,paid_loss,987.650\n").Unchanged, 1)
	equal(t, "once accepted", run("accepted", messages.StateSent).Books.Status, "accepted")

	c.exec(`UPDATE personal_auto_claim SET loss_amount = 101`)
	equal(t, "once the difference has moved", run("moved", messages.StateHeld).Books.Status, "differs")
	equal(t, "replaced", c.loadTotals("0111,ND,auto,2025,paid_loss,101\n").Replaced, 1)
	refused(t, accept(""), http.StatusNotFound, "new id")
	equal(t, "once replaced", run("agrees", messages.StateSent).Books.String(), "totals that agree: 1 of 1")

	c.publish(newCall("reads", `SELECT amount FROM datacall.book_totals`))
	contains(t, c.await("reads", messages.StateFailed).CurrentRun().Error, "permission denied")
}
