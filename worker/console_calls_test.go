package worker_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

// heldPage takes a call as far as its held result.
func (v *visitor) heldPage(call *messages.Call) *screen {
	v.t.Helper()
	v.publish(call)
	v.pass(call.ID, messages.StateOffered, messages.ActionApprove)
	v.await(call.ID, messages.StateHeld)
	return v.open("/console/calls/" + call.ID)
}

func TestConsoleDecisionsBindToWhatWasShown(t *testing.T) {
	c := newCarrier(t)
	v, call := c.signedIn(client.Reviewer), newCall("q1", "SELECT 1 AS n")
	c.publish(call)
	c.await("q1", messages.StateOffered)
	first := v.open("/console/calls/q1")
	equal(t, "the buttons of an offer", first.buttons(), "approve decline like consent rehearse")

	call.Version, call.Pattern.Extract = 2, "SELECT 2 AS n"
	c.publish(call)
	c.awaitCall("q1", func(call *client.Call) bool { return call.Version == 2 })
	refusal := v.press(first, "approve").is(http.StatusConflict, "Nothing was done", "superseded")
	second := v.follow(refusal, "See how things stand now").is(http.StatusOK, "SELECT 2 AS n")
	equal(
		t,
		"the buttons of a superseded version",
		v.open("/console/calls/q1?version=1").is(http.StatusOK, "Go to version 2").buttons(),
		"",
	)
	path, unbound := second.form("approve")
	unbound.Del("digest")
	v.post(path, unbound).is(http.StatusUnprocessableEntity)
	v.press(second, "approve").is(http.StatusOK, "Approved by reviewer")

	c.await("q1", messages.StateHeld)
	v.press(second, "decline").is(http.StatusConflict, "review it again").lacks("datacall calls")
	run1 := v.open("/console/calls/q1").is(http.StatusOK, "cannot be recalled")
	equal(t, "the buttons of a result", run1.buttons(), "send rerun decline like consent hold")
	v.press(run1, "rerun")
	c.await("q1", messages.StateHeld)
	v.press(run1, "send").is(http.StatusConflict)

	equal(t, "the buttons of a replaced run", v.open("/console/calls/q1?run=1").is(http.StatusOK, "an earlier run").buttons(), "")

	sent := v.press(v.open("/console/calls/q1"), "send")
	v.follow(run1, "Download xlsx").is(http.StatusConflict, "deleted")
	contains(t, sent.find(`(?s)id="withhold".*?</form>`)[0], "cannot be recalled")
	c.receive("q1")
	c.pass("q1", messages.StateReceived, messages.ActionRerun)
	c.await("q1", messages.StateHeld)
	run2 := v.open("/console/calls/q1?run=2")
	equal(t, "the buttons of an earlier run that the node has", run2.buttons(), "release withhold")
	v.press(run2, "withhold").is(http.StatusOK, "run 2", "The node may not use the result")
	equal(t, "the state of run 3", get(c.api.Call(t.Context(), "q1", 0))(t).State, messages.StateHeld)

	call.ID, call.Pattern.Extract = "q2", "SELECT 3 AS n"
	c.publish(call)
	c.await("q2", messages.StateOffered)
	changed := v.open("/console/calls/q2").is(http.StatusOK, "It differs from call q1, version 2", "-SELECT 2 AS n", "+SELECT 3 AS n")
	path, form := changed.form("decline")
	form.Set("reason", " ")
	v.post(path, form).is(http.StatusUnprocessableEntity, "needs a reason")
	form.Set("reason", "Out of\r\nscope")
	v.post(path, form).is(http.StatusOK, "Declined by reviewer", "Out of scope", "verified")
}

func TestConsoleExplainsAnOffer(t *testing.T) {
	c := newCarrier(t)
	v := c.signedIn(client.Reviewer)
	c.publish(newCall("q1", "SELECT vin, datediff(effective_date, expiration_date) AS months FROM personal_auto_policy"))
	rehearsed := func(call *client.Call) bool { return call.Rehearsal != nil }
	c.awaitCall("q1", rehearsed)
	offer := v.open("/console/calls/q1").
		lacks("data-live").
		is(http.StatusOK, "it would fail", "columns that you withhold personal_auto_policy.vin",
			"It reads personal_auto_policy", "months numeric", "months-between datediff The time from one date to another")

	c.exec(`GRANT SELECT (vin) ON personal_auto_policy TO ` + get(url.Parse(c.db.PatternURL))(t).User.Username())
	v.press(offer, "rehearse").is(http.StatusOK)
	c.awaitCall("q1", rehearsed)
	v.open("/console/calls/q1").is(http.StatusOK, "no problem found")
}

