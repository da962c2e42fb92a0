package console

import (
	"crypto/subtle"
	"errors"
	"net/http"
	"path"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

var (
	errForeignForm  = model.Forbidden("this form did not come from a page of this session")
	errSessionEnded = model.Unauthenticated("your session has ended, so nothing was done. Sign in to go back to the page")
)

// cookieName has the carrier in it, since browsers share cookies between the ports of a host.
func (c *console) cookieName() string { return "datacall_" + c.Calls.Org() }

// setCookie gives no lifetime, so that closing the browser signs out. An empty session removes the cookie.
func (c *console) setCookie(v *visit, session string) {
	cookie := &http.Cookie{
		Name: c.cookieName(), Value: session, Path: root, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: c.cameByTLS(v.request),
	}
	if session == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(v.response, cookie)
}

// cameByTLS can tell behind a proxy only by the browser's Origin, or by where the identity provider sends it.
func (c *console) cameByTLS(request *http.Request) bool {
	if request.URL.Path == model.ConsoleCallbackPath && c.Provider.IsSecure() {
		return true
	}
	return request.TLS != nil || strings.HasPrefix(request.Header.Get("Origin"), "https://")
}

// identify fills in the visit's caller, if it has a live session.
func (c *console) identify(v *visit) (known bool, err error) {
	for _, cookie := range v.request.CookiesNamed(c.cookieName()) {
		v.by, err = c.Tokens.Session(v.ctx, cookie.Value)
		if err == nil {
			v.session = cookie.Value
			c.Front.Recognize(v.session, v.by)
			return true, nil
		} else if !isUnauthenticated(err) {
			return false, ledger.Outage(err)
		}
	}
	return false, nil
}

func isUnauthenticated(err error) bool {
	refusal, ok := errors.AsType[*model.Error](err)
	return ok && refusal.Status == http.StatusUnauthorized
}

// formKey proves that a form came from a page of this session. Any worker can
// work it out, and it does not give the session away.
func (v *visit) formKey() string { return string(messages.DigestOf([]byte("form key " + v.session))) }

// private lets in only a session, and only its own forms.
func (c *console) private(handle handler) http.Handler {
	return c.public(func(v *visit) error {
		known, err := c.identify(v)
		reading := v.request.Method == http.MethodGet || v.request.Method == http.MethodHead
		switch {
		case err != nil:
			return err
		case !known && reading:
			return v.redirect(link{path: model.ConsoleSignInPath}.with("next", v.request.URL.RequestURI()).String())
		case !known:
			page := v.formPage().with("version", spell(v.target().Version)).String()
			return c.askToSignIn(v, withinConsole(page), errSessionEnded)
		case !reading && subtle.ConstantTimeCompare([]byte(v.text("key")), []byte(v.formKey())) != 1:
			return errForeignForm
		}
		return handle(v)
	})
}

// next is where to go once signed in.
func (v *visit) next() string { return withinConsole(v.text("next")) }

// withinConsole returns the inbox in place of an address that leaves the console.
func withinConsole(address string) string {
	target, _, _ := strings.Cut(address, "?")
	if target == root || strings.HasPrefix(target, root) && path.Clean(target) == target && !strings.Contains(target, `\`) {
		return address
	}
	return root
}

type signInPage struct {
	Next, Problem string
	// Typed is the reason in a form whose session had ended.
	Typed       string
	HasProvider bool
}

// showSignIn shows its form even to someone who is signed in, since a link may bring another person's ticket.
func (c *console) showSignIn(v *visit) error {
	known, err := c.identify(v)
	if err != nil {
		return err
	}
	if known && v.text("next") != "" {
		// The empty fragment keeps the browser from carrying a link's ticket along.
		return v.redirect(v.next() + "#")
	}
	return render(c, v, frame{Template: "sign-in", Title: "Sign in"}, signInPage{Next: v.next(), HasProvider: c.Provider != nil})
}

func (c *console) askToSignIn(v *visit, next string, cause error) error {
	refusal := c.Front.Explain(cause)
	page := signInPage{Next: next, Problem: sentence(refusal.Detail), Typed: v.typed(), HasProvider: c.Provider != nil}
	return render(c, v, frame{Template: "sign-in", Title: "Sign in", Status: refusal.Status}, page)
}

func (c *console) signIn(v *visit) error {
	if _, err := c.identify(v); err != nil {
		return err
	}
	session, err := c.Tokens.SignIn(v.ctx, v.text("token"))
	if isUnauthenticated(err) {
		return c.askToSignIn(v, v.next(), err)
	} else if err != nil {
		return ledger.Outage(err)
	}
	return c.enter(v, session, v.next())
}

// enter gives the browser its new session, and ends the one that it had.
func (c *console) enter(v *visit, session, next string) error {
	for _, earlier := range v.request.CookiesNamed(c.cookieName()) {
		if err := c.Tokens.SignOut(v.ctx, earlier.Value); err != nil {
			return ledger.Outage(err)
		}
	}
	c.setCookie(v, session)
	return v.redirect(next)
}

func (c *console) signOut(v *visit) error {
	if err := c.Tokens.SignOut(v.ctx, v.session); err != nil {
		return err
	}
	c.setCookie(v, "")
	return v.redirect(model.ConsoleSignInPath)
}
