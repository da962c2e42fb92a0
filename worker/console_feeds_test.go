package worker_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/client"
)

// withOfficeFeed applies a feed and loads three offices. A run that changes more than one is held.
func (c *carrier) withOfficeFeed() *carrier {
	c.exec(`CREATE TABLE offices (code integer PRIMARY KEY, city text)`)
	definition := "name: offices\ndescription: <i>\ntable: offices\nkey: [code]\nthreshold: 1\n"
	get(c.api.ApplyFeed(c.t.Context(), client.Upload{Name: "offices.yaml", Body: strings.NewReader(definition)}))(c.t)
	c.feedOffices("1,Fargo\n2,Minot\n3,Mandan\n")
	return c
}

func (c *carrier) runOfficeFeed(rows io.Reader) (*client.LoadRun, error) {
	file := client.Upload{Name: "<i>.csv", Body: io.MultiReader(strings.NewReader("code,city\n"), rows)}
	return c.api.RunFeed(c.t.Context(), "offices", file, client.FeedRun{})
}

// feedOffices returns the path of the run's page.
func (c *carrier) feedOffices(rows string) string {
	return fmt.Sprint("/console/loads/", get(c.runOfficeFeed(strings.NewReader(rows)))(c.t).ID)
}

func TestConsoleDecidesAHeldRun(t *testing.T) {
	c := newCarrier(t)
	reviewer, viewer := c.signedIn(client.Reviewer), c.signedIn(client.Viewer)
	reviewer.open("/console/feeds").is(http.StatusOK, "No feeds yet")
	c.withOfficeFeed()
	const changed = "1,<i>Dickinson\n2,Williston\n3,Mandan\nx,Rugby\n"
	path := c.feedOffices(changed)

	first := reviewer.follow(reviewer.open("/"), "Run 2 of offices").lacks("<i>").
		is(http.StatusOK, "over the threshold", "city Fargo → <i>Dickinson", "code x is not a number", "They leave out 1 rejected record")
	equal(t, "a reviewer's buttons", first.buttons(), "accept reject")
	for _, page := range []string{path, "/console/feeds", "/console/feeds/offices"} {
		equal(
			t,
			"a viewer's buttons",
			viewer.open(page).is(http.StatusOK, "held").lacks("<i>", "Fargo", "Dickinson", "not a number").buttons(),
			"",
		)
	}
	accept, _ := first.form("accept")
	_, key := viewer.open("/").form("sign-out")
	viewer.post(accept, key).is(http.StatusForbidden)

	second := reviewer.open(c.feedOffices("1,Bismarck\n2,Beulah\n3,Mandan\n"))
	reviewer.follow(reviewer.press(first, "accept").is(http.StatusConflict, "not held"), "See how things stand now").
		is(http.StatusOK, "has taken its place")
	reviewer.press(second, "reject").is(http.StatusOK, "Nothing was applied", "Decided by reviewer")
	reviewer.press(reviewer.open(c.feedOffices(changed)), "accept").is(http.StatusOK, "Its changes are in the tables")
	equal(t, "offices in Williston", c.count(`SELECT count(*) FROM openidl_base.offices WHERE city = 'Williston'`), 1)

	feed := reviewer.follow(reviewer.open("/console/feeds"), "offices").
		is(http.StatusOK, "Run 4, applied: 4 read: 2 applied, 1 unchanged, 0 filtered, 1 rejected")
	equal(t, "bars of runs that are not in the tables", strings.Count(feed.html, `<g class="faded">`), 2)
	if _, err := c.api.RunFeed(
		t.Context(),
		"offices",
		client.Upload{Name: "headless.csv", Body: strings.NewReader("7,Linton\n")},
		client.FeedRun{},
	); err == nil {
		t.Fatal("a file with no header was loaded")
	}
	contains(t, reviewer.open("/console/loads/5").is(http.StatusOK, "It failed").html, `class="notice bad prose"`)
	viewer.open("/console/loads/5").is(http.StatusOK, "It failed").lacks("Linton", `class="notice bad prose"`)
	for _, missing := range []string{"loads/99", "loads/x", "feeds/none", "templates/none"} {
		reviewer.open("/console/" + missing).is(http.StatusNotFound)
	}
}

func TestConsoleLeadsFromAResultToItsLoads(t *testing.T) {
	c := newCarrier(t).withOfficeFeed()
	get(hds.Expose(t.Context(), c.db.AdminURL, c.db.Setup(), hds.ExposeRequest{Tables: []string{"offices"}}))(t)
	v := c.signedIn(client.Reviewer)
	v.press(v.open(c.feedOffices("1,Fargo\n2,Minot\n3,Mandan\n"+strings.Repeat("x,Nowhere\n", 51))), "accept")

	held := v.heldPage(newCall("q1", "SELECT city FROM offices")).
		is(http.StatusOK, "This result is partial: 51 records rejected on loading")
	rejects := v.follow(held, "51 open rejects in run 2 of offices").is(http.StatusOK, "Results count the 51 still open as missing")
	equal(t, "rejects on the second page", strings.Count(v.follow(rejects, "Next page").html, "<td>open</td>"), 1)

	c.pass("q1", messages.StateHeld, messages.ActionSend)
	c.feedOffices("1,Fargo\n2,Minot\n3,Medora\n")
	get(c.api.Decide(t.Context(), "q1", client.ActionRecheck, client.Decision{}))(t)
	v.open("/console/calls/q1").is(http.StatusOK, "the figures would now differ")
}

func TestConsoleShowsWhoHasAnswered(t *testing.T) {
	c := newCarrier(t).withStormCatalog()
	v := c.signedIn(client.Viewer)
	v.open("/console/templates").is(http.StatusOK, "No templates have been issued")
	get(c.makeRequest(`{name: hail, period: 2024-09, due: 2024-10-15, elements: [claims], recipients: [
		{name: east, identifiers: {state: [ND], zip: [58102]}}, {name: west, identifiers: {state: [ND], zip: [58801, 58802]}}]}`))(t)
	c.answerRequest("hail", "east", "73519")
	list := v.open("/console/templates").is(http.StatusOK, "hail", "1 of 2 answered in full", "1 overdue")
	v.follow(list, "hail").is(http.StatusOK, "answered 1 value hail-east.csv", "waiting overdue").lacks("73519")

	c.answerRequest("hail", "west", "x", "1")
	reviewer := c.signedIn(client.Reviewer)
	reviewer.follow(reviewer.open("/console/templates/hail"), "1&nbsp;rejected").
		is(http.StatusOK, "zip=58801", "sends the whole sheet again")
}
