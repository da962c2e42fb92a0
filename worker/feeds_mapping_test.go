package worker_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

func TestFeedMapsAndValidatesFields(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE plan (code text, label text); INSERT INTO plan VALUES ('G', 'Gold'), ('S', 'Silver');
		CREATE TABLE person (id int PRIMARY KEY, last text, first text, middle text, sex char(2), home text, plan text, label text,
			age int, origin text, monthly numeric(8,2), batch int)`)
	c.defineFeed(`
name: people
table: person
key: id
reject_threshold: none
params: {batch: {type: integer, default: 7}}
ignore: Remark
fields:
  id: {from: "Person #"}
  last: {from: Name, part: last, required: true}
  first: {from: Name, part: first}
  middle: {from: Name, part: middle}
  sex: {clean: upper, translate: {M: m, F: f, "0": ""}, default: u, in: [m, f, u]}
  home: {from: [City, State], join: ", ", pattern: '\pL+, [A-Z]{2}'}
  plan: {dictionary: {table: plan, column: code}}
  label: {from: plan, translate_by: {table: plan, from: code, to: label}, unlisted: blank}
  age: {min: 16, max: 120}
  origin: {value: "it's 100%"}
  yearly: {type: numeric}
  monthly: {sql: "round(yearly / months::integer, 2) -- isn't rounded by the column"}
rules: [{name: gold, check: plan <> 'G' OR age >= 21, message: is too young for gold}]`)
	run := c.feedText("people", "Person #,Name,Sex,City,State,Plan,Age,Yearly,Months,Remark\n"+
		"1,\"ROE,JANE Q\",f,Akron,OH,G,30,\"$1,200.00\",12,x\n2,\"DOE, JOHN\",,,,S,16,(100),3,\n3,Cher,f,,,,,,,\n4,\"A,B\",x,,,,,,,\n"+
		"5,\"A,B\",,Akron,Ohio,,,,,\n6,\"A,B\",,,,P,,,,\n7,\"A,B\",,,,,15,,,\n"+
		"8,\"A,B\",,,,G,20,,,\n9,\"A,B\",0,,,,,5,0,\n10,,,,,,,,,\n11,\"A,B\",0,,,,,,,\n")
	c.wantRejects(c.wantRun(run, "applied 11 3 0 0 8 / 3 0 0"), "4 first is not a name", "5 sex is not a code", "6 home does not match",
		"7 plan is not in plan.code",
		"8 age is below the minimum, 16", "9 gold is too young", "10  fails an expression: division by zero", "11 last is required")
	c.wantRows(`TABLE person`, `1,ROE,JANE,Q,"f ","Akron, OH",G,Gold,30,"it's 100%",100.00,7`,
		`11,A,B,,"u ",,,,,"it's 100%",,7`, `2,DOE,JOHN,,"u ",,S,Silver,16,"it's 100%",-33.33,7`)
}

func TestRowsOfOneRecordGoInTogether(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE policy (policy_no text PRIMARY KEY, state text);
		CREATE TABLE driver (policy_no text REFERENCES policy, seat int, name text CHECK (name <> 'Bad'), PRIMARY KEY (policy_no, seat));
		CREATE FUNCTION picky() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF new.name = 'Worse' THEN RAISE 'not that one'; END IF;
		RETURN new; END $$;
		CREATE TRIGGER picky AFTER INSERT OR UPDATE ON driver FOR EACH ROW EXECUTE FUNCTION picky()`)
	c.defineFeed(`
name: policies
threshold: none
rows:
  - {table: driver, key: [policy_no, seat], fields: {seat: {value: 1}, name: {from: LNAME1}}}
  - {table: driver, key: [policy_no, seat], fields: {seat: {value: 2}, name: {from: LNAME2}}, where: lname2 IS NOT NULL}
  - {table: policy, key: policy_no}`)
	const header = "policy_no,state,LNAME1,LNAME2\n"
	run := c.feedText("policies", header+"P1,OH,Ann,Bob\nP2,OH,Cy,\nP3,OH,Di,Bad\nP4,OH,Ed,Worse\nP2,TX,Cy,\nP5,OH,Flo,\n")
	c.wantRejects(c.wantRun(run, "applied 6 3 0 0 3 / 7 0 0"), "4 name fails the check", "5  not that one",
		"6 policy_no has the key of an earlier record")
	c.wantRows(`SELECT * FROM policy LEFT JOIN driver USING (policy_no)`, "P1,OH,1,Ann", "P1,OH,2,Bob", "P2,OH,1,Cy", "P5,OH,1,Flo")

	c.wantRun(c.feedText("policies", header+"P1,OH,Worse,\nP2,OH,Cy,\nP5,OH,Flo,\n"), "applied 3 0 2 0 1 / 0 0 0")
	second := c.wantRun(c.feedText("policies", header+"P1,TX,Ann,\nP2,TX,Worse,\n"), "applied 2 1 0 0 1 / 0 1 3")
	c.wantRows(`SELECT * FROM policy LEFT JOIN driver USING (policy_no)`, "P1,TX,1,Ann", "P2,OH,1,Cy")
	get(c.api.UndoFeed(t.Context(), "policies", second.ID))(t)
	c.wantRows(`SELECT * FROM policy LEFT JOIN driver USING (policy_no)`, "P1,OH,1,Ann", "P1,OH,2,Bob", "P2,OH,1,Cy", "P5,OH,1,Flo")
}