func TestConsoleShowsAViewerNoValue(t *testing.T) {
	c := newCarrier(t)
	reviewer, viewer := c.signedIn(client.Reviewer), c.signedIn(client.Viewer)
	c.exec(`INSERT INTO personal_auto_policy (zip_code, territory, state) VALUES ('BADZP', 'a', 'nd'), ('12345', 'QZX', 'ND')`)
	held := reviewer.heldPage(newCall("partial", "SELECT territory, zip_code::int FROM personal_auto_policy"))
	held.is(http.StatusOK, "QZX", "Excluded records", "BADZP", "id=1")
	const partial = "This result is partial: 1 record excluded."
	equal(t, "notices at the rows, the summary and the buttons", strings.Count(held.text(), partial), 3)
	contains(
		t,
		reviewer.follow(held, "Download xlsx").header.Get("Content-Disposition"),
		"attachment; filename=partial-v1-run1-partial.xlsx",
	)

	c.publish(
		newCall(
			"failed",
			"DO $$BEGIN RAISE '%', (SELECT min(territory) FROM personal_auto_policy WHERE territory <> 'a'); END$$; SELECT 1",
		),
	)
	c.pass("failed", messages.StateOffered, messages.ActionApprove)
	c.await("failed", messages.StateFailed)
	reviewer.open("/console/calls/failed").is(http.StatusOK, "Run 1 failed", "QZX")

	viewer.open("/console/calls/failed").is(http.StatusOK, "Run 1 failed").lacks("QZX")
	seen := viewer.open("/console/calls/partial?columns=1").
		is(http.StatusOK, partial, "Only a reviewer sees the rows").
		lacks("QZX", "BADZP", "id=1")
	equal(t, "a viewer's buttons", seen.buttons(), "")
	viewer.follow(held, "Download xlsx").is(http.StatusForbidden)
}

func TestConsoleLeavesOutNamedRecordsAndSendsAStaleResultOnlyOnPurpose(t *testing.T) {
	c := newCarrier(t)
	v := c.signedIn(client.Reviewer)
	c.exec(twoYears + `; INSERT INTO personal_auto_policy (premium_amount) VALUES (900)`)
	c.publish(newCall("c", "SELECT sum(premium_amount::numeric(3,1)) FROM personal_auto_policy"))
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	c.await("c", messages.StateFailed)
	v.open("/console/calls/c").
		is(http.StatusOK, "Records that it fails on", "premium_amount=900", "valid record", "Run without these records")
	post := func(action string, extra url.Values) *screen {
		path, fields := v.open("/console/calls/c").form(action)
		maps.Copy(fields, extra)
		return v.post(path, fields)
	}
	post("rerun", url.Values{"leave_out": {"1"}}).is(http.StatusOK, "Leaving out 1 valid record")

	c.await("c", messages.StateHeld)
	c.exec(latePremium)
	post("send", url.Values{}).is(http.StatusConflict, "is stale")
	v.open("/console/").is(http.StatusOK, "held stale")
	v.open("/console/calls/c").is(http.StatusOK, "I know that this result is stale", "personal_auto_policy has 2024-12 to 2025-01")
	post("send", url.Values{"stale": {"1"}}).is(http.StatusOK, "Whether or not the result was stale")
}

func TestConsoleKeepsOutsideTextAsText(t *testing.T) {
	c := newCarrier(t)
	const markup = "<i>\u202e"
	v, call := c.signedIn(
		client.Reviewer,
	), newCall(
		"q1",
		`SELECT '=1+1' AS "`+markup+`", :'p' AS p, NULL AS absent, '' AS empty -- `+markup,
	)
	call.Name = markup
	call.Requester = markup
	call.Purpose = markup
	call.Jurisdiction = markup
	call.Line = markup
	call.Params = messages.Arguments{"p": markup}
	call.Pattern.Params = map[string]messages.Param{"p": {Type: messages.ParamText, Description: markup}}
	call.Pattern.Results = []messages.ResultSpec{{Name: markup}}
	held := v.heldPage(call).is(http.StatusOK, "1 =1+1 <i>U+202E null Rows 1 to 1")
	for _, page := range []*screen{held, v.open("/"), v.open("/console/calls"), v.open("/console/calls/%3Ci%3E%E2%80%AE")} {
		page.lacks("<i>", "\u202e")
	}
	v.open(`/console/?search=%22%3E%3Ci%3E`).is(http.StatusOK, "No call matches").lacks("<i>")
	for _, unreadable := range []string{"?search=%00", "?search=%ff", "?state=nope", "?after=x", "calls/%00", "calls/q1?set=2"} {
		v.open("/console/" + unreadable).is(http.StatusUnprocessableEntity)
	}

	book := get(excelize.OpenReader(strings.NewReader(v.follow(held, "Download xlsx").html)))(t)
	sheet := book.GetSheetName(0)
	equal(t, "the cell", get(book.GetCellValue(sheet, "A2"))(t), "=1+1")
	equal(t, "its formula", get(book.GetCellFormula(sheet, "A2"))(t), "")
}

