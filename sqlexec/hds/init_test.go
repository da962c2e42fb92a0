package hds_test

import (
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/packs"
)

func withUser(t *testing.T, rawURL string, user *url.Userinfo) string {
	t.Helper()
	parsed, err := url.Parse(rawURL)
	must(t, err)
	parsed.User = user
	return parsed.String()
}

func wantSafeRoles(t *testing.T, setup hds.Setup) {
	t.Helper()
	must(t, hds.CheckPatternRole(t.Context(), localtest.Connect(t, setup.PatternURL), setup.Schemas))
	must(t, hds.CheckRehearsalRole(t.Context(), localtest.Connect(t, setup.RehearsalURL), setup.Schemas))
}

func TestEachRoleCanDoItsJobAndNoMore(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	wantSafeRoles(t, db.Setup())
	inBase(t, db.WorkerURL, `
		CREATE TABLE datacall.call (id int); CREATE TABLE built (id int); CREATE TEMP TABLE staging (id int);
		INSERT INTO personal_auto_policy (months_covered) VALUES (0); INSERT INTO personal_auto_claim (id) VALUES (7);
		UPDATE personal_auto_policy SET vin = 'V'; DELETE FROM personal_auto_claim;
		SELECT setval(pg_get_serial_sequence('personal_auto_claim', 'id'), 7)`)
	scratch := `BEGIN; CREATE TABLE openidl_ep.scratch (n int); CREATE TEMP TABLE t (n int);
		SELECT openidl_ep.datediff('2000-01-01', '2000-02-01'); ROLLBACK`
	localtest.Exec(t, db.PatternURL, scratch+`; SELECT tableoid, ctid, state FROM openidl_base.personal_auto_policy`)
	localtest.Exec(t, db.RehearsalURL, scratch)

	wantWithheld(t, db, "personal_auto_policy", "id policy_identifier vin")
	wantWithheld(t, db, "personal_auto_claim", "id vin")
	wantDenied(t, db.RehearsalURL, `SELECT state FROM openidl_base.personal_auto_policy`)
	for _, sql := range []string{
		`SELECT vin FROM openidl_base.personal_auto_policy`,
		`SELECT id FROM openidl_base.built`,
		`SELECT id FROM datacall.call`,
		`DELETE FROM openidl_base.personal_auto_policy`,
		`CREATE TABLE openidl_base.mine ()`,
		`CREATE OR REPLACE FUNCTION openidl_ep.hds_version() RETURNS text RETURN '9'`,
		`SELECT pg_logical_emit_message(false, 'a', 'b')`,
		`SELECT lo_create(0)`,
	} {
		wantDenied(t, db.PatternURL, sql)
	}
}

func TestRepeatingInitKeepsWhatTheCarrierDecided(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	must(
		t,
		expose(t, db, hds.ExposeRequest{Tables: []string{"personal_auto_policy"}, Withhold: []string{"zip_code"}, Allow: []string{"vin"}}),
	)
	must(t, expose(t, db, hds.ExposeRequest{Tables: []string{"personal_auto_claim"}, Remove: true}))
	if report := initialise(t, db); len(report.Unhardened) > 0 {
		t.Errorf("a hardened database has findings: %v", report.Unhardened)
	}
	wantWithheld(t, db, "personal_auto_policy", "id zip_code policy_identifier")
	wantWithheld(t, db, "personal_auto_claim", "all")
}

func TestInitRefusesToDowngrade(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	localtest.Exec(t, db.AdminURL, `CREATE OR REPLACE FUNCTION openidl_ep.hds_version() RETURNS text RETURN '10.0.0'`)
	_, err := hds.Init(t.Context(), db.AdminURL, db.Setup())
	wantError(t, err, "version 10.0.0", "newer datacall")
}

func TestRepeatingInitDoesNotWaitForARunningCall(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	_, err := localtest.Connect(t, db.PatternURL).Exec(t.Context(), `BEGIN; SELECT state FROM openidl_base.personal_auto_policy`)
	must(t, err)
	db.AdminURL += "&lock_timeout=2000"
	initialise(t, db)
	must(t, expose(t, db, tables("personal_auto_policy")))
}

func TestInitAdoptsTablesThatTheCarrierHas(t *testing.T) {
	t.Parallel()
	db := localtest.NewDatabase(t)
	inBase(t, db.AdminURL, `CREATE SCHEMA openidl_base;
		CREATE TABLE personal_auto_policy (state varchar(2), months_covered numeric, insured_name text, vin text);
		INSERT INTO personal_auto_policy VALUES ('ND', 6, 'Jane Roe', 'V1');
		CREATE TABLE personal_auto_claim (claim_no serial PRIMARY KEY);
		CREATE TABLE agent (id serial PRIMARY KEY, name text)`)
	initialise(t, db)

	kept := localtest.Value[string](
		t,
		db.WorkerURL,
		`SELECT concat_ws(' ', id, state, insured_name, premium_amount) FROM openidl_base.personal_auto_policy`,
	)
	if kept != "1 ND Jane Roe" {
		t.Errorf("the row is now %q", kept)
	}
	wantWithheld(t, db, "personal_auto_policy", "insured_name vin id policy_identifier")
	wantWithheld(t, db, "agent", "all")
	inBase(
		t,
		db.WorkerURL,
		`INSERT INTO agent (name) VALUES ('A'); SELECT setval('agent_id_seq', 9); INSERT INTO personal_auto_claim (state) VALUES ('ND')`,
	)
}

