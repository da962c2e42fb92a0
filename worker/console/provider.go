package console

import (
	"net/http"
	"net/url"
	"time"

	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
	"github.com/datacall/datacall/worker/tokens"
)

// attemptLife is how long a person may take at the identity provider.
const attemptLife = 15 * time.Minute

// attemptCookie carries a sign-in while the browser is at the provider, so that any worker can finish it.
func (c *console) attemptCookie(value string, seconds int) *http.Cookie {
	return &http.Cookie{
		Name: c.cookieName() + ".attempt", Value: value, Path: model.ConsoleCallbackPath, MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: c.Provider.IsSecure(),
	}
}

func (c *console) goToProvider(v *visit) error {
	address, attempt, err := c.Provider.Begin(v.ctx)
	if err != nil {
		return c.askToSignIn(v, v.next(), err)
	}
	kept := url.Values{"state": {attempt.State}, "nonce": {attempt.Nonce}, "verifier": {attempt.Verifier}, "next": {v.next()}}
	http.SetCookie(v.response, c.attemptCookie(kept.Encode(), int(attemptLife.Seconds())))
	return v.redirect(address)
}

func (c *console) returnFromProvider(v *visit) error {
	var kept url.Values
	if cookie, err := v.request.Cookie(c.attemptCookie("", 0).Name); err == nil {
		kept, _ = url.ParseQuery(cookie.Value) // A damaged one matches no state.
	}
	http.SetCookie(v.response, c.attemptCookie("", -1))
	next := withinConsole(kept.Get("next"))
	if v.text("error") != "" {
		return c.askToSignIn(v, next, model.Unauthenticated("the identity provider did not sign you in"))
	}
	attempt := tokens.Attempt{State: kept.Get("state"), Nonce: kept.Get("nonce"), Verifier: kept.Get("verifier")}
	person, err := c.Provider.Finish(v.ctx, attempt, v.text("state"), v.text("code"))
	if err != nil {
		return c.askToSignIn(v, next, err)
	}
	session, err := c.Tokens.SignInPerson(v.ctx, person)
	if err != nil {
		return c.askToSignIn(v, next, ledger.Outage(err))
	}
	return c.enter(v, session, next)
}
