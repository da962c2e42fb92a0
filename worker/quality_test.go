package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/deploy/patterns"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/worker/client"
)

func (c *carrier) applyEdit(table, check string) (*client.EditsApplied, error) {
	file := fmt.Sprintf("tables: [{table: %s, edits: [{id: own, severity: reject, wording: It is ours, check: %q}]}]", table, check)
	return c.api.ApplyEdits(c.t.Context(), strings.NewReader(file))
}

func TestACarriersEditHoldsForResultsAndSuspects(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	c.exec(twoYears)
	applied := get(c.applyEdit("personal_auto_policy", "datediff(accounting_date, '2025-01-01') <= 0"))(t)
	equal(t, "invalid", applied.Tables[0].Invalid, 1)
	get(hds.Init(t.Context(), c.db.AdminURL, c.db.Setup()))(t)
	equal(t, "suspects", localtest.Value[string](t, c.db.PatternURL,
		`SELECT string_agg(problem || premium_amount, '') FROM openidl_base.auto_policy_suspects WHERE edit = 'own'`), "It is ours10")

	c.publish(newCall("c", "SELECT count(*) FROM personal_auto_policy"))
	held := c.await("c", messages.StateHeld)
	equal(t, "the report", fmt.Sprint(held.Invalid, held.CurrentRun().BrokenEdits), "1 [1 in personal_auto_policy: It is ours (edit own)]")
	c.pass("c", messages.StateHeld, messages.ActionSend)
	delivery, csv := c.receive("c")
	equal(t, "the result", fmt.Sprint(csv, delivery.Manifest.Coverage), "count\n2\n{1 [personal_auto_policy has 2024-12 to 2025-01]}")

	// An edit may read a withheld column, and the view that shows it is then no longer exposed.
	get(c.applyEdit("personal_auto_policy", "vin <> 'B'"))(t)
	found := get(c.api.CheckEdits(t.Context(), client.EditCheck{Table: "personal_auto_policy"}))(t).Tables[0].Edits
	equal(t, "keys", fmt.Sprint(found[len(found)-1].Keys), "[id=2]")
	must(t, hds.CheckPatternRole(t.Context(), localtest.Connect(t, c.db.PatternURL), c.config.Schemas))

	removed := get(c.api.ApplyEdits(t.Context(), strings.NewReader("tables: [{table: personal_auto_policy}]")))(t)
	equal(t, "removed", fmt.Sprint(removed.Removed), "[personal_auto_policy: own]")
	equal(t, "invalid", get(c.api.CheckEdits(t.Context(), client.EditCheck{}))(t).Invalid, 0)
}

func TestAnEditThatIsNoCheckOfARecordIsRefused(t *testing.T) {
	c := newCarrier(t)
	c.exec(twoYears + `; CREATE TABLE parent (n int); CREATE TABLE child () INHERITS (parent)`)
	for check, want := range map[string]string{
		"premum > 0":          `"premum" does not exist`,
		"premium_amount":      "must be type boolean",
		"vin::integer > 0":    "edit own cannot be evaluated on every record",
		"random() < 1":        "this calls random",
		"sum(exposure) > 0":   "aggregate",
		"EXISTS (SELECT 1)":   "subquery",
		"true) OR (false":     "syntax error",
		"true]; SELECT [true": "syntax error",
		"query_to_xml('SELECT 1', true, true, '') IS NULL": "query_to_xml",
	} {
		_, err := c.applyEdit("personal_auto_policy", check)
		refused(t, err, http.StatusUnprocessableEntity, want)
	}
	_, err := c.applyEdit("child", "n > 0")
	refused(t, err, http.StatusUnprocessableEntity, "name the table at the top")
	_, err = c.applyEdit("nothing", "n > 0")
	refused(t, err, http.StatusNotFound, "no table")
	_, err = c.as("ann", client.Reviewer).ApplyEdits(t.Context(), strings.NewReader("tables: []"))
	refused(t, err, http.StatusForbidden)
	equal(t, "stored", c.count(`SELECT count(*) FROM datacall.edit_tables`), 0)
}