func TestHierarchyTakesParentsInAnyOrder(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE region (code text PRIMARY KEY, parent text REFERENCES region); CREATE TABLE loose (code text, parent text)`)
	for _, table := range []string{"region", "loose"} {
		c.defineFeed(fmt.Sprintf("{name: %s, table: %[1]s, key: code, parent: parent, threshold: none}", table))
		run := c.feedText(table, "code,parent\ncity,state\nstate,usa\nusa,\nlost,nowhere\nlostkid,lost\na,b\nb,a\n")
		c.wantRejects(c.wantRun(run, "applied 7 3 0 0 4 / 3 0 0"), "5 parent is not in", "6 parent is a record that was",
			"7 parent leads round", "8 parent leads round")
		c.wantRejects(c.feedText(table, "code,parent\ncity,state\nstate,usa\nusa,city\n\"\",usa\n"), "4 parent leads round",
			"5 code is required")
		c.wantRun(c.feedText(table, "code,parent\ncity,county\ncounty,usa\nusa,\n"), "applied 3 2 1 0 0 / 1 1 1")
		c.wantRows("TABLE "+table, "city,county", "county,usa", "usa,")
	}
}

func TestLookupsReuseValuesEvenWhenLoadsRunAtOnce(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE address (id serial PRIMARY KEY, street text NOT NULL CHECK (street <> 'NOWHERE'), unit text, net cidr,
		UNIQUE (street, unit));
		INSERT INTO address (street) VALUES ('1 MAIN ST');
		CREATE TABLE shop (no int PRIMARY KEY CHECK (no < 900), address_id int REFERENCES address);
		CREATE TABLE home (LIKE shop INCLUDING ALL)`)
	for _, table := range []string{"shop", "home"} {
		c.defineFeed(fmt.Sprintf("{name: %s, table: %[1]s, key: no, mode: upsert, threshold: none, fields: {street: {clean: [squeeze, "+
			"upper]}}, lookups: {address_id: {table: address}}}", table))
	}
	run := c.feedText("shop",
		"no,street,unit,net\n1,1  main st,,\n901,2 Oak,,\n2,2 oak,,\n3,2 Oak,B,\n4,,,\n902,3 Elm,,\n5,nowhere,,\n6,,B,\n7,4 "+
			"Ash,,bad\n8,4 Ash,,bad\n")
	c.wantRejects(c.wantRun(run, "applied 10 4 0 0 6 / 4 0 0"), "3 no fails", "7 no fails", "8 address_id fails the check",
		"9 address_id lacks its street", "10 address.net", "11 address_id")
	c.wantRows(`SELECT no, street, unit FROM shop FULL JOIN address ON id = address_id`, `1,"1 MAIN ST",`, `2,"2 OAK",`, `3,"2 OAK",B`,
		"4,,")
	equal(t, "new addresses", run.Tables[1].Inserted, 2)

	file := numbered("no,street,unit\n", "%d,%[1]d High St,", 100, 600)
	var both sync.WaitGroup
	for _, feed := range []string{"shop", "home"} {
		both.Go(func() {
			if run, err := c.tryFeed(feed, file, client.FeedRun{}); err != nil || run.Inserted != 501 {
				t.Errorf("%s: %+v, %v", feed, run, err)
			}
		})
	}
	both.Wait()
	c.wantRows(`SELECT count(*), (SELECT count(*) FROM address) FROM shop JOIN home USING (no, address_id)`, "501,504")
	c.wantRun(c.feedText("home", file), "applied 501 0 501 0 0 / 0 0 0")
}

