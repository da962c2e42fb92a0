package sqlexec

import (
	"context"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/session"
)

const ledgerOfFive = `CREATE TABLE entries (n int); INSERT INTO entries SELECT generate_series(1, 5);
	CREATE VIEW seen AS TABLE entries; CREATE TABLE spare (n int);
	CREATE TABLE parts (n int) PARTITION BY RANGE (n);
	CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (3); CREATE TABLE rest PARTITION OF parts DEFAULT;
	INSERT INTO parts TABLE entries; CREATE MATERIALIZED VIEW stored AS TABLE entries`

// duringChange runs sql while change is open, and commits that once the run waits for it.
func (f fixture) duringChange(t *testing.T, change, sql string) string {
	t.Helper()
	changer := localtest.Connect(t, f.db.AdminURL)
	if _, err := changer.Exec(t.Context(), "BEGIN; SET search_path = openidl_base; "+change); err != nil {
		t.Fatal(err)
	}
	var got recorder
	done := make(chan error)
	go func() {
		_, err := f.Run(t.Context(), extract(sql), nil, &got)
		done <- err
	}()
	f.awaitLockWait(t)
	if _, err := changer.Exec(t.Context(), "COMMIT"); err != nil {
		t.Fatal(err)
	}
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	return got.String()
}

func (f fixture) awaitLockWait(t *testing.T) {
	t.Helper()
	eventually(t, func() bool {
		return localtest.Value[bool](t, f.db.SuperuserURL,
			"SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
	})
}

func TestATableNeverReadsAsEmpty(t *testing.T) {
	t.Parallel()
	const (
		refill = "TRUNCATE entries; INSERT INTO entries SELECT generate_series(1, 5)"
		swap   = "CREATE TABLE fresh AS TABLE entries; GRANT SELECT (n, ctid, tableoid) ON fresh TO PUBLIC; ALTER TABLE entries " +
			"RENAME TO old; ALTER TABLE fresh RENAME TO entries"
		abandoned = `create function f() returns bigint language plpgsql as $$ declare n bigint; begin
			execute 'select count(*) from ent' || 'ries' into n; raise 'undo'; exception when raise_exception then return n; end $$;
			select f()`
	)
	f := open(t, localtest.NewHDS(t), session.Limits{})
	for name, test := range map[string]struct{ change, sql string }{
		"truncate":       {refill, "select count(*) from entries"},
		"in a savepoint": {"SAVEPOINT s; " + refill + "; RELEASE s", "select count(*) from entries"},
		"rewrite": {"DROP VIEW seen; DROP MATERIALIZED VIEW stored; ALTER TABLE entries ALTER n " +
			"TYPE bigint", "select count(*) from entries"},
		"view":            {refill, "select count(*) from seen"},
		"failing as zero": {refill, "select 25 / count(*) from entries"},
		"dynamic SQL":     {refill, "do $$ begin execute 'create table t as select count(*) from ent' || 'ries'; end $$; table t"},
		"rolled back":     {refill, abandoned},
		"swap":            {swap, "select count(*) from entries"},
		"swap, unnamed":   {swap, abandoned},
		"partition":       {"TRUNCATE low; INSERT INTO parts VALUES (1), (2)", "select count(*) from parts"},
		"detach":          {"ALTER TABLE parts DETACH PARTITION low; INSERT INTO parts TABLE low", "select count(*) from parts"},
		"another query":   {"INSERT INTO spare TABLE entries; CREATE OR REPLACE VIEW seen AS TABLE spare", "select count(*) from seen"},
		"refresh":         {"REFRESH MATERIALIZED VIEW stored", "select count(*) from stored"},
	} {
		t.Run(name, func(t *testing.T) {
			f.inBase(
				t,
				"DROP TABLE IF EXISTS entries, old, spare, parts, low CASCADE;"+ledgerOfFive,
				"entries",
				"seen",
				"spare",
				"parts",
				"stored",
			)
			if got := f.duringChange(t, test.change, test.sql); got != "5" {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestARunWaitsForNoTableThatItDoesNotRead(t *testing.T) {
	t.Parallel()
	f := newBook(t, session.Limits{})
	f.inBase(t, ledgerOfFive, "entries", "seen")
	if _, err := localtest.Connect(t, f.db.AdminURL).Exec(t.Context(), "BEGIN; TRUNCATE openidl_base.entries"); err != nil {
		t.Fatal(err)
	}
	f.expect(t, extract("select count(*) from terms"), nil, "1000")
	f.expect(t, extract("select sum(12 / months) from terms"), nil, "999")
	if report, err := f.Rehearse(t.Context(), extract("table seen"), nil); err != nil || !report.OK() {
		t.Errorf("rehearsal: %+v, %v", report, err)
	}
}

func TestAnAlterThatWaitsForTheRunDoesNotDeadlockIt(t *testing.T) {
	t.Parallel()
	f := open(t, localtest.NewHDS(t), session.Limits{})
	f.inBase(t, ledgerOfFive, "entries")
	changer := localtest.Connect(t, f.db.AdminURL)
	changed := make(chan error, 1)
	var got recorder
	got.onRow = func() error {
		got.onRow = nil
		go func() {
			_, err := changer.Exec(context.Background(), "TRUNCATE openidl_base.entries; INSERT INTO openidl_base.entries VALUES (1), (2)")
			changed <- err
		}()
		f.awaitLockWait(t)
		return nil
	}
	if _, err := f.Run(t.Context(), extract("select count(*) from entries"), nil, &got); err != nil || got.String() != "2" {
		t.Errorf("got %v, %v", got.rows, err)
	}
	if err := <-changed; err != nil {
		t.Error(err)
	}
}

func TestWorkThatYieldsWaitsForNoLock(t *testing.T) {
	t.Parallel()
	f := open(t, localtest.NewHDS(t), session.Limits{})
	f.inBase(t, ledgerOfFive, "entries", "spare")
	changer := localtest.Connect(t, f.db.AdminURL)
	_, err := changer.Exec(t.Context(), "BEGIN; TRUNCATE openidl_base.spare")
	if err != nil {
		t.Fatal(err)
	}

	yielding := session.Yielding(t.Context())
	both := extract("select count(*) from entries; select count(*) from spare")
	for _, validOnly := range []bool{false, true} {
		both.ValidOnly = validOnly
		_, err = f.Run(yielding, both, nil, &recorder{})
		if err == nil || fault.Classify(err) != fault.Passing {
			t.Errorf("with valid_only %v: %v", validOnly, err)
		}
	}

	_, err = changer.Exec(t.Context(), "TRUNCATE openidl_base.entries; COMMIT")
	if err != nil {
		t.Fatal(err)
	}
	f.expect(t, both, nil, "0", "0")
}

func TestRowSecurityIsAnErrorUnlessItIsMeant(t *testing.T) {
	t.Parallel()
	f := open(t, localtest.NewHDS(t), session.Limits{})
	f.inBase(
		t,
		ledgerOfFive+"; ALTER TABLE entries ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON entries USING (n < 3)",
		"entries",
		"seen",
	)
	for _, sql := range []string{"select count(*) from entries", "set row_security = on; select count(*) from entries", "table seen"} {
		f.expectFailure(t, extract(sql), "entries has row-level security")
	}
	config := configFor(f.db, session.Limits{})
	config.RowFilters = []string{"entries"}
	if outcome := openWith(t, f.db, config).expect(t, extract("select count(*) from entries"), nil, "2"); outcome.DataState != "" {
		t.Error("the state of a filtered table is taken as known")
	}
}

func TestAllURLsMustReachOneDatabase(t *testing.T) {
	t.Parallel()
	db, other := localtest.NewHDS(t), localtest.NewHDS(t)
	for setting, misdirect := range map[string]func(*Config){
		"pattern_url":   func(c *Config) { c.PatternURL = other.PatternURL },
		"rehearsal_url": func(c *Config) { c.RehearsalURL = other.RehearsalURL },
	} {
		config := configFor(db, session.Limits{})
		misdirect(&config)
		if _, err := Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), setting+" reaches another database") {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}

func TestTheDataStateChangesWithAnyChange(t *testing.T) {
	t.Parallel()
	f := open(t, localtest.NewHDS(t), session.Limits{})
	f.inBase(t, ledgerOfFive, "entries", "seen", "spare", "parts")
	outcome := f.expect(t, extract("select count(*) from seen natural join parts"), nil, "5")
	last := outcome.DataState
	for _, step := range []struct {
		sql     string
		changes bool
	}{
		{"INSERT INTO spare VALUES (1); ANALYZE entries; SELECT FROM entries FOR UPDATE", false},
		{"SAVEPOINT s; DELETE FROM entries; ROLLBACK TO s", false},
		{"UPDATE entries SET n = 9 WHERE n = 1", true},
		{"DELETE FROM low WHERE n = 1", true},
		{"ALTER TABLE parts DETACH PARTITION low", true},
		{"CREATE OR REPLACE VIEW seen AS SELECT n FROM entries WHERE n > 2", true},
		{"ALTER TABLE entries RENAME n TO m", true},
	} {
		f.inBase(t, "BEGIN; "+step.sql+"; COMMIT")
		now, err := f.Present(t.Context(), outcome.Tables)
		if err != nil || now.State.SameAs(last) == step.changes {
			t.Errorf("after %s: %q then %q, %v", step.sql, last, now.State, err)
		}
		last = now.State
	}
}

func TestTheDatabasesTimeoutsDoNotBoundARun(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	localtest.Exec(
		t,
		db.SuperuserURL,
		`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET statement_timeout = ''1min''', current_database()); END $$`,
	)
	open(t, db, session.Limits{}).expect(t, extract("select current_setting('statement_timeout')"), nil, "0")
}
