package worker_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

func (c *carrier) pull(name string) (*client.LoadRun, error) {
	return c.api.RunFeed(c.t.Context(), name, client.Upload{}, client.FeedRun{})
}

func connectedTo(url string) option {
	return func(config *worker.Config) { config.Feeds.Connections = map[string]string{"crm": url} }
}

func TestFeedReadsPostgres(t *testing.T) {
	crm := localtest.NewDatabase(t).AdminURL
	c := newCarrier(t, connectedTo(crm))
	localtest.Exec(t, crm, `CREATE TABLE "Agents" ("Agent No" int, pay numeric, seen timestamptz, photo bytea, note text);
		INSERT INTO "Agents" VALUES (1, 12345678901234567890.123456789, '2024-01-02 03:04+05', '\x00ff', ''), (2, 1.500, NULL, NULL, NULL)`)
	c.exec(`CREATE TABLE agent (agent_no int PRIMARY KEY, pay numeric, seen timestamptz, photo bytea, note text)`)
	const feed = "name: agents\ntable: agent\nkey: agent_no\nthreshold: none\ndecimal: comma\nsource:\n  connection: crm\n  "
	c.defineFeed(feed + "table: public.Agents")
	c.wantRun(get(c.pull("agents"))(t), "applied 2 2 0 0 0 / 2 0 0")
	want := []string{`1,12345678901234567890.123456789,"2024-01-01 22:04:00+00","\\x00ff",""`, "2,1.500,,,"}
	c.wantRows(`TABLE agent`, want...)

	for query, reason := range map[string]string{
		`SELECT n + 0 / (5000 - n) AS agent_no
			FROM generate_series(3, 9000) AS n`: "division by zero",
		`SELECT n AS agent_no FROM generate_series(3, 9000) AS n WHERE n < 5000
			OR pg_terminate_backend(pg_backend_pid())`: "cannot be read",
		`DELETE FROM "Agents" RETURNING *`: "read-only",
	} {
		c.defineFeed(feed + "query: |\n    " + strings.Join(strings.Fields(query), " "))
		refused(t, errorOf(c.pull("agents")), http.StatusServiceUnavailable, reason)
		c.wantRows(`TABLE agent`, want...)
	}
}

func inFolder(dir string) option {
	return func(config *worker.Config) {
		config.Feeds.Folders = map[string]string{"inbox": dir}
		config.Feeds.QuietTime = 0
		config.Feeds.LateGrace = 0
	}
}

// deliverFile gives a file its name only once it is whole.
func deliverFile(t *testing.T, dir, name, text string) {
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path+".part", []byte(text), 0o600))
	must(t, os.Rename(path+".part", path))
}

func TestFeedTakesEachFileOfItsFolderOnce(t *testing.T) {
	dir := t.TempDir()
	c := newCarrier(t, inFolder(dir))
	c.exec(`CREATE TABLE fee (amount int); CREATE TABLE agent (agent_no int PRIMARY KEY)`)
	c.defineFeed("{name: fees, table: fee, source: {folder: inbox, files: 'fee*'}}")
	refused(t, errorOf(c.pull("fees")), http.StatusNotFound, "no file matches")
	for name, text := range map[string]string{
		"fee1.csv": "amount\n1\n", "fee2.csv": "other\n2\n", "fee3.jsonl": `{"amount": 3}` + "\n", "fee4.csv.part": "",
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	equal(t, "more files", get(c.pull("fees"))(t).MoreFiles, 2)
	refused(t, errorOf(c.pull("fees")), http.StatusUnprocessableEntity, "none of the expected names")
	equal(t, "source", get(c.pull("fees"))(t).Source, "inbox/fee3.jsonl")
	equal(t, "state", get(c.pull("fees"))(t).State, client.LoadIdle)
	c.wantRows(`TABLE fee`, "1", "3")

	c.defineFeed("{name: agents, table: agent, key: agent_no, source: {folder: inbox, files: 'agents*'}}")
	deliverFile(t, dir, "agents-a.csv", "agent_no\n1\n")
	deliverFile(t, dir, "agents-b.csv", "agent_no\n2\n")
	must(t, os.Chtimes(filepath.Join(dir, "agents-b.csv"), time.Time{}, time.Now().Add(-time.Hour)))
	get(c.pull("agents"))(t)
	c.wantRows(`TABLE agent`, "1")

	outside := filepath.Join(t.TempDir(), "outside.csv")
	must(t, os.WriteFile(outside, []byte("amount\n9\n"), 0o600))
	must(t, os.Symlink(outside, filepath.Join(dir, "fee5.csv")))
	refused(t, errorOf(c.pull("fees")), http.StatusServiceUnavailable, "escapes")
	refused(t, errorOf(c.tryFeedDefinition("{name: fees, table: fee, source: {folder: inbox, files: '../*'}}")),
		http.StatusUnprocessableEntity, "within the folder")
}

func TestScheduleRunsOnceAmongWorkersAndIsLateWhenItFails(t *testing.T) {
	dir, post := t.TempDir(), newPostbox(t)
	c := newCarrier(t, inFolder(dir), func(config *worker.Config) { config.Notify = post.options })
	c.start()
	c.exec(`CREATE TABLE fee (amount int)`)
	for n := 1; n <= 3; n++ {
		deliverFile(t, dir, fmt.Sprintf("fee%d.csv", n), fmt.Sprintf("amount\n%d\n", n))
	}
	c.defineFeed("{name: fees, table: fee, source: {folder: inbox}, schedule: {every: 1s}, notify: {email: [data@acme.example]}}")
	c.awaitCount(`SELECT count(*) FROM openidl_base.fee`, 3)
	deliverFile(t, dir, "fee4.csv", "SECRET\n4\n")
	awaitText(t, &post.mail, "Feed fees: run 4 failed", "Records: 1 read: 1 applied", "By: (schedule)")
	eventually(t, func() error {
		if _, metrics := c.fetch("/metrics"); !strings.Contains(metrics, `datacall_feed_late{feed="fees"} 1`) {
			return fmt.Errorf("the feed is not late:\n%s", metrics)
		}
		return nil
	})
	deliverFile(t, dir, "fee4.csv", "amount\n4\n")
	c.awaitCount(`SELECT count(*) FROM openidl_base.fee`, 4)
	c.wantRows(`SELECT state, count(*) FROM datacall.load_runs GROUP BY state`, "applied,4", "failed,1")
	equal(t, "a value in the mail", strings.Contains(post.mail.String(), "SECRET"), false)
	get(c.api.RemoveFeed(t.Context(), "fees"))(t)
	c.wantRows(`SELECT key FROM datacall.jobs WHERE kind = 'feed_schedule'`)
}

func TestRetentionRemovesValuesAndKeepsCounts(t *testing.T) {
	c := newAgentsFeed(t, "threshold: none")
	first := c.feedText("agents", agentFile(1, 2)+"3,SECRET,never\n")
	second := c.feedText("agents", agentFile(1, 1))
	open := c.loadCSV("agent", "insert", "agent_no\nSTILL\n")
	c.stop()
	c.start(func(config *worker.Config) { config.Loads.Retention = 50 * time.Millisecond })
	c.awaitCount(`SELECT count(*) FROM datacall.load_runs WHERE expired`, 2)
	equal(t, "a value is kept", strings.Contains(c.rejectsFile(first), "SECRET"), false)
	contains(t, c.rejectsFile(open), "STILL")
	c.wantRows(fmt.Sprintf(`TABLE %s_before`, second.Tables[0].Journal))
	refused(t, errorOf(c.api.UndoFeed(t.Context(), "agents", second.ID)), http.StatusConflict, "loads.retention")
}
