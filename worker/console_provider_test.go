package worker_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/oidc"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/model"
)

// callbackURL is the console's address behind a proxy. Nothing listens there: a test takes the provider's redirect to the worker itself.
const callbackURL = "https://review.example.com" + model.ConsoleCallbackPath

// staff is the provider's directory: each person's groups.
type staff map[string][]string

func (s staff) GetUserByID(id string) *storage.User {
	return &storage.User{ID: id, Username: id, Password: "secret", Email: id + "@example.com", EmailVerified: id != "unverified"}
}

func (s staff) GetUserByUsername(name string) *storage.User { return s.GetUserByID(name) }
func (staff) ExampleClientID() string                       { return "datacall" }

// directory adds groups to what the provider's UserInfo says.
type directory struct {
	*storage.Storage
	staff staff
}

func (d directory) SetUserinfoFromToken(ctx context.Context, info *oidc.UserInfo, token, subject, origin string) error {
	err := d.Storage.SetUserinfoFromToken(ctx, info, token, subject, origin)
	info.AppendClaims("groups", d.staff[subject])
	info.AppendClaims("email_verified", bool(info.EmailVerified))
	return err
}

// newProvider runs ZITADEL's OpenID provider on loopback.
func newProvider(t *testing.T, callbackURL string, people staff) (*httptest.Server, option) {
	server := httptest.NewUnstartedServer(nil)
	issuer := "http://" + server.Listener.Addr().String() + "/"
	clients := map[string]*storage.Client{"datacall": storage.WebClient("datacall", "client-secret", callbackURL)}
	routes := http.NewServeMux()
	routes.Handle("/", exampleop.SetupServer(issuer, directory{storage.NewStorageWithClients(people, clients), people}, nil, false))
	// A browser asks for this, and reports an error if there is none.
	routes.HandleFunc("/favicon.ico", func(http.ResponseWriter, *http.Request) {})
	server.Config.Handler = routes
	server.Start()
	t.Cleanup(server.Close)
	return server, func(config *worker.Config) {
		settings := &config.OIDC
		settings.Issuer, settings.RedirectURL = issuer, callbackURL
		settings.ClientID, settings.ClientSecret = "datacall", "client-secret"
		settings.Viewers, settings.Reviewers = []string{"everyone"}, []string{"compliance"}
	}
}

// visitProvider signs in there. It returns where the provider sends the browser back to, and the cookie that the browser then has.
func (c *carrier) visitProvider(provider *httptest.Server, name, next string) (callback, cookie string) {
	console := c.stoppingVisitor()
	begun := console.open(client.ConsoleSignInPath + "/provider?next=" + url.QueryEscape(next)).is(http.StatusSeeOther)
	contains(c.t, begun.header.Get("Location"), "code_challenge_method=S256", "nonce=")
	contains(c.t, begun.header.Get("Set-Cookie"), "HttpOnly", "Secure")

	there := c.stoppingVisitor()
	there.carrier = &carrier{t: c.t, url: provider.URL}
	location := func(s *screen) string { return get(url.Parse(s.header.Get("Location")))(c.t).RequestURI() }
	login := there.open(location(there.open(location(begun))))
	form := url.Values{"id": {login.find(`name="id" value="([^"]*)"`)[1]}, "username": {name}, "password": {"secret"}}
	back := there.open(location(there.post("/login/username", form)))
	return location(back), cookieOf(begun)
}

func (c *carrier) stoppingVisitor() *visitor {
	v := c.newVisitor()
	v.http.Jar = nil
	v.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return v
}

// cookieOf is the last cookie that an answer sets.
func cookieOf(s *screen) string {
	cookies := s.header.Values("Set-Cookie")
	cookie, _, _ := strings.Cut(cookies[len(cookies)-1], ";")
	return cookie
}

func TestConsoleSignsPeopleInThroughTheirProvider(t *testing.T) {
	provider, useIt := newProvider(t, callbackURL, staff{
		"ann": {"everyone", "compliance"}, "bob": {"everyone"}, "eve": {"sales"}, "unverified": {"compliance"},
	})
	c := newCarrier(t, useIt)
	c.publish(newCall("q1", "SELECT 1"))
	c.await("q1", messages.StateOffered)
	v := c.stoppingVisitor()
	v.open(client.ConsoleSignInPath).is(http.StatusOK, "Sign in with your company account")
	comeBack := func(callback, cookie string) *screen { return v.ask(http.MethodGet, callback, "", "Cookie", cookie) }

	callback, attempt := c.visitProvider(provider, "ann", "/console/calls/q1")
	_, otherAttempt := c.visitProvider(provider, "bob", "")
	comeBack(callback, "").is(http.StatusUnauthorized, "another browser")
	comeBack(callback, otherAttempt).is(http.StatusUnauthorized, "another browser")
	entered := comeBack(callback, attempt).is(http.StatusSeeOther)
	equal(t, "the page after signing in", entered.header.Get("Location"), "/console/calls/q1")
	contains(t, entered.header.Values("Set-Cookie")[1], "HttpOnly", "Secure")
	comeBack(callback, attempt).is(http.StatusUnauthorized, "did not confirm")

	ann := cookieOf(entered)
	path, form := comeBack("/console/calls/q1", ann).is(http.StatusOK, "ann@example.com · reviewer").form("approve")
	v.post(path, form, "Cookie", ann).is(http.StatusSeeOther)
	bob := cookieOf(comeBack(c.visitProvider(provider, "bob", "https://example.com/")))
	comeBack("/console/calls/q1", bob).is(http.StatusOK, "bob@example.com · viewer", "Approved by ann@example.com")
	comeBack(c.visitProvider(provider, "eve", "")).is(http.StatusUnauthorized, "in no group")
	comeBack(c.visitProvider(provider, "unverified", "")).is(http.StatusUnauthorized, "not verified")

	get(c.api.RevokeToken(t.Context(), "Ann@example.com"))(t)
	comeBack("/console/", ann).is(http.StatusSeeOther)
	comeBack("/console/", bob).is(http.StatusOK)

	provider.Close()
	c.start()
	v.open(client.ConsoleSignInPath+"/provider").is(http.StatusServiceUnavailable, "sign in with a token")
	c.signedIn(client.Viewer)
}
