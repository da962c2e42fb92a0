package worker_test

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
)

func TestConsoleSessionSpansWorkersAndEndsWithItsToken(t *testing.T) {
	c := newCarrier(t)
	reviewer := c.signedIn(client.Reviewer)
	c.publish(newCall("q1", "SELECT 1"))
	c.await("q1", messages.StateOffered)
	offered := reviewer.open("/console/calls/q1")

	c.start() // The cookie and the form of one worker now go to another.
	reviewer.press(offered, "like").is(http.StatusOK, "Liked by reviewer")

	get(c.api.RevokeToken(t.Context(), "reviewer"))(t)
	reviewer.press(offered, "approve").is(http.StatusUnauthorized, "nothing was done")
	get(c.api.CreateToken(t.Context(), client.Caller{Name: "reviewer", Role: client.Reviewer}))(t)
	equal(t, "the page after revocation", reviewer.open("/console/calls/q1").url.Path, client.ConsoleSignInPath)
	c.await("q1", messages.StateOffered)

	viewer := c.signedIn(client.Viewer)
	c.count(`WITH aged AS (UPDATE datacall.sessions SET expires_at = now() RETURNING 1) SELECT count(*) FROM aged`)
	equal(t, "the page after expiry", viewer.open("/").url.Path, client.ConsoleSignInPath)
}

func TestConsoleSignIn(t *testing.T) {
	c := newCarrier(t)
	v := c.newVisitor()
	asked := v.open("/console/calls?state=held").is(http.StatusOK, "Your token")
	contains(t, asked.header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
	equal(t, "caching", asked.header.Get("Cache-Control"), "no-store")

	path, form := asked.form("sign-in")
	form.Set("token", "dc_wrong")
	v.post(path, form).is(http.StatusUnauthorized, "unknown").lacks("dc_wrong")
	form.Set("token", c.config.Token)
	inside := v.post(path, form).is(http.StatusOK, "All calls").lacks(c.config.Token)
	equal(t, "the page after signing in", inside.url.RequestURI(), "/console/calls?state=held")

	cookie := v.http.Jar.Cookies(inside.url)[0]
	inside.lacks(cookie.Value)
	c.newVisitor().post(path, url.Values{"token": {cookie.Value}}).is(http.StatusUnauthorized)
	v.ask(http.MethodGet, "/v1/calls", "", "Authorization", "Bearer "+cookie.Value, "Cookie", cookie.String()).is(http.StatusUnauthorized)
	v.press(inside, "sign-out")
	equal(t, "the page with the old cookie", v.ask(http.MethodGet, "/console/", "", "Cookie", cookie.String()).url.Path, path)

	v.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for _, outside := range []string{
		"https://example.com/console/", "//example.com/", `/console/../\example.com`, "/console/../metrics", "//console/x",
	} {
		form.Set("next", outside)
		equal(t, "the page after next="+outside, v.post(path, form).header.Get("Location"), "/console/")
	}
	proxied := v.post(path, form, "Origin", "https://review.example.com", "Sec-Fetch-Site", "same-origin")
	contains(t, proxied.header.Get("Set-Cookie"), "HttpOnly", "Secure", "SameSite=Lax", "Path=/console/")
}

func TestConsoleLinkSignsInOnce(t *testing.T) {
	c := newCarrier(t)
	api := c.as("auditor", client.Viewer)
	newTicket := func() string {
		address, ticket, _ := strings.Cut(get(api.ConsoleLink(t.Context()))(t).URL, "#")
		equal(t, "what a server sees of the link", address, c.url+client.ConsoleSignInPath)
		return ticket
	}
	use := func(ticket string) *screen {
		return c.newVisitor().post(client.ConsoleSignInPath, url.Values{"token": {ticket}})
	}
	ticket := newTicket()
	asCookie := c.newVisitor().ask(http.MethodGet, "/console/", "", "Cookie", "datacall_acme="+ticket)
	equal(t, "the page with a ticket for a cookie", asCookie.url.Path, client.ConsoleSignInPath)
	use(ticket).is(http.StatusOK, "auditor · viewer")
	use(ticket).is(http.StatusUnauthorized, "used up")

	ticket = newTicket()
	c.count(`WITH aged AS (UPDATE datacall.sessions SET expires_at = now() RETURNING 1) SELECT count(*) FROM aged`)
	use(ticket).is(http.StatusUnauthorized)
	equal(t, "expired sessions kept", c.count(`SELECT count(*) FROM datacall.sessions`), 0)

	ticket = newTicket()
	get(c.api.RevokeToken(t.Context(), "auditor"))(t)
	use(ticket).is(http.StatusUnauthorized)
}

func TestConsoleRefusesFormsFromElsewhere(t *testing.T) {
	c := newCarrier(t)
	reviewer, viewer := c.signedIn(client.Reviewer), c.signedIn(client.Viewer)
	c.publish(newCall("q1", "SELECT 1"))
	c.await("q1", messages.StateOffered)
	path, form := reviewer.open("/console/calls/q1").form("approve")

	reviewer.post(path, form, "Sec-Fetch-Site", "cross-site").is(http.StatusForbidden)
	reviewer.post(path, form, "Sec-Fetch-Site", "same-site").is(http.StatusForbidden)
	reviewer.post(path, form, "Origin", "https://example.com").is(http.StatusForbidden)
	c.newVisitor().
		post(client.ConsoleSignInPath, url.Values{"token": {c.config.Token}}, "Sec-Fetch-Site", "cross-site").
		is(http.StatusForbidden)
	reviewer.open(path + "?" + form.Encode()).is(http.StatusNotFound)

	_, viewers := viewer.open("/").form("sign-out")
	for _, key := range []string{"", viewers.Get("key")} {
		form.Set("key", key)
		reviewer.post(path, form).is(http.StatusForbidden, "did not come from a page of this session")
	}
	viewer.post(path, form).is(http.StatusForbidden, "needs the reviewer role")
	equal(t, "the state", get(c.api.Call(t.Context(), "q1", 0))(t).State, messages.StateOffered)
}

func TestConsoleStaysInServiceWithoutTheBroker(t *testing.T) {
	c := newCarrier(t)
	must(t, c.broker.Stop())
	eventually(t, func() error {
		if status, _ := c.fetch("/readyz"); status == http.StatusOK {
			return errors.New("the worker has not missed the broker")
		}
		return nil
	})
	status, _ := c.fetch("/readyz/api")
	equal(t, "the load balancer's probe", status, http.StatusOK)
	c.signedIn(client.Viewer)
}
