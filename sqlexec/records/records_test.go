package records_test

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/records"
	"github.com/datacall/datacall/sqlexec/records/cql"
	"github.com/datacall/datacall/sqlexec/tabular"
)

func TestMain(m *testing.M) { localtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

// connect runs sql in a new database.
func connect(t *testing.T, sql string) *pgx.Conn {
	t.Parallel()
	conn := localtest.Connect(t, localtest.NewDatabase(t).AdminURL)
	run(t, conn, sql)
	return conn
}

func run(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	must(t, err)
}

const agents = `
	CREATE TABLE agent (id int PRIMARY KEY, name text, state varchar(2), "Share" numeric(5,2), hired date, notes json);
	INSERT INTO agent VALUES (4, '', NULL, NULL, NULL), (1, 'Ann', 'ND', 10, '2024-01-31'), (2, 'A_n*', 'SD', 9.5, '2024-02-01'),
		(3, E'O''Neil, "Bo"\n', 'ND', 100, '2023-12-31'), (5, NULL, 'MN', 0, NULL)`

func read(t *testing.T, conn *pgx.Conn, query string, format tabular.Format) (string, error) {
	var out strings.Builder
	err := records.Read(t.Context(), conn, records.Selection{Schema: "public", Table: "agent", Query: query}, format, &out)
	return out.String(), err
}

func TestQueriesSelectTheirRows(t *testing.T) {
	conn := connect(t, agents)
	for query, want := range map[string]string{
		`cql.allRecords=1`:                        "12345",
		`state=ND`:                                "13",
		`state==nd`:                               "",
		`state=NDX`:                               "",
		`state<>ND`:                               "25",
		`cql.allRecords=1 not state=ND`:           "245",
		`id>0 not (state=ND or share<5)`:          "24",
		`id>0 not (id>0 not state=ND)`:            "13",
		`state=SD or state=ND and share>50`:       "3",
		`state=SD or (state=ND and share>50)`:     "23",
		`id=1 or id=2 not id=1 or id=5 and id>=2`: "25",
		`id=9 or state=SD or share=0 or state=MN or name=O* or share=7`: "235",
		`id>0 and state<>ND and state<>SD and id<>1`:                    "5",
		`id>0 not state=ND not state=SD not share=7 not name=x*`:        "45",
		`share>=10`:                         "13",
		`share=9.501`:                       "",
		`hired<2024-02-01 and hired=2024-*`: "1",
		`name=A*`:                           "12",
		`name=A?n`:                          "1",
		`name=A_*`:                          "2",
		`name="*\*"`:                        "2",
		`name<>A*`:                          "34",
		`name="O'Neil, \"Bo\"?"`:            "3",
		`name=""`:                           "45",
		`hired<>""`:                         "123",
		`name="x' OR true --"`:              "",
		`id<4 sortBy state/sort.descending`: "213",
		`id<4 sortby state share/sort.descending`:             "312",
		strings.Repeat("id=9 or ", cql.MaxClauses-1) + "id=2": "2",
	} {
		out, err := read(t, conn, query, tabular.JSONLines)
		must(t, err)
		var ids string
		for line := range strings.Lines(out) {
			ids += line[len(`{"id":"`):][:1]
		}
		equal(t, query[:min(60, len(query))], ids, want)
	}
}

func TestCSVIsPsqls(t *testing.T) {
	conn := connect(t, agents)
	want, err := exec.CommandContext(t.Context(), filepath.Join(localtest.Postgres(t).BinDir(), "psql"),
		"-X", "--csv", "-c", "SELECT * FROM agent ORDER BY id", conn.Config().ConnString()).Output()
	must(t, err)
	got, err := read(t, conn, "cql.allRecords=1", tabular.CSV)
	must(t, err)
	equal(t, "CSV", got, string(want))
}

func TestDeleteTakesOnlyAQueryThatIsWhollyUnderstood(t *testing.T) {
	conn := connect(t, agents+`; CREATE VIEW agents AS TABLE agent;
		CREATE TABLE sale (id int PRIMARY KEY, agent int REFERENCES agent ON DELETE CASCADE);
		CREATE TABLE fee (sale int REFERENCES sale ON DELETE SET NULL);
		CREATE TABLE licence (agent int REFERENCES agent); INSERT INTO licence VALUES (5);
		INSERT INTO sale VALUES (1, 1), (2, 2); INSERT INTO fee VALUES (1), (1), (2)`)
	remove := func(table, query string) (outcome string, err error) {
		err = pgx.BeginFunc(t.Context(), conn, func(pgx.Tx) error {
			deletion, err := records.PrepareDelete(t.Context(), conn, records.Selection{Schema: "public", Table: table, Query: query})
			if err != nil {
				return err
			}
			matched, err := deletion.Count(t.Context())
			if err != nil {
				return err
			}
			effects, err := deletion.Run(t.Context())
			outcome = fmt.Sprint(matched, effects)
			return err
		})
		return outcome, err
	}
	for _, test := range []struct{ table, query, want string }{
		{"agent", ``, "empty"},
		{"agent", `id=1 or`, "expected a column"},
		{"agent", `id=1 or surname=x`, `no column "surname"`},
		{"agent", `id=1 sortBy surname`, `no column "surname"`},
		{"agent", `id=1 or share=ten`, "ten"},
		{"agent", `id=1 or notes=1`, "json"},
		{"agent", `hired<yesterday`, "not a date"},
		{"agent", `hired<"01/02/2024"`, "YYYY-MM-DD"},
		{"agent", `id>0`, "licence"},
		{"agents", `id=1`, "can only be read"},
		{"", `id=1`, "no table"},
	} {
		_, err := remove(test.table, test.query)
		if _, ok := errors.AsType[*records.RequestError](err); !ok || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want a refusal with %q", test.query, err, test.want)
		}
	}
	outcome, err := remove("agent", "state=ND")
	must(t, err)
	equal(t, "effects", outcome, "2 [{agent 2 0} {sale 1 0} {fee 0 2}]")
	equal(t, "left", localtest.Value[string](t, conn.Config().ConnString(), `SELECT string_agg(id::text, '' ORDER BY id) FROM agent`),
		"245")
}
