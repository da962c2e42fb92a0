package worker_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"golang.org/x/text/encoding/charmap"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

func newPlanCarrier(t *testing.T) *carrier {
	c := newCarrier(t)
	c.defineFeed(c.shipped("auto-statplan.yaml"))
	return c
}

func (c *carrier) tryPlan(text, replace string) (*client.LoadRun, error) {
	return c.tryFeed("auto-statplan", text, client.FeedRun{Params: []string{"year=2025"}, Replace: replace})
}

func (c *carrier) plan(text, replace string) *client.LoadRun {
	c.t.Helper()
	return get(c.tryPlan(text, replace))(c.t)
}

// premiumLine and lossLine are booked in a month of 2025.
func premiumLine(company string, month int, amount string) string {
	return fmt.Sprintf("56%02d5%s34001 1%10s311%14s0000A12\n", month, company, amount, "")
}

func lossLine(company string, month int, amount string) string {
	return fmt.Sprintf("56%02d5%s34001 2%10s311%14s0000A1      0199\n", month, company, amount, "")
}

func TestStatPlanGivesTheRowsOfTheBookInEachEncoding(t *testing.T) {
	c := newPlanCarrier(t)
	book := sample.Book{Seed: 3, Transactions: 3000}
	c.exec(`CREATE SCHEMA want; CREATE TABLE want.personal_auto_policy (LIKE personal_auto_policy INCLUDING ALL);
		CREATE TABLE want.personal_auto_claim (LIKE personal_auto_claim INCLUDING ALL)`)
	must(t, book.Load(t.Context(), localtest.Connect(t, c.db.AdminURL), "want"))
	var plain, zipped bytes.Buffer
	must(t, book.WritePlan(&plain))
	archive := zip.NewWriter(&zipped)
	get(io.WriteString(get(archive.Create("plan.dat"))(t), get(charmap.CodePage037.NewEncoder().String(plain.String()))(t)))(t)
	must(t, archive.Close())

	for _, file := range []string{plain.String(), zipped.String()} {
		run := c.wantRun(c.plan(file, ""), "applied 3000 3000 0 0 0 / 3000 0 0")
		for _, table := range []string{"personal_auto_policy", "personal_auto_claim"} {
			c.wantRows(fmt.Sprintf(`SELECT to_jsonb(t) - 'id' FROM want.%s AS t EXCEPT ALL SELECT to_jsonb(t) - 'id' FROM %[1]s AS t`,
				table))
		}
		c.wantRows(`SELECT (SELECT sum(premium_amount) FROM personal_auto_policy) + sum(loss_amount) FROM personal_auto_claim`,
			run.Control.Loaded.Amount)
		refused(t, errorOf(c.tryPlan(plain.String(), "")), http.StatusUnprocessableEntity, fmt.Sprint("loaded already, by run ", run.ID))
		get(c.api.UndoFeed(t.Context(), "auto-statplan", run.ID))(t)
	}
}

func TestStatPlanRejectsShiftedLinesAndReconciles(t *testing.T) {
	c := newPlanCarrier(t)
	c.exec(`ALTER TABLE personal_auto_claim ADD CHECK (loss_amount < 1000)`)
	good := premiumLine("9999", 1, "000001070}")
	run := c.plan(good+good+"\n"+premiumLine("9999", 2, "-107.00   ")+strings.Replace(good, "}311", "}312", 1)+" "+good+
		strings.Replace(good, "34001", "50001", 1)+good[:48]+"\n"+lossLine("9999", 3, "50000")+lossLine("9999", 3, "5000.00")+
		strings.Replace(good, "}311              0000A", "}391                   ", 1), "")
	c.wantRejects(c.wantRun(run, "applied 10 5 0 1 4 / 5 0 0"), "6  position 16",
		"7 state is not a code that has a translation (position 10-11)",
		"8 months_covered is required (position 49-50)", "10 loss_amount fails the check")
	c.wantRows(`SELECT accounting_date, accounting_term_expiration, state, premium_amount, exposure FROM personal_auto_policy`,
		"2025-01-15,2026-01-15,OH,-107.00,0", "2025-01-15,2026-01-15,OH,-107.00,1", "2025-01-15,2026-01-15,OH,-107.00,1",
		"2025-02-15,2026-02-15,OH,-107.00,1")
	c.wantRows(`SELECT accident_date, loss_amount, claim_count FROM personal_auto_claim`, "1999-01-01,500.00,1")
	totals, amount := run.Control, decimal.RequireFromString
	equal(t, "loaded and filtered", totals.Loaded.Amount+" "+totals.Filtered.Amount, "72.00 -107.00")
	equal(t, "read", totals.Read.Amount,
		decimal.Sum(amount(totals.Loaded.Amount), amount(totals.Filtered.Amount), amount(totals.Rejected.Amount)).StringFixed(2))

	corrected := strings.NewReplacer(`" 56`, `"56`, "50001 1", "34001 1").Replace(c.rejectsFile(run))
	c.wantRun(c.plan(corrected, ""), "applied 4 2 0 0 2 / 2 0 0")
	equal(t, "open", c.openRejects(run), 0)
	edited := strings.Replace(corrected, "0000A\n", "0000A12\n", 1)
	contains(t, c.wantRun(c.plan(edited, ""), "held 4 3 0 0 1 / 3 0 0").Holds[0], "2 records of this rejects file")
	refused(t, errorOf(c.tryFeed("auto-statplan", good, client.FeedRun{})), http.StatusUnprocessableEntity, "--param year=")
	refused(t, errorOf(c.tryFeed("auto-statplan", good, client.FeedRun{Params: []string{"year=25"}})), http.StatusUnprocessableEntity,
		"year is below")
}

