package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

const agentHeader = "agent_no,name,hired\n"

func agentFile(first, last int) string {
	return numbered(agentHeader, "%d,Roe,2020-01-02", first, last)
}

func newAgentsFeed(t *testing.T, settings string) *carrier {
	c := newCarrier(t)
	c.exec(`CREATE TABLE agent (agent_no int PRIMARY KEY, name text, hired date, id serial)`)
	c.defineFeed("name: agents\ntable: agent\nkey: [agent_no]\n" + settings)
	return c
}

func TestFeedWritesOnlyWhatChangedAndOnlyItsOwnRows(t *testing.T) {
	c := newAgentsFeed(t, "threshold: none\nwhere: name <> 'Gone'")
	c.exec(`INSERT INTO agent VALUES (90, 'Hand', NULL), (91, 'Hand', NULL)`)
	first := c.wantRun(c.feedText("agents", agentFile(1, 5)), "applied 5 5 0 0 0 / 5 0 0")
	c.wantRun(c.feedText("agents", agentFile(1, 5)), "applied 5 0 5 0 0 / 0 0 0")

	second := c.feedText("agents", agentFile(1, 1)+"2,Doe,\n3,Bad,2022-06-31\n4,Gone,nonsense\n6,New,\n90,Mine,\n91,Hand,\n")
	c.wantRejects(c.wantRun(second, "applied 7 2 2 1 2 / 1 1 2"), "4 hired", "7 agent_no is the key of a row that this feed did not write")
	c.wantRows(`SELECT agent_no, name FROM agent`, "1,Roe", "2,Doe", "3,Roe", "6,New", "90,Hand", "91,Hand")
	c.wantRows(fmt.Sprintf(`SELECT agent_no, "#run" = %d FROM %s`, first.ID, second.Tables[0].Journal), "1,t", "2,f", "3,t", "6,f")

	unreadable := c.wantRun(c.feedText("agents", agentFile(1, 1)+"two,Doe,\n"), "applied 2 0 1 0 1 / 0 0 0")
	contains(t, unreadable.Notes[0], "nothing was deleted")
	c.wantRun(c.feedText("agents", strings.Replace(c.rejectsFile(unreadable), ",two,", ",2,", 1)), "applied 1 0 1 0 0 / 0 0 0")
	equal(t, "open rejects", get(c.api.Feed(t.Context(), "agents", 0))(t).OpenRejects, 0)

	c.exec(`UPDATE agent SET name = 'Edited' WHERE agent_no = 1; DELETE FROM agent WHERE agent_no IN (2, 6)`)
	c.wantRun(c.feedText("agents", agentFile(1, 3)), "applied 3 2 1 0 0 / 1 1 0")
	c.exec(`INSERT INTO agent VALUES (6, 'Hand', NULL)`)
	c.wantRun(get(c.tryFeed("agents", agentFile(1, 3)+"91,Hand,\n", client.FeedRun{Full: true}))(t), "applied 4 3 1 0 0 / 0 3 0")

	c.defineFeed("{name: other, table: agent, key: agent_no, adopt: true, threshold: none}")
	c.wantRejects(c.wantRun(c.feedText("other", agentHeader+"1,Taken,\n90,Adopted,\n91,Hand,\n"), "applied 3 2 0 0 1 / 0 2 0"),
		"2 agent_no is the key of a row that another feed")
	c.wantRun(c.feedText("other", agentHeader), "applied 0 0 0 0 0 / 0 0 2")
	c.wantRows(`SELECT agent_no, name FROM agent`, "1,Roe", "2,Roe", "3,Roe", "6,Hand")
}

