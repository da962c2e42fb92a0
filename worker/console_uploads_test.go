package worker_test

import (
	"encoding/csv"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

func TestConsoleCorrectsRejects(t *testing.T) {
	c := newCarrier(t).withOfficeFeed()
	steward := c.signedIn(client.Admin)
	reviewer := c.signedIn(client.Reviewer)
	viewer := c.signedIn(client.Viewer)
	feed := steward.open("/console/feeds/offices")
	run := steward.attach(feed, "may.csv", "code,city\n1,Fargo\n2,Minot\n3,Mandan\n4x4,Rugby\n").is(http.StatusOK, "may.csv", "code 4x4")
	viewer.open(run.url.Path).is(http.StatusOK).lacks("4x4", "rejects.xlsx")
	viewer.follow(run, "Download the rejects").is(http.StatusForbidden)
	seen := reviewer.open(run.url.Path).is(http.StatusOK, "An admin then uploads").lacks(`type="file"`)
	corrected := reviewer.follow(seen, "Download the rejects").withCell("D2", "4")
	path, _ := run.form("upload")
	_, key := seen.form("sign-out")
	reviewer.upload(path, key, formFile{"file", "rejects.csv", corrected}).is(http.StatusForbidden, "admin role")
	steward.upload(path, key, formFile{"file", "rejects.csv", corrected}).is(http.StatusForbidden, "did not come from")

	steward.attach(run, "rejects.csv", corrected).is(http.StatusOK, "Its changes are in the tables")
	steward.open(run.url.Path).is(http.StatusOK, "corrected").lacks(`type="file"`)
	steward.attach(feed, "", "").is(http.StatusUnprocessableEntity, "choose a file")

	path, key = feed.form("upload")
	cutShort := "--b\r\nContent-Disposition: form-data; name=key\r\n\r\n" + key.Get("key") +
		"\r\n--b\r\nContent-Disposition: form-data; name=file; filename=cut.csv\r\nContent-Type: " +
		"text/csv\r\n\r\ncode,city\n1,Fargo\n2,Minot\n3,Mandan\n"
	steward.ask(http.MethodPost, path, cutShort, "Content-Type", "multipart/form-data; boundary=b").
		is(http.StatusOK, "It failed", "broke off")
	equal(t, "offices", c.count(`SELECT count(*) FROM openidl_base.offices`), 4)
}

// withCell is a downloaded workbook as it is saved after a change.
func (s *screen) withCell(cell, text string) string {
	book := get(excelize.OpenReader(strings.NewReader(s.is(http.StatusOK).html)))(s.t)
	must(s.t, book.SetCellStr(book.GetSheetName(0), cell, text))
	return get(book.WriteToBuffer())(s.t).String()
}

func TestConsoleReadsCorrectionsAsTheirLoadWasRead(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE sales (id int PRIMARY KEY, zip text, note text, sold date, amount numeric)`)
	const file = "Sales\nid;zip;note;sold;amount;clerk\n1;58501;;01/02/2025;1,5;A\nx;02035;=1+1;01/02/2025;1,250;B\n3;58501\n"
	options := client.LoadOptions{Ignore: []string{"clerk"}, Read: "{decimal: comma, date_order: dmy, header_row: 2}"}
	run := get(c.api.Load(t.Context(), "sales", client.Upload{Name: "sales.csv", Body: strings.NewReader(file)}, options))(t)

	steward := c.signedIn(client.Admin)
	page := steward.open(fmt.Sprint("/console/loads/", run.ID))
	rejects := steward.follow(page, "Download the rejects")
	equal(t, "the cells", fmt.Sprint(rejects.sheet()[1][3:]), "[x 02035 =1+1 01/02/2025 1,250 B]")
	path, fields := page.form("upload")
	fields.Set("mode", "insert")
	// The line that was cut short is left as it is, and must not go in as one with blanks.
	steward.upload(path, fields, formFile{"file", "rejects.xlsx", rejects.withCell("D2", "2")}).is(http.StatusOK, "which has no name")
	equal(t, "corrected", c.count(`SELECT count(*) FROM openidl_base.sales AS s WHERE s::text = '(2,02035,=1+1,2025-02-01,1.250)'`), 1)
	equal(t, "rows", c.count(`SELECT count(*) FROM openidl_base.sales`), 2)
}

func TestConsoleStopsALoad(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE sales (id int)`)
	file, sending := io.Pipe()
	defer sending.Close()
	outcome := make(chan error, 1)
	go func() {
		_, err := c.api.Load(t.Context(), "sales", client.Upload{Name: "sales.csv", Body: file}, client.LoadOptions{})
		outcome <- err
	}()
	fmt.Fprint(sending, "id\n", strings.Repeat("1\n", 100_000))
	eventually(t, func() error {
		_, err := c.api.LoadRun(t.Context(), 1)
		return err
	})
	reviewer := c.signedIn(client.Reviewer)
	path, fields := reviewer.open("/console/loads/1").form("stop")
	reviewer.post(path, fields).is(http.StatusOK, "It failed. Nothing was applied")
	sending.Close()
	contains(t, fmt.Sprint(<-outcome), "stopped")
	equal(t, "rows", c.count(`SELECT count(*) FROM openidl_base.sales`), 0)
}

