package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/client"
)

// twoStates has 60 policyholders in North Dakota and one in Maine, and no record for February.
const twoStates = `INSERT INTO personal_auto_policy (policy_identifier, state, accounting_date, premium_amount)
	SELECT 'P' || n, CASE n WHEN 61 THEN 'ME' ELSE 'ND' END, date '2025-01-15' + n % 2 * 60, 1000 + n FROM generate_series(1, 61) n`

const premiumPattern = `name: premium
extract: SELECT state, 2025 AS year, sum(premium_amount) AS premium FROM personal_auto_policy GROUP BY state ORDER BY state DESC
results:
  - keys: [state, year]
    explain: SELECT tableoid, ctid, state, 2025 AS year, premium_amount AS premium FROM personal_auto_policy
`

func premiumCall(t *testing.T, id string) *messages.Call {
	return &messages.Call{ID: id, Version: 1, Name: "Premium", Pattern: get(script.Parse("premium.yaml", []byte(premiumPattern)))(t)}
}

func TestConsoleSumsUpAResultAndExplainsItsFigures(t *testing.T) {
	c := newCarrier(t)
	c.exec(twoStates)
	v, viewer := c.signedIn(client.Reviewer), c.signedIn(client.Viewer)
	held := v.heldPage(premiumCall(t, "q1")).is(http.StatusOK, "ND 2025 61,830", "year integer 0 1 2025 2025 premium",
		"could point to a single policyholder", "A table has no record for 1 month")
	contains(t, held.html, `class="month missing" title="February 2025"`, `class="month loaded" title="March 2025"`)
	figure := v.follow(held, held.find(`>(61,830[.0]*)<`)[1]).is(http.StatusOK, "state=ND", "The largest 50 of 60", "1,060")
	equal(t, "the downloaded records", len(v.follow(figure, "Download the records").sheet()), 61)
	viewer.open(figure.url.RequestURI()).is(http.StatusForbidden)
	viewer.follow(figure, "Download the records").is(http.StatusForbidden)
	v.press(held, "send")

	c.exec(`UPDATE personal_auto_policy SET premium_amount = 3001 WHERE policy_identifier = 'P1'`)
	v.heldPage(premiumCall(t, "q2"))
	c.awaitCall("q2", func(call *client.Call) bool { return call.Changes != nil && !call.Changes.Pending })
	second := v.open("/console/calls/q2").is(http.StatusOK, "It differs from the last answer in 1 row", "q1, version 1, run 1", "2,000")
	equal(t, "the downloaded differences", len(v.follow(second, "Download all differences").sheet()), 2)
	viewer.follow(second, "Download all differences").is(http.StatusForbidden)
	viewer.open("/console/calls/q2").is(http.StatusOK, "in 1 row", "a single policyholder").lacks(",830", "2,000", "state=", "Download")
}

func TestConsoleShowsABlankedFigureAsBlanked(t *testing.T) {
	c := newCarrier(t, func(config *worker.Config) { config.Policy.MinCell.Action = results.CellSuppress })
	c.exec(twoStates)
	c.signedIn(client.Reviewer).heldPage(premiumCall(t, "q1")).is(http.StatusOK, "ME 2025 blanked", "had to be blanked")
}

// premiumFiling is a pattern with a requester's workbook and its form.
func premiumFiling(t *testing.T) []formFile {
	book := excelize.NewFile()
	must(t, book.SetSheetRow("Sheet1", "A1", &[]string{"State", "Year", "Premium"}))
	const form = "workbook: premium.xlsx\ntables: [{set: 1, sheet: Sheet1, rows: 2-9, columns: {state: A, year: B, premium: C}}]"
	return []formFile{
		{"pattern", "premium.yaml", premiumPattern}, {"attachment", "letter.html", "<p>Please"},
		{"workbook", "premium.xlsx", get(book.WriteToBuffer())(t).String()}, {"form", "form.yaml", form},
	}
}

