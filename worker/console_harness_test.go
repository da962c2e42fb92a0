package worker_test

import (
	"html"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/datacall/datacall/worker/client"
)

// visitor uses the console as a browser without scripts does.
type visitor struct {
	*carrier
	http *http.Client
}

// screen is an answer of the console, after redirects.
type screen struct {
	t      *testing.T
	status int
	header http.Header
	url    *url.URL
	html   string
}

func (c *carrier) newVisitor() *visitor {
	return &visitor{c, &http.Client{Jar: get(cookiejar.New(nil))(c.t), Transport: &http.Transport{DisableKeepAlives: true}}}
}

// signedIn returns a visitor who has signed in with a token that is named as its role.
func (c *carrier) signedIn(role client.Role) *visitor {
	v, secret := c.newVisitor(), c.config.Token
	if role != client.Admin {
		secret = get(c.api.CreateToken(c.t.Context(), client.Caller{Name: string(role), Role: role}))(c.t).Secret
	}
	v.post(client.ConsoleSignInPath, url.Values{"token": {secret}}).is(http.StatusOK, "Inbox")
	return v
}

// ask takes headers as a name followed by its value.
func (v *visitor) ask(method, path, body string, headers ...string) *screen {
	v.t.Helper()
	request := get(http.NewRequestWithContext(v.t.Context(), method, v.url+path, strings.NewReader(body)))(v.t)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.http.Do(request)
	must(v.t, err)
	defer response.Body.Close()
	return &screen{v.t, response.StatusCode, response.Header, response.Request.URL, string(get(io.ReadAll(response.Body))(v.t))}
}

func (v *visitor) open(path string) *screen {
	v.t.Helper()
	return v.ask(http.MethodGet, path, "")
}

func (v *visitor) post(path string, form url.Values, headers ...string) *screen {
	v.t.Helper()
	return v.ask(http.MethodPost, path, form.Encode(), headers...)
}

// press submits the form of a screen whose action ends as given.
func (v *visitor) press(s *screen, action string) *screen {
	v.t.Helper()
	return v.post(s.form(action))
}

// follow opens the link of a screen that has this text.
func (v *visitor) follow(s *screen, text string) *screen {
	v.t.Helper()
	target := s.find(`href="([^"]*)"[^>]*>(?:<bdi>)?` + regexp.QuoteMeta(text) + `<`)[1]
	return v.open(get(s.url.Parse(html.UnescapeString(target)))(v.t).RequestURI())
}

func (s *screen) find(pattern string) []string {
	s.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(s.html)
	if match == nil {
		s.t.Fatalf("%s has nothing like %s:\n%.6000s", s.url, pattern, s.text())
	}
	return match
}

func (s *screen) form(action string) (path string, fields url.Values) {
	s.t.Helper()
	form, fields := s.find(`(?s)action="([^"]*/`+action+`)">(.*?)</form>`), url.Values{}
	for _, field := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(form[2], -1) {
		fields.Set(field[1], html.UnescapeString(field[2]))
	}
	return form[1], fields
}

// buttons lists the decisions on offer.
func (s *screen) buttons() string {
	var actions []string
	for _, match := range regexp.MustCompile(`<details class="decision[^"]*" id="(\w+)"`).FindAllStringSubmatch(s.html, -1) {
		actions = append(actions, match[1])
	}
	return strings.Join(actions, " ")
}

// text is what a reader sees, with a space after each cell.
func (s *screen) text() string {
	spaced := strings.NewReplacer("</td>", " ", "</th>", " ", "</dt>", " ").Replace(s.html)
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(spaced, ""))), " ")
}

func (s *screen) is(status int, texts ...string) *screen {
	s.t.Helper()
	if s.status != status {
		s.t.Fatalf("%s answered %d, want %d:\n%.2000s", s.url, s.status, status, s.text())
	}
	contains(s.t, s.text(), texts...)
	return s
}

func (s *screen) lacks(sources ...string) *screen {
	s.t.Helper()
	for _, source := range sources {
		if strings.Contains(s.html, source) {
			s.t.Fatalf("%s has %q", s.url, source)
		}
	}
	return s
}

// formFile is a file that a form is given.
type formFile struct{ field, name, content string }

// upload sends a form as a browser does when it has files: its fields, and then those.
func (v *visitor) upload(path string, fields url.Values, files ...formFile) *screen {
	v.t.Helper()
	var body strings.Builder
	form := multipart.NewWriter(&body)
	for name := range fields {
		must(v.t, form.WriteField(name, fields.Get(name)))
	}
	for _, file := range files {
		get(io.WriteString(get(form.CreateFormFile(file.field, file.name))(v.t), file.content))(v.t)
	}
	must(v.t, form.Close())
	return v.ask(http.MethodPost, path, body.String(), "Content-Type", form.FormDataContentType())
}

// fill submits a screen's form with more fields, each a name followed by its value.
func (v *visitor) fill(s *screen, action string, more ...string) *screen {
	v.t.Helper()
	path, fields := s.form(action)
	for i := 0; i < len(more); i += 2 {
		fields.Set(more[i], more[i+1])
	}
	return v.post(path, fields)
}

// attach submits a screen's form with its one file.
func (v *visitor) attach(s *screen, name, content string) *screen {
	v.t.Helper()
	path, fields := s.form("upload")
	return v.upload(path, fields, formFile{"file", name, content})
}

// sheet is the first sheet of a downloaded workbook.
func (s *screen) sheet() [][]string {
	s.t.Helper()
	book := get(excelize.OpenReader(strings.NewReader(s.is(http.StatusOK).html)))(s.t)
	return get(book.GetRows(book.GetSheetName(0)))(s.t)
}
