package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
)

// visitor is signed in to the console.
type visitor struct {
	*bench
	get func(path string) string
	// answered are the calls that it has made.
	answered []string
}

// page is a contender that gets a path of the console, which must show a text.
func (v *visitor) page(name, path, shows string) contender {
	var body string
	return contender{name: name, after: func() { agree(path+" shows "+shows, strings.Contains(body, shows), true) }, run: func() int64 {
		body = v.get("/console/" + path)
		return v.workerPeak()
	}}
}

// console has a page with nothing on it as its floor.
func (b *bench) console() {
	for _, size := range b.usualAndTenfold(100) {
		b.restartWorker()
		v := &visitor{bench: b, get: b.browser()}
		empty := v.page("a search that finds no call", "calls?state=expired", "No call matches")
		b.compare(fmt.Sprintf("Console pages of calls, at size %d", size), append([]contender{empty}, v.callPages(size)...)...)
		b.compare(
			fmt.Sprintf("Console pages of feeds and templates, at size %d", size),
			append(append([]contender{empty}, v.feedPages(size)...), v.templatePages(size)...)...)
		for _, id := range v.answered {
			b.finish(id)
		}
	}
	b.value(
		`DELETE FROM datacall.load_runs WHERE feed LIKE 'paged-%'`,
		`UPDATE datacall.feeds SET removed = true WHERE name LIKE 'paged-%'`,
	)
}

func (v *visitor) callPages(size int) []contender {
	call := func(sql string) string {
		id := v.nextCall()
		v.answer(id, &messages.Pattern{Extract: sql}, nil)
		v.answered = append(v.answered, id)
		return "calls/" + id
	}
	rows := 1000 * size
	tall := call(fmt.Sprintf("SELECT n, md5(n::text) AS text, n / 7.0 AS share FROM generate_series(1, %d) n", rows))
	unasked := call(fmt.Sprintf("SELECT n, md5(n::text) AS text, n / 7.0 AS share FROM generate_series(1, %d) n", rows/10))
	return []contender{
		v.page(fmt.Sprintf("a result of %d rows", rows/10), unasked, "Greatest"),
		v.page("its workbook", unasked+"/result.xlsx", "xl/workbook.xml"),
		v.page(fmt.Sprintf("a result of %d rows", rows), tall, "Rows 1 to 50"),
		v.page("its last rows", fmt.Sprint(tall, "?from=", rows-49), fmt.Sprint(">", rows, "<")),
		v.page("its column summary", tall+"?columns=1", fmt.Sprint(">", rows*(rows+1)/2, "<")),
		v.page(
			fmt.Sprintf("a result of %d columns", size),
			call("SELECT "+repeated(size, ", ", "n + %[1]d AS c%[1]d")+" FROM generate_series(1, 100) n"),
			"Rows 1 to 50",
		),
		v.page(
			fmt.Sprintf("values of %d characters", 100*size),
			call(fmt.Sprintf(`SELECT repeat('<é> "text"', %d) FROM generate_series(1, 100)`, 10*size)),
			"Rows 1 to",
		),
		v.page(fmt.Sprintf("%d result sets", size), call(repeated(size, ";\n", "SELECT %d AS n")), fmt.Sprint(size, " sets of rows")),
		v.page(
			fmt.Sprintf("a script of %d statements", 5*size),
			call(
				"CREATE TEMP TABLE t (n int);\n"+repeated(5*size-2, ";\n", "INSERT INTO t VALUES (%d)")+";\nSELECT sum(n) FROM t",
			),
			"Rows 1 to 1",
		),
	}
}

// feedPages copies one real run's row, since making this many by running them would take minutes.
func (v *visitor) feedPages(size int) []contender {
	v.value("DROP TABLE IF EXISTS fed", "CREATE TABLE fed (id int PRIMARY KEY, amount numeric)")
	v.output(v.datacall("init"))
	var feed string
	for range size / 5 {
		feed = "paged-" + v.nextCall()
		definition := strings.NewReader("{name: " + feed + ", table: fed, key: [id]}")
		must(v.api.ApplyFeed(v.ctx, client.Upload{Name: "feed.yaml", Body: definition}))
	}
	rejects, runs := 100*size, 50*size
	file := client.Upload{Name: "fed.csv", Body: strings.NewReader("id,amount\n" + repeated(rejects, "\n", "%d,none"))}
	run := must(v.api.RunFeed(v.ctx, feed, file, client.FeedRun{})).ID
	v.value(fmt.Sprintf(`INSERT INTO datacall.load_runs (state, feed, tables, report, open_rejects)
		SELECT 'applied', name, tables, report, (n %% 10 = 0)::int FROM datacall.load_runs, generate_series(1, %d) n, datacall.feeds
		WHERE id = %d AND name LIKE 'paged-%%' LIMIT %d`, runs, run, runs), "VACUUM ANALYZE datacall.load_runs, datacall.load_rejects")
	return []contender{
		v.page("the inbox", "", "Calls that wait"),
		v.page(fmt.Sprintf("%d feeds with %d runs", size/5, runs), "feeds", feed),
		v.page("one of them", "feeds/"+feed, "Records in each run"),
		v.page(fmt.Sprintf("a run with %d rejects", rejects), fmt.Sprint("loads/", run), "is not a number"),
		v.page("its last rejects", fmt.Sprint("loads/", run, "?after=", rejects-50), "is not a number"),
	}
}

func (v *visitor) templatePages(size int) []contender {
	var name string
	for range size / 50 {
		s := survey{name: strings.ReplaceAll(v.nextCall(), "-", "r"), month: "2019", elements: 1, recipients: size / 2, keys: 1}
		name = must(v.api.MakeRequest(v.ctx, strings.NewReader(v.read(filepath.Base(v.define(s)))))).Name
	}
	return []contender{
		v.page(fmt.Sprintf("%d requests of %d recipients", size/50, size/2), "templates", name),
		v.page("one of them", "templates/"+name, fmt.Sprint("0 of ", size/2, " answered")),
	}
}