func TestThresholdHoldsARunAndAcceptAppliesExactlyIt(t *testing.T) {
	c := newAgentsFeed(t, "threshold: 10%")
	c.wantRun(c.feedText("agents", agentFile(1, 100)), "applied 100 100 0 0 0 / 100 0 0")
	c.wantRun(c.feedText("agents", agentFile(1, 90)), "applied 90 0 90 0 0 / 0 0 10")

	shrunk := agentFile(2, 80) + "1,Doe,2020-01-02\n200,New,\n"
	dry := c.wantRun(get(c.tryFeed("agents", shrunk, client.FeedRun{RunOptions: client.RunOptions{DryRun: true}}))(t),
		"dry_run 81 2 79 0 0 / 1 1 10")
	held := c.wantRun(c.feedText("agents", shrunk), "held 81 2 79 0 0 / 1 1 10")
	equal(t, "preview", asJSON(t, held.Preview), asJSON(t, dry.Preview))
	equal(t, "changes", len(held.Preview), 12)
	c.wantRows(`SELECT count(*), max(name), min(name) FROM agent`, "90,Roe,Roe")

	c.exec(`UPDATE agent SET name = 'Edited' WHERE agent_no = 85`)
	refused(t, errorOf(c.api.AcceptFeed(t.Context(), "agents", 0)), http.StatusConflict, "moved on")
	c.exec(`UPDATE agent SET name = 'Roe'`)
	c.stop()
	c.start()
	c.wantRun(get(c.api.AcceptFeed(t.Context(), "agents", held.ID))(t), "applied 81 2 79 0 0 / 1 1 10")
	c.wantRows(`SELECT count(*), min(name) FROM agent`, "81,Doe")
	refused(t, errorOf(c.api.AcceptFeed(t.Context(), "agents", 0)), http.StatusConflict, "no held run")

	overtaken := c.feedText("agents", agentHeader)
	c.feedText("agents", agentFile(1, 5))
	equal(t, "state", get(c.api.LoadRun(t.Context(), overtaken.ID))(t).State, client.LoadDropped)
	c.loadCSV("agent", bulk.Insert, "agent_no\n999\n")
	refused(t, errorOf(c.api.AcceptFeed(t.Context(), "agents", 0)), http.StatusConflict, "moved on")
	c.wantRun(get(c.api.RejectFeed(t.Context(), "agents", 0))(t), "dropped 5 0 4 0 0 / 0 0 0")
	c.wantRows(`SELECT count(*), (SELECT count(*) FROM datacall.parts) FROM agent`, "82,0")
}

func TestDefaultThresholdsLetSmallChangesThrough(t *testing.T) {
	c := newAgentsFeed(t, "")
	c.feedText("agents", agentFile(1, 4))
	c.wantRun(c.feedText("agents", agentFile(3, 5)+"6,Bad,never\n"), "applied 4 1 2 0 1 / 1 0 2")
	c.wantRun(c.feedText("agents", agentHeader), "held 0 0 0 0 0 / 0 0 3")
	c.wantRun(c.feedText("agents", numbered(agentFile(3, 5), "%d,Bad,never", 10, 20)), "held 14 0 3 0 11 / 0 0 0")
	c.stop()
	c.start(func(config *worker.Config) { config.Feeds.Threshold = "0" })
	c.wantRun(c.feedText("agents", agentFile(3, 6)), "held 4 1 3 0 0 / 1 0 0")
}

func TestUndoPutsBackWhatARunChanged(t *testing.T) {
	c := newAgentsFeed(t, "threshold: none")
	first := c.feedText("agents", agentFile(1, 3)+"4,Bad,never\n")
	second := c.wantRun(c.feedText("agents", agentFile(1, 1)+"2,Doe,\n4,Fixed,\n"), "applied 3 2 1 0 0 / 1 1 1")
	refused(t, errorOf(c.api.UndoFeed(t.Context(), "agents", first.ID)), http.StatusConflict, fmt.Sprint("run ", second.ID, " has since"))
	c.wantRun(get(c.api.UndoFeed(t.Context(), "agents", second.ID))(t), "applied 0 0 0 0 0 / 1 1 1")
	c.wantRows(`TABLE agent`, "1,Roe,2020-01-02,1", "2,Roe,2020-01-02,2", "3,Roe,2020-01-02,3")
	equal(t, "reopened", c.openRejects(first), 1)
	refused(t, errorOf(c.api.UndoFeed(t.Context(), "agents", second.ID)), http.StatusConflict, "undone")

	c.exec(`CREATE TABLE policy (agent_no int REFERENCES agent ON DELETE CASCADE); INSERT INTO policy VALUES (3)`)
	refused(t, errorOf(c.api.UndoFeed(t.Context(), "agents", first.ID)), http.StatusConflict, "other rows refer")
	contains(t, c.wantRun(c.feedText("agents", agentFile(1, 1)), "applied 1 0 1 0 0 / 0 0 1").Notes[0], "other rows refer")
	c.wantRows(`TABLE policy`, "3")
}

