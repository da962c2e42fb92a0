package worker_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/records"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

func (c *carrier) tryRecords(table string) (string, error) {
	var csv strings.Builder
	err := c.api.Records(c.t.Context(), table, "cql.allRecords=1", tabular.CSV, &csv)
	return csv.String(), err
}

func (c *carrier) trySnapshot(table string) (string, error) {
	var text strings.Builder
	err := c.api.Snapshots(c.t.Context())(records.Scope{Tables: []string{table}}, func(_ records.Heading, rows io.Reader) error {
		_, err := io.Copy(&text, rows)
		return err
	})
	return text.String(), err
}

const waitingForLocks = `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`

func TestReadersSeeAllOfATableThatIsBeingRefilled(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE plain AS SELECT 7 AS n; CREATE VIEW shown AS TABLE plain;
		CREATE TABLE whole (n int) PARTITION BY LIST (n); CREATE TABLE part PARTITION OF whole DEFAULT; INSERT INTO whole VALUES (7);
		CREATE FUNCTION fetched() RETURNS SETOF int LANGUAGE plpgsql STABLE AS
		'BEGIN RETURN QUERY SELECT n::int FROM openidl_base.plain; END';
		CREATE VIEW indirect AS SELECT fetched() AS n`)
	writer := localtest.Connect(t, c.db.AdminURL+"&search_path=openidl_base")
	during := func(change, table string, read func(string) (string, error)) (text string, err error) {
		get(writer.Exec(t.Context(), "BEGIN; "+change))(t)
		done := make(chan struct{})
		go func() {
			defer close(done)
			text, err = read(table)
		}()
		c.awaitCount(waitingForLocks, 1)
		get(writer.Exec(t.Context(), "COMMIT"))(t)
		<-done
		return text, err
	}
	const refill = `TRUNCATE plain; INSERT INTO plain VALUES (7)`
	for _, read := range []func(string) (string, error){c.tryRecords, c.trySnapshot} {
		for _, test := range []struct{ table, change string }{
			{"plain", refill},
			{"shown", refill},
			{"whole", `TRUNCATE part; INSERT INTO part VALUES (7)`},
			{"part", `ALTER TABLE whole ADD filler float DEFAULT random(); ALTER TABLE whole DROP filler`},
			{"whole", `CREATE TABLE fresh AS SELECT 7 AS n; ALTER TABLE whole DETACH PARTITION part; DROP TABLE part;
				ALTER TABLE fresh RENAME TO part; ALTER TABLE whole ATTACH PARTITION part DEFAULT`},
		} {
			equal(t, test.change, get(during(test.change, test.table, read))(t), "n\n7\n")
		}
		// This one cannot be locked first. Its read is broken off, and net/http may then ask again.
		if text, err := during(refill, "indirect", read); err == nil && text != "n\n7\n" {
			t.Fatalf("a table behind a function read as %q", text)
		}
	}
}

func TestRowSecurityIsAnErrorUnlessItsFilterIsMeant(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE code (n int PRIMARY KEY, note text); INSERT INTO code VALUES (1), (2);
		CREATE VIEW shown WITH (security_invoker) AS TABLE code; CREATE TABLE item (n int REFERENCES code)`)
	c.defineFeed("{name: codes, table: code, key: n, threshold: none}")
	c.defineFeed("{name: items, table: item, fields: {n: {dictionary: {table: code, column: n}}}}")
	fed := c.feedText("codes", "n\n3\n")
	c.exec(`ALTER TABLE code ENABLE ROW LEVEL SECURITY; CREATE POLICY odd ON code USING (n % 2 = 1)`)

	for _, err := range []error{
		errorOf(c.tryRecords("code")), errorOf(c.tryRecords("shown")), errorOf(c.trySnapshot("code")),
		errorOf(c.api.DeleteRecords(t.Context(), "code", "n>0", false)), errorOf(c.tryFeed("items", "n\n2\n", client.FeedRun{})),
	} {
		refused(t, err, http.StatusConflict, "code", "row_filters")
	}
	for _, err := range []error{
		errorOf(c.tryLoad("code", "n,note\n1,a\n", client.LoadOptions{Mode: bulk.Upsert})),
		errorOf(c.tryFeed("codes", "n\n5\n", client.FeedRun{})), errorOf(c.api.UndoFeed(t.Context(), "codes", fed.ID)),
	} {
		refused(t, err, http.StatusUnprocessableEntity, "code", "row_filters")
	}
	// A plain insert compares nothing, and Postgres finds a parent that the worker cannot see.
	c.wantRun(c.loadCSV("code", bulk.Insert, "n\n5\n"), "applied 1 1 0 0 0 / 1 0 0")
	c.wantRejects(c.wantRun(c.loadCSV("item", bulk.Insert, "n\n2\n4\n"), "applied 2 1 0 0 1 / 1 0 0"), "3 n insert or update")

	c.stop()
	c.start(func(config *worker.Config) { config.RowFilters = []string{"code"} })
	for _, table := range []string{"code", "shown"} {
		equal(t, fmt.Sprint("the rows of ", table), get(c.tryRecords(table))(t), "n,note\n1,\n3,\n5,\n")
	}
	c.wantRun(c.loadCSV("code", bulk.Upsert, "n,note\n1,a\n"), "applied 1 1 0 0 0 / 0 1 0")
}