func TestInitNamesTypeConflictsAndChangesNothing(t *testing.T) {
	t.Parallel()
	db := localtest.NewDatabase(t)
	inBase(t, db.AdminURL, `CREATE SCHEMA openidl_base; CREATE TABLE personal_auto_policy (premium_amount float8, accounting_date text)`)
	_, err := hds.Init(t.Context(), db.AdminURL, db.Setup())
	wantError(t, err, "premium_amount is double precision, not numeric", "accounting_date is text, not date", "ALTER TABLE")
	if localtest.Value[bool](t, db.AdminURL, `SELECT to_regnamespace('openidl_ep') IS NOT NULL`) {
		t.Error("the failed init left a schema")
	}
	_, err = hds.Exposure(t.Context(), db.AdminURL, db.Setup())
	wantError(t, err, "run datacall init")
	wantError(t, addPack(t, db, pet(t)), "Run datacall init")
}

func TestInitReportsWhatOnlyASuperuserCanDo(t *testing.T) {
	t.Parallel()
	db := localtest.NewDatabase(t)
	admin := roleOf(t, db.AdminURL)
	name := strings.TrimSuffix(admin, "_admin")
	localtest.Exec(t, db.SuperuserURL, `ALTER DATABASE `+name+` OWNER TO postgres; GRANT CREATE ON DATABASE `+name+` TO `+admin+`;
		REVOKE TEMPORARY ON DATABASE `+name+` FROM PUBLIC; GRANT CREATE ON SCHEMA public TO PUBLIC;
		CREATE SCHEMA openidl_base AUTHORIZATION `+admin+`; CREATE TABLE openidl_base.theirs (n int)`)

	script := initialise(t, db).SuperuserSQL()
	parts := []string{"pg_logical_emit_message", "lo_create", "REVOKE CREATE ON SCHEMA public", "GRANT TEMPORARY", "openidl_base.theirs"}
	for _, want := range parts {
		if !strings.Contains(script, want) {
			t.Errorf("the superuser's SQL lacks %q:\n%s", want, script)
		}
	}
	localtest.Exec(t, db.SuperuserURL, script)
	if left := initialise(t, db).Unhardened; len(left) > 0 {
		t.Errorf("still unhardened: %v", left)
	}
}

func TestScriptRunsInPsqlWithAnyNamesAndHoldsNoPassword(t *testing.T) {
	t.Parallel()
	const awkward, password = ` "a'\ :b $$ $roles$ $settle$ %I é`, "pä ss'w@rd+"
	db := localtest.NewDatabase(t)
	login := func(role string) string {
		return withUser(t, db.AdminURL, url.UserPassword(roleOf(t, db.AdminURL)+role+awkward, password))
	}
	setup := hds.Setup{
		Schemas:   hds.Schemas{Base: "Base" + awkward, Patterns: "Patterns" + awkward},
		WorkerURL: login("W"), PatternURL: login("P"), RehearsalURL: login("R"),
	}
	script, err := hds.Script(setup)
	must(t, err)
	if strings.Contains(script, "w@rd") {
		t.Error("the script holds a password")
	}
	for _, pack := range []*packs.Pack{packs.Shipped()[3], pet(t)} {
		packScript, err := hds.PackScript(setup, pack)
		must(t, err)
		script += packScript
	}
	psql := exec.CommandContext(
		t.Context(),
		filepath.Join(localtest.Postgres(t).BinDir(), "psql"),
		"-X",
		"-v",
		"ON_ERROR_STOP=1",
		db.AdminURL,
	)
	psql.Stdin = strings.NewReader(script)
	if output, err := psql.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wantSafeRoles(t, setup)
	_, err = hds.Expose(t.Context(), db.AdminURL, setup, withhold("state", "personal_auto_claim"))
	must(t, err)
}

func TestURLWithoutPasswordLeavesItAlone(t *testing.T) {
	db := localtest.NewHDS(t)
	t.Setenv("PGPASSWORD", "the administrator's")
	bare := *db
	bare.PatternURL = withUser(t, db.PatternURL, url.User(roleOf(t, db.PatternURL)))
	initialise(t, &bare)
	wantSafeRoles(t, db.Setup())
}

func TestInitRefusesABadSetup(t *testing.T) {
	t.Parallel()
	db := localtest.NewDatabase(t)
	for want, spoil := range map[string]func(*local.Database){
		"three different roles":    func(db *local.Database) { db.RehearsalURL = db.PatternURL },
		"is an administrator":      func(db *local.Database) { db.PatternURL = db.AdminURL },
		"worker URL must look":     func(db *local.Database) { db.WorkerURL = "postgres://w:secret%zz@host/db" },
		"pattern URL has no name":  func(db *local.Database) { db.PatternURL = "postgres://:secret@host/db" },
		"at most 63 bytes":         func(db *local.Database) { db.PatternURL = "postgres://" + strings.Repeat("r", 64) + ":secret@host" },
		"is not a valid libpq URL": func(db *local.Database) { db.AdminURL = "postgres://a:secret%zz@host/db" },
	} {
		spoilt := *db
		spoil(&spoilt)
		_, err := hds.Init(t.Context(), spoilt.AdminURL, spoilt.Setup())
		wantError(t, err, want)
		if err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("the error shows a password: %v", err)
		}
	}
	wantError(t, hds.Schemas{Base: "a", Patterns: hds.LedgerSchema}.Validate(), "three different schemas")
}
