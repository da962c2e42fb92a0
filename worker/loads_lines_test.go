package worker_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/loads/lines"
)

// origins looks up all of a table's rows in this order, a few at a time, in a session that spells dates in its own way.
func (c *carrier) origins(table, order string, batch int) (found []lines.Origin) {
	c.t.Helper()
	ctx := c.t.Context()
	conn := localtest.Connect(c.t, c.db.WorkerURL)
	defer conn.Close(ctx)
	get(conn.Exec(ctx, `SET DateStyle = German; SET TimeZone = 'Asia/Tokyo'; BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`))(c.t)
	type place struct {
		Member uint32
		CTID   string
	}
	rows, _ := conn.Query(ctx, `SELECT tableoid, ctid::text FROM openidl_base.`+table+` AS t ORDER BY `+order)
	places := get(pgx.CollectRows(rows, pgx.RowToStructByPos[place]))(c.t)
	locator := lines.NewLocator(conn)
	for len(places) > 0 {
		member := places[0].Member
		var ctids []string
		for len(places) > 0 && len(ctids) < batch && places[0].Member == member {
			ctids, places = append(ctids, places[0].CTID), places[1:]
		}
		located := get(locator.Locate(ctx, lines.Table{Schema: "openidl_base", Name: table}, member, ctids))(c.t)
		for _, ctid := range ctids {
			found = append(found, located[ctid])
		}
	}
	return found
}

// wantLines takes "run:line" for each row, with 0 for what is unknown, and "!" after a row that has been changed.
func (c *carrier) wantLines(table, order, want string) {
	c.t.Helper()
	for _, batch := range []int{1, lines.Batch} {
		var got []string
		for _, origin := range c.origins(table, order, batch) {
			got = append(got, fmt.Sprint(origin.Load, ":", origin.Line)+map[bool]string{true: "!"}[origin.Changed])
		}
		equal(c.t, "the lines of "+table, strings.Join(got, " "), want)
	}
}

// restore gives the rows of a table and of the ledger's record of lines new places and transaction ids, as a dump and restore does.
func (c *carrier) restore(table string) {
	c.exec(`CREATE TEMP TABLE dumped AS TABLE ` + table + `; TRUNCATE ` + table + `;
		INSERT INTO ` + table + ` OVERRIDING SYSTEM VALUE TABLE dumped; UPDATE datacall.load_writes SET run = run`)
}

func TestLinesOfEveryTypeAndTheFilesChecksum(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE item (k int PRIMARY KEY, n numeric, m numeric(8,2), f float8, b bool, d date, at timestamptz, u uuid,
		s text, code char(4))`)
	const file = "\ufeffk,n,m,f,b,d,at,u,s,code\r\n" +
		"01,1.50,\"1,000.5\",0.10,yes,2025-01-31,2025-01-31T10:00:00.5+02:00,A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11,\"a\\\tb\r\nc\",x\r\n" +
		"\r\n2,,,,,,,,,\r\nbad,,,,,,,,,\r\n3,-0.0,-7,1e30,0,,,,\\N,abcd\r\n\r\n"
	run := c.loadCSV("item", bulk.Insert, file)
	c.wantLines("item", "k", "1:2 1:5 1:7")
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(file)))
	equal(t, "the run's SHA-256", run.SHA256, sum)
	equal(t, "origin", c.origins("item", "k", 1)[0], lines.Origin{Key: "ctid=(0,1)", Load: 1, File: "records.csv", SHA256: sum, Line: 2})
	c.restore("item")
	c.wantLines("item", "k", "1:2 1:5 1:7")
}

func TestLinesFollowUpsertsAndNeverPlainSQL(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE item (k int PRIMARY KEY, v int, note text) PARTITION BY RANGE (k);
		CREATE TABLE low PARTITION OF item FOR VALUES FROM (0) TO (3); CREATE TABLE high PARTITION OF item DEFAULT`)
	c.loadCSV("item", bulk.Insert, "k,v\n1,10\n2,20\n2,21\n3,30\n4,40\n")
	c.loadCSV("item", bulk.Upsert, "k,v\n5,50\n1,10\n2,22\n3,33\n")
	c.loadCSV("item", bulk.Update, "k,v\n9,9\n3,30\n")
	c.wantLines("item", "k", "1:2 2:4 3:3 1:6 2:2")

	c.exec(`UPDATE item SET v = 20 WHERE k = 2; UPDATE item SET note = 'x' WHERE k = 4; UPDATE item SET v = 0 WHERE k = 5;
		INSERT INTO item VALUES (6, 60)`)
	c.wantLines("item", "k", "1:2 1:0! 3:3 1:0! 0:0 0:0")
	c.loadCSV("item", bulk.Upsert, "k,v\n5,50\n")
	c.wantLines("item", "k", "1:2 1:0! 3:3 1:0! 4:2 0:0")
}