func TestKeylessFeedIsReloadedInFull(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE fee (kind text, amount numeric); INSERT INTO fee VALUES ('manual', 1)`)
	c.defineFeed("{name: fees, table: fee}")
	c.feedText("fees", "kind,amount\na,1\na,1\nb,x\n")
	inFull := func(rows string) *client.LoadRun {
		return get(c.tryFeed("fees", "kind,amount\n"+rows, client.FeedRun{Full: true}))(t)
	}
	c.wantHeld(inFull("a,1\na,x\n"), "cannot keep its earlier row")
	c.wantHeld(inFull(""), "0 rows would replace 2")
	reloaded := c.wantRun(inFull("a,1\nb,2\nb,2\n"), "applied 3 3 0 0 0 / 3 0 2")
	c.wantRows(`TABLE fee`, "a,1", "b,2", "b,2", "manual,1")
	equal(t, "the first run's open rejects", c.openRejects(get(c.api.LoadRun(t.Context(), 1))(t)), 0)
	get(c.api.UndoFeed(t.Context(), "fees", reloaded.ID))(t)
	c.wantRows(`TABLE fee`, "a,1", "a,1", "manual,1")

	c.defineFeed("{name: fees, table: fee, mode: sync}")
	c.wantRun(c.feedText("fees", "kind,amount\nc,3\n"), "applied 1 1 0 0 0 / 1 0 2")
	c.wantRun(c.feedText("fees", "kind,amount\nc,3\n"), "applied 1 1 0 0 0 / 1 0 1")
	get(c.api.AcceptLoad(t.Context(), c.wantHeld(inFull("d,4\nd,x\n"), "cannot keep").ID))(t)
	c.wantRows(`TABLE fee`, "d,4", "manual,1")
}

func TestKeylessFeedOnATableWithoutAnyKey(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE fee (kind text, amount numeric); INSERT INTO fee VALUES ('a', 1)`)
	c.defineFeed("{name: fees, table: fee}")
	const file = "kind,amount\na,1\na,1\nb,\n"
	first := c.wantRun(c.feedText("fees", file), "applied 3 3 0 0 0 / 3 0 0")
	refused(t, errorOf(c.tryFeed("fees", strings.ReplaceAll(file, "\n", "\r\n"), client.FeedRun{})), http.StatusUnprocessableEntity,
		"loaded already")
	c.feedText("fees", "kind,amount\na,1\n")
	c.wantRun(get(c.api.UndoFeed(t.Context(), "fees", first.ID))(t), "applied 0 0 0 0 0 / 0 0 3")
	c.wantRows(`TABLE fee`, "a,1", "a,1")
	again := c.feedText("fees", file)

	c.exec(`TRUNCATE fee`)
	c.loadCSV("fee", bulk.Insert, file)
	c.wantRun(get(c.api.UndoFeed(t.Context(), "fees", again.ID))(t), "applied 0 0 0 0 0 / 0 0 0")
}

func TestFeedKeepsItsRowsWhenItsKeyChanges(t *testing.T) {
	c := newAgentsFeed(t, "threshold: none")
	c.feedText("agents", agentHeader+"1,Ann,\n2,Bob,\n")
	equal(t, "version", c.defineFeed("{name: agents, table: agent, key: name, threshold: none}").Version, 2)
	c.wantRun(c.feedText("agents", agentHeader+"2,Ann,\n"), "applied 1 1 0 0 0 / 0 1 1")
	c.wantRows(`SELECT agent_no, name FROM agent`, "2,Ann")
}