func TestEligibilityExampleKeepsEachSourcesHistory(t *testing.T) {
	c := newCarrier(t)
	c.exec(c.shipped("eligibility/tables.sql"))
	for _, name := range []string{"template", "northstar", "bluepeak"} {
		c.defineFeed(c.shipped("eligibility/" + name + ".yaml"))
	}
	fixed := c.shipped("eligibility/bluepeak.txt")
	northstar := c.wantRun(c.feedText("northstar", c.shipped("eligibility/northstar.csv")), "applied 4 4 0 0 0 / 6 0 0")
	c.wantRejects(c.wantRun(c.feedText("bluepeak", fixed), "applied 5 2 0 1 2 / 3 0 0"), "3 birth_date conflicts",
		"4 member_no is required (position 2-6)")
	c.wantRejects(c.feedText("northstar", "Member ID,Name,DOB,SSN,Effective,Plan,Status\nM1009,\"A,B\",,000123456,01/01/2025,HMO,A\n"),
		"2 tax_id is a duplicate")
	asOf := func(date string, key ...string) string {
		var csv strings.Builder
		must(t, c.api.FeedAsOf(t.Context(), "bluepeak", client.AsOf{Date: date, Key: key}, &csv))
		_, rows, _ := strings.Cut(csv.String(), "\n")
		return rows
	}
	equal(t, "before all", asOf("2024-12-31"), "")
	equal(t, "in March", asOf("2025-03-31", "M1001"), "M1001,1980-03-14,000123456,northstar,2025-01-01,OKAFOR,DANA,HMO,active\n")
	equal(t, "in July", asOf("2025-07-01", "M1002"), "M1002,1975-07-02,000654321,bluepeak,2025-07-01,KOWALSKI,SAMUEL,HMO,active\n"+
		"M1002,1975-07-02,000654321,northstar,2025-07-01,KOWALSKI,SAM,PPO,ended\n")

	contains(t, c.feedText("bluepeak", strings.Replace(fixed, "T000004", "T000005", 1)).Holds[0], "trailer's total is 5")
	contains(t, c.feedText("bluepeak", strings.Replace(fixed, "T000004\n", "", 1)).Holds[0], "no trailer")
	get(c.api.UndoFeed(t.Context(), "northstar", northstar.ID))(t)
	c.wantRows(`SELECT member_no, administrator FROM member LEFT JOIN member_history USING (member_no)`, "M1002,bluepeak", "M1003,bluepeak")
}

