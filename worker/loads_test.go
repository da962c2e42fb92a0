package worker_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/client"
)

func TestLoadRejectsEachBadRecordAloneAndTakesItsCorrection(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TYPE grade AS ENUM ('a', 'b'); CREATE TABLE agency (code text PRIMARY KEY); INSERT INTO agency VALUES ('A'), ('B');
		CREATE TABLE agent (agent_no text PRIMARY KEY, name varchar(5) NOT NULL, agency text REFERENCES agency, email text,
			rate numeric(5,2) CHECK (rate >= 0), hired date, grade grade, tags varchar(2)[], boss text REFERENCES agent);
		CREATE UNIQUE INDEX ON agent (lower(email))`)
	run := c.loadCSV("agent", bulk.Insert, "Agent No,Name,agency,email,rate,hired,grade,tags,boss\n"+
		"0111,Ro\\e,A,r@x,1.5,2022-01-05,a,{ab},0113\n0112,Doe,Z,,,,,,\n0113,\"P\to\",A,,$2.00,,b,,\n"+
		"0114,Moe,,R@X,,,,,\n0115,Zoe,,,-1,,,,\n"+
		"0116,Zoe,,,,2022-06-31,,,\n0111,Dup,,,,,,,\n0117,Enum,,,,,c,,\n0118,Kid,,,,,,,0112\n"+
		"0119,Kid,,,,,,,0118\n0120,,,,,,,,\n0121,short\n"+
		"0122,N\x00L,,,,,,,\n0123,Longer,,,,,,,\n0124,Cut,,,,,,{abc},\n0125,Round,,,1.234,,,,\n")
	c.wantRejects(c.wantRun(run, "applied 16 2 0 0 14 / 2 0 0"), "3 agency is not in agency", "5 email repeats", "6 rate fails the check",
		"7 hired",
		"8 agent_no repeats", "9 grade invalid input", "10 boss is not in agent", "11 boss is a record that was rejected",
		"12 name is required",
		"13  has 2 fields", "14 name contains a NUL", "15 name is longer", "16 tags has a part that is longer", "17 rate would be rounded")
	equal(t, "key", run.Rejects[0].Key, "0112")
	c.wantRows(`SELECT agent_no, name, rate, boss FROM agent`, `0111,"Ro\\e",1.50,0113`, "0113,\"P\to\",2.00,")

	fixed := c.loadCSV("agent", bulk.Insert, strings.NewReplacer(",Z,", ",B,", "2022-06-31", "2022-06-30").Replace(c.rejectsFile(run)))
	c.wantRun(fixed, "applied 14 4 0 0 10 / 4 0 0")
	equal(t, "open in the first run", c.openRejects(run), 0)
	equal(t, "open after one is dismissed", get(c.api.Dismiss(t.Context(), fixed.ID, client.Dismissal{Lines: []int64{3}}))(t).OpenRejects,
		9)
	c.wantRun(c.loadCSV("agent", bulk.Upsert, "agent_no,name\n0115,Zoe\n"), "applied 1 1 0 0 0 / 1 0 0")
	equal(t, "open after one comes again by its key", c.openRejects(fixed), 8)
}

func TestLoadModesAndKeys(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE note (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code text CONSTRAINT by_code UNIQUE,
		body text NOT NULL, extra json,
			author text NOT NULL DEFAULT 'nobody', size int GENERATED ALWAYS AS (length(body)) STORED);
		CREATE TABLE token (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), label text);
		CREATE TABLE "Odd %s ""name" ("a b" int PRIMARY KEY, "50%" text)`)
	c.wantRun(c.loadCSV("note", bulk.Insert, "id,code,body,author,size\n7,a,one,ann,0\n,b,two,,0\n40,c,three,,0\n"),
		"applied 3 3 0 0 0 / 3 0 0")
	c.exec(`INSERT INTO note (code, body) VALUES ('d', 'four')`)
	c.wantRows(`SELECT code, least(id, 41), author FROM note`, "a,7,ann", "b,41,nobody", "c,40,nobody", "d,41,nobody")

	update := c.loadCSV("note", bulk.Update, "id,body,author\n7,uno,\n40,three,\n8,none,\n,blank,\n")
	c.wantRejects(c.wantRun(update, "applied 4 1 1 0 2 / 0 1 0"), "4 id is not in note", "5 id is blank")
	byCode := "code,extra\na,\"{\"\"k\"\": 1}\"\nz,\n"
	c.wantRejects(c.wantRun(get(c.tryLoad("note", byCode, client.LoadOptions{Mode: bulk.Upsert, Key: []string{"by_code"}}))(t),
		"applied 2 1 0 0 1 / 0 1 0"),
		"3 body is required in a new row")
	c.wantRun(c.loadCSV("note", bulk.Upsert, byCode), "applied 2 0 1 0 1 / 0 0 0")
	dry := get(c.tryLoad("note", "code,body\na,eins\ne,five\n",
		client.LoadOptions{Mode: bulk.Upsert, RunOptions: client.RunOptions{DryRun: true}}))(t)
	c.wantRun(dry, "dry_run 2 2 0 0 0 / 1 1 0")
	equal(t, "preview", *dry.Preview[1].Fields[0].Before+">"+*dry.Preview[1].Fields[0].After, "uno>eins")
	c.wantRows(`SELECT code, body, author FROM note WHERE code IN ('a', 'e')`, "a,uno,ann")

	c.wantRun(c.loadCSV("token", bulk.Upsert, "id,label\n6BA7B810-9DAD-11D1-80B4-00C04FD430C8,given\n,made\n,made\n"),
		"applied 3 3 0 0 0 / 3 0 0")
	c.wantRows(`SELECT id FROM token WHERE label = 'given'`, "6ba7b810-9dad-11d1-80b4-00c04fd430c8")
	for _, want := range []string{"applied 2 1 0 0 1 / 1 0 0", "applied 2 0 1 0 1 / 0 0 0"} {
		c.wantRun(c.loadCSV(`Odd %s "name`, bulk.Upsert, "a b,50%\n1,x'y\n1,z\n"), want)
	}

	_, err := c.tryLoad("note", "code,body\nq,w\n", client.LoadOptions{Mode: bulk.Upsert, Key: []string{"body"}})
	refused(t, err, http.StatusUnprocessableEntity, "no unique key on (body)")
	_, err = c.tryLoad("note", "code,body,colour\nq,w,red\n", client.LoadOptions{})
	refused(t, err, http.StatusUnprocessableEntity, `"colour"`, "--ignore")
	_, err = c.tryLoad("note", "code\nq\n", client.LoadOptions{})
	refused(t, err, http.StatusUnprocessableEntity, "nothing fills note.body")
	_, err = c.tryLoad("load_runs", "id\n1\n", client.LoadOptions{})
	refused(t, err, http.StatusNotFound, "no table")
}

