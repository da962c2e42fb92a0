package sqlexec

import (
	"fmt"
	"slices"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/session"
)

// newClaims has four sound claims, two of them large, and one in the state "nd" that counts no claim.
func newClaims(t *testing.T) fixture {
	t.Helper()
	f := open(t, localtest.NewHDS(t), session.Limits{})
	f.inBase(t, `INSERT INTO personal_auto_claim (state, zip_code, transaction_code, accounting_date, loss_amount, claim_count) VALUES
		('ND', '58501', '2', '2024-01-15', 100, 1), ('ND', '5850I', '2', '2024-01-15', 20000, 1), ('ND', '58501', '2', '2024-02-15',
		30000.50, 1),
		('ND', '58501', '2', '2024-08-15', -50, 1), ('nd', '58501', '2', '2024-08-15', 7, 0)`)
	return f
}

func keysOf(records []findings.ExcludedRecord) (keys []string) {
	for _, r := range records {
		keys = append(keys, r.Key)
	}
	slices.Sort(keys)
	return keys
}

func TestValidRecordsAreLeftOutOnlyByAPerson(t *testing.T) {
	t.Parallel()
	f := newClaims(t)
	narrow := extract("select count(*), sum(loss_amount::numeric(6,2)) from personal_auto_claim")
	failure := f.expectFailure(t, narrow, "likely to be the pattern's")
	if got := fmt.Sprint(keysOf(failure.Records), failure.Amounts); !failure.CanLeaveOut ||
		got != "[id=2 id=3] [personal_auto_claim.loss_amount 50000.50 personal_auto_claim.claim_count 2]" {
		t.Fatalf("got %s", got)
	}
	if first := failure.Records[0]; !first.Valid || !slices.Contains(first.Values, findings.Value{Column: "loss_amount", Text: "20000"}) {
		t.Errorf("got %+v", first)
	}

	for _, r := range failure.Records {
		f.decided.Records = append(f.decided.Records, r.Digest)
	}
	if outcome := f.expect(t, narrow, nil, "3|57.00"); len(outcome.Excluded) != 2 || outcome.Invalid != 1 {
		t.Errorf("got %+v", outcome)
	}
	// The decision covers neither a record that has changed since, nor another.
	f.inBase(t, "UPDATE personal_auto_claim SET loss_amount = 900000 WHERE id = 2")
	f.expectFailure(t, narrow, "likely to be the pattern's")
	f.inBase(t, "UPDATE personal_auto_claim SET loss_amount = 20000 WHERE id IN (1, 2)")
	f.expectFailure(t, narrow, "likely to be the pattern's")
}

func TestAPatternsMistakesFailTheRun(t *testing.T) {
	t.Parallel()
	f := newClaims(t)
	f.inBase(
		t,
		`CREATE TABLE notes (amount numeric, flag text); INSERT INTO notes VALUES (1, 'true'), (1.5, 'maybe'), (2, 'false')`,
		"notes",
	)
	for sql, want := range map[string]string{
		"select sum(loss_amount) from personal_auto_claim; select sum(ln(loss_amount)) from personal_auto_claim": "[id=4]",
		"select sum(zip_code::int) from personal_auto_claim":                                                     "[id=2]",
		"select sum(case when loss_amount < 0 then missing_value('a sign') end) from personal_auto_claim":        "[id=4]",
		"select sum(amount::text::int) from notes":                                                               "[ctid=(0,2)]",
		"select bool_and(flag::boolean) from notes":                                                              "[ctid=(0,2)]",
	} {
		if failure := f.expectFailure(t, extract(sql), "No record was excluded"); fmt.Sprint(keysOf(failure.Records)) != want {
			t.Errorf("%s: named %v", sql, failure.Records)
		}
	}
}

