//go:build browser

package worker_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/model"
)

// browser is headless Chromium. An error in its console, which is where a
// breach of the content policy shows, fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser signs in by the link that `dev` and `console` print.
func newBrowser(t *testing.T, api *client.Client) *browser {
	options := append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(get(exec.LookPath("chromium"))(t)),
		chromedp.DisableGPU,
		chromedp.Flag(
			"disable-component-update",
			true,
		),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.WSURLReadTimeout(patience),
	)
	ctx, stop := context.WithTimeout(context.Background(), 5*patience)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	console, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range console {
			if err == nil && (message.Type == "error" || message.Type == chromedp.ConsoleException) {
				t.Errorf("the browser's console: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		stop()
		<-read
	})
	b := &browser{t, ctx}
	b.do(chromedp.Navigate(get(api.ConsoleLink(t.Context()))(t).URL))
	b.see("Calls that wait for a person")
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *browser, script string) T {
	b.t.Helper()
	return get(chromedp.Run(b.ctx, chromedp.Evaluate[T](script)))(b.t)
}

// see waits until a loaded page shows this text.
func (b *browser) see(want string) {
	b.t.Helper()
	eventually(b.t, func() error {
		text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.readyState == "complete" ? document.body.innerText : ""`))
		if err == nil && !strings.Contains(text, want) {
			err = fmt.Errorf("%q is not in:\n%.3000s", want, text)
		}
		return err
	})
}

// choose tabs to the control with this text, and presses Enter.
func (b *browser) choose(text string) {
	b.t.Helper()
	eventually(b.t, func() error {
		b.do(chromedp.KeyEvent(kb.Tab))
		if evaluate[string](b, `document.activeElement.innerText`) != text {
			return fmt.Errorf("the Tab key does not reach %q", text)
		}
		return nil
	})
	b.do(chromedp.KeyEvent(kb.Enter))
}

func (b *browser) fitsAPhone() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(360, 740))
	equal(
		b.t,
		"what sticks out at phone width",
		evaluate[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`),
		0,
	)
	const hidden = `[...document.querySelectorAll(".stacked td, .list td")].filter((td) => td.getBoundingClientRect().right > 360).length`
	equal(b.t, "reasons and statuses out of view at phone width", evaluate[int](b, hidden), 0)
	b.do(chromedp.EmulateViewport(1280, 800))
}

func TestBrowserTakesACallThroughByKeyboard(t *testing.T) {
	c := newCarrier(t)
	const attack = `<img src=x onerror="document.title='ran'">`
	call := newCall(
		"q1",
		"SELECT count(*) AS policies, '"+strings.ReplaceAll(
			attack,
			"'",
			"''",
		)+"' AS "+strings.Repeat(
			"wide_",
			12,
		)+" FROM personal_auto_policy",
	)
	call.Purpose, call.Requester = attack, strings.Repeat("Department", 15)
	c.publish(call)
	c.awaitCall("q1", func(call *client.Call) bool { return call.Rehearsal != nil })

	b := newBrowser(t, c.as("reviewer", client.Reviewer))
	equal(t, "the address after signing in", evaluate[string](b, `location.href`), c.url+"/console/")
	equal(t, "what a script can read", evaluate[string](b, `document.cookie + localStorage.length + sessionStorage.length`), "00")
	b.fitsAPhone()
	b.choose("report")
	b.see(attack)
	b.see("no problem found")
	b.fitsAPhone()

	// The lock keeps the run going until the page has been seen to wait for it.
	lock := localtest.Connect(t, c.db.AdminURL)
	get(lock.Exec(t.Context(), `BEGIN; LOCK openidl_base.personal_auto_policy`))(t)
	b.choose("Approve…")
	b.choose("Approve and run")
	b.see("The SQL is running")
	get(lock.Exec(t.Context(), `ROLLBACK`))(t)
	b.see("Rows 1 to 1 of 1")
	b.fitsAPhone()
	equal(t, "images from outside", evaluate[int](b, `document.querySelectorAll("main img").length`), 0)

	b.choose("Send…")
	b.see("cannot be recalled")
	b.choose("Send this result")
	b.see("The result was sent")
	c.receive("q1")
	b.see("may not use it until you release it")
	b.choose("Release…")
	b.choose("Release this result")
	b.see("Released by reviewer")

	b.choose("Sign out")
	b.see("Your token")
	b.fitsAPhone()
	b.do(chromedp.SendKeys(chromedp.CSS("#token"), c.config.Token+kb.Enter))
	b.see("Nothing needs a decision")
}

func TestBrowserFollowsAFeedAndAcceptsItsRun(t *testing.T) {
	c := newCarrier(t).withOfficeFeed()
	b := newBrowser(t, c.as("reviewer", client.Reviewer))
	b.choose("Feeds")
	b.see("Latest runs and loads")
	b.fitsAPhone()
	b.choose("offices")
	b.see("Records in each run")

	// The upload stays open, so the run goes on until the page has shown it.
	rows, upload := io.Pipe()
	defer upload.Close()
	ran := make(chan error, 1)
	go func() {
		_, err := c.runOfficeFeed(rows)
		ran <- err
	}()
	for code := range 20_000 {
		get(fmt.Fprintf(upload, "%d,Town %[1]d\n", code))(t)
	}
	b.see("records read so far")
	must(t, errors.Join(upload.Close(), <-ran))
	b.see("waits to be accepted or rejected")
	b.fitsAPhone()
	equal(
		t,
		"the tallest bar's height",
		evaluate[int](b, `Math.round(document.querySelector(".chart g:last-child").getBoundingClientRect().height)`),
		140,
	)

	b.choose("Run 2")
	b.see("Your decision")
	b.fitsAPhone()
	b.choose("Accept…")
	b.choose("Accept this run")
	b.see("Its changes are in the tables")
	equal(t, "offices", c.count(`SELECT count(*) FROM openidl_base.offices`), 20_000)
}

