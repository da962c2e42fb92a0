package sqlexec

import (
	"slices"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/session"
)

func (f fixture) describe(t *testing.T, p *messages.Pattern) *findings.Rehearsal {
	t.Helper()
	report, err := f.Describe(t.Context(), p, nil)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestUnreadSQLIsNeitherRunNorPlanned(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	// A sequence's value outlives a rollback, so it shows whether the function was ever called.
	localtest.Exec(t, f.db.SuperuserURL, `CREATE SCHEMA witness; CREATE SEQUENCE witness.calls;
		GRANT USAGE ON SCHEMA witness TO PUBLIC; GRANT USAGE ON SEQUENCE witness.calls TO PUBLIC`)
	const mark = `CREATE FUNCTION mark() RETURNS integer LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RETURN nextval('witness.calls'); END $$;`
	wasCalled := func() bool { return localtest.Value[bool](t, f.db.SuperuserURL, "SELECT is_called FROM witness.calls") }

	for _, setup := range []string{
		"SELECT mark()",
		"CREATE TABLE t AS SELECT mark() WITH DATA",
		"SELECT mark() INTO TEMP t",
		"CREATE MATERIALIZED VIEW m AS SELECT mark(); REFRESH MATERIALIZED VIEW m",
		"CREATE TABLE t (n integer); INSERT INTO t VALUES (mark())",
		"CREATE TABLE t (n integer); WITH added AS (INSERT INTO t VALUES (mark()) RETURNING n) SELECT n FROM added",
		"CREATE TABLE t (n integer); CREATE INDEX ON t ((n + mark())); ALTER TABLE t ADD m integer DEFAULT mark()",
		"CREATE TABLE t (n integer, g integer GENERATED ALWAYS AS (mark()) STORED)",
		"CREATE TABLE t (n integer) PARTITION BY RANGE ((n + mark()))",
		"CREATE TABLE t (n integer, EXCLUDE ((n + mark()) WITH =))",
		"CREATE TABLE t (n integer DEFAULT mark() CHECK (n > mark()))",
		"CREATE DOMAIN d AS integer CHECK (VALUE > mark()); SELECT '{1}'::d[]",
		"CREATE FUNCTION g(n integer DEFAULT mark()) RETURNS integer LANGUAGE sql RETURN mark()",
		"CREATE RECURSIVE VIEW v (n) AS SELECT mark() UNION SELECT n FROM v",
		"DO $$ BEGIN PERFORM mark(); END $$",
		"CREATE PROCEDURE p() LANGUAGE sql AS 'SELECT mark()'; CALL p()",
	} {
		report := f.describe(t, &messages.Pattern{Setup: mark + setup, Extract: "SELECT mark() AS n"})
		if wasCalled() {
			t.Fatalf("%s\nran the pattern's code", setup)
		}
		if !report.OK() || !report.ParsedOnly {
			t.Errorf("%s\n%v", setup, report.Problems)
		}
	}
	if _, err := f.Rehearse(t.Context(), &messages.Pattern{Setup: mark, Extract: "SELECT mark()"}, nil); err != nil || !wasCalled() {
		t.Errorf("a person's rehearsal did not call the function: %v", err)
	}
}

func TestParsingAloneFindsWhatAPatternNeeds(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	report := f.describe(t, &messages.Pattern{
		Setup:   "CREATE TABLE cars AS SELECT vin, state FROM personal_auto_policy",
		Extract: "SELECT state, count(*) AS n FROM cars GROUP BY 1; SELECT premum FROM personal_auto_claim; SELECT * FROM nowhere",
	})
	if !slices.Equal(report.WithheldColumns, []string{"personal_auto_policy.vin"}) ||
		!slices.Equal(report.MissingTables, []string{"nowhere"}) {
		t.Errorf("withheld %v, missing %v", report.WithheldColumns, report.MissingTables)
	}
	misspelt := slices.ContainsFunc(report.Problems, func(p *findings.PatternError) bool { return strings.Contains(p.Message, "premum") })
	if !misspelt || report.Sets[0].Columns[1] != (messages.Column{Name: "n", Type: "bigint"}) {
		t.Errorf("problems %v, sets %v", report.Problems, report.Sets)
	}
}

func TestParsingStopsAtViewsThatUnfoldTooFar(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	setup, below := "CREATE VIEW v AS SELECT 1 AS n;", "v"
	for range 30 {
		setup += "CREATE VIEW " + below + "v AS SELECT n FROM " + below + " UNION ALL SELECT n FROM " + below + ";"
		below += "v"
	}
	report := f.describe(t, &messages.Pattern{Setup: setup, Extract: "SELECT n FROM " + below})
	if report.Finished || !strings.Contains(strings.Join(report.Notes, " "), "unfold too far") {
		t.Errorf("notes: %v", report.Notes)
	}
}

func TestARunKeepsWithinItsMemoryAndOutOfTheLog(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{WorkMem: 8 << 20})
	f.expect(t, extract("SELECT current_setting('work_mem')"), nil, "8MB")
	f.expect(t, extract("SET work_mem = '1MB'; SELECT current_setting('work_mem')"), nil, "1MB")
	f.expectFailure(t, extract("SET work_mem = '1GB'; SELECT 1"), "cannot raise work_mem")
	f.expectFailure(t, extract("SELECT set_config('hash_mem_multiplier', '100', true)"), "cannot raise hash_mem_multiplier")
	f.expectFailure(t, extract("CREATE TABLE t (n int); ALTER TABLE t SET LOGGED; SELECT 1"), "SET LOGGED is not allowed")
	f.expectFailure(t, extract("DO $$ BEGIN EXECUTE 'ALTER TABLE t SET LOGGED'; END $$; SELECT 1"), "SET LOGGED is not allowed")
	f.expect(t, extract("CREATE TABLE t AS SELECT 1 AS logged; UPDATE t SET logged = 2; TABLE t"), nil, "2")
}
