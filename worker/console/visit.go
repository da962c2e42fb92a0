package console

import (
	"context"
	"mime"
	"net/http"
	"strconv"
	"strings"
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
	// downloading is true once part of a file has been written.
	downloading bool
}

type handler func(*visit) error

// public shows a handler's error as a page. Once a download has begun it breaks
// the connection instead, so that a part is never taken for the whole.
func (c *console) public(handle handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		v := &visit{ctx: request.Context(), request: request, response: response}
		err := v.parse()
		if err == nil {
			err = handle(v)
		}
		if err == nil {
			return
		}
		refusal := c.Explain(err)
		if v.downloading {
			panic(http.ErrAbortHandler)
		}
		c.showRefusal(v, refusal)
	})
}

// parse refuses what Postgres cannot take as text.
func (v *visit) parse() error {
	readable := v.request.ParseForm() == nil && isText(v.request.URL.Path)
	for _, values := range v.request.Form {
		readable = readable && isText(strings.Join(values, " "))
	}
	if !readable {
		return model.Invalid("the address or the form cannot be read")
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

// download sets its headers at the first write, so that an error before that can still be a page.
type download struct {
	*visit
	name   string
	format tabular.Format
}

func (d *download) Write(data []byte) (int, error) {
	if !d.downloading {
		d.downloading = true
		header := d.response.Header()
		header.Set("Content-Type", d.format.ContentType())
		header.Set(
			"Content-Disposition",
			mime.FormatMediaType("attachment", map[string]string{"filename": d.name + "." + string(d.format)}),
		)
	}
	return d.response.Write(data)
}
