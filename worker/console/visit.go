package console

import (
	"cmp"
	"context"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/model"
)

// visit is one request, with who made it.
type visit struct {
	ctx      context.Context
	request  *http.Request
	response http.ResponseWriter
	// by and session are empty until a session has been found.
	by      model.Caller
	session string
	// uploads is nil unless the form has files.
	uploads *uploads
	// downloading is true once part of a file has been written.
	downloading bool
}

type handler func(*visit) error

// public shows a handler's error as a page. Once a download has begun it breaks
// the connection instead, so that a part is never taken for the whole.
func (c *console) public(handle handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		v := &visit{ctx: request.Context(), request: request, response: response}
		err := c.admit(v)
		if err == nil {
			err = handle(v)
		}
		if err == nil {
			return
		}
		refusal := c.Front.Explain(err)
		if v.downloading {
			panic(http.ErrAbortHandler)
		}
		c.showRefusal(v, refusal)
	})
}

// admit holds a request to the API's limits, reads its form, and refuses what Postgres cannot take as text.
func (c *console) admit(v *visit) error {
	var session string
	if cookie, err := v.request.Cookie(c.cookieName()); err == nil {
		session = cookie.Value
	}
	if refusal := c.Front.Pace(v.ctx, session); refusal != nil {
		v.response.Header().Set("Retry-After", "1")
		return refusal
	}
	if err := c.readForm(v); err != nil {
		return err
	}
	readable := isText(v.request.URL.Path)
	for name, values := range v.request.Form {
		readable = readable && isText(name+" "+strings.Join(values, " "))
	}
	if !readable {
		v.request.Form, v.request.PostForm = nil, nil
		return errUnreadableForm
	}
	return nil
}

func (c *console) readForm(v *visit) error {
	if hasFiles(v.request) {
		return c.readUpToFiles(v)
	}
	v.request.Body = http.MaxBytesReader(v.response, v.request.Body, maxFormBytes)
	if v.request.ParseForm() != nil {
		return errUnreadableForm
	}
	return nil
}

func isText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// text is a field of the form, or of the query where there is no form.
func (v *visit) text(name string) string {
	if v.request.Method == http.MethodPost {
		return strings.TrimSpace(v.request.PostForm.Get(name))
	}
	return strings.TrimSpace(v.request.Form.Get(name))
}

// number is zero for a field that is missing, or is no count.
func (v *visit) number(name string) int64 {
	number, err := strconv.ParseUint(v.text(name), 10, 31)
	if err != nil {
		return 0
	}
	return int64(number)
}

func (v *visit) redirect(to string) error {
	http.Redirect(v.response, v.request, to, http.StatusSeeOther)
	return nil
}

// lines is a field of several lines. A browser sends each break as two characters, and counts it as one.
func (v *visit) lines(name string) string { return strings.ReplaceAll(v.text(name), "\r\n", "\n") }

// here is the address of the page that was asked for.
func (v *visit) here() string { return v.request.URL.RequestURI() }

// formPage is the page that a form came from, which is one step up from where it is sent.
func (v *visit) formPage() link { return link{path: path.Dir(v.request.URL.EscapedPath())} }

// typed is what a person wrote in a decision's form, so that a refusal does not lose it.
func (v *visit) typed() string {
	if v.request.Method != http.MethodPost {
		return ""
	}
	return cmp.Or(v.lines("reason"), v.lines("note"))
}

// downloadPatience is how long a browser may take nothing before its download is broken off.
const downloadPatience = 10 * time.Minute

// attachment sets its headers at the first write, so that an error before that can still be a page.
type attachment struct {
	visit             *visit
	name, contentType string
}

func (v *visit) attachment(name, contentType string) *attachment {
	return &attachment{v, name, contentType}
}

// workbook is how the console gives rows. In a CSV file, a spreadsheet would take text for a formula.
func (v *visit) workbook(name string) *attachment {
	return v.attachment(name+".xlsx", tabular.XLSX.ContentType())
}

func (a *attachment) Write(data []byte) (int, error) {
	response := a.visit.response
	if !a.visit.downloading {
		a.visit.downloading = true
		response.Header().Set("Content-Type", a.contentType)
		response.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": a.name}))
	}
	// A listener that takes no deadline still writes.
	_ = http.NewResponseController(response).SetWriteDeadline(time.Now().Add(downloadPatience))
	return response.Write(data)
}
