package calls_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/model"
)

func (c *carrier) explain(by model.Caller, id, column string, at ...string) (*model.Explanation, string) {
	c.t.Helper()
	listing := get(c.Explain(c.t.Context(), by, id, model.ExplainQuery{Column: column, At: at}))(c.t)
	return listing.Summary, rowsOf(c.t, listing)
}

func (c *carrier) refusesToExplain(by model.Caller, id, column, at, words string) {
	c.t.Helper()
	_, err := c.Explain(c.t.Context(), by, id, model.ExplainQuery{Column: column, At: strings.Fields(at)})
	refused(c.t, err, words)
}

// createPayments has two partitions, whose records share their ctids.
func (c *carrier) createPayments() {
	c.createTable(`CREATE TABLE payments (policy text, year integer, state text, claim text, paid text, premium numeric,
			PRIMARY KEY (policy, year)) PARTITION BY LIST (year);
		CREATE TABLE payments_2024 PARTITION OF payments FOR VALUES IN (2024);
		CREATE TABLE payments_2025 PARTITION OF payments FOR VALUES IN (2025);
		INSERT INTO payments VALUES ('P1', 2024, 'ND', 'a', '100', 10), ('P2', 2025, 'ND', 'a', '-700', 20), ('P3', 2025, 'ND', 'b',
		'0', 30),
			('P4', 2024, 'F''L', 'c', '5', 40), ('P5', 2025, NULL, NULL, '9', 50)`,
		hds.ExposeRequest{Tables: []string{"payments"}, Withhold: []string{"policy"}})
}

func thirds() messages.Pattern {
	return messages.Pattern{
		Setup: "CREATE TEMP VIEW records AS SELECT tableoid, ctid, state, claim, paid::numeric / 3 AS paid, premium FROM payments",
		Extract: `SELECT state, round(sum(paid), 2) AS paid, sum(premium) AS premium, count(DISTINCT claim) AS claims,
			round(sum(paid) / sum(premium), 4) AS ratio, round(avg(premium)) AS mean FROM records GROUP BY 1 ORDER BY 1`,
		Results: []messages.ResultSpec{{
			Keys: []string{"state"}, Additive: []string{"paid", "premium"}, Ratios: map[string]messages.Ratio{"ratio": {"paid", "premium"}},
			Explain: "SELECT tableoid, ctid, state, paid, premium, claim AS claims FROM records",
		}},
	}
}

const (
	p1 = `payments,"policy=P1, year=2024",`
	p2 = `payments,"policy=P2, year=2025",`
	p3 = `payments,"policy=P3, year=2025",`
)

func TestEachKindOfFigureIsExplained(t *testing.T) {
	c := newCarrier(t)
	c.createPayments()
	c.holdPattern("c", thirds(), nil)
	const second, first = "-233.3333333333333333", "33.3333333333333333"
	for column, want := range map[string]string{
		"paid":   "sum agrees " + p2 + second + ",,, " + p1 + first + ",,,",
		"claims": "distinct_count agrees " + p1 + ",,,,a " + p2 + ",,,,a " + p3 + ",,,,b",
		"ratio":  "ratio agrees " + p2 + ",,,," + second + ",20 " + p1 + ",,,," + first + ",10 " + p3 + ",,,,0.00000000000000000000,30",
		"mean":   "records unchecked " + p1 + ",,, " + p2 + ",,, " + p3 + ",,,",
	} {
		e, rows := c.explain(ada, "c", column, "state=ND")
		equal(t, column, fmt.Sprint(e.Method, " ", e.Verdict, " ", rows), want)
		equal(t, "the data", e.Data, model.DataUnchanged)
	}

	e, rows := c.explain(ann, "c", "premium", "state=F'L")
	equal(t, "for a reviewer", fmt.Sprint(rows, " ", e.KeysWithheld), "payments,(withheld),40,,, true")
	e, _ = c.explain(ann, "c", "premium", "state=")
	equal(t, "a null key", e.Total, "50")
	entries := get(c.Audit(t.Context(), "c"))(t).Entries
	look := entries[len(entries)-1]
	equal(
		t,
		"the trail",
		fmt.Sprint(look.Actor, " ", look.Action, " ", look.Details().Note),
		"ann explain premium in row 3 of result set 1",
	)
	equal(t, "the looks", strings.Count(c.trail("c"), "explain"), 6)

	c.refusesToExplain(vic, "c", "paid", "state=ND", "reviewer role")
	c.refusesToExplain(ann, "c", "paid", "", "3 rows fit")
	c.refusesToExplain(ann, "c", "paid", "state=TX", "no row with state=TX")
	c.refusesToExplain(ann, "c", "paid", "year=2024", "whose keys are: state")
	c.refusesToExplain(ann, "c", "state", "", "it has paid, premium, claims")

	c.change("INSERT INTO payments VALUES ('P6', 2025, 'ND', 'b', '3', 0)")
	e, _ = c.explain(ann, "c", "paid", "state=ND")
	equal(t, "after a change", e.Finding, "These records do not give the figure: they come to -199.00000000000000000000 for paid, "+
		"and the result has -200.00. The data has moved since the result was made, and these are the records as they are now.")
	e, _ = c.explain(ann, "c", "premium", "state=ND")
	equal(t, "a figure that it does not change", fmt.Sprint(e.Verdict, " ", e.Data), "agrees moved")
}