func TestFourQuartersAndAResubmission(t *testing.T) {
	post := newPostbox(t)
	c := newCarrier(t, func(config *worker.Config) { config.Notify = post.options })
	c.defineFeed(c.shipped("auto-statplan.yaml") + "notify: {email: [data@acme.example], webhooks: [chat], on: [held]}\n")
	quarter := func(company string, q int, amount string) string {
		return premiumLine(company, 3*q-2, amount) + premiumLine(company, 3*q, amount) + lossLine(company, 3*q, amount)
	}
	const byQuarter = `SELECT company_code, extract(quarter FROM accounting_date), sum(premium_amount) FROM personal_auto_policy
		GROUP BY 1, 2`
	var runs []*client.LoadRun
	for q := 1; q <= 4; q++ {
		runs = append(runs, c.wantRun(c.plan(quarter("9999", q, "1.00"), ""), "applied 3 3 0 0 0 / 3 0 0"))
	}
	c.wantRun(c.plan(quarter("1234", 2, "5.00"), ""), "applied 3 3 0 0 0 / 3 0 0")

	again := quarter("9999", 2, "31415.92")
	held := c.wantRun(c.plan(again, ""), "held 3 3 0 0 0 / 3 0 0")
	equal(t, "overlap", held.Overlaps[0], "personal_auto_policy: (9999,OH) 2025-04 2025-06")
	refused(t, errorOf(c.tryPlan(again, "2025Q3")), http.StatusUnprocessableEntity, "no record")
	refused(t, errorOf(c.tryPlan(again, "spring")), http.StatusUnprocessableEntity, "not a period")
	replaced := c.wantRun(c.plan(again, "2025-Q2"), "applied 3 3 0 0 0 / 3 0 3")
	c.wantRows(byQuarter, "1234,2,10.00", "9999,1,2.00", "9999,2,62831.84", "9999,3,2.00", "9999,4,2.00")
	equal(t, "held runs", len(get(c.api.Feed(t.Context(), "auto-statplan", 0))(t).Held), 0)
	awaitText(t, &post.mail, "Hold: personal_auto_policy already has")
	awaitText(t, &post.hooks, `"event":"feed.held"`)
	if told := post.mail.String() + post.hooks.String(); strings.Contains(told, "94247.76") || strings.Contains(told, "2025-04") {
		t.Fatalf("a value got out:\n%s", told)
	}

	refused(t, errorOf(c.api.UndoFeed(t.Context(), "auto-statplan", runs[1].ID)), http.StatusConflict, "undone first")
	get(c.api.UndoFeed(t.Context(), "auto-statplan", replaced.ID))(t)
	get(c.api.UndoFeed(t.Context(), "auto-statplan", runs[0].ID))(t)
	c.wantHeld(c.plan(premiumLine("9999", 7, "9.00"), "2025-Q3"), "has none to take their place")
	get(c.api.RejectFeed(t.Context(), "auto-statplan", 0))(t)
	c.wantRun(c.plan(premiumLine("9999", 10, "3.00"), ""), "held 1 1 0 0 0 / 1 0 0")
	c.wantRun(get(c.api.AcceptFeed(t.Context(), "auto-statplan", 0))(t), "applied 1 1 0 0 0 / 1 0 0")
	c.wantRows(byQuarter, "1234,2,10.00", "9999,2,2.00", "9999,3,2.00", "9999,4,5.00")
}

func TestStatPlanLosesAndDoublesNothingSilently(t *testing.T) {
	c := newPlanCarrier(t)
	withZIP := func(line, zip string) string { return fmt.Sprintf("%-80s%s\n", strings.TrimSuffix(line, "\n"), zip) }
	line := withZIP(premiumLine("1111", 8, "5.00"), "58501")
	// A shift puts the coverage code 2 where a commercial line has its subline.
	shifted := line[:26] + " 32" + line[28:]
	c.wantRun(c.plan(shifted, ""), "applied 1 0 0 0 1 / 0 0 0")
	refused(t, errorOf(c.tryPlan(line+line[:85]+" \n"+line[:49], "")), http.StatusUnprocessableEntity, "cut off")

	c.wantRun(c.plan(line+withZIP(premiumLine("2222", 8, "7.00"), "58501"), ""), "applied 2 2 0 0 0 / 2 0 0")
	padded := fmt.Sprintf("%-200s\n", line[:85]) + withZIP(premiumLine("2222", 8, "7.00"), "58501  ")
	refused(t, errorOf(c.tryPlan(padded, "")), http.StatusUnprocessableEntity, "loaded already")
	onlyLineRejected := line + withZIP(premiumLine("2222", 8, "7.00"), "5850X")
	contains(t, c.wantRun(c.plan(onlyLineRejected, "2025-08"), "held 2 1 0 0 1 / 1 0 1").Holds[0], "its correction would be added")
}

func TestACorrectionClosesTheRejectOfItsOwnRun(t *testing.T) {
	c := newPlanCarrier(t)
	january := c.plan(premiumLine("9999", 1, "1.00")+premiumLine("9999", 1, "?11.11"), "")
	february := c.plan(premiumLine("9999", 2, "2.00")+premiumLine("9999", 2, "?22.22"), "")
	c.plan(strings.Replace(c.rejectsFile(january), "?11.11", " 11.11", 1), "")
	equal(t, "open rejects of each month", fmt.Sprint(c.openRejects(january), c.openRejects(february)), "0 1")
}