func TestDraftSplitsAFullNameOnlyIntoNames(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE payer (last_name text, first_notice text, last_paid date, paid_first date)`)
	var out bytes.Buffer
	must(t, c.api.DraftFeed(t.Context(), uploadOf("a.csv", "Name,LastPaidOn\n\"ROE,JANE\",2024-01-31\n"), client.Draft{Table: "payer"},
		&out))
	contains(t, out.String(), "last_name: {from: Name, part: last}", "last_paid: {from: LastPaidOn}")
	equal(t, "parts", strings.Count(out.String(), "part:"), 1)
}

func TestDraftGoesThroughAWorkbookAndBack(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE agent (agent_no text PRIMARY KEY, last_name text, first_name text, hire_date date, since date, sex text,
		premium_amount numeric)`)
	const sample = "Agent #;Full Name;Hired Dt;Since;Gender;Prem Amt;Colour, main\n007;ROE,JANE;31/01/2024;01/02/2024;F;1.234,50;red\n"
	draft := func(sheet bool) []byte {
		var out bytes.Buffer
		must(t, c.api.DraftFeed(t.Context(), uploadOf("a.csv", sample), client.Draft{Table: "agent", Sheet: sheet}, &out))
		return out.Bytes()
	}
	contains(t, string(draft(false)), "key: agent_no", "{from: Full Name, part: last}", "{from: Hired Dt, date_order: dmy}",
		"decimal: comma", "set date_order", `"sex" (text)`)
	c.defineFeed(string(draft(false)))

	edited := func(cells map[string]string) (*client.AppliedFeed, error) {
		book := get(excelize.OpenReader(bytes.NewReader(draft(true))))(t)
		defer book.Close()
		for place, text := range cells {
			sheet, cell, _ := strings.Cut(place, "!")
			must(t, book.SetCellStr(sheet, cell, text))
		}
		return c.api.ApplyFeed(t.Context(), client.Upload{Name: "mapping.xlsx", Body: get(book.WriteToBuffer())(t)})
	}
	refused(t, errorOf(edited(map[string]string{"Fields!J2": "perhaps", "Fields!E7": "F"})), http.StatusUnprocessableEntity, "Fields!J2: ",
		"Fields!E7: write a translation")
	refused(t, errorOf(edited(map[string]string{"Fields!K5": "soon"})), http.StatusUnprocessableEntity, "Fields!K5: field hire_date")
	refused(t, errorOf(edited(map[string]string{"Feed!B8": "lots"})), http.StatusUnprocessableEntity, "Feed!B8: threshold")
	get(edited(map[string]string{
		"Fields!J2": "yes", "Fields!N2": "007, 008", "Fields!H6": "mdy", "Fields!B7": "Gender", "Fields!E7": "F=female; M=male",
		"Feed!B8": "10%",
	}))(t)
	c.wantRun(c.feedText("agent", sample), "applied 1 1 0 0 0 / 1 0 0")
	c.wantRows(`TABLE agent`, "007,ROE,JANE,2024-01-31,2024-01-02,female,1234.50")
}

func TestExpressionsSurviveTheirSessionAndTheReaper(t *testing.T) {
	c := newCarrier(t, func(config *worker.Config) { config.Ledger.Lease = 2 * time.Second })
	c.exec(`CREATE TABLE item (id int PRIMARY KEY, twice int)`)
	c.defineFeed(`{name: items, table: item, key: id,
		fields: {twice: {sql: "id * 2 + length(pg_sleep(CASE id WHEN 2 THEN 3 ELSE 0 END)::text)"}}}`)
	var run *client.LoadRun
	var running errgroup.Group
	running.Go(func() (err error) {
		run, err = c.tryFeed("items", "id\n1\n2\n3\n", client.FeedRun{})
		return err
	})
	// As an offered pattern's rehearsal can: end the session, and cancel the statement of the next.
	rehearsal, signalled := localtest.Connect(t, c.db.RehearsalURL), 0
	for _, signal := range []string{"pg_terminate_backend", "pg_cancel_backend"} {
		eventually(t, func() error {
			return rehearsal.QueryRow(t.Context(), `SELECT pid, `+signal+`(pid) FROM pg_stat_activity
				WHERE datname = current_database() AND wait_event = 'PgSleep' AND pid <> $1`, signalled).Scan(&signalled, new(bool))
		})
	}
	must(t, running.Wait())
	c.wantRun(run, "applied 3 3 0 0 0 / 3 0 0")
	c.wantRows(`TABLE item`, "1,2", "2,4", "3,6")
}
