// Package console is the reviewers' web interface, rendered on the server from
// embedded templates.
//
// Like the API, it only translates: it calls the same operations with the same
// [model.Caller], and each of those checks its own caller.
package console

import (
	"net/http"

	"github.com/datacall/datacall/worker/calls"
	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/feeds"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
	"github.com/datacall/datacall/worker/tokens"
)

// root starts every path of the console.
const root = "/console/"

// contentPolicy allows the console's own files, and no inline script or style.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// maxFormBytes is far above the longest form, which has a reason.
const maxFormBytes = 64 << 10

var errNoSuchPage = model.NotFound("there is no such page")

// Config is what the console shows.
type Config struct {
	Tokens   *tokens.Store
	Calls    *calls.Service
	Loads    *loads.Service
	Feeds    *feeds.Service
	Elements *elements.Service
	// Explain turns an error into what a caller may be told.
	Explain func(error) *model.Error
}

type console struct {
	Config
	pages pages
}

// Mount serves the console under /console/, and sends / there.
func Mount(mux *http.ServeMux, config Config) error {
	pages, err := parsePages()
	if err != nil {
		return err
	}
	c, routes := &console{Config: config, pages: pages}, http.NewServeMux()
	routes.HandleFunc("GET /console/assets/{name}", serveAsset)
	routes.Handle("GET "+model.ConsoleSignInPath, c.public(c.showSignIn))
	routes.Handle("POST "+model.ConsoleSignInPath, c.public(c.signIn))
	for pattern, handle := range map[string]handler{
		"POST /console/sign-out":              c.signOut,
		"GET /console/{$}":                    c.showInbox,
		"GET /console/calls":                  c.showAllCalls,
		"POST /console/refresh":               c.refreshCalls,
		"GET /console/calls/{id}":             c.showCall,
		"GET /console/calls/{id}/result.xlsx": c.downloadResult,
		"POST /console/calls/{id}/{action}":   c.decide,
		"GET /console/feeds":                  c.showFeeds,
		"GET /console/feeds/{name}":           c.showFeed,
		"GET /console/loads/{run}":            c.showLoad,
		"POST /console/loads/{run}/{action}":  c.decideLoad,
		"GET /console/templates":              c.showRequests,
		"GET /console/templates/{name}":       c.showRequest,
		root:                                  func(*visit) error { return errNoSuchPage },
	} {
		routes.Handle(pattern, c.private(handle))
	}

	sameOrigin := http.NewCrossOriginProtection()
	sameOrigin.SetDenyHandler(c.public(func(*visit) error { return errForeignForm }))
	mux.Handle(root, withSafeHeaders(http.MaxBytesHandler(sameOrigin.Handler(routes), maxFormBytes)))
	mux.Handle("GET /{$}", http.RedirectHandler(root, http.StatusSeeOther))
	return nil
}

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		header := response.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		// Held rows must not outlive the session in a browser's or a proxy's cache.
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(response, request)
	})
}
