package worker_test

import (
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

func isRehearsed(call *client.Call) bool { return call.Rehearsal != nil }

// offerPage publishes a version, and opens it once it is rehearsed.
func (v *visitor) offerPage(call *messages.Call) *screen {
	v.t.Helper()
	v.publish(call)
	v.awaitCall(call.ID, func(got *client.Call) bool { return got.Version == call.Version && isRehearsed(got) })
	return v.open("/console/calls/" + call.ID)
}

func TestConsoleComparesAVersionWithTheOneBefore(t *testing.T) {
	v := newCarrier(t).signedIn(client.Reviewer)
	call := newCall("other", "SELECT count(*) AS policies FROM personal_auto_policy WHERE :'state' IS NULL OR state = :'state'")
	call.Pattern.Params = map[string]messages.Param{"state": {Type: messages.ParamText, Optional: true}}
	call.Pattern.Results = []messages.ResultSpec{{Count: "policies"}}
	v.press(v.offerPage(call), "approve")

	call.ID, call.Params = "q1", messages.Arguments{"state": "TX"}
	call.Purpose = "Hail"
	first := v.offerPage(call).is(http.StatusOK, "It reads personal_auto_policy state", "The declared count policies", "unsigned")
	v.press(first, "rehearse")
	v.awaitCall("q1", isRehearsed)
	v.open("/console/calls/q1").is(http.StatusOK, "tried on empty tables", "It reads personal_auto_policy state")
	call.Version, call.Params = 2, nil
	call.Purpose, call.Deadline = "Rates", time.Date(2090, 1, 2, 0, 0, 0, 0, time.UTC)
	v.offerPage(call).is(http.StatusOK, "Changed since version 1", "parameter state TX → not given", "purpose Hail → Rates",
		"→ 2090-01-02 00:00:00 UTC", "The SQL is the same", "It has the SQL and parameters of call other, version 1")
	v.press(first, "approve").is(http.StatusConflict, "version 2 has come")
}

func TestConsoleSaysWhoseFaultAFailureIs(t *testing.T) {
	v := newCarrier(t).signedIn(client.Reviewer)
	const advice = "The fault is in the SQL, and not in your data"
	offer := v.offerPage(newCall("typo", "SELECT stat FROM personal_auto_policy"))
	v.press(offer.is(http.StatusOK, advice, "I know that the rehearsal says it will fail"), "approve")
	v.await("typo", messages.StateFailed)
	contains(t, v.open("/console/calls/typo").find(`(?s)id="result".*?</section>`)[0], advice)

	needy := v.offerPage(newCall("vins", "SELECT count(vin) FROM personal_auto_policy"))
	needy.is(http.StatusOK, "Allow personal_auto_policy.vin").lacks("it will fail")
	v.fill(needy, "approve", "allow", "personal_auto_policy.vin")
	v.await("vins", messages.StateHeld)
	v.open("/console/calls/vins").is(http.StatusOK, "It read what you otherwise withhold: personal_auto_policy.vin")
}

func TestConsoleAlwaysShowsWhatTheNodeHolds(t *testing.T) {
	c := newCarrier(t, func(config *worker.Config) { config.Policy.SeparateSender = true })
	v, call := c.signedIn(client.Reviewer), newCall("q1", "SELECT 1 AS n")
	call.Deadline = time.Now().Add(time.Hour)
	held := v.heldPage(call)

	own := c.signedIn(client.Admin).open("/console/calls/q1").is(http.StatusOK, "someone else must send")
	equal(t, "the approver's buttons", own.buttons(), "rerun decline like consent hold")
	v.press(held, "send")
	c.receive("q1")
	c.await("q1", messages.StateReceived)
	v.open("/").is(http.StatusOK, "Answered").lacks(`class="soon"`)

	received := v.open("/console/calls/q1")
	v.press(received, "rerun").is(http.StatusOK)
	c.await("q1", messages.StateHeld)
	v.press(received, "rerun").is(http.StatusOK, "run 2")
	declined := v.fill(v.open("/console/calls/q1"), "decline", "reason", "No better")
	declined.is(http.StatusOK, "The node holds run 1 of version 1, which waits for you", "run 2 have been deleted, and never left")
	run1 := v.follow(v.open("/").is(http.StatusOK, "declined"), "Run 1 is received: release or withhold it")
	v.press(run1, "release").is(http.StatusOK)
	v.open("/").is(http.StatusOK, "Nothing needs a decision")
	v.open("/console/calls").is(http.StatusOK, "Run 1 is released")
	v.open("/console/calls/q1").is(http.StatusOK, "The node holds run 1 of version 1, and may use it")

}

func TestConsoleKeepsALateReasonAndAClosedOutcome(t *testing.T) {
	c := newCarrier(t)
	first, second := c.signedIn(client.Reviewer), c.signedIn(client.Admin)
	page := first.offerPage(newCall("q1", "SELECT 1"))
	late := second.open("/console/calls/q1")
	for range 2 {
		first.fill(page, "decline", "reason", "Too broad").is(http.StatusOK, "It was declined")
		second.fill(late, "decline", "reason", "Ask legal").is(http.StatusConflict, "reviewer had done this already", "Ask legal")
	}
	trail := first.open("/console/calls/q1").is(http.StatusOK, "Remark on a decision already made by admin")
	equal(t, "the late reason", strings.Count(trail.text(), "Ask legal"), 1)

	closing := &messages.Notice{Kind: messages.NoticeClose, CallID: "q1", Version: 1, Disposition: messages.DispositionDelete}
	c.inject("q1.notice", messages.Encode(closing))
	c.await("q1", messages.StateClosed)
	first.open("/console/calls/q1").is(http.StatusOK, "Before that: Declined by reviewer")

	get(c.api.RevokeToken(t.Context(), "reviewer"))(t)
	asked := first.fill(page, "decline", "reason", "Typed with care").is(http.StatusUnauthorized, "Typed with care")
	equal(
		t,
		"the page after signing in",
		first.fill(asked, "sign-in", "token", c.config.Token).url.RequestURI(),
		"/console/calls/q1?version=1",
	)
}

func TestConsoleSearchesByWords(t *testing.T) {
	c := newCarrier(t)
	v := c.signedIn(client.Viewer)
	for _, state := range []string{"TX", "IN", "ME"} {
		c.publish(
			&messages.Call{ID: "call" + state, Version: 1, Name: "Hail (2025)", Requester: "Department of Insurance", Jurisdiction: state},
		)
		c.await("call"+state, messages.StateDraft)
	}
	for query, want := range map[string]string{
		"search=IN": "callIN", "search=me": "callME", "search=TX+hail": "callTX", "search=insur+(2025)": "callME callIN callTX",
		"jurisdiction=tx": "callTX", "search=surance": "", "search=%5C+.*": "",
	} {
		var found []string
		list := v.open("/console/calls?"+query).is(http.StatusOK, "Any status")
		for _, match := range regexp.MustCompile(`class="title" href="/console/calls/(\w+)`).FindAllStringSubmatch(list.html, -1) {
			found = append(found, match[1])
		}
		equal(t, query, strings.Join(found, " "), want)
	}
}

func TestConsoleSharesTheLimitsOfTheAPI(t *testing.T) {
	c := newCarrier(t).withOfficeFeed()
	v := c.signedIn(client.Admin)
	page := v.open("/console/feeds/offices")
	c.start(func(config *worker.Config) { config.API.MaxUpload, config.API.RequestsPerSecond = 2000, 2 })
	v.attach(page, "large.csv", "code,city\n"+strings.Repeat("1,Fargo\n", 500)).is(http.StatusRequestEntityTooLarge, "api.max_upload")

	var refusals atomic.Int64
	var asking sync.WaitGroup
	for range 20 {
		asking.Go(func() {
			if v.open("/console/templates").status == http.StatusTooManyRequests {
				refusals.Add(1)
			}
		})
	}
	asking.Wait()
	equal(t, "whether some of a burst was refused", refusals.Load() > 0, true)
}
