package console

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

//go:embed assets templates
var files embed.FS

// pages holds each file of templates/, joined with those of templates/parts/.
type pages map[string]*template.Template

func parsePages() (pages, error) {
	names, err := fs.Glob(files, "templates/*.html")
	if err != nil {
		return nil, err
	}
	parsed := pages{}
	for _, name := range names {
		page, err := template.New("layout.html").Funcs(templateFunctions).ParseFS(files, "templates/parts/*.html", name)
		if err != nil {
			return nil, err
		}
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = page
	}
	return parsed, nil
}

// frame is what surrounds a page.
type frame struct {
	Template string
	Title    string
	// Section is the entry of the navigation that the page is under.
	Section string
	// Status is 200 if zero.
	Status int
	// Live, if not empty, is where the page fetches itself again every few seconds.
	Live string
	// Watch, if not empty, answers with Stamp for as long as the page is up to date. A live page then fetches itself only once it is not.
	Watch, Stamp string
}

type view[T any] struct {
	frame
	Org     string
	By      model.Caller
	FormKey string
	Page    T
}

// render writes nothing unless the whole page could be made.
func render[T any](c *console, v *visit, f frame, page T) error {
	var body bytes.Buffer
	if err := c.pages[f.Template].Execute(&body, view[T]{f, c.Calls.Org(), v.by, v.formKey(), page}); err != nil {
		return err
	}
	v.response.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.response.WriteHeader(cmp.Or(f.Status, http.StatusOK))
	_, _ = body.WriteTo(v.response) // The browser has gone if this fails.
	return nil
}

type refusalPage struct {
	Detail string
	// Back is the page that a refused form was about, if any.
	Back string
	// Typed is the reason that the form had.
	Typed string
}

func (c *console) showRefusal(v *visit, refusal *model.Error) {
	title, page := "This cannot be shown", refusalPage{Detail: cmp.Or(refusalWordings[refusal.Code], refusal.Detail), Typed: v.typed()}
	if v.request.Method == http.MethodPost {
		title, page.Back = "Nothing was done", v.formPage().String()
		if refusal.Status >= http.StatusInternalServerError {
			// A commit can succeed and its answer be lost.
			title = "This may not have been done"
		}
	}
	if render(c, v, frame{Template: "refusal", Title: title, Status: refusal.Status}, page) != nil {
		http.Error(v.response, refusal.Detail, refusal.Status)
	}
}

func serveAsset(response http.ResponseWriter, request *http.Request) {
	name := request.PathValue("name")
	content, err := files.ReadFile("assets/" + name)
	if err != nil {
		http.NotFound(response, request)
		return
	}
	response.Header().Set("Cache-Control", "no-cache")
	response.Header().Set("ETag", `"`+string(messages.DigestOf(content))+`"`)
	// Windows takes types from its registry, where a script may be text/plain.
	response.Header().Set("Content-Type", assetTypes[path.Ext(name)])
	http.ServeContent(response, request, name, time.Time{}, bytes.NewReader(content))
}

var assetTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
