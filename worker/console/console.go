// Package console is the reviewers' web interface, rendered on the server from
// embedded templates.
//
// Like the API, it only translates: it calls the same operations with the same
// [model.Caller], and each of those checks its own caller.
package console

import (
	"context"
	"io"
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

// maxFormBytes is far above the longest form, which has a reason. It does not count a form's files.
const maxFormBytes = 64 << 10

var errNoSuchPage = model.NotFound("there is no such page")

// Front is what the console shares with the API: its wording of errors, and its limits.
type Front interface {
	Explain(error) *model.Error
	Pace(ctx context.Context, secret string) *model.Error
	Recognize(secret string, holder model.Caller)
	BoundBody(http.ResponseWriter, *http.Request) (io.ReadCloser, error)
	Drain(ctx context.Context, w io.Writer, query func(context.Context, io.Writer) error) error
}

// Config is what the console shows.
type Config struct {
	Front  Front
	Tokens *tokens.Store
	// Provider is nil where people sign in only with tokens.
	Provider *tokens.Provider
	Calls    *calls.Service
	Loads    *loads.Service
	Feeds    *feeds.Service
	Elements *elements.Service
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
	if c.Provider != nil {
		routes.Handle("GET "+model.ConsoleSignInPath+"/provider", c.public(c.goToProvider))
		routes.Handle("GET "+model.ConsoleCallbackPath, c.public(c.returnFromProvider))
	}
	for pattern, handle := range c.privateRoutes() {
		routes.Handle(pattern, c.private(handle))
	}

	sameOrigin := http.NewCrossOriginProtection()
	sameOrigin.SetDenyHandler(c.public(func(*visit) error { return errForeignForm }))
	mux.Handle(root, withSafeHeaders(sameOrigin.Handler(routes)))
	mux.Handle("GET /{$}", http.RedirectHandler(root, http.StatusSeeOther))
	return nil
}

func (c *console) privateRoutes() map[string]handler {
	return map[string]handler{
		"POST /console/sign-out": c.signOut,
		"GET /console/{$}":       c.showInbox,
		"POST /console/refresh":  c.refreshCalls,

		"GET /console/calls":                       c.showAllCalls,
		"GET /console/calls/{id}":                  c.showCall,
		"GET /console/calls/{id}/stamp":            c.showStamp,
		"GET /console/calls/{id}/result.xlsx":      c.downloadResult,
		"GET /console/calls/{id}/total.xlsx":       c.downloadTotal,
		"GET /console/calls/{id}/differences.xlsx": c.downloadDiff,
		"GET /console/calls/{id}/figure":           c.showFigure,
		"GET /console/calls/{id}/figure.xlsx":      c.downloadFigure,
		"POST /console/calls/{id}/{action}":        c.decide,

		"GET /console/filing":                    c.showNewFiling,
		"POST /console/filing/open":              c.openFiling,
		"GET /console/calls/{id}/draft":          c.downloadDraft,
		"GET /console/calls/{id}/files/{digest}": c.downloadKept,
		"GET /console/calls/{id}/export.zip":     c.downloadExport,
		"POST /console/calls/{id}/file":          c.file,
		"POST /console/calls/{id}/receipt":       c.recordReceipt,

		"GET /console/feeds":                    c.showFeeds,
		"GET /console/feeds/{name}":             c.showFeed,
		"POST /console/feeds/{name}/upload":     c.uploadToFeed,
		"GET /console/loads/{run}":              c.showLoad,
		"GET /console/loads/{run}/rejects.xlsx": c.downloadRejects,
		"GET /console/loads/{run}/changes.xlsx": c.downloadChanges,
		"POST /console/loads/{run}/upload":      c.uploadCorrections,
		"POST /console/loads/{run}/{action}":    c.decideLoad,

		"GET /console/templates":                                  c.showRequests,
		"GET /console/templates/{name}":                           c.showRequest,
		"GET /console/templates/{name}/{recipient}":               c.showAnswer,
		"GET /console/templates/{name}/{recipient}/template.xlsx": c.downloadTemplate,
		"POST /console/templates/{name}/{recipient}/upload":       c.uploadAnswer,

		root: func(*visit) error { return errNoSuchPage },
	}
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