// holdPremiums loads 150 policies, and returns the page of a run that changes them all: one by millions, and one at the end of a long note.
func (c *carrier) holdPremiums() string {
	c.exec(`CREATE TABLE premiums (id integer PRIMARY KEY, premium numeric, note text)`)
	definition := "name: premiums\ntable: premiums\nkey: [id]\ncontrol: {amount: premium}\n"
	get(c.api.ApplyFeed(c.t.Context(), client.Upload{Name: "premiums.yaml", Body: strings.NewReader(definition)}))(c.t)
	run := func(options client.FeedRun, premium, outlier int, ending string) int64 {
		rows := fmt.Sprintf("id,premium,note\n0,%d,%s%s\n", premium+2, strings.Repeat("same ", 100), ending)
		for id := 1; id < 149; id++ {
			rows += fmt.Sprintf("%d,%d,\n", id, premium)
		}
		file := client.Upload{Name: "premiums.csv", Body: strings.NewReader(rows + fmt.Sprintf("149,%d,\n", outlier))}
		return get(c.api.RunFeed(c.t.Context(), "premiums", file, options))(c.t).ID
	}
	run(client.FeedRun{}, 100, 100, "before")
	return fmt.Sprint(
		"/console/loads/",
		run(client.FeedRun{RunOptions: client.RunOptions{ExpectAmount: "15150.50"}}, 101, 9999999, "afterwards"),
	)
}

func TestConsoleShowsAllOfAHeldRun(t *testing.T) {
	c := newCarrier(t)
	v, viewer := c.signedIn(client.Reviewer), c.signedIn(client.Viewer)
	held := v.open(c.holdPremiums()).is(http.StatusOK, "50 of 150 changes", "Values update premiums 149 premium 100 → 9,999,999",
		"15,150.50 was expected, and 10,015,050 was read")
	contains(t, held.html, "same <mark>afterwards</mark>")
	viewer.open(held.url.Path).is(http.StatusOK).lacks("15,150", "9,999,999", "changes.xlsx")
	viewer.follow(held, "Download all changes").is(http.StatusForbidden)
	all := v.follow(held, "Download all changes").sheet()
	equal(t, "the downloaded changes", fmt.Sprint(len(all), all[1]), "152 [premiums update 149 premium 100 9999999]")
	equal(t, "premiums that the download changed", c.count(`SELECT count(*) FROM openidl_base.premiums WHERE premium NOT IN (100, 102)`), 0)

	// The lock keeps the accept going until its page has been seen.
	lock := localtest.Connect(t, c.db.AdminURL)
	get(lock.Exec(t.Context(), `BEGIN; LOCK openidl_base.premiums`))(t)
	accepted := make(chan *screen, 1)
	go func() { accepted <- v.press(held, "accept") }()
	eventually(t, func() error {
		if text := viewer.open(held.url.Path).
			text(); !strings.Contains(text, "Run 2 running") ||
			!strings.Contains(text, "of 150 records written") {
			return fmt.Errorf("the page says: %s", text)
		}
		return nil
	})
	get(lock.Exec(t.Context(), `ROLLBACK`))(t)
	(<-accepted).is(http.StatusOK, "Its changes are in the tables")

	undo := get(c.api.UndoFeed(t.Context(), "premiums", 2))(t)
	v.open(fmt.Sprint("/console/loads/", undo.ID)).is(http.StatusOK, "undo of run 2", "It undid run 2")
	v.open("/console/feeds").is(http.StatusOK, "undo of run 2 of premiums")
}

