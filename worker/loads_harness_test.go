package worker_test

import (
	"fmt"
	"os"
	"strings"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/client"
)

func uploadOf(name, text string) client.Upload {
	return client.Upload{Name: name, Body: strings.NewReader(text)}
}

func (c *carrier) tryLoad(table, csv string, options client.LoadOptions) (*client.LoadRun, error) {
	return c.api.Load(c.t.Context(), table, uploadOf("records.csv", csv), options)
}

func (c *carrier) loadCSV(table string, mode bulk.Mode, csv string) *client.LoadRun {
	c.t.Helper()
	return get(c.tryLoad(table, csv, client.LoadOptions{Mode: mode}))(c.t)
}

func (c *carrier) tryFeedDefinition(definition string) (*client.AppliedFeed, error) {
	return c.api.ApplyFeed(c.t.Context(), uploadOf("feed.yaml", definition))
}

func (c *carrier) defineFeed(definition string) *client.AppliedFeed {
	c.t.Helper()
	return get(c.tryFeedDefinition(definition))(c.t)
}

func (c *carrier) tryFeed(name, text string, request client.FeedRun) (*client.LoadRun, error) {
	return c.api.RunFeed(c.t.Context(), name, uploadOf("records.csv", text), request)
}

func (c *carrier) feedText(name, text string) *client.LoadRun {
	c.t.Helper()
	return get(c.tryFeed(name, text, client.FeedRun{}))(c.t)
}

func (c *carrier) shipped(path string) string {
	return string(get(os.ReadFile("../deploy/feeds/" + path))(c.t))
}

// wantRows compares a query's rows, sorted, with those in want: each as Postgres spells a row, without its parentheses.
func (c *carrier) wantRows(query string, want ...string) {
	c.t.Helper()
	conn := localtest.Connect(c.t, c.db.SuperuserURL+"&search_path=openidl_base")
	defer conn.Close(c.t.Context())
	var got string
	must(c.t, conn.QueryRow(c.t.Context(), `SELECT coalesce(string_agg(text, E'\n' ORDER BY text COLLATE "C"), '')
		FROM (`+query+`) AS q, LATERAL (SELECT substr(q::text, 2, length(q::text) - 2)) AS spelled (text)`).Scan(&got))
	equal(c.t, query, "\n"+got, "\n"+strings.Join(want, "\n"))
}

// wantRun checks a run's state and its counts: read, applied, unchanged, filtered, rejected / inserted, updated, deleted.
func (c *carrier) wantRun(run *client.LoadRun, want string) *client.LoadRun {
	c.t.Helper()
	got := fmt.Sprint(run.State, " ", run.Read, run.Applied, run.Unchanged, run.Filtered, run.Rejected, " / ", run.Inserted, run.Updated,
		run.Deleted)
	if got != want {
		c.t.Fatalf("run %d is %q, want %q\nholds %q\nrejects %+v", run.ID, got, want, run.Holds, run.Rejects)
	}
	return run
}

// wantRejects takes, for each reject, the start of "line field reason".
func (c *carrier) wantRejects(run *client.LoadRun, want ...string) {
	c.t.Helper()
	for i, reject := range run.Rejects {
		if got := fmt.Sprint(reject.Line, " ", reject.Field, " ", reject.Reason); i >= len(want) || !strings.HasPrefix(got, want[i]) {
			c.t.Fatalf("reject %d is %q, want %q", i+1, got, want[min(i, len(want)):])
		}
	}
	equal(c.t, "rejects", len(run.Rejects), len(want))
}

func (c *carrier) rejectsFile(run *client.LoadRun) string {
	var file strings.Builder
	must(c.t, c.api.RejectsFile(c.t.Context(), run.ID, false, &file))
	return file.String()
}

func (c *carrier) openRejects(run *client.LoadRun) int64 {
	return get(c.api.LoadRun(c.t.Context(), run.ID))(c.t).OpenRejects
}

// numbered is a header, and a line made by format for each number from first to last.
func numbered(header, format string, first, last int) string {
	var text strings.Builder
	text.WriteString(header)
	for n := first; n <= last; n++ {
		fmt.Fprintf(&text, format+"\n", n)
	}
	return text.String()
}
