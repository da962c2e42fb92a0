package sqlexec

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/session"
)

// footprintSQL digests everything that a pattern might change or leave behind.
const footprintSQL = `SELECT md5(concat(
	(SELECT string_agg(p::text, '' ORDER BY id) FROM openidl_base.personal_auto_policy p),
	(SELECT string_agg(c::text, '' ORDER BY id) FROM openidl_base.personal_auto_claim c),
	(SELECT string_agg(s::text, '' ORDER BY sequencename) FROM pg_sequences s),
	(SELECT string_agg(relname || coalesce(relacl::text, ''), '' ORDER BY oid) FROM pg_class),
	(SELECT string_agg(p::text, '' ORDER BY oid) FROM pg_proc p WHERE oid >= 16384),
	(SELECT string_agg(rolpassword, '' ORDER BY oid) FROM pg_authid WHERE starts_with(rolname, current_database() || '_')),
	(SELECT string_agg(rolconfig::text, '') FROM pg_roles WHERE starts_with(rolname, current_database() || '_')),
	(SELECT count(*) FROM pg_namespace), (SELECT count(*) FROM pg_default_acl),
	(SELECT count(*) FROM pg_largeobject_metadata), (SELECT count(*) FROM pg_prepared_xacts),
	(SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = current_database())))`

func dynamic(sql string) string {
	return fmt.Sprintf("do $do$ begin execute $sql$%s$sql$; end $do$", sql)
}

func roleOf(t *testing.T, url string) string {
	return localtest.Value[string](t, url, "SELECT current_user::text")
}

func TestAPatternChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	localtest.Exec(t, f.db.WorkerURL, "CREATE TABLE datacall.calls AS SELECT 'SECRET' AS body")
	localtest.Exec(
		t,
		f.db.AdminURL,
		"CREATE TABLE openidl_base.payroll AS SELECT 'SECRET' AS name; ANALYZE openidl_base.personal_auto_policy",
	)
	worker := roleOf(t, f.db.WorkerURL)
	before := localtest.Value[string](t, f.db.SuperuserURL, footprintSQL)

	const denied = "SQLSTATE 42501"
	for sql, want := range map[string]string{
		"delete from personal_auto_policy":                                                             denied,
		"with d as (update personal_auto_policy set state = 'X' returning 1) table d":                  denied,
		"insert into personal_auto_claim (state) values ('X')":                                         denied,
		"truncate personal_auto_claim":                                                                 denied,
		"drop table personal_auto_claim":                                                               denied,
		"alter table personal_auto_claim add x int":                                                    denied,
		"create table openidl_base.t ()":                                                               denied,
		"create table public.t ()":                                                                     denied,
		"select state from personal_auto_policy for update":                                            denied,
		"select nextval('personal_auto_policy_id_seq')":                                                denied,
		dynamic("lock personal_auto_policy in share mode"):                                             denied,
		"create or replace function datediff(start_date date, end_date date) returns numeric return 0": denied,
		"drop function datediff(date, date) cascade":                                                   denied,
		"select vin from personal_auto_policy":                                                         "withheld",
		"select count(*) from personal_auto_policy where vin like 'S%'":                                "withheld",
		"select p::text from personal_auto_policy p":                                                   "withheld",
		"create view v as select vin from personal_auto_policy; table v":                               "withheld",
		dynamic("drop owned by current_user"):                                                          denied,
		"table payroll":                                                                                "not exposed",
		"table datacall.calls":                                                                         denied,
		"table pg_authid":                                                                              denied,
		"select pg_read_file('PG_VERSION')":                                                            denied,
		"select lo_create(0)":                                                                          denied,
		"select pg_logical_emit_message(false, 'a', 'b')":                                              denied,
		"select set_config('role', '" + worker + "', false)":                                           denied,
		dynamic("set session authorization " + worker):                                                 denied,
		dynamic("copy (select 1) to program 'true'"):                                                   denied,
		"create table t (); commit":                                                                    "not allowed",
		"create table t (); do $$ begin commit; end $$":                                                "SQLSTATE 2D000",
		"create procedure p() language plpgsql as 'begin commit; end'; call p()":                       "SQLSTATE 2D000",
		dynamic("commit"):                                                                              "SQLSTATE 0A000",
		dynamic("prepare transaction 'x'"):                                                             "SQLSTATE 0A000",
		// psql sees one statement in each of these, and Postgres more.
		"create table t (); create function begin() returns int return 1; commit": "multiple commands",
		"create table t (); select E''\n'\\''; commit; --'":                       "multiple commands",
	} {
		if failure := f.expectFailure(t, extract(sql), want); strings.Contains(failure.Error(), "SECRET") {
			t.Errorf("%s: %v", sql, failure)
		}
	}

	// These succeed, and the rollback undoes them.
	for _, sql := range []string{
		"create table t as select 1; create sequence s; create temp table u (); create function f() returns int return 1",
		dynamic("alter role current_user password 'mine'"),
		dynamic("alter role current_user set search_path = public"),
		dynamic("alter default privileges grant all on tables to public"),
		"do $$ begin perform pg_advisory_lock(1); end $$",
	} {
		f.expect(t, extract(sql+"; select count(*) from pg_stats where attname = 'vin'"), nil, "0")
	}
	if after := localtest.Value[string](t, f.db.SuperuserURL, footprintSQL); after != before {
		t.Error("the database changed")
	}
	f.expectNoTransactions(t)
}

func TestNothingCarriesOverToTheNextRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	const state = `select pg_backend_pid(), current_setting('search_path'), current_setting('work_mem'),
		current_setting('application_name'),
		coalesce(current_setting('my.note', true), ''), (select count(*) from pg_prepared_statements), to_regclass('t')`
	var first recorder
	if _, err := f.Run(t.Context(), extract(state), nil, &first); err != nil {
		t.Fatal(err)
	}
	const changes = "set search_path = public; set work_mem = '1MB'; set application_name = x; set my.note = 'x'; create temp table t ();"
	f.expect(t, extract(changes+dynamic("prepare p as select 1")+"; select 1"), nil, "1")
	f.expect(t, extract(state), nil, first.rows...)
	f.expectFailure(t, extract(changes+dynamic("prepare p as select 1")+"; select nope"), "nope")
	f.expect(t, extract(state), nil, first.rows...)
}

func TestPinnedSettingsCannotChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	for name, value := range map[string]string{
		"DateStyle": "German", "TimeZone": "Asia/Tokyo", "IntervalStyle": "iso_8601",
		"client_encoding": "SJIS", "standard_conforming_strings": "off",
	} {
		f.expectFailure(
			t,
			extract(fmt.Sprintf("set %s = '%s'; select 1", name, value)),
			"statement 1, line 1: a pattern cannot change "+name,
		)
		f.expectFailure(t, extract(fmt.Sprintf("select set_config('%s', '%s', true)", name, value)), "cannot change "+name)
	}
	f.expect(t, extract("set timezone = 'UTC'; set datestyle = 'ISO'; reset all; select 1"), nil, "1")
}

func TestOneSnapshotServesTheWholeRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	// Postgres 15 allows this RESET in mid-transaction, and later versions refuse it.
	for _, lift := range []string{"", dynamic("reset transaction_isolation") + ";"} {
		got := recorder{onRow: func() error {
			localtest.Exec(t, f.db.AdminURL, "INSERT INTO openidl_base.personal_auto_claim (state) VALUES ('NY')")
			return nil
		}}
		_, err := f.Run(t.Context(), extract(lift+strings.Repeat("select count(*) from personal_auto_claim;", 2)), nil, &got)
		if err != nil && lift == "" || err == nil && got.rows[0] != got.rows[1] {
			t.Errorf("%q: got %v, %v", lift, got.rows, err)
		}
	}
}

const unstoppable = `do $$ begin
	perform set_config('statement_timeout', '0', false), set_config('client_connection_check_interval', '0', false);
	loop begin %s exception when query_canceled or others then null; end; end loop;
end $$`

func TestTheTimeLimitCannotBeLifted(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{
		"by catching the cancel": "perform pg_sleep(60);",
		"by ending the watchdog": `perform pg_stat_clear_snapshot();
			perform pg_terminate_backend(pid) from pg_stat_get_activity(null)
			where usesysid = current_user::regrole and pid <> pg_backend_pid();`,
	} {
		t.Run(name, func(t *testing.T) {
			db := localtest.NewHDS(t)
			f := open(t, db, session.Limits{Time: 500 * time.Millisecond})
			f.expectFailure(t, extract("select 1;\n"+fmt.Sprintf(unstoppable, body)), "the pattern passed the time limit of 500ms")
			f.expectNoTransactions(t)
		})
	}
}

func TestScratchSpaceIsBounded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{ScratchBytes: 2 << 20, Time: time.Minute})
	f.expect(t, extract("create table t as select 1 as n; select n from t, pg_sleep(1.7)"), nil, "1")
	f.expectFailure(
		t,
		extract("create table t as select generate_series(1, 200000); select pg_sleep(600)"),
		"scratch tables passed the limit of 2.0 MiB",
	)
}

func TestOpenRefusesRolesWithTooManyRights(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	for name, change := range map[string]func(*Config){
		"the worker as the pattern role":         func(c *Config) { c.PatternURL = db.WorkerURL },
		"a superuser as the pattern role":        func(c *Config) { c.PatternURL = db.SuperuserURL },
		"the pattern role as the rehearsal role": func(c *Config) { c.RehearsalURL = db.PatternURL },
		"a malformed URL":                        func(c *Config) { c.PatternURL = "postgres://a:SECRET@b:c:d/e" },
		"a negative limit":                       func(c *Config) { c.Limits.Rows = -1 },
		"too much concurrency":                   func(c *Config) { c.Concurrency = MaxConcurrency + 1 },
	} {
		config := configFor(db, session.Limits{})
		change(&config)
		if _, err := Open(t.Context(), config); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