func TestRecordsThatWereLeftOutContributeNothing(t *testing.T) {
	c := newCarrier(t)
	c.createPayments()
	c.change("INSERT INTO payments VALUES ('P7', 2024, 'ND', 'z', 'oops', 1000)")
	equal(t, "excluded", c.holdPattern("c", thirds(), nil).Excluded, 1)
	for range 2 {
		// The query for this column would not fail on the record.
		e, _ := c.explain(ann, "c", "premium", "state=ND")
		equal(t, "the premium", fmt.Sprint(e.Verdict, " ", e.Total, " ", e.Records, " ", e.Omissions.Excluded), "agrees 60 3 1")
		c.change("UPDATE payments SET paid = '1' WHERE policy = 'P7'")
	}

	c.createTable(
		"CREATE TABLE notes (amount text); INSERT INTO notes VALUES ('1'), ('x'), ('2')",
		hds.ExposeRequest{Tables: []string{"notes"}},
	)
	c.holdPattern("keyless", messages.Pattern{
		Extract: "SELECT sum(amount::numeric) AS amount, count(*) AS n FROM notes",
		Results: []messages.ResultSpec{{Explain: "SELECT tableoid, ctid, 1 AS n FROM notes"}},
	}, nil)
	_, rows := c.explain(ann, "keyless", "n")
	equal(t, "without a key", rows, `notes,"ctid=(0,1)",1,,, notes,"ctid=(0,3)",1,,,`)
}

func TestAResultThatReadWithheldColumnsIsExplainedToAnAdmin(t *testing.T) {
	c := newCarrier(t)
	c.createPayments()
	c.offerPattern("c", messages.Pattern{
		Extract: "SELECT count(DISTINCT policy) AS policies FROM payments WHERE state = 'ND'",
		Results: []messages.ResultSpec{{Explain: "SELECT tableoid, ctid, policy AS policies FROM payments WHERE state = 'ND'"}},
	}, nil)
	get(c.try("c", messages.StateOffered, messages.ActionApprove, model.Decision{Allow: []string{"payments.policy"}}))(t)
	c.await("c", messages.StateHeld)
	c.refusesToExplain(ann, "c", "policies", "", "need the admin role")
	e, rows := c.explain(ada, "c", "policies")
	equal(t, "the records", fmt.Sprint(e.Verdict, " ", rows), "agrees "+p1+",,,,P1 "+p2+",,,,P2 "+p3+",,,,P3")
}

func TestAnExplainQueryIsNotTakenAtItsWord(t *testing.T) {
	c := newCarrier(t)
	c.createPayments()
	hold := func(id, explain string) {
		c.holdPattern(id, messages.Pattern{
			Extract: "SELECT sum(premium) AS premium FROM payments WHERE year = 2024", Results: []messages.ResultSpec{{Explain: explain}},
		}, nil)
	}
	hold("wrong", "SELECT tableoid, ctid, premium FROM payments")
	e, _ := c.explain(ann, "wrong", "premium")
	equal(t, "a wrong query", e.Verdict == model.Differs && strings.Contains(e.Finding, "does not match its extract"), true)

	hold("halves", "SELECT tableoid, ctid, premium * 0.5 AS premium FROM payments, generate_series(1, 2) WHERE year = 2024")
	e, _ = c.explain(ann, "halves", "premium")
	equal(t, "records that come twice", fmt.Sprint(e.Verdict, " ", e.Records), "agrees 2")

	hold("other", "SELECT 'personal_auto_policy'::regclass AS tableoid, ctid, premium FROM payments")
	c.refusesToExplain(ada, "other", "premium", "", "a table that the result did not read")
	hold("nowhere", "SELECT tableoid, '(0,99)' AS ctid, premium FROM payments")
	c.refusesToExplain(ada, "nowhere", "premium", "", "a record that payments does not have")
	hold("withheld", "SELECT tableoid, ctid, length(policy) AS premium FROM payments")
	c.refusesToExplain(ada, "withheld", "premium", "", "explain, statement 1, line 1: permission denied")

	hold("none", "")
	e, rows := c.explain(ann, "none", "premium")
	equal(t, "without a query", fmt.Sprint(e.Method, " ", rows), `tables payments,"premium, year",`)
}

func TestABlankedFigureHasRecordsAndNoChange(t *testing.T) {
	c := newCarrierWith(t, policy.Policy{MinCell: results.MinCell{Size: 3, Action: results.CellSuppress}})
	c.createTable(`CREATE TABLE sales (id integer PRIMARY KEY, state text, amount numeric);
		INSERT INTO sales SELECT n, CASE WHEN n = 1 THEN 'ND' WHEN n = 2 THEN 'SD' ELSE 'TX' END, 10 FROM generate_series(1, 200) n`,
		hds.ExposeRequest{Tables: []string{"sales"}})
	c.holdPattern("c", messages.Pattern{
		Extract: "SELECT state, sum(amount) AS amount, max(amount) AS top FROM sales GROUP BY 1 ORDER BY 1",
		Results: []messages.ResultSpec{{
			Keys: []string{"state"}, Additive: []string{"amount"}, Max: []string{"top"},
			Explain: "SELECT tableoid, ctid, state, amount, amount AS top FROM sales",
		}},
	}, nil)
	e, rows := c.explain(ann, "c", "amount", "state=ND")
	equal(t, "a blanked figure", fmt.Sprint(e.Verdict, " ", rows), "unchecked sales,id=1,10,,,")
	e, _ = c.explain(ann, "c", "top", "state=TX")
	equal(t, "a maximum", fmt.Sprint(e.Method, " ", e.Records), "records 198")

	c.change("UPDATE sales SET amount = amount")
	equal(t, "stale with the same figures", c.pass("c", messages.StateHeld, model.ActionRecheck).Stale, false)
	c.change("UPDATE sales SET amount = 11 WHERE id = 1")
	changes := c.pass("c", messages.StateHeld, model.ActionRecheck).StaleChanges
	equal(t, "its change", fmt.Sprint(changes.Same, changes.Sets[0].Largest[0]), "false {state=ND amount blanked  11  }")
}