func TestLoadThatFailsLeavesNothing(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE sale (id int PRIMARY KEY, day date)`)
	good := numbered("id,day\n", "%d,2024-01-02", 1, 30_000)
	_, err := c.tryLoad("sale", good+"0,01/02/2024\n", client.LoadOptions{})
	refused(t, err, http.StatusUnprocessableEntity, "line 30002", "date_order")

	broken := io.MultiReader(strings.NewReader(good), readerFunc(func([]byte) (int, error) { return 0, errors.New("the disk is gone") }))
	if _, err := c.api.Load(t.Context(), "sale", client.Upload{Name: "cut.csv", Body: broken}, client.LoadOptions{}); err == nil {
		t.Fatal("half an upload was taken")
	}
	c.awaitCount(`SELECT count(*) FROM datacall.load_runs WHERE state = 'failed'`, 2)
	c.wantRows(`TABLE sale`)

	held := get(c.tryLoad("sale", good,
		client.LoadOptions{Amount: "id", RunOptions: client.RunOptions{ExpectCount: "30000", ExpectAmount: "1"}}))(t)
	equal(t, "holds", len(c.wantRun(held, "held 30000 30000 0 0 0 / 30000 0 0").Holds), 1)
	equal(t, "amount", held.Control.Loaded.Amount, "450015000")
	c.wantRows(`TABLE sale`)
	c.wantRun(get(c.api.AcceptLoad(t.Context(), held.ID))(t), "applied 30000 30000 0 0 0 / 30000 0 0")
	c.wantRows(`SELECT count(*) FROM sale`, "30000")
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestRunsShowValuesOnlyToThoseWhoMaySeeThem(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE agent (agent_no text PRIMARY KEY, pay numeric, grade inet)`)
	c.defineFeed("{name: agents, table: agent, key: agent_no, threshold: 0, control: {amount: pay}}")
	c.feedText("agents", "agent_no,pay,grade\nSECRET1,987654,\n")
	held := c.wantRun(c.feedText("agents", "agent_no,pay,grade\nSECRET1,987655,\nSECRET2,1,SECRET3\n"), "held 2 1 0 0 1 / 0 1 0")
	_, err := c.tryFeed("agents", "agent_no,pay,SECRET4\n1,2,3\n", client.FeedRun{})
	refused(t, err, http.StatusUnprocessableEntity, "SECRET4")

	viewer, reviewer := c.as("vi", client.Viewer), c.as("re", client.Reviewer)
	_, metrics := c.fetch("/metrics")
	contains(t, metrics, `datacall_feed_held_runs{feed="agents"} 1`, `datacall_load_runs_total{feed="agents",outcome="failed"} 1`,
		`datacall_feed_last_success_timestamp_seconds{feed="agents"}`, `datacall_feed_late{feed="agents"} 0`)
	seen := asJSON(t, get(viewer.LoadRun(t.Context(), held.ID))(t)) + asJSON(t, get(viewer.LoadRun(t.Context(), held.ID+1))(t)) +
		asJSON(t, get(viewer.Loads(t.Context(), client.LoadFilter{}))(t)) + asJSON(t, get(viewer.Feed(t.Context(), "agents", 0))(t))
	if strings.Contains(seen+c.logs.String()+metrics, "SECRET") || strings.Contains(seen, `"amount"`) {
		t.Fatalf("a value got out:\n%s\n%s", seen, c.logs.String())
	}
	contains(t, asJSON(t, get(reviewer.LoadRun(t.Context(), held.ID))(t)), "SECRET1", "SECRET3", "987655")

	for _, err := range []error{
		errorOf(viewer.Rejects(t.Context(), held.ID, client.RejectFilter{})), viewer.RejectsFile(t.Context(), held.ID, false, io.Discard),
		errorOf(viewer.AcceptFeed(t.Context(), "agents", 0)), errorOf(viewer.RejectLoad(t.Context(), held.ID)),
		errorOf(viewer.Dismiss(t.Context(), held.ID, client.Dismissal{})), errorOf(reviewer.UndoFeed(t.Context(), "agents", 1)),
		errorOf(reviewer.Load(t.Context(), "agent", uploadOf("a.csv", "agent_no\n1\n"), client.LoadOptions{})),
		errorOf(reviewer.RunFeed(t.Context(), "agents", client.Upload{}, client.FeedRun{})),
		errorOf(reviewer.RemoveFeed(t.Context(), "agents")),
		errorOf(reviewer.ApplyFeed(t.Context(), uploadOf("", "name: x"))),
		reviewer.FeedAsOf(t.Context(), "agents", client.AsOf{Date: "2025-01-01"}, io.Discard),
		reviewer.DraftFeed(t.Context(), uploadOf("", "a\n"), client.Draft{Table: "agent"}, io.Discard),
	} {
		refused(t, err, http.StatusForbidden)
	}
	equal(t, "who accepted", get(reviewer.AcceptFeed(t.Context(), "agents", 0))(t).DecidedBy, "re")
}

func asJSON[T any](t *testing.T, value T) string { return string(get(json.Marshal(value))(t)) }

func TestGeneratedIDsPassOverThoseOfRejects(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE item (id serial PRIMARY KEY, name text, n int)`)
	c.wantRun(c.loadCSV("item", bulk.Upsert, "id,name,n\n1,a,1\n2,b,bad\n,c,3\n"), "applied 3 2 0 0 1 / 2 0 0")
	c.wantRun(c.loadCSV("item", bulk.Insert, "id,name,n\n4,d,bad\n"), "applied 1 0 0 0 1 / 0 0 0")
	c.exec(`INSERT INTO item (name) VALUES ('e')`)
	c.wantRun(c.loadCSV("item", bulk.Upsert, "id,name,n\n2,b,2\n4,d,4\n"), "applied 2 2 0 0 0 / 2 0 0")
	c.wantRows(`SELECT id, name FROM item`, "1,a", "2,b", "3,c", "4,d", "5,e")
}