func (v *visitor) openFiling(id string, files ...formFile) *screen {
	v.t.Helper()
	path, fields := v.follow(v.open("/"), "Open a filing").form("open")
	fields.Set("id", id)
	fields.Set("requester", "Department of Insurance")
	fields.Set("deadline", "2090-06-30")
	return v.upload(path, fields, files...)
}

func TestConsoleTakesAFilingFromLetterToReceipt(t *testing.T) {
	c := newCarrier(t)
	c.exec(twoStates)
	v, viewer := c.signedIn(client.Reviewer), c.signedIn(client.Viewer)
	files := premiumFiling(t)
	refusal := v.openFiling("hail", files[:3]...).is(http.StatusUnprocessableEntity, "needs its form")
	contains(t, refusal.html, `value="Department of Insurance"`)
	viewer.open("/console/filing").is(http.StatusForbidden)

	v.press(v.openFiling("hail", files...).is(http.StatusOK, "Filing hail", "30 Jun 2090, 23:59"), "approve")
	c.await("hail", messages.StateHeld)
	held := v.open("/console/calls/hail").is(http.StatusOK, "It fits the requester's form", "Sheet Sheet1").lacks("to the node", "The node")
	preview := v.follow(held, "Download a preview")
	equal(t, "the preview's first row", fmt.Sprint(preview.sheet()[1]), "[ND 2025 61830]")
	viewer.follow(held, "Download a preview").is(http.StatusForbidden)
	viewer.open("/console/calls/hail").is(http.StatusOK, "letter.html").lacks("61,830", "61830", "/files/", "Download")

	filed := v.fill(held, "file", "attestor", "The treasurer").is(http.StatusOK, "filed by reviewer", "attested by The treasurer")
	equal(t, "whether what was filed is the preview", v.follow(filed, "premium.xlsx").html == preview.html, true)
	viewer.follow(filed, "premium.xlsx").is(http.StatusForbidden)
	equal(t, "a letter's type", v.follow(filed, "letter.html").header.Get("Content-Type"), "application/octet-stream")
	path, fields := filed.form("receipt")
	fields.Set("reference", "R-17")
	done := v.upload(path, fields, formFile{"attachment", "receipt.txt", "Thanks"}).is(http.StatusOK, "acknowledged", "Receipt R-17")
	equal(t, "the receipt", v.follow(done, "receipt.txt").html, "Thanks")
	equal(t, "whether the examiner's folder is a zip", strings.HasPrefix(v.follow(done, "Download the examiner's folder").html, "PK"), true)
	v.press(done, "close").is(http.StatusOK, "This filing is closed")
}

func TestConsoleShowsTheTieToTheBooks(t *testing.T) {
	c := newCarrier(t)
	c.loadCSV("personal_auto_claim", bulk.Insert, claimsHeader+"0111,ND,2,2025-01-15,7100,a\n")
	c.loadTotals("0111,ND,auto,2025-01,paid_loss,9350\n")
	const verdict = "Its tables do not tie to the books, on 1 of 1 total."
	c.signedIn(client.Reviewer).heldPage(newCall("q1", "SELECT sum(loss_amount) FROM personal_auto_claim")).
		is(http.StatusOK, verdict, "auto paid loss of 0111 in ND, 2025-01 9,350.00 7,100.00", "2,250.00")
	c.signedIn(client.Viewer).open("/console/calls/q1").is(http.StatusOK, verdict).lacks("9,350", "7,100", "2,250")
}

func TestConsoleStopsARun(t *testing.T) {
	c := newCarrier(t)
	v := c.signedIn(client.Reviewer)
	v.press(v.offerPage(newCall("q1", "SELECT pg_sleep(3600)")), "approve")
	c.await("q1", messages.StateRunning)
	v.fill(v.open("/console/calls/q1"), "stop", "reason", "Too slow").is(http.StatusOK, "Stopped by reviewer: Too slow")
}