func TestDefinitionsAreCheckedAndVersioned(t *testing.T) {
	c := newAgentsFeed(t, "")
	for definition, want := range map[string]string{
		"where: generate_series(1, 2) = 1":                "must not return a set",
		"treshold: 5%":                                    `unknown key "treshold"`,
		"threshold: lots":                                 "threshold: ",
		"fields: {title: {from: Name}}":                   "field title: no table has a column",
		"fields: {hired: {min: soon}}":                    "field hired",
		"fields: {name: {pattern: '('}}":                  "field name",
		"fields: {name: {sql: 'hired + name +'}}":         "syntax error",
		"fields: {a: {sql: b}, b: {sql: a}}":              "depends on itself",
		"where: agent_no":                                 "must be type boolean",
		"where: EXISTS (TABLE datacall.tokens)":           "permission denied for schema datacall",
		"where: EXISTS (TABLE openidl_base.agent)":        "permission denied for schema openidl_base",
		"source: {folder: /tmp}":                          "feeds.folders",
		"source: {connection: 'postgres://x', table: t}":  "feeds.connections",
		"notify: {webhooks: ['https://hook.example/in']}": "notify.webhooks",
		"schedule: {cron: '0 6 * * *'}":                   "needs a source",
		"schedule: {cron: '0 6 * *'}":                     "cron: ",
		"period: {column: hired}":                         "without a key",
		"extends: nothing":                                "apply it first",
		"---\nname: second":                               "one YAML document",
	} {
		t.Run(want, func(t *testing.T) {
			refused(t, errorOf(c.tryFeedDefinition("name: agents\ntable: agent\nkey: [agent_no]\n"+definition)),
				http.StatusUnprocessableEntity, want)
		})
	}
	equal(t, "changed", c.defineFeed("name: agents\ntable: agent\nkey: [agent_no]\n").Changed, false)

	c.defineFeed("{name: base, template: true, table: agent, key: agent_no, fields: {name: {clean: upper, required: true}}}")
	c.defineFeed("{name: child, extends: base, fields: {name: {from: who, required: null}}}")
	c.wantRun(c.feedText("child", "agent_no,who\n1,ann\n2,\n"), "applied 2 2 0 0 0 / 2 0 0")
	equal(t, "extenders",
		fmt.Sprint(c.defineFeed("{name: base, template: true, table: agent, key: agent_no, fields: {name: {clean: lower}}}").Extenders),
		"[child]")
	c.feedText("child", "agent_no,who\n1,ANN\n2,\n")
	c.wantRows(`SELECT name FROM agent`, "", "ann")
	contains(t, get(c.api.Feed(t.Context(), "child", 1))(t).Resolved, "clean: upper")
	refused(t, errorOf(c.tryFeedDefinition("{name: base, template: true, table: missing}")), http.StatusUnprocessableEntity,
		"would break the feed child")
	refused(t, errorOf(c.tryFeedDefinition("{name: base, extends: child}")), http.StatusUnprocessableEntity, "extend itself")
	refused(t, errorOf(c.api.RemoveFeed(t.Context(), "base")), http.StatusConflict, "extended by child")
	get(c.api.RemoveFeed(t.Context(), "child"))(t)
	refused(t, errorOf(c.tryFeed("child", "", client.FeedRun{})), http.StatusNotFound)
}

func TestStoredDefinitionPastTheLimitsCanBeListedAndReplaced(t *testing.T) {
	c := newAgentsFeed(t, "")
	c.exec(`UPDATE datacall.feed_versions SET resolved = resolved || 'description: a' || repeat(',', 1000001)`)
	equal(t, "version", get(c.api.Feed(t.Context(), "agents", 0))(t).Version, 1)
	equal(t, "version", c.defineFeed("{name: agents, table: agent, key: agent_no}").Version, 2)

	half := strings.Repeat(",", 600_000)
	c.defineFeed("{name: base, template: true, table: agent, nulls: ['" + half + "']}")
	refused(t, errorOf(c.tryFeedDefinition("{name: child, extends: base, description: '"+half+"'}")), http.StatusUnprocessableEntity,
		"together with its template")
}

func TestSourceThatLosesAColumnIsHeld(t *testing.T) {
	c := newAgentsFeed(t, "threshold: none")
	c.feedText("agents", agentFile(1, 2))
	const narrower = "agent_no,name\n1,Roe\n2,Roe\n3,Roe\n"
	contains(t, c.wantRun(c.feedText("agents", narrower), "held 3 1 2 0 0 / 1 0 0").Holds[0], "agent.hired")
	get(c.api.AcceptFeed(t.Context(), "agents", 0))(t)
	c.wantRun(c.feedText("agents", narrower), "applied 3 0 3 0 0 / 0 0 0")
}