func TestConsoleOffersNoAcceptForAnOvertakenRun(t *testing.T) {
	c := newCarrier(t)
	path := c.holdPremiums()
	file := client.Upload{Name: "one.csv", Body: strings.NewReader("id,premium\n500,1\n")}
	get(c.api.Load(t.Context(), "premiums", file, client.LoadOptions{}))(t)
	equal(t, "the buttons", c.signedIn(client.Reviewer).open(path).is(http.StatusOK, "Run 3 has changed its tables").buttons(), "reject")
}

func TestConsoleShowsAFeedsSilence(t *testing.T) {
	folder := t.TempDir()
	c := newCarrier(t, func(config *worker.Config) {
		config.Feeds.Folders, config.Feeds.QuietTime = map[string]string{"drop": folder}, 0
	})
	c.exec(`CREATE TABLE offices (code integer PRIMARY KEY, city text)`)
	must(t, os.WriteFile(filepath.Join(folder, "first.csv"), []byte("code,city\n1,Fargo\n"), 0o600))
	definition := "name: offices\ntable: offices\nkey: [code]\nsource: {folder: drop, files: '*.csv'}\nschedule: {every: 1s}\n"
	get(c.api.ApplyFeed(t.Context(), client.Upload{Name: "offices.yaml", Body: strings.NewReader(definition)}))(t)
	eventually(t, func() error {
		if feed := get(c.api.Feed(t.Context(), "offices", 0))(t); feed.LastSuccess == nil || feed.FoundNothingAt == nil {
			return fmt.Errorf("the feed is %+v", feed.FeedStatus)
		}
		return nil
	})
	v := c.signedIn(client.Viewer)
	v.open("/console/feeds").is(http.StatusOK, "Every second", "for drop/*.csv, and had no new file")

	get(c.api.ApplyFeed(t.Context(), client.Upload{Name: "offices.yaml", Body: strings.NewReader(definition + "late_after: 24h\n")}))(t)
	eventually(t, func() error {
		c.exec(`UPDATE datacall.load_deadlines SET late_at = '2025-03-04 05:06Z'`)
		if text := v.open("/console/feeds/offices").
			text(); !strings.Contains(text, "offices late no new file") ||
			!strings.Contains(text, "due by 4 Mar 2025, 05:06") {
			return fmt.Errorf("the page says: %s", text)
		}
		return nil
	})
}

func TestConsoleFollowsADepartmentsAnswer(t *testing.T) {
	c := newCarrier(t).withStormCatalog()
	steward, viewer := c.signedIn(client.Admin), c.signedIn(client.Viewer)
	get(c.makeRequest(`{name: hail, period: 2024-09, elements: [claims], recipients: [
		{name: west, identifiers: {state: [ND], zip: [58801, 58802, 58803]}}]}`))(t)
	answer := func(values ...string) string {
		var text strings.Builder
		must(t, csv.NewWriter(&text).WriteAll(c.fillTemplate("hail", "west", values...)))
		return text.String()
	}
	page := steward.follow(steward.open("/console/templates/hail").is(http.StatusOK, "What was asked claims"), "west")
	steward.attach(page, "west.csv", answer("lots", "many", "some")).is(http.StatusUnprocessableEntity, "no cell has a good value")
	steward.open(page.url.Path).is(http.StatusOK, "west faulty", "zip=58801 lots")
	viewer.open(page.url.Path).is(http.StatusOK, "none of its values could be taken").lacks("lots", `type="file"`)
	viewer.open("/console/templates").is(http.StatusOK, "0 of 1 answered in full, 1 faulty")

	partial := steward.attach(page, "west.csv", answer("7", "", "plenty")).
		is(http.StatusOK, "west partial", "Left blank claims state=ND zip=58802 What")
	steward.follow(partial, "1&nbsp;rejected").is(http.StatusOK, "The answer of west to hail", "plenty")
	viewer.open("/console/templates").is(http.StatusOK, "0 of 1 answered in full, 1 with rejects")
}
