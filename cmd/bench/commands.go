package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
)

// commands takes calls through their life by hand, first on a new stack and then on a full one.
func (b *bench) commands() {
	const smallResult = 100
	largeResult, published := max(b.rows/10, smallResult), 2*burstCalls
	b.stop()
	b.start()
	serve := b.background("node", "serve")
	defer end(serve)
	small := b.timeCommands(smallResult)

	b.restartWorker()
	for range published / burstCalls {
		burst(func() { b.answer(b.nextCall(), &messages.Pattern{Extract: "SELECT 1"}, nil) })
	}
	b.fillLedger(b.rows)
	compareSizes(
		fmt.Sprintf("Commands, start-up included: a result of %d rows; then one of %d, with %d calls in the ledger and %d at the node",
			smallResult, largeResult, b.rows, published),
		small,
		b.timeCommands(largeResult),
	)
}

func (b *bench) timeCommands(rows int) []timing {
	b.restartWorker("-o", "dev_auto=")
	pattern := b.writeText(
		"life.sql",
		fmt.Sprintf("SELECT n, md5(n::text) AS name, n * 1.25 AS amount FROM generate_series(1, %d) n", rows),
	)
	var id string
	command := func(words string) contender {
		return contender{name: "datacall " + words, run: func() int64 {
			return b.run(b.datacall(strings.Fields(strings.NewReplacer("ID", id, "PATTERN", pattern).Replace(words))...), io.Discard)
		}}
	}
	once := func(state messages.State, c contender) contender {
		c.before = func() { b.awaitState(id, state) }
		return c
	}
	offer := command("node publish PATTERN --id ID")
	offer.before = func() { id = b.nextCall() }
	page := b.browser()
	get := func(path string) contender {
		return contender{name: "GET " + path, run: func() int64 {
			page(strings.ReplaceAll(path, "ID", id))
			return 0
		}}
	}
	return b.time(
		command("version"),
		command("whoami"),
		command("doctor"),
		command("init"),
		command("expose"),
		command("rules list"),
		command("check PATTERN"),
		command("run PATTERN --format csv"),
		offer,
		once(messages.StateOffered, command("calls show ID")),
		command("calls like ID"),
		command("calls consent ID"),
		command("calls approve ID"),
		once(messages.StateHeld, command("calls preview ID --format csv")),
		command("calls preview ID --summary"),
		get("/console/"),
		get("/console/calls"),
		get("/console/calls/ID"),
		command("calls send ID"),
		command("node results ID --format csv --save saved.zip"),
		command("verify saved.zip"),
		once(messages.StateReceived, command("calls release ID")),
		command("node status ID"),
		command("node events ID"),
		command("node close ID --disposition delete"),
		command("calls audit ID"),
		offer,
		command("node cancel ID"),
		offer,
		once(messages.StateOffered, command("calls decline ID --reason no")),
		command(
			"calls list",
		),
		command("calls list --waiting"),
		command("calls list --state failed"),
		command("calls list --search nonesuch"),
		command(
			"calls refresh",
		),
		command("node list"),
		command("node carriers list"),
		get("/metrics"),
		get("/readyz"),
		get("/openapi.json"),
	)
}

// browser signs in to the console, and returns a function that reads a page.
func (b *bench) browser() func(path string) string {
	browser, base := &http.Client{Jar: must(cookiejar.New(nil))}, os.Getenv("DATACALL_API_URL")
	read := func(response *http.Response, err error) string {
		check(err)
		defer response.Body.Close()
		agree(response.Request.URL.Path, response.StatusCode, http.StatusOK)
		return string(must(io.ReadAll(response.Body)))
	}
	signIn := url.Values{"token": {os.Getenv("DATACALL_TOKEN")}}
	read(browser.PostForm(base+client.ConsoleSignInPath, signIn))             //nolint:bodyclose // read closes it.
	return func(path string) string { return read(browser.Get(base + path)) } //nolint:bodyclose // read closes it.
}

// fillLedger copies one real call's rows, since making this many by running them
// would take minutes. One in a hundred waits for approval, and the rest were answered.
func (b *bench) fillLedger(calls int) {
	model := b.nextCall()
	b.answer(model, &messages.Pattern{Extract: "SELECT 1"}, nil)
	copies := fmt.Sprintf("generate_series(1, %d) n WHERE call_id = '%s'", calls, model)
	b.value(
		"SET search_path = datacall",
		fmt.Sprintf(`INSERT INTO calls (id) SELECT 'copy-' || n FROM generate_series(1, %d) n`, calls),
		`INSERT INTO call_bodies SELECT 'copy-' || n, version, body FROM call_bodies, `+copies,
		`INSERT INTO call_versions (call_id, version, body_digest, approval_digest, pattern_digest, name, requester, jurisdiction, line,
				deadline, offered_at, latest, state, run, changed_at, approved_by, reason, disposition)
			SELECT 'copy-' || n, version, body_digest, approval_digest, pattern_digest, 'report ' || n % 50, 'Insurance department',
			'ND', 'auto',
				now() + n * interval '1 minute', offered_at, true, CASE n % 100 WHEN 0 THEN 'offered' ELSE 'closed' END, sign(n % 100),
				changed_at, '', '', 'retain'
			FROM call_versions, `+copies,
		`INSERT INTO call_outcomes SELECT 'copy-' || n, version, run, 'closed', changed_at, bundle, digest, row_count, flagged,
			sent_by, at_node, manifest, report
			FROM call_outcomes, `+copies+` AND n % 100 > 0`,
		"VACUUM ANALYZE calls, call_bodies, call_versions, call_outcomes",
	)
}