func TestConsolePagesThroughALargeResult(t *testing.T) {
	c := newCarrier(t, func(config *worker.Config) { config.Policy.MinCell.Size = 5 })
	v := c.signedIn(client.Reviewer)
	call := newCall(
		"q1",
		`SELECT 'first' AS word; SELECT 'r' || n AS key, CASE WHEN n % 90 = 0 THEN 2 ELSE 9 END AS cases, repeat('x', 1000) AS filler
		FROM generate_series(1, 9025) n; SELECT repeat('y', 600000) FROM generate_series(1, 3)`,
	)
	call.Pattern.Results = []messages.ResultSpec{{}, {Name: "cells", Count: "cases"}}
	cells := v.follow(v.heldPage(call).is(http.StatusOK, "3 sets of rows"), "cells").is(http.StatusOK, "Rows 1 to 50 of 9,025")
	v.follow(cells, "Next").is(http.StatusOK, "Rows 51 to 100", "89 r89 9 ", "90 r90 small 2 ")
	last := v.follow(cells, "Last").is(http.StatusOK, "Rows 9,001 to 9,025", "9,025 r9025 9 ").lacks(`rel="next"`)
	v.follow(last, "Previous").is(http.StatusOK, "8,951 r8951 9 ")
	v.follow(cells, "Summarize the columns").is(http.StatusOK, "cases integer 0 2 2 9 80,525")

	small := v.follow(cells, "Show only small cells").is(http.StatusOK, "4,500 r4500 small").lacks(">r91<", ">r4590<")
	v.follow(small, "Next").is(http.StatusOK, "4,590 r4590 small", "9,000 r9000 small").lacks(`rel="next"`)
	v.open("/console/calls/q1?set=2&from=9026").is(http.StatusOK, "No rows here")
	v.open("/console/calls/q1?set=3").is(http.StatusOK, "Rows 1 to 2 of 3")
}

func TestConsoleFoldsManySetsAndSummarizesTheOneShown(t *testing.T) {
	v := newCarrier(t).signedIn(client.Reviewer)
	held := v.heldPage(newCall("q1", strings.Repeat("SELECT 1 AS n;", 9)+"SELECT repeat('x', 40000) AS long")).
		is(http.StatusOK, "This is set 1.", "Greatest")
	v.follow(held, "Set 10").is(http.StatusOK, "This is set 10.", "long text")
	v.follow(held, "Download xlsx").is(http.StatusUnprocessableEntity, "The call's page shows all of your own rows")
}

func TestConsoleSaysWhereToGetATotalThatNoWorkbookHolds(t *testing.T) {
	c := newCarrier(t)
	v := c.signedIn(client.Reviewer)
	call := additiveCall("q1", "SELECT repeat('x', 40000) AS state, 1 AS n, 2 AS premium")
	v.heldPage(call)
	noRows := messages.ResultSet{Columns: []messages.Column{{Name: "state", Type: "text"}}, Pages: []messages.PageInfo{}}
	total := messages.Total{Approval: call.ApprovalDigest(), Carriers: 3, Sets: []messages.ResultSet{noRows}}
	must(t, c.node.Share(t.Context(), &node.FrozenTotal{CallID: "q1", Version: 1, Total: total}, c.config.Org))
	c.awaitCall("q1", func(call *client.Call) bool { return call.TotalCarriers == 3 })
	v.follow(v.open("/console/calls/q1"), "Download your figures beside it").
		is(http.StatusUnprocessableEntity, "too large for xlsx", "CSV comes only from the command line")
}

func TestConsoleInboxIsByDeadline(t *testing.T) {
	c := newCarrier(t)
	v := c.signedIn(client.Reviewer)
	v.open("/").is(http.StatusOK, "Nothing needs a decision")
	v.open("/console/calls").is(http.StatusOK, "No calls yet")
	for n := range 53 {
		c.publish(
			&messages.Call{
				ID:       fmt.Sprintf("c%02d", n),
				Version:  1,
				Line:     "auto",
				Deadline: time.Now().Add(time.Duration(100-n) * time.Hour),
			},
		)
	}
	c.publish(newCall("other", "SELECT 1"))
	eventually(t, func() error {
		if count := c.count(`SELECT count(*) FROM datacall.call_versions`); count != 54 {
			return fmt.Errorf("%d calls have arrived", count)
		}
		return nil
	})
	get(c.api.Decide(t.Context(), "c52", messages.ActionDecline, client.Decision{Reason: "no"}))(t)

	first := v.open("/console/?search=AUTO")
	equal(t, "the most urgent", first.find(`class="title"[^>]*>(\w+)`)[1], "c51")
	v.follow(first, "Next page").is(http.StatusOK, "c01", "c00").lacks("c02<", "other", "Next page")
	v.open("/console/?state=offered").is(http.StatusOK, "other", "Review the SQL").lacks("c51<")
	v.open("/console/calls?state=declined").is(http.StatusOK, "c52")
	v.press(first, "refresh").is(http.StatusServiceUnavailable, "nothing answers for the node")
	c.serveRoster()
	v.press(first, "refresh").is(http.StatusOK, "outstanding calls", "You had everything already")
}