func TestANilPeriodIsNotMissing(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	c.exec(
		`INSERT INTO personal_auto_claim (company_code, state, coverage_code, transaction_code, accident_date, accounting_date, loss_amount)
			VALUES ('A', 'ND', '1', '2', '2025-01-01', '2025-03-15', 7), ('A', 'SD', '1', '3', '2025-01-01', '2025-09-15', 70),
			       ('A', 'ND', '1', '2', '2025-01-01', '2025-12-15', 5);
		INSERT INTO personal_auto_policy (state, coverage_code, transaction_code, accounting_date, accounting_term_expiration,
		months_covered,
			premium_amount, exposure) VALUES ('ND', '1', '1', '2025-01-15', '2026-01-15', 12, 120, 1)`,
	)
	call := &messages.Call{
		ID:      "c",
		Version: 1,
		Params:  messages.Arguments{"from": "2025-01-01", "to": "2026-01-01", "valued": "2025-12-31"},
	}
	call.Pattern = get(script.Parse("auto-coverage.yaml", patterns.AutoCoverage))(t)
	c.publish(call)
	contains(t, c.await("c", messages.StateFailed).CurrentRun().Error, `company "A" in "SD"`, "periods nil personal_auto_claim 2025-12")

	report := client.NilReport{Table: "personal_auto_claim", Period: "2025-Q4", Company: "A", State: "SD", Reason: "closed without payment"}
	get(c.api.RecordNil(t.Context(), report))(t)
	c.pass("c", messages.StateFailed, messages.ActionRerun)
	equal(t, "holds", fmt.Sprint(c.await("c", messages.StateHeld).CurrentRun().Holds), "[personal_auto_claim has no record for 2025-Q2]")

	get(c.api.RecordNil(t.Context(), client.NilReport{Table: "personal_auto_claim", Period: "2025-Q2", Reason: "no losses"}))(t)
	c.pass("c", messages.StateHeld, messages.ActionRerun)
	equal(t, "nil months", fmt.Sprint(c.await("c", messages.StateSent).Periods[0].Nil), "[2025-04 2025-05 2025-06]")

	report.Remove = true
	get(c.api.RecordNil(t.Context(), report))(t)
	equal(t, "stale without it", c.isStale("c"), true)

	// A company with no records at all is taken for a mistake, until a person says that it has no business.
	c.exec(`UPDATE personal_auto_policy SET company_code = 'A'`)
	call.ID = "unknown"
	call.Params["company"] = "Z"
	c.publish(call)
	contains(t, c.await("unknown", messages.StateFailed).CurrentRun().Error, `a record of the company "Z"`)
	get(
		c.api.RecordNil(t.Context(), client.NilReport{Table: "personal_auto_policy", Period: "2025-12", Company: "Z", Reason: "dormant"}),
	)(
		t,
	)
	c.pass("unknown", messages.StateFailed, messages.ActionRerun)
	equal(t, "rows", c.await("unknown", messages.StateSent).CurrentRun().Rows, 0)
}

func TestSavedAnswersFollowTheTable(t *testing.T) {
	c := newCarrier(t)
	c.exec(`INSERT INTO personal_auto_policy (state, accounting_date) SELECT 'ND', '2025-01-15' FROM generate_series(1, 10000)`)
	c.publish(newCall("c", "SELECT count(*) FROM personal_auto_policy"))
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	equal(t, "invalid", c.await("c", messages.StateHeld).Invalid, 0)

	localtest.Exec(t, c.db.WorkerURL, `UPDATE datacall.table_answers
		SET answer = jsonb_set(answer::jsonb, '{layers,0,tallies}', '[{"edit": 1, "records": 7}]')`)
	invalidAfter := func(change string) int64 {
		c.exec(change)
		c.pass("c", messages.StateHeld, messages.ActionRerun)
		return c.await("c", messages.StateHeld).Invalid
	}
	equal(t, "invalid, by the saved answer", invalidAfter("SELECT"), 7)
	const addInvalid = `INSERT INTO personal_auto_policy (state) VALUES ('sd'), ('sd')`
	equal(t, "only added records are checked", invalidAfter(addInvalid), 9)
	equal(t, "the loss of those leaves the others' answer", invalidAfter(`DELETE FROM personal_auto_policy WHERE id = 10001`), 8)
	equal(t, "a changed record", invalidAfter(`UPDATE personal_auto_policy SET state = 'nd' WHERE id = 5000`), 2)
	const swap = `ALTER TABLE personal_auto_policy RENAME state TO was; ALTER TABLE personal_auto_policy ADD state text`
	equal(t, "a changed column", invalidAfter(swap), 0)
}

