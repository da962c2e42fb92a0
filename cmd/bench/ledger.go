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

// fullLedger copies one real call's rows, since making this many by running them would take minutes.
func (b *bench) fullLedger() {
	calls, model := b.rows/10, b.nextCall()
	b.answer(model, &messages.Pattern{Extract: "SELECT 1"}, nil)
	var commands []contender
	for _, args := range [][]string{
		{"version"}, {"calls", "list"}, {"calls", "list", "--waiting"}, {"calls", "list", "--state", "failed"},
		{"calls", "list", "--search", "nonesuch"}, {"calls", "show", model}, {"calls", "audit", model},
		{"calls", "preview", model}, {"node", "status", model}, {"node", "events", model}, {"node", "list"}, {"expose"}, {"init"}, {"doctor"},
	} {
		commands = append(commands, contender{name: fmt.Sprint("datacall ", strings.Join(args, " ")), run: func() int64 {
			b.run(b.datacall(args...), io.Discard)
			return 0
		}})
	}
	browser := &http.Client{Jar: must(cookiejar.New(nil))}
	visit := func(response *http.Response, err error) int64 {
		check(err)
		defer response.Body.Close()
		must(io.Copy(io.Discard, response.Body))
		agree(response.Request.URL.Path, response.StatusCode, http.StatusOK)
		return 0
	}
	base := os.Getenv("DATACALL_API_URL")
	visit(browser.PostForm(base+client.ConsoleSignInPath, url.Values{"token": {os.Getenv("DATACALL_TOKEN")}})) //nolint:bodyclose // visit closes it.
	for _, path := range []string{"/console/", "/console/calls", "/console/calls/" + model, "/console/feeds", "/console/templates", "/metrics"} {
		commands = append(commands, contender{name: "GET " + path, run: func() int64 {
			return visit(browser.Get(base + path)) //nolint:bodyclose // visit closes it.
		}})
	}
	copies := fmt.Sprintf("generate_series(1, %d) n WHERE", calls)
	b.value("SET search_path = datacall",
		fmt.Sprintf(`INSERT INTO calls (id) SELECT 'copy-' || n FROM %s true`, copies),
		fmt.Sprintf(`INSERT INTO call_bodies SELECT 'copy-' || n, version, body FROM call_bodies, %s call_id = '%s'`, copies, model),
		fmt.Sprintf(`INSERT INTO call_versions (call_id, version, body_digest, approval_digest, pattern_digest, name, requester, jurisdiction, line,
				deadline, offered_at, latest, state, run, changed_at, approved_by, reason, disposition)
			SELECT 'copy-' || n, version, body_digest, approval_digest, pattern_digest, 'report ' || n %% 50, 'Insurance department', 'ND', 'auto',
				now() + n * interval '1 minute', offered_at, true, CASE n %% 10 WHEN 0 THEN 'offered' ELSE 'declined' END, 0, changed_at, '', '', ''
			FROM call_versions, %s call_id = '%s'`, copies, model),
		"VACUUM ANALYZE calls, call_bodies, call_versions")
	b.compare(fmt.Sprintf("Commands with %d calls in the ledger, start-up included", calls), commands...)
}
