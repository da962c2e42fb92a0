package hds_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/registry"
)

func withhold(column string, names ...string) hds.ExposeRequest {
	return hds.ExposeRequest{Tables: names, Withhold: []string{column}}
}

func allow(column string, names ...string) hds.ExposeRequest {
	return hds.ExposeRequest{Tables: names, Allow: []string{column}}
}

func remove(names ...string) hds.ExposeRequest { return hds.ExposeRequest{Tables: names, Remove: true} }

func TestExposeWithholdAllowRemove(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.AdminURL, `CREATE TABLE agent (id serial PRIMARY KEY, region text, "Tax ""No""" text)`)
	wantWithheld(t, db, "agent", "all")

	must(t, expose(t, db, withhold(`Tax "No"`, "agent")))
	wantWithheld(t, db, "agent", `id Tax "No"`)
	inBase(t, db.PatternURL, `SELECT tableoid, ctid, region FROM agent`)

	inBase(t, db.AdminURL, `ALTER TABLE agent ADD COLUMN born date`)
	must(t, expose(t, db, tables("agent")))
	wantWithheld(t, db, "agent", `id Tax "No" born`)

	must(t, expose(t, db, hds.ExposeRequest{Tables: []string{"agent"}, Allow: []string{"id", "born"}}))
	wantWithheld(t, db, "agent", `Tax "No"`)

	must(t, expose(t, db, remove("agent", "personal_auto_policy")))
	wantDenied(t, db.PatternURL, `SELECT count(*) FROM openidl_base.agent`)
	must(t, expose(t, db, tables("personal_auto_policy")))
	wantWithheld(t, db, "personal_auto_policy", "id policy_identifier vin")
}

func TestWhatWasWithheldStaysSoAfterARemoval(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.AdminURL, `CREATE TABLE agent (region text, rating integer); CREATE TABLE office (region text, rating integer)`)
	must(t, expose(t, db, withhold("rating", "agent", "office")))
	for _, table := range []string{"agent", "office", "agent"} {
		must(t, expose(t, db, remove(table)))
	}
	must(t, expose(t, db, tables("agent", "office")))
	wantWithheld(t, db, "agent", "rating")
	wantWithheld(t, db, "office", "rating")

	must(t, expose(t, db, hds.ExposeRequest{Tables: []string{"agent"}, Allow: []string{"rating"}}))
	must(t, expose(t, db, remove("agent")))
	must(t, expose(t, db, tables("agent")))
	wantWithheld(t, db, "agent", "")
}

func TestFirstExposureWithholdsGeneratedKeys(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.WorkerURL, `
		CREATE TABLE by_identity (id int GENERATED ALWAYS AS IDENTITY, n int);
		CREATE TABLE by_uuid (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), added timestamptz DEFAULT now());
		CREATE TABLE by_code (code text, since date DEFAULT now(), PRIMARY KEY (code, since))`)
	must(t, expose(t, db, tables("by_identity", "by_uuid", "by_code")))
	wantWithheld(t, db, "by_identity", "id")
	wantWithheld(t, db, "by_uuid", "id")
	wantWithheld(t, db, "by_code", "")
}

func TestAGeneratedColumnIsWithheldWithItsSource(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.WorkerURL, `CREATE TABLE book (ssn text, score int, premium int, c1 text GENERATED ALWAYS AS (right(ssn, 4)) STORED,
		c2 int GENERATED ALWAYS AS (score + premium) STORED, c3 int GENERATED ALWAYS AS (premium * 2) STORED)`)
	must(t, expose(t, db, tables("book")))
	wantWithheld(t, db, "book", "ssn c1")
	must(t, expose(t, db, allow("c1", "book")))
	must(t, expose(t, db, hds.ExposeRequest{Tables: []string{"book"}, Withhold: []string{"score"}}))
	wantWithheld(t, db, "book", "ssn score c2")
}

func TestFirstExposureWithholdsWhatLooksPersonal(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.WorkerURL, `
		CREATE TABLE book ("PolicyNo" text, insured_name text, street text, c1 text, c2 text, has_email boolean, state text,
		premium numeric);
		INSERT INTO book VALUES ('P1', 'Jane Roe', 'Elm', 'jane@home.example', 'retail', true, 'ND', 1)`)
	personal, err := hds.Expose(t.Context(), db.AdminURL, db.Setup(), allow("street", "book"))
	must(t, err)
	const want = "[{book PolicyNo a policy's or a person's number} {book insured_name a name} {book c1 email addresses}]"
	if got := fmt.Sprint(personal); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wantWithheld(t, db, "book", "PolicyNo insured_name c1")

	must(t, expose(t, db, allow("c1", "book")))
	must(t, expose(t, db, tables("book")))
	wantWithheld(t, db, "book", "PolicyNo insured_name")
}

