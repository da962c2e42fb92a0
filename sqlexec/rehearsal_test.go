package sqlexec

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/session"
)

const coveragePattern = "../../deploy/patterns/auto-coverage.yaml"

var coverageArguments = messages.Arguments{"from": "2023-01-01", "to": "2025-01-01", "valued": "2025-12-31"}

func (f fixture) rehearse(t *testing.T, p *messages.Pattern, args messages.Arguments) (*findings.Rehearsal, string) {
	t.Helper()
	report, err := f.Rehearse(t.Context(), p, args)
	if err != nil {
		t.Fatal(err)
	}
	text, err := json.Marshal(report)
	if err != nil || strings.Contains(string(text), `":null`) {
		t.Errorf("%v: %s", err, text)
	}
	return report, string(text)
}

func ruleOf(function string) string {
	rules := slices.Concat(packs.Initial()[0].Rules, packs.Initial()[1].Rules)
	return rules[slices.IndexFunc(rules, func(r packs.Rule) bool { return r.Function == function })].ID
}

func TestRehearsalOfSoundPatterns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	report, text := f.rehearse(t, load(t, coveragePattern), coverageArguments)
	if !report.OK() || !report.Finished || len(report.Notes) > 0 || !slices.Contains(report.Rules, ruleOf("earned_share")) ||
		!slices.Equal(report.Tables, []string{"personal_auto_claim", "personal_auto_policy"}) ||
		report.Sets[0].Name != "coverage" || report.Sets[0].Columns[2] != (messages.Column{Name: "earned_premium", Type: "numeric"}) {
		t.Error(text)
	}
	sampled, text := f.rehearse(t, load(t, coveragePattern), nil)
	if !sampled.OK() || !reflect.DeepEqual(sampled.Sets, report.Sets) ||
		!strings.Contains(text, "No value was given for from, to, valued") {
		t.Error(text)
	}
	report, text = f.rehearse(t, load(t, "openidl-base64.json"), nil)
	if !report.OK() || !report.Finished || !slices.Equal(report.Rules, []string{ruleOf("datediff")}) || len(report.Statements) != 9 ||
		!slices.Equal(report.Tables, []string{"personal_auto_policy"}) || len(report.Sets) != 1 {
		t.Error(text)
	}
	report, text = f.rehearse(t, extract("select state from personal_auto_claim where accident_date > :'day'"), nil)
	if !report.OK() || !report.Finished {
		t.Error(text)
	}
}

func TestRehearsalReadsNoRow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	localtest.Exec(
		t,
		f.db.AdminURL,
		`UPDATE openidl_base.personal_auto_policy SET state = 'SEC' || 'RET'; ANALYZE openidl_base.personal_auto_policy;
		CREATE VIEW openidl_base.states AS SELECT state FROM openidl_base.personal_auto_policy`,
	)
	f.expose(t, "states")
	const leak = `do $$ declare seen text; begin execute %s into seen; raise 'saw %%', seen; end $$`
	for sql, want := range map[string]string{
		`'select max(state) from personal_auto_policy'`:                                          `saw \u003cNULL`,
		`'select max(state) from openidl_base.states'`:                                           `saw \u003cNULL`,
		`'select max(most_common_vals::text) from pg_stats where attname = ''state'''`:           `saw \u003cNULL`,
		`format('select max(state) from %I.%I', 'openidl_base', 'personal_auto_policy')`:         "could not finish",
		`'drop table personal_auto_policy cascade; select max(state) from personal_auto_policy'`: "does not exist",
	} {
		if _, text := f.rehearse(
			t,
			extract(fmt.Sprintf(leak, sql)+"; select 1"),
			nil,
		); strings.Contains(text, "SECRET") ||
			!strings.Contains(text, want) {
			t.Error(text)
		}
	}
	report, text := f.rehearse(t, extract("do $$ begin execute 'table sta' || 'tes'; end $$; select 1"), nil)
	if !slices.Equal(report.Tables, []string{"personal_auto_policy", "states"}) {
		t.Error(text)
	}
}

func TestRehearsalNamesWhatIsLacking(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	localtest.Exec(t, f.db.AdminURL, "CREATE TABLE openidl_base.payroll (name text)")

	report, text := f.rehearse(
		t,
		extract(`create table t as select p.vin from personal_auto_policy p join personal_auto_claim c on c.id > 0;
		select count(policy_identifier) as n from openidl_base.personal_auto_policy`),
		nil,
	)
	want := []string{"personal_auto_claim.id", "personal_auto_policy.policy_identifier", "personal_auto_policy.vin"}
	if report.OK() || !report.Finished || !slices.Equal(report.WithheldColumns, want) || report.Sets[0].Columns[0].Name != "n" {
		t.Error(text)
	}

	report, text = f.rehearse(
		t,
		extract(`create function f() returns int language plpgsql as $$ begin return (select 1 from openidl_base.boats); end $$;
		select a.x from homes a, "Farms" b; select name from payroll;
		select nope from personal_auto_claim; select 1 as last`),
		nil,
	)
	if report.Finished || !slices.Equal(report.MissingTables, []string{"Farms", "boats", "homes", "payroll"}) ||
		len(report.Problems) != 5 ||
		!strings.Contains(text, "payroll is not exposed") ||
		len(report.Sets) != 4 ||
		report.Sets[3].Columns[0].Name != "last" {
		t.Error(text)
	}
}

func TestRehearsalProblems(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{RehearsalTime: 2 * time.Second})
	for want, p := range map[string]*messages.Pattern{
		"COMMIT is not allowed":     extract("select 1; commit"),
		"syntax error":              extract("create table t as selec 1; table t"),
		"permission denied":         extract("delete from personal_auto_claim; select 1"),
		"for schema openidl_base":   extract("create table openidl_base.t (); select 1"),
		"may not on real ones":      extract("select 1 / count(*) from personal_auto_claim"),
		"time limit of 2s":          extract(sleeper),
		"requires HDS version ^9":   {Extract: "select 1", Requires: messages.Requirements{HDS: "^9"}},
		`names the column \"cell\"`: {Extract: "select 1", Results: []messages.ResultSpec{{Count: "cell"}}},
	} {
		if report, text := f.rehearse(
			t,
			p,
			nil,
		); len(report.Problems) != 1 || report.Finished || !strings.Contains(text, want) ||
			len(report.Statements) == 0 {
			t.Errorf("want %s in %s", want, text)
		}
	}
	f.expectNoTransactions(t)

	report, text := f.rehearse(t, extract("create function car_years(n int) returns int return 7; select car_years(1)"), nil)
	if !report.OK() || len(report.Rules) > 0 || !strings.Contains(text, "defines its own car_years") {
		t.Error(text)
	}
}
