package hds_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/hds"
)

// Each case also shows that the fixes in the error make the role safe again.
func TestUnsafePatternRolesAreRefusedWithAFix(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	pattern, worker := roleOf(t, db.PatternURL), roleOf(t, db.WorkerURL)
	fill := strings.NewReplacer("$pattern", pattern, "$worker", worker, "$database", strings.TrimSuffix(worker, "_worker"))
	inBase(t, db.WorkerURL, `CREATE TABLE datacall.call (id int)`)
	conn := localtest.Connect(t, db.PatternURL)

	for _, test := range []struct{ sql, want string }{
		{`ALTER ROLE $pattern SUPERUSER`, "has SUPERUSER"},
		{`ALTER ROLE $pattern CREATEROLE CREATEDB REPLICATION BYPASSRLS`, "has CREATEROLE"},
		{`ALTER ROLE $pattern NOINHERIT; CREATE ROLE $worker_2; GRANT $worker_2 TO $pattern`, "member of $worker_2"},
		{`GRANT pg_read_all_data TO $pattern`, "member of pg_read_all_data"},
		{`CREATE TABLE owned (); ALTER TABLE owned OWNER TO $pattern`, "owns table openidl_base.owned"},
		{`ALTER FUNCTION hds_version() OWNER TO $pattern`, "owns function openidl_ep.hds_version()"},
		{`ALTER DATABASE $database OWNER TO $pattern`, "owns database"},
		{`GRANT CREATE ON DATABASE $database TO $pattern`, "create schemas"},
		{`GRANT CREATE ON SCHEMA openidl_base TO PUBLIC`, "create objects in schema openidl_base"},
		{`GRANT UPDATE (state) ON personal_auto_policy TO $pattern`, "change openidl_base.personal_auto_policy"},
		{`GRANT TRUNCATE ON personal_auto_claim TO PUBLIC`, "change openidl_base.personal_auto_claim"},
		{`GRANT USAGE ON personal_auto_claim_id_seq TO $pattern`, "change openidl_base.personal_auto_claim_id_seq"},
		{`GRANT SELECT ON personal_auto_claim_id_seq TO $pattern`, "read openidl_base.personal_auto_claim_id_seq"},
		{`GRANT USAGE ON SCHEMA datacall TO $pattern`, "use schema datacall"},
		{`GRANT SELECT (id) ON datacall.call TO PUBLIC`, "read datacall.call"},
		{`CREATE TABLE public.payroll (n int); GRANT SELECT ON public.payroll TO PUBLIC`, "read public.payroll"},
		{`GRANT SELECT ON pg_statistic TO $pattern`, "read pg_statistic"},
		{`CREATE FUNCTION public.as_owner() RETURNS int SECURITY DEFINER RETURN 1`, "public.as_owner(), which runs with its " +
			"owner's rights"},
		{`CREATE EXTENSION dblink SCHEMA public`, "public.dblink"},
		{`GRANT EXECUTE ON FUNCTION pg_read_file(text) TO $pattern`, "pg_read_file"},
		{`CREATE FOREIGN DATA WRAPPER w; GRANT USAGE ON FOREIGN DATA WRAPPER w TO $pattern`, "wrapper w"},
		{`CREATE SERVER s FOREIGN DATA WRAPPER w; GRANT USAGE ON FOREIGN SERVER s TO PUBLIC`, "foreign server s"},
	} {
		inBase(t, db.SuperuserURL, fill.Replace(test.sql))
		err := hds.CheckPatternRole(t.Context(), conn, hds.DefaultSchemas)
		wantError(t, err, fill.Replace(test.want))
		unsafe, ok := errors.AsType[*hds.UnsafeRoleError](err)
		if !ok {
			t.Fatalf("%s: got %v, want an UnsafeRoleError", test.sql, err)
		}
		// Closing the first way can be enough, and running the other fixes must do no harm.
		localtest.Exec(t, db.SuperuserURL, (&hds.InitReport{Unhardened: unsafe.Findings}).SuperuserSQL())
		if err := hds.CheckPatternRole(t.Context(), conn, hds.DefaultSchemas); err != nil {
			t.Fatalf("%s, after its fixes: %v", test.sql, err)
		}
	}
}

func TestRolesForOtherJobsAreRefused(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	wantError(
		t,
		hds.CheckRehearsalRole(t.Context(), localtest.Connect(t, db.PatternURL), hds.DefaultSchemas),
		"read openidl_base.personal_auto_policy",
	)
	wantError(t, hds.CheckPatternRole(t.Context(), localtest.Connect(t, db.WorkerURL), hds.DefaultSchemas), "use schema datacall")

	disguised := localtest.Connect(t, db.SuperuserURL)
	_, err := disguised.Exec(t.Context(), "SET ROLE "+roleOf(t, db.PatternURL))
	must(t, err)
	wantError(t, hds.CheckPatternRole(t.Context(), disguised, hds.DefaultSchemas), "SUPERUSER")
}

func TestARunInProgressDoesNotMakeItsRoleUnsafe(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	_, err := localtest.Connect(t, db.PatternURL).
		Exec(t.Context(), `CREATE TEMP TABLE t (n serial); COMMIT; BEGIN; CREATE TABLE openidl_ep.scratch (n int)`)
	must(t, err)
	wantSafeRoles(t, db.Setup())
}