func TestASubjectIsThePacksUntilTheCarrierNamesAnother(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.WorkerURL, `CREATE TABLE book (policy_no text, state text); CREATE TABLE codes (code text)`)
	must(t, expose(t, db, hds.ExposeRequest{Tables: []string{"book"}, Subject: []string{"policy_no"}}))
	must(t, expose(t, db, hds.ExposeRequest{Tables: []string{"personal_auto_claim"}, Subject: []string{"vin"}}))
	must(t, expose(t, db, hds.ExposeRequest{Tables: []string{"codes"}, NoSubject: true}))
	wantError(t, expose(t, db, hds.ExposeRequest{Tables: []string{"book", "codes"}, Subject: []string{"state"}}), `"state" in codes`)
	initialise(t, db)

	conn := localtest.Connect(t, db.PatternURL)
	for table, want := range map[string]string{
		"book": "[policy_no] false", "codes": "[] true",
		"personal_auto_claim": "[vin] false", "personal_auto_policy": "[company_code policy_identifier] false",
	} {
		definition, err := registry.For(t.Context(), conn, "openidl_base", table)
		must(t, err)
		if got := fmt.Sprint(definition.Subject, definition.NoSubject); got != want {
			t.Errorf("%s: got %s, want %s", table, got, want)
		}
	}
}

func TestExposeRefusesWhatItCannotDoExactly(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(
		t,
		db.AdminURL,
		`CREATE TABLE agent (region text, ssn text); CREATE TABLE lone (n int); CREATE TABLE open (a int, b int); GRANT SELECT
			ON open TO PUBLIC`,
	)
	inBase(t, db.SuperuserURL, `CREATE TABLE theirs (n int)`)
	initialise(t, db)
	for want, request := range map[string]hds.ExposeRequest{
		"at least one table":        {},
		`no table or view "agnet"`:  tables("agent", "agnet"),
		`no column "SSN"`:           withhold("SSN", "agent"),
		"both withheld and allowed": {Tables: []string{"agent"}, Withhold: []string{"ssn"}, Allow: []string{"ssn"}},
		"hides all of its columns":  {Tables: []string{"agent"}, Withhold: []string{"ssn"}, Remove: true},
		`no column of "lone"`:       withhold("n", "lone"),
		"could still read b":        withhold("b", "agent", "open"),
		`"postgres"`:                tables("agent", "theirs"),
	} {
		wantError(t, expose(t, db, request), want)
	}
	wantWithheld(t, db, "agent", "all")
}

func TestViewsThatShowWhatIsWithheldAreRefused(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.WorkerURL, `CREATE TABLE datacall.call (id int)`)
	inBase(t, db.AdminURL, `
		CREATE TABLE private (n int);
		CREATE VIEW public.inner_view AS SELECT vin AS code FROM personal_auto_policy;
		CREATE MATERIALIZED VIEW inner_stored AS SELECT vin AS code FROM personal_auto_claim;
		CREATE FUNCTION public.vins() RETURNS SETOF text LANGUAGE sql AS 'SELECT vin FROM openidl_base.personal_auto_policy';
		CREATE FUNCTION public.as_owner() RETURNS int LANGUAGE sql SECURITY DEFINER RETURN 1;
		CREATE VIEW inner_call AS SELECT public.vins()`)
	const vin = "withheld column openidl_base.personal_auto_policy.vin"
	for _, test := range []struct{ kind, name, query, want string }{
		{"VIEW", "direct", `SELECT left(vin, 3) FROM personal_auto_policy`, vin},
		{"VIEW", "filter", `SELECT state FROM personal_auto_policy WHERE vin LIKE '1%'`, vin},
		{"VIEW", "whole_row", `SELECT state, to_jsonb(p) FROM personal_auto_policy p`, vin},
		{"VIEW", "whole_join", `SELECT to_jsonb(j) FROM (personal_auto_policy CROSS JOIN (SELECT 1 AS one) o) j`, vin},
		{"VIEW", "join_key", `SELECT 1 FROM personal_auto_policy JOIN (VALUES ('V')) v (vin) USING (vin)`, vin},
		{"VIEW", "subquery", `WITH w AS (SELECT (SELECT max(vin) FROM personal_auto_policy)) SELECT 'a' UNION SELECT * FROM w`, vin},
		{"VIEW", "odd_alias", `SELECT vin AS ":relid" FROM personal_auto_policy AS " :relid 1 "`, vin},
		{"VIEW", "nested", `SELECT code FROM public.inner_view`, vin},
		{"VIEW", "over_stored", `SELECT * FROM inner_stored`, "personal_auto_claim.vin"},
		{"VIEW", "unexposed", `SELECT count(*) FROM private`, "private, which is not exposed"},
		{"VIEW", "ledger", `SELECT id FROM datacall.call`, "datacall.call, which is not exposed"},
		{"VIEW", "catalog", `SELECT stavalues1::text FROM pg_statistic`, "pg_statistic, which is not exposed"},
		{"VIEW", "definer", `SELECT public.as_owner()`, "calls public.as_owner()"},
		{"MATERIALIZED VIEW", "stored", `SELECT vin AS code FROM personal_auto_policy`, vin},
		{"MATERIALIZED VIEW", "stored_call", `SELECT * FROM inner_call`, "calls public.vins()"},
		{"MATERIALIZED VIEW", "stored_query", `SELECT query_to_xml('SELECT 1', true, true, '')`, "calls query_to_xml"},
	} {
		inBase(t, db.AdminURL, "CREATE "+test.kind+" "+test.name+" AS "+test.query)
		err := expose(t, db, tables(test.name))
		wantError(t, err, test.name, test.want)
		if !errors.Is(err, hds.ErrWouldLeak) {
			t.Errorf("%s: got %v, want ErrWouldLeak", test.name, err)
		}
		wantWithheld(t, db, test.name, "all")
	}
}