func TestBrowserShowsTemplatesOnAPhone(t *testing.T) {
	c := newCarrier(t).withStormCatalog()
	long := strings.Repeat("gulf_coast", 6)
	get(
		c.makeRequest(
			"{name: hail, period: 2024, due: 2025-01-31, elements: claims, identifiers: {state: ND, zip: 1}, recipients: " +
				"[{name: " + long + "}]}",
		),
	)(
		t,
	)
	c.answerRequest("hail", long, "1")
	b := newBrowser(t, c.as(long, client.Viewer))
	b.choose("Templates")
	b.see("who has answered")
	b.fitsAPhone()
	b.do(chromedp.EmulateViewport(360, 740))
	b.see("1 of 1 answered in full")
	b.see("Due 2025-01-31")
	b.choose("hail")
	b.see("Collected under a minute ago")
	b.fitsAPhone()
}

func TestBrowserKeepsAReasonAndSaysWhenAPageIsOutOfDate(t *testing.T) {
	c := newCarrier(t)
	c.publish(newCall("q1", "SELECT 1"))
	c.awaitCall("q1", isRehearsed)
	b := newBrowser(t, c.as("ann", client.Reviewer))
	b.choose("report")
	b.see("Your decision")
	b.choose("Decline…")
	b.do(chromedp.SendKeys(chromedp.CSS("#decline textarea"), "Too broad"))
	get(c.api.Decide(t.Context(), "q1", messages.ActionLike, client.Decision{}))(t)
	b.see("Something has changed since this page was shown")

	c.exec(`DELETE FROM datacall.sessions`)
	b.see("Your session has ended")
	b.choose("Sign in again")
	b.see("Your token")
	b.do(chromedp.SendKeys(chromedp.CSS("#token"), c.config.Token+kb.Enter))
	b.see("Liked by admin")
	equal(t, "the reason", evaluate[string](b, `document.querySelector("#decline[open] textarea").value`), "Too broad")
	b.choose("Decline this call")
	b.see("Declined by admin")
	equal(t, "drafts that are left", evaluate[int](b, `sessionStorage.length`), 0)

	b.do(chromedp.Navigate(get(c.as("bob", client.Viewer).ConsoleLink(t.Context()))(t).URL))
	b.see("bob · viewer")
}

// pick chooses a file for a form's field.
func (b *browser) pick(file formFile) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), file.name)
	must(b.t, os.WriteFile(path, []byte(file.content), 0o600))
	b.do(chromedp.SetUploadFiles(chromedp.CSS("input[name="+file.field+"]"), []string{path}))
}

func TestBrowserFilesAndUploads(t *testing.T) {
	c := newCarrier(t).withOfficeFeed()
	c.exec(twoStates)
	b := newBrowser(t, c.api)
	b.choose("Open a filing")
	b.see("came as a letter")
	b.fitsAPhone()
	b.do(chromedp.SendKeys(chromedp.CSS("input[name=id]"), "hail"))
	for _, file := range premiumFiling(t) {
		if file.field != "attachment" {
			b.pick(file)
		}
	}
	b.choose("Open this filing")
	b.see("Filing hail")
	b.choose("Approve…")
	b.choose("Approve and run")
	b.see("It fits the requester's form")
	b.fitsAPhone()
	b.choose("File…")
	b.do(chromedp.SendKeys(chromedp.CSS("input[name=attestor]"), "The treasurer"+kb.Enter))
	b.see("attested by The treasurer")
	b.do(chromedp.Click(chromedp.CSS("#rows a")))
	b.see("The largest 50 of 60")
	b.fitsAPhone()

	b.do(chromedp.Navigate(c.url + "/console/feeds/offices"))
	b.choose("Upload a file")
	b.pick(formFile{"file", "may.csv", "code,city\n1,Fargo\n2,Minot\n3,Mandan\n4x4,Rugby\n"})
	b.choose("Load this file")
	b.see("4x4")
	b.fitsAPhone()
}

// The console and the provider are different sites, as they are in earnest, so the browser's rules for cookies apply.
func TestBrowserSignsInThroughTheProvider(t *testing.T) {
	front := httptest.NewUnstartedServer(nil)
	address := strings.Replace("http://"+front.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	_, useProvider := newProvider(t, address+model.ConsoleCallbackPath, staff{"ann": {"compliance"}})
	c := newCarrier(t, useProvider)
	front.Config.Handler = httputil.NewSingleHostReverseProxy(get(url.Parse(c.url))(t))
	front.Start()
	t.Cleanup(front.Close)
	c.publish(newCall("q1", "SELECT 1"))
	c.await("q1", messages.StateOffered)

	b := newBrowser(t, c.api)
	b.do(chromedp.Navigate(address + "/console/calls/q1"))
	b.choose("Sign in with your company account")
	b.see("Username")
	evaluate[bool](b, `username.value = "ann"; password.value = "secret"; document.forms[0].submit(); true`)
	b.see("ann@example.com · reviewer")
	b.choose("Approve…")
	b.choose("Approve and run")
	b.see("Approved by ann@example.com")
}