func TestRecordsAtFaultAreLeftOut(t *testing.T) {
	t.Parallel()
	f := newClaims(t)
	expectExcluded(t, f.expect(t, extract("select count(1 / claim_count) from personal_auto_claim"), nil, "4"),
		"personal_auto_claim id=5: The state is not a postal code in capitals (edit state)")

	f.inBase(t, `CREATE TABLE terms (amount text, day text, months int);
		INSERT INTO terms VALUES ('12', '2024-01-01', 12), ('1,2O', '2024-01-01', 0), ('12', '2024-13-45', NULL)`, "terms")
	for sql, want := range map[string]string{
		"select count(amount::numeric) from terms":                           "[ctid=(0,2)]",
		"select count(day::date) from terms":                                 "[ctid=(0,3)]",
		"select count(coalesce(months, missing_value('months'))) from terms": "[ctid=(0,3)]",
		`select count(coalesce(earned_premium('1', 1, months, '2024-01-01', '2025-01-01', '2024-01-01', '2025-01-01'), 0))
			from terms`: "[ctid=(0,2)]",
	} {
		if outcome := f.expect(t, extract(sql), nil, "2"); fmt.Sprint(keysOf(outcome.Excluded)) != want {
			t.Errorf("%s: excluded %v", sql, outcome.Excluded)
		}
	}
}

func TestAResultSaysHowItsTablesStand(t *testing.T) {
	t.Parallel()
	f := newClaims(t)
	f.inBase(t, "CREATE MATERIALIZED VIEW stored AS SELECT loss_amount FROM personal_auto_claim", "stored")
	outcome := f.expect(t, extract("select count(*) from personal_auto_claim full join personal_auto_policy using (state)"), nil, "5")
	want := []string{
		"its tables have records that break a rejecting edit, and were not left out (1)",
		"personal_auto_claim has no record for 2024-Q2",
		"personal_auto_policy is empty",
	}
	if !slices.Equal(outcome.Doubts(), want) {
		t.Errorf("got %q", outcome.Doubts())
	}
	if got := outcome.Periods[0].String(); got != "personal_auto_claim has 2024-01 to 2024-08, without 2024-03, 2024-04, 2024-05, "+
		"2024-06, 2024-07" {
		t.Error(got)
	}
	if outcome := f.expect(t, extract("select count(*) from stored"), nil, "5"); outcome.Invalid != 1 || outcome.Periods != nil {
		t.Errorf("through a materialized view: %+v", outcome.Coverage)
	}

	f.inBase(t, "REVOKE SELECT (accounting_date) ON personal_auto_claim FROM "+roleOf(t, f.db.PatternURL))
	outcome = f.expect(t, extract("select count(*) from personal_auto_claim"), nil, "5")
	if outcome.Periods != nil {
		t.Errorf("the months of a withheld column are shown: %v", outcome.Periods)
	}
	if want := []string{"personal_auto_claim is empty, or has no record for a whole quarter"}; !slices.Equal(outcome.WithheldDoubts, want) {
		t.Errorf("with its months withheld: %q", outcome.WithheldDoubts)
	}
}

func TestValidOnlyLeavesOutEveryInvalidRecordOrFails(t *testing.T) {
	t.Parallel()
	f := newClaims(t)
	validOnly := func(sql string) *messages.Pattern { return &messages.Pattern{Extract: sql, ValidOnly: true} }
	for _, sql := range []string{
		"select count(*) from personal_auto_claim",
		"select count(*) from (select) one, personal_auto_claim",
		"select sum(records) from auto_claim_totals",
		"do $$ begin execute 'create table t as select count(*) from personal_' || 'auto_claim'; end $$; table t",
	} {
		if outcome := f.expect(t, validOnly(sql), nil, "4"); len(outcome.Excluded) != 1 || outcome.Invalid != 0 {
			t.Errorf("%s: got %+v", sql, outcome)
		}
	}
	f.expectFailure(
		t,
		validOnly(`do $$ begin execute 'create table t as select count(*) from openidl' || '_base.personal_auto_claim'; end $$;
		table t`),
		"gets round its filter",
	)

	f.inBase(t, "UPDATE personal_auto_claim SET state = 'nd'")
	open(t, f.db, session.Limits{Excluded: 4}).expectFailure(t, validOnly("table auto_claim_totals"), "than the limit of 4")
}