func TestLinesOfRowsThatAreAlike(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE numbered (id serial PRIMARY KEY, v int CHECK (v > 0)); CREATE TABLE bare (v int CHECK (v > 0))`)
	for _, table := range []string{"numbered", "bare"} {
		c.loadCSV(table, bulk.Insert, "v\n5\n0\n5\nbad\n7\n")
		c.exec(`INSERT INTO ` + table + ` (v) VALUES (5)`)
		c.loadCSV(table, bulk.Insert, "v\n7\n5\n")
	}
	c.wantLines("numbered", "id", "1:2 1:4 1:6 0:0 2:2 2:3")
	c.wantLines("bare", "t.ctid", "3:2 3:4 3:6 0:0 4:2 4:3")

	c.exec(`DELETE FROM numbered WHERE id = (SELECT min(id) FROM numbered)`)
	localtest.Exec(t, c.db.AdminURL, `VACUUM FULL openidl_base.numbered`)
	c.wantLines("numbered", "id", "1:4 1:6 0:0 2:2 2:3")
	c.restore("numbered")
	c.wantLines("numbered", "id", "1:4 1:6 0:0 2:2 2:3")
}

func TestLinesFollowHeldRunsCorrectionsAndUndos(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE item (k int PRIMARY KEY, v int)`)
	c.defineFeed("{name: items, table: item, key: k, threshold: none, reject_threshold: none}")
	first := c.feedText("items", "k,v\n1,10\n2,bad\n3,30\n4,40\n")
	c.feedText("items", strings.Replace(c.rejectsFile(first), "2,bad", "2,20", 1))
	c.wantLines("item", "k", "1:2 2:2 1:4 1:5")

	held := get(c.tryFeed("items", "k,v\n5,50\n3,31\n2,20\n1,10\n", client.FeedRun{RunOptions: client.RunOptions{ExpectCount: "0"}}))(t)
	equal(t, "state", held.State, client.LoadHeld)
	c.wantLines("item", "k", "1:2 2:2 1:4 1:5")
	get(c.api.AcceptLoad(t.Context(), held.ID))(t)
	c.wantLines("item", "k", "1:2 2:2 3:3 3:2")
	equal(t, "SHA-256", c.origins("item", "k", 9)[3].SHA256, held.SHA256)

	get(c.api.UndoFeed(t.Context(), "items", held.ID))(t)
	c.wantLines("item", "k", "1:2 2:2 1:4 1:5")
	c.exec(`UPDATE item SET v = 11 WHERE k = 1`)
	c.wantLines("item", "k", "1:0! 2:2 1:4 1:5")

	// So the first release left it.
	c.exec(`DELETE FROM datacall.load_writes`)
	c.wantLines("item", "k", "1:0! 2:0 1:0 1:0")
}

func TestLinesFollowAReplacedPeriod(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE numbered (id serial PRIMARY KEY, day date, v int); CREATE TABLE bare (day date, v int)`)
	for i, table := range []string{"numbered", "bare"} {
		c.defineFeed(fmt.Sprintf("{name: %s, table: %[1]s, period: {column: day}, threshold: none}", table))
		first := c.feedText(table, "day,v\n2025-01-01,1\n2025-02-01,2\n2025-02-01,3\n").ID
		second := get(c.tryFeed(table, "day,v\n2025-02-01,3\n2025-02-01,4\n", client.FeedRun{Replace: "2025-02"}))(t).ID
		equal(t, "the first run", first, int64(3*i+1))
		c.wantLines(table, "v", fmt.Sprintf("%d:2 %d:2 %[2]d:3", first, second))
		get(c.api.UndoFeed(t.Context(), table, second))(t)
		c.wantLines(table, "v", fmt.Sprintf("%d:2 %[1]d:3 %[1]d:4", first))
	}
}

func TestLinesOfValuesThatTheTableSpellsOrFills(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE item (k int PRIMARY KEY, doc jsonb, v int NOT NULL DEFAULT 7, name text); CREATE TABLE bare (v int, doc jsonb);
		CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name := upper(NEW.name); RETURN NEW; END';
		CREATE TRIGGER shout BEFORE INSERT ON item FOR EACH ROW EXECUTE FUNCTION shout()`)
	c.loadCSV("item", bulk.Insert, "k,doc,v,name\n1,[1 ],,roe\n2,[2],3,doe\n")
	c.exec(`UPDATE item SET doc = '[]' WHERE k = 2`)
	c.wantLines("item", "k", "1:2 1:0!")
	c.restore("item")
	c.wantLines("item", "k", "1:0 1:0")

	c.loadCSV("bare", bulk.Insert, "v,doc\n1,[1]\n1,[2]\n2,[3]\n")
	c.wantLines("bare", "doc", "2:0 2:0 2:4")
}

func TestLinesOfALargeLoadThatIsPartlyCopiedAndPartlyStaged(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE item (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, line int CHECK (line <> 69000), filler text)`)
	const last = 70_000
	c.loadCSV("item", bulk.Insert, numbered("line,filler\n", "%d,"+strings.Repeat("x", 120), 2, last))
	want := int64(2)
	for _, origin := range c.origins("item", "line", 40_000) {
		if want == 69_000 {
			want++
		}
		equal(t, "line", origin.Line, want)
		want++
	}
	equal(t, "the line after the last", want, last+1)
}
