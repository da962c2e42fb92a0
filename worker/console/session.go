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

var errForeignForm = model.Forbidden("this form did not come from a page of this session")

// cookieName has the carrier in it, since browsers share cookies between the ports of a host.
func (c *console) cookieName() string { return "datacall_" + c.Calls.Org() }

// setCookie gives no lifetime, so that closing the browser signs out. An empty session removes the cookie.
func (c *console) setCookie(v *visit, session string) {
	cookie := &http.Cookie{
		Name: c.cookieName(), Value: session, Path: root, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		// Behind a proxy, only the browser's Origin says that it came by TLS.
		Secure: v.request.TLS != nil || strings.HasPrefix(v.request.Header.Get("Origin"), "https://"),
	}
	if session == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(v.response, cookie)
}

// identify fills in the visit's caller, if it has a live session.
func (c *console) identify(v *visit) (known bool, err error) {
	for _, cookie := range v.request.CookiesNamed(c.cookieName()) {
		v.by, err = c.Tokens.Session(v.ctx, cookie.Value)
		if err == nil {
			v.session = cookie.Value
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
			return c.askForToken(v, "Your session has ended, so nothing was done. Sign in and review it again.")
		case !reading && subtle.ConstantTimeCompare([]byte(v.text("key")), []byte(v.formKey())) != 1:
			return errForeignForm
		}
		return handle(v)
	})
}

// next is where to go once signed in. It never leaves the console.
func (v *visit) next() string {
	next := v.text("next")
	target, _, _ := strings.Cut(next, "?")
	if target == root || strings.HasPrefix(target, root) && path.Clean(target) == target && !strings.Contains(target, `\`) {
		return next
	}
	return root
}

type signInPage struct{ Next, Problem string }

func (c *console) showSignIn(v *visit) error {
	if known, err := c.identify(v); err != nil {
		return err
	} else if known {
		// The empty fragment keeps the browser from carrying a link's ticket along.
		return v.redirect(v.next() + "#")
	}
	return render(c, v, frame{Template: "sign-in", Title: "Sign in"}, signInPage{Next: v.next()})
}

func (c *console) askForToken(v *visit, problem string) error {
	return render(c, v, frame{Template: "sign-in", Title: "Sign in", Status: http.StatusUnauthorized}, signInPage{v.next(), problem})
}

func (c *console) signIn(v *visit) error {
	session, err := c.Tokens.SignIn(v.ctx, v.text("token"))
	if isUnauthenticated(err) {
		return c.askForToken(v, sentence(err.Error()))
	} else if err != nil {
		return ledger.Outage(err)
	}
	c.setCookie(v, session)
	return v.redirect(v.next())
}

func (c *console) signOut(v *visit) error {
	if err := c.Tokens.SignOut(v.ctx, v.session); err != nil {
		return err
	}
	c.setCookie(v, "")
	return v.redirect(model.ConsoleSignInPath)
}