func TestUndoRefusesToLoseChangesMadeSince(t *testing.T) {
	c := newAgentsFeed(t, "threshold: none")
	c.exec(`ALTER TABLE agent ADD fee numeric DEFAULT 5, ADD extra json, ADD touched timestamptz;
		CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN new.touched = clock_timestamp(); RETURN new; END $$`)
	first := c.feedText("agents", agentFile(1, 3))
	undo := func(run *client.LoadRun) error { return errorOf(c.api.UndoFeed(t.Context(), "agents", run.ID)) }
	c.exec(`UPDATE agent SET fee = -fee WHERE agent_no = 1; UPDATE agent SET extra = '{}' WHERE agent_no = 2; UPDATE agent SET name = name`)
	refused(t, undo(first), http.StatusConflict, "2 of its rows in agent have been changed")
	c.wantRows(`SELECT agent_no, fee, extra::text FROM agent`, "1,-5,", "2,5,{}", "3,5,")

	c.exec(`UPDATE agent SET fee = 5, extra = NULL; CREATE TRIGGER touch BEFORE UPDATE ON agent FOR EACH ROW EXECUTE FUNCTION touch()`)
	second := c.wantRun(c.feedText("agents", agentHeader+"1,Doe,\n2,Doe,\n4,New,\n"), "applied 3 3 0 0 0 / 1 2 1")
	c.exec(`ALTER TABLE agent DISABLE TRIGGER touch, ADD region text DEFAULT 'west', ADD remark text;
		UPDATE agent SET name = 'Edited' WHERE agent_no = 1; UPDATE agent SET remark = 'new' WHERE agent_no = 4; INSERT INTO agent
		VALUES (3)`)
	refused(t, undo(second), http.StatusConflict, "3 of its rows in agent")

	c.exec(`DELETE FROM agent WHERE agent_no = 3; UPDATE agent SET remark = NULL; UPDATE agent SET name = 'Doe' WHERE agent_no = 1;
		ALTER TABLE agent ENABLE TRIGGER touch`)
	must(t, undo(second))
	c.wantRun(get(c.api.UndoFeed(t.Context(), "agents", first.ID))(t), "applied 0 0 0 0 0 / 0 0 3")
}

func TestUndoOfAKeylessRunRefusesToLoseAChange(t *testing.T) {
	c := newPlanCarrier(t)
	for month := range 2 { // Into an empty table, and then beside its rows.
		run := c.plan(premiumLine("1111", month+1, "5.00")+premiumLine("1111", month+1, "6.00"), "")
		c.exec(`UPDATE personal_auto_policy SET premium_amount = 7 WHERE premium_amount = 6`)
		refused(t, errorOf(c.api.UndoFeed(t.Context(), "auto-statplan", run.ID)), http.StatusConflict,
			"1 of its rows in personal_auto_policy")
	}
}

func TestUndoOfAHistoryLosesNoChangeToItsEntities(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE member (no int PRIMARY KEY, name text);
		CREATE TABLE cover (no int REFERENCES member, since date, source text, PRIMARY KEY (no, source, since))`)
	for _, name := range []string{"north", "south"} {
		c.defineFeed("{name: " + name + ", table: member, key: no, history: {table: cover, date: since, source: source}}")
	}
	north := c.feedText("north", "no,name,since\n1,,2025-01-01\n2,,2025-01-01\n")
	south := c.feedText("south", "no,name,since\n1,Ann,2025-01-01\n")
	c.exec(`UPDATE member SET name = 'Edited'`)
	refused(t, errorOf(c.api.UndoFeed(t.Context(), "south", south.ID)), http.StatusConflict, "1 of its rows in member")
	// The member that the other source has too would stay, so its change is not at stake.
	refused(t, errorOf(c.api.UndoFeed(t.Context(), "north", north.ID)), http.StatusConflict, "1 of its rows in member")
	c.exec(`UPDATE member SET name = NULL WHERE no = 2`)
	must(t, errorOf(c.api.UndoFeed(t.Context(), "north", north.ID)))
	c.wantRows(`SELECT no, name, source FROM member LEFT JOIN cover USING (no)`, "1,Edited,south")
}
