package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/loads"
)

// wantMissing checks what a result that read the table now would count: "rejected dismissed".
func (c *carrier) wantMissing(table, want string) {
	c.t.Helper()
	snapshot := localtest.Value[string](c.t, c.db.WorkerURL, `SELECT pg_current_snapshot()::text`)
	provenance := get(loads.ReadProvenance(c.t.Context(), c.db.WorkerURL, []string{table}, snapshot))(c.t)
	equal(c.t, "missing from "+table, fmt.Sprint(provenance.Rejected, provenance.Dismissed), want)
}

func (c *carrier) wantStatuses(run *client.LoadRun, want string) {
	c.t.Helper()
	var statuses []client.RejectStatus
	for _, reject := range get(c.api.LoadRun(c.t.Context(), run.ID))(c.t).Rejects {
		statuses = append(statuses, reject.Status)
	}
	equal(c.t, "statuses", fmt.Sprint(statuses), "["+want+"]")
}

func (c *carrier) wantHeld(run *client.LoadRun, reason ...string) *client.LoadRun {
	c.t.Helper()
	equal(c.t, "state", run.State, client.LoadHeld)
	contains(c.t, strings.Join(append(run.Holds, run.HoldDetails...), "\n"), reason...)
	return run
}

func TestDismissedRejectsCountUnlessTheyAreNotRecords(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	run := c.loadCSV("personal_auto_claim", bulk.Insert, "state,loss_amount\nND,1\nnd,900000\nND,total\n")
	c.wantMissing("personal_auto_claim", "2 0")
	equal(t, "dismissed", get(c.api.Dismiss(t.Context(), run.ID, client.Dismissal{}))(t).DismissedRejects, 2)
	c.wantMissing("personal_auto_claim", "2 2")
	get(c.api.Dismiss(t.Context(), run.ID, client.Dismissal{Lines: []int64{4}, NotARecord: true}))(t)
	c.wantStatuses(run, "dismissed not_a_record")

	c.publish(newCall("total", "SELECT sum(loss_amount) FROM personal_auto_claim"))
	delivery, _ := c.receive("total")
	equal(t, "rejected, in the manifest", delivery.Manifest.Rejected, 1)

	lines := strings.SplitAfter(c.rejectsFile(run), "\n")
	c.wantRun(c.loadCSV("personal_auto_claim", bulk.Insert, lines[0]+strings.Replace(lines[1], ",nd,", ",ND,", 1)),
		"applied 1 1 0 0 0 / 1 0 0")
	c.wantMissing("personal_auto_claim", "0 0")

	c.exec(`CREATE TABLE agent (agent_no int PRIMARY KEY, name text, hired date)`)
	c.defineFeed("{name: agents, table: agent, key: agent_no}")
	for range 2 {
		get(c.api.Dismiss(t.Context(), c.feedText("agents", agentHeader+"1,Ann,never\n").ID, client.Dismissal{}))(t)
		c.wantMissing("agent", "1 1")
	}
}

func TestRejectsCountThroughPartitionsViewsAndRenames(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE sale (n int PRIMARY KEY, amount int) PARTITION BY RANGE (n);
		CREATE TABLE low PARTITION OF sale FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF sale DEFAULT;
		CREATE VIEW shown AS TABLE sale; CREATE MATERIALIZED VIEW summed AS SELECT sum(amount) FROM shown; CREATE TABLE other (n int)`)
	c.loadCSV("low", bulk.Insert, "n,amount\n1,bad\n")
	c.loadCSV("sale", bulk.Insert, "n,amount\n2,bad\n3,bad\n")
	for table, want := range map[string]string{"sale": "3 0", "low": "3 0", "high": "2 0", "summed": "3 0", "other": "0 0"} {
		c.wantMissing(table, want)
	}
	c.exec(`ALTER TABLE sale RENAME TO sold`)
	c.wantMissing("sold", "3 0")
	c.loadCSV("sold", bulk.Insert, "n,amount\n2,5\n")
	c.wantMissing("sold", "2 0")
}

func TestRejectsFileOverwritesNothingNewer(t *testing.T) {
	c := newAgentsFeed(t, "threshold: none\nlate_after: 1h")
	mend := func(run *client.LoadRun) string {
		return strings.ReplaceAll(c.rejectsFile(run), ",never", ",2020-01-02")
	}
	c.feedText("agents", agentHeader+"1,Sunday,\n")
	monday := c.feedText("agents", agentHeader+"1,Monday,never\n2,Monday,never\n")
	refused(t, errorOf(c.tryLoad("agent", mend(monday), client.LoadOptions{Mode: bulk.Upsert})), http.StatusUnprocessableEntity,
		"feeds run agents")

	c.exec(`UPDATE datacall.load_deadlines SET late_at = now()`)
	c.wantRun(c.feedText("agents", mend(monday)), "applied 2 2 0 0 0 / 1 1 0")
	equal(t, "late after a rejects file", get(c.api.Feed(t.Context(), "agents", 0))(t).Late, true)

	tuesday := c.feedText("agents", agentHeader+"1,Tuesday,never\n2,Tuesday,never\n")
	c.feedText("agents", agentHeader+"1,Wednesday,\n")
	c.wantHeld(c.feedText("agents", mend(tuesday)), "2 records of this rejects file would change rows that may be newer")

	repeated := c.feedText("agents", agentHeader+"1,Good,\n1,Duplicate,\n")
	c.wantHeld(c.feedText("agents", c.rejectsFile(repeated)), "may be newer")
	c.wantRows(`SELECT agent_no, name FROM agent`, "1,Good")

	thursday := c.feedText("agents", agentHeader+"1,Thursday,never\n2,Thursday,never\n")
	half := c.feedText("agents", strings.Replace(c.rejectsFile(thursday), ",never", ",", 1))
	c.wantStatuses(thursday, "corrected rejected_again")
	c.feedText("agents", agentHeader+"1,Friday,\n2,Friday,still not\n")
	c.wantStatuses(half, "rejected_again")
}

func TestLoadRejectsAndWarnsByTheTablesEdits(t *testing.T) {
	c := newCarrier(t)
	run := c.loadCSV("personal_auto_policy", bulk.Insert,
		"state,transaction_code,zip_code,accounting_date,accounting_term_expiration,months_covered,premium_amount\n"+
			"ND,1,58501,2025-01-15,2026-01-15,12,1200\nnd,1,,,,,1200\n"+
			"ND,01,,,,,1200\nND,1,,2025-01-15,2026-03-15,12,1200\nND,1,10001,,,,0\n")
	c.wantRejects(c.wantRun(run, "applied 5 2 0 0 3 / 2 0 0"), "3 state The state is not", "4 transaction_code The transaction code", "5 ")
	equal(t, "warnings", fmt.Sprint(run.Warned, run.Warnings), "1 [{6  personal_auto_policy zip} {6  personal_auto_policy zero-premium}]")
	seen := get(c.as("vi", client.Viewer).LoadRun(t.Context(), run.ID))(t)
	equal(t, "what a viewer sees", fmt.Sprint(len(seen.WarnedEdits), len(seen.Warnings)), "2 0")
}
