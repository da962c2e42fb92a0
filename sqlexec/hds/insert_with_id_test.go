package hds_test

import (
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
)

func TestInsertWithID(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	inBase(t, db.AdminURL, `CREATE TABLE address (id serial PRIMARY KEY, street varchar(8) NOT NULL, unit text, note text,
			UNIQUE (street, unit));
		INSERT INTO address (street) VALUES ('Main');
		CREATE TABLE provider (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), name text); CREATE UNIQUE INDEX ON provider (lower(name));
		CREATE TABLE incoming AS SELECT * FROM (VALUES (10, 'Oak', NULL, 'first'), (20, 'Main', NULL, ''),
			(30, 'Oak', NULL, 'second'), (40, 'Oak', 'B', '')) AS v (id, street, unit, note);
		CREATE TABLE named AS SELECT gen_random_uuid() AS id, unnest('{Roe,ROE,Doe}'::text[]) AS name;
		CREATE TABLE long AS SELECT 1 AS id, 'Main, and more' AS street, NULL AS unit; CREATE TABLE keyless AS SELECT 1 AS id, 'x' AS note`)
	conn := localtest.Connect(t, db.WorkerURL+"&search_path=openidl_base,openidl_ep")
	const mapped = `SELECT string_agg(m::text, ' ') FROM insert_with_id('address', 'id', 'incoming') AS m`
	for _, step := range [][2]string{
		{mapped, "(10,2,t) (20,1,f) (30,2,t) (40,3,t)"},
		{mapped, "(10,2,f) (20,1,f) (30,2,f) (40,3,f)"},
		{`SELECT note FROM address WHERE id = 2`, "first"},
		{`SELECT count(DISTINCT final_id) || ' of ' || count(*) FROM insert_with_id('provider', 'id', 'named', NULL::uuid)`, "2 of 3"},
	} {
		var got string
		must(t, conn.QueryRow(t.Context(), step[0]).Scan(&got))
		if got != step[1] {
			t.Errorf("%s: got %q, want %q", step[0], got, step[1])
		}
	}
	for _, step := range [][2]string{
		{`SELECT insert_with_id('address', 'id', 'long')`, "too long"},
		{`SELECT insert_with_id('address', 'id', 'keyless')`, "no unique key"},
		{`SELECT insert_with_id('address', 'no', 'incoming')`, "must both have"},
		{`BEGIN ISOLATION LEVEL REPEATABLE READ; ` + mapped, "read-committed"},
	} {
		_, err := conn.Exec(t.Context(), step[0])
		wantError(t, err, step[1])
	}
	wantDenied(t, db.PatternURL, `SELECT openidl_ep.insert_with_id('openidl_base.address', 'id', 'openidl_base.incoming')`)
}