func TestLeavingOutBindsToTheRecordsShown(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	c.exec(twoYears)
	c.publish(newCall("c", "SELECT sum(premium_amount::numeric(3,1)) AS premium FROM personal_auto_policy"))
	c.await("c", messages.StateSent)
	_, err := c.decide("c", messages.ActionRerun, client.Decision{LeaveOut: true})
	refused(t, err, http.StatusConflict, "names no records")

	c.exec(`INSERT INTO personal_auto_policy (premium_amount) VALUES (900)`)
	c.pass("c", messages.StateSent, messages.ActionRerun)
	shown := c.await("c", messages.StateFailed)
	equal(t, "amounts", fmt.Sprint(shown.CurrentRun().Failure.Amounts), "[personal_auto_policy.premium_amount 900]")
	equal(t, "a viewer's", get(c.as("eve", client.Viewer).Call(t.Context(), "c", 0))(t).CurrentRun().Failure == nil, true)

	c.exec(`INSERT INTO personal_auto_policy (premium_amount) VALUES (800)`)
	get(c.decide("c", messages.ActionRerun, client.Decision{LeaveOut: true, Digest: shown.Digest}))(t)
	both := c.await("c", messages.StateFailed)
	equal(t, "records", len(both.CurrentRun().Failure.Records), 2)
	_, err = c.decide("c", messages.ActionRerun, client.Decision{LeaveOut: true, Digest: shown.Digest})
	refused(t, err, http.StatusConflict, "moved on")

	get(c.decide("c", messages.ActionRerun, client.Decision{LeaveOut: true, Digest: both.Digest}))(t)
	held := c.await("c", messages.StateHeld)
	equal(t, "left out", fmt.Sprint(held.Excluded, held.CurrentRun().Amounts), "2 [personal_auto_policy.premium_amount 1700]")
	entries := get(c.api.Audit(t.Context(), "c"))(t).Entries
	equal(t, "on the trail", len(entries[len(entries)-3].Details().LeaveOut), 2)

	c.exec(`UPDATE personal_auto_policy SET vin = 'Z'`)
	equal(t, "stale", c.isStale("c"), false)
}

func TestAnEditThatLooksInAnotherTableFollowsThatTable(t *testing.T) {
	c := newCarrier(t)
	c.exec(`CREATE TABLE agent (number integer, since date); INSERT INTO agent VALUES (1, '2020-01-01'), (2, '2030-01-01');
		CREATE TABLE sale (agent_no integer, day date);
		INSERT INTO sale SELECT 1, '2025-01-15' FROM generate_series(1, 10000); INSERT INTO sale VALUES (2, '2025-01-15'), (NULL, NULL)`)
	get(hds.Expose(t.Context(), c.db.AdminURL, c.db.Setup(), hds.ExposeRequest{Tables: []string{"sale"}}))(t)
	apply := func(link string) (*client.EditsApplied, error) {
		file := "tables: [{table: sale, edits: [{id: agent, severity: reject, wording: No such agent, needs: {" + link + "}}]}]"
		return c.api.ApplyEdits(t.Context(), strings.NewReader(file))
	}
	refused(t, errorOf(apply("table: agents, match: [agent_no]")), http.StatusUnprocessableEntity, "no table")
	refused(t, errorOf(apply("table: agent, match: [agent_no], to: [day]")), http.StatusUnprocessableEntity, "sale, edit agent")
	applied := get(apply("table: agent, match: [agent_no], to: [number], where: other_since <= day"))(t)
	equal(t, "invalid", applied.Tables[0].Invalid, 1)

	call := newCall("c", "SELECT count(*) FROM sale")
	call.Pattern.ValidOnly = true
	c.publish(call)
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	equal(t, "left out", c.await("c", messages.StateHeld).Excluded, 1)
	equal(t, "stale", c.isStale("c"), false)

	c.exec(`UPDATE agent SET since = '2020-01-01'`)
	equal(t, "stale after the other table changed", c.isStale("c"), true)
	c.pass("c", messages.StateHeld, messages.ActionRerun)
	equal(t, "left out after that", c.await("c", messages.StateHeld).Excluded, 0)
}