func TestExposedViewsHoldTheirSourcesOpen(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.AdminURL, `
		CREATE VIEW zips AS SELECT zip_code, state, reporting_code(coverage_code, deductible_code) FROM personal_auto_policy;
		CREATE MATERIALIZED VIEW totals AS SELECT zip_code, count(*) FROM zips GROUP BY 1`)
	must(t, expose(t, db, tables("zips", "totals")))
	inBase(t, db.PatternURL, `SELECT * FROM zips, totals`)

	wantError(t, expose(t, db, withhold("zip_code", "personal_auto_policy")), "zips reads", "totals reads")
	wantError(t, expose(t, db, withhold("zip_code", "zips")), "totals reads")
	wantError(t, expose(t, db, remove("personal_auto_policy")), "zips reads")
	must(t, expose(t, db, withhold("territory", "personal_auto_policy")))
	must(t, expose(t, db, remove("personal_auto_policy", "zips", "totals")))
}

func TestViewsRedefinedToLeakAreFoundAndCanBeRemovedOneByOne(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.AdminURL, `CREATE VIEW a AS SELECT state FROM personal_auto_policy; CREATE VIEW b AS SELECT state FROM a`)
	must(t, expose(t, db, tables("a", "b")))
	inBase(t, db.AdminURL, `CREATE OR REPLACE VIEW a AS SELECT vin AS state FROM personal_auto_policy`)

	wantError(
		t,
		hds.CheckPatternRole(t.Context(), localtest.Connect(t, db.PatternURL), hds.DefaultSchemas),
		"a reads the withheld",
		"b reads the withheld",
	)
	wantError(t, expose(t, db, tables("a")), "a reads the withheld")
	must(t, expose(t, db, remove("a")))
	must(t, expose(t, db, remove("b")))
	wantSafeRoles(t, db.Setup())
}

func TestPartitionsAndChildrenAreNoWayRound(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.AdminURL, `
		CREATE TABLE home (year int, state text, owner text) PARTITION BY LIST (year);
		CREATE TABLE home_2000 PARTITION OF home FOR VALUES IN (2000) PARTITION BY LIST (state);
		CREATE TABLE home_2000_nd PARTITION OF home_2000 FOR VALUES IN ('ND');
		CREATE VIEW owners AS SELECT owner FROM home_2000_nd;
		CREATE TABLE old_policy () INHERITS (personal_auto_policy);
		CREATE TABLE vehicle (vin text); ALTER TABLE personal_auto_claim INHERIT vehicle`)
	must(t, expose(t, db, withhold("owner", "home")))
	inBase(t, db.PatternURL, `SELECT tableoid, ctid, state FROM home`)

	wantError(t, expose(t, db, allow("owner", "home_2000_nd")), "column owner is withheld")
	wantError(t, expose(t, db, allow("owner", "owners")), "not exposed")
	wantError(t, expose(t, db, allow("vin", "old_policy")), "column vin is withheld")
	wantError(t, expose(t, db, allow("vin", "vehicle")), "column vin is withheld")
	wantError(t, expose(t, db, remove("home_2000")), "readable through openidl_base.home")

	must(t, expose(t, db, withhold("owner", "home_2000_nd")))
	wantError(t, expose(t, db, withhold("state", "home")), "column state is withheld")
	wantError(t, expose(t, db, withhold("state", "home_2000_nd")), "column state is withheld")
	wantError(t, expose(t, db, remove("home")), "home_2000_nd shares its rows")
	must(t, expose(t, db, withhold("state", "home", "home_2000_nd")))
}

func TestConcurrentChangesCannotLeakTogether(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.AdminURL, `CREATE VIEW zips AS SELECT zip_code FROM personal_auto_claim`)
	outcomes := make(chan error)
	for _, request := range []hds.ExposeRequest{tables("zips"), withhold("zip_code", "personal_auto_claim")} {
		go func() { outcomes <- expose(t, db, request) }()
	}
	if first, second := <-outcomes, <-outcomes; (first == nil) == (second == nil) {
		t.Errorf("want one refusal, got %v and %v", first, second)
	}
	wantSafeRoles(t, db.Setup())
}
