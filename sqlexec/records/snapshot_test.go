package records_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/records"
)

func source(t *testing.T, conn *pgx.Conn) records.Source {
	return func(scope records.Scope, each func(records.Heading, io.Reader) error) error {
		var headings []records.Heading
		var tables []*bytes.Buffer
		err := records.WriteSnapshot(t.Context(), conn, "public", scope, func(heading records.Heading) (io.Writer, error) {
			headings, tables = append(headings, heading), append(tables, new(bytes.Buffer))
			return tables[len(tables)-1], nil
		})
		for i := 0; i < len(tables) && err == nil; i++ {
			err = each(headings[i], tables[i])
		}
		return err
	}
}

func save(t *testing.T, conn *pgx.Conn, scope records.Scope) (dir string) {
	t.Helper()
	dir = t.TempDir()
	_, err := records.Save(dir, scope, source(t, conn))
	must(t, err)
	return dir
}

// saved shows tabs as | and line ends as ;.
func saved(t *testing.T, dir, table string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, records.FileName(table)))
	must(t, err)
	return strings.NewReplacer("\t", "|", "\n", ";").Replace(string(text))
}

func differences(t *testing.T, conn *pgx.Conn, dir string) (string, error) {
	var lines strings.Builder
	err := records.Compare(dir, source(t, conn), func(d records.Difference) error { return json.NewEncoder(&lines).Encode(d) })
	return strings.ReplaceAll(lines.String(), `"`, ""), err
}

const linked = `
	CREATE TABLE city (id serial PRIMARY KEY, name text, state text, UNIQUE (name, state));
	CREATE TABLE address (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), street text COLLATE "POSIX", city_id int REFERENCES city,
	added timestamptz DEFAULT now());
	CREATE TABLE person (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, address_id uuid REFERENCES address, ssn text NOT NULL UNIQUE,
	boss int REFERENCES person);
	CREATE TABLE driver (person_id int PRIMARY KEY REFERENCES person, seen timestamptz, share float8, photo bytea, wait interval);
	CREATE TABLE trip (driver_id int REFERENCES driver);
	CREATE TABLE unit (id serial PRIMARY KEY, parent int REFERENCES unit, name text, head int);
	CREATE TABLE staff (id serial PRIMARY KEY, name text, unit int REFERENCES unit);
	ALTER TABLE unit ADD FOREIGN KEY (head) REFERENCES staff;
	CREATE TABLE "a/b" (id serial) PARTITION BY HASH (id); CREATE TABLE part PARTITION OF "a/b" FOR VALUES WITH (MODULUS 1, REMAINDER 0);`

const linkedRows = `
	INSERT INTO city (name, state) SELECT * FROM (VALUES ('Fargo', 'ND'), ('éa', NULL), ('Zap', 'ND'), ('apple', 'ND')) AS v
	ORDER BY random();
	INSERT INTO address (street, city_id) SELECT '1 Main St', id FROM city WHERE name = 'Fargo';
	INSERT INTO person (address_id, ssn) SELECT id, '10' FROM address;
	INSERT INTO person (ssn, boss) SELECT '9', id FROM person;
	INSERT INTO driver SELECT id, '2024-01-02 03:04+01', 0.1::float8 + 0.2, 'a', '1 day' FROM person WHERE ssn = '9';
	INSERT INTO trip SELECT person_id FROM driver, generate_series(1, 2);
	INSERT INTO unit (name) VALUES ('top'); UPDATE unit SET parent = id;
	INSERT INTO unit (name, parent) SELECT 'mid', id FROM unit;
	INSERT INTO unit (name, parent) SELECT 'low', id FROM unit WHERE name = 'mid';
	INSERT INTO staff (name, unit) SELECT 'Ann', id FROM unit WHERE name = 'low';
	UPDATE unit SET head = (SELECT id FROM staff) WHERE name = 'top';
	INSERT INTO "a/b" DEFAULT VALUES`

func TestSnapshotsDependOnNeitherIdsNorSettings(t *testing.T) {
	conn := connect(t, linked+linkedRows)
	first := save(t, conn, records.Scope{})
	run(t, conn, `TRUNCATE city, unit, "a/b" CASCADE;`+linkedRows+`;
		SET timezone = 'Asia/Tokyo'; SET datestyle = German; SET extra_float_digits = -5; SET bytea_output = escape;
		SET intervalstyle = iso_8601`)
	second := save(t, conn, records.Scope{})
	for table, want := range map[string]string{
		"city":    `name|state;Fargo|ND;Zap|ND;apple|ND;éa|\N;`,
		"address": `street|city_id;1 Main St|(Fargo,ND);`,
		"person":  `ssn|address_id|boss;10|("1 Main St","(Fargo,ND)")|\N;9|\N|10;`,
		"driver":  `person_id|seen|share|photo|wait;9|2024-01-02 02:04:00+00|0.30000000000000004|\\x61|1 day;`,
		"trip":    `driver_id;9;9;`,
		"staff":   `name|unit;Ann|(top,Ann) > (mid,) > (low,);`,
		"a/b":     `;;`,
	} {
		equal(t, table, saved(t, first, table), want)
		equal(t, table+" again", saved(t, second, table), want)
	}
	found, err := differences(t, conn, first)
	must(t, err)
	equal(t, "differences", found, "")

	run(t, conn, `UPDATE unit SET parent = (SELECT max(id) FROM unit) WHERE name = 'top'`)
	kept := save(t, conn, records.Scope{Tables: []string{"address", "unit"}, Keep: []string{"city.id"}, Ignore: []string{"street"}})
	if got := saved(t, kept, "address"); !strings.HasPrefix(got, "city_id;") || strings.Contains(got, "Fargo") {
		t.Errorf("with the id kept: %s", got)
	}
}

func TestSnapshotTakesTheWidestTable(t *testing.T) {
	conn := connect(t,
		`DO $$ BEGIN EXECUTE (SELECT format('CREATE TABLE wide (%s)', string_agg(format('%I int', E'c\t' || n), ','))
			FROM generate_series(1, 1600) n); END $$;
		INSERT INTO wide VALUES (2), (10)`)
	nulls := strings.Repeat(`|\N`, 1599)
	header, rows, _ := strings.Cut(saved(t, save(t, conn, records.Scope{}), "wide"), ";")
	equal(t, "the header's start", header[:9], `c\t1|c\t2`)
	equal(t, "rows", rows, "10"+nulls+";2"+nulls+";")
}

func TestDiffGoesByKeyAndField(t *testing.T) {
	conn := connect(t, `CREATE TABLE agent (name text, no text PRIMARY KEY); CREATE TABLE line (id serial, note text); CREATE TABLE gone ();
		INSERT INTO agent VALUES ('Ann', E'a\tb'), ('', 'a b'), ('Cy', 'a\N'), ('Di', 'b');
		INSERT INTO line (note) VALUES ('x'), ('x'), ('x'), (NULL)`)
	dir := save(t, conn, records.Scope{})
	run(t, conn, `UPDATE agent SET name = NULL WHERE no = 'a b'; UPDATE agent SET no = 'c' WHERE no = 'b'; ALTER TABLE agent ADD born date;
		UPDATE line SET note = '' WHERE id = 1; DROP TABLE gone; CREATE TABLE new ()`)
	found, err := differences(t, conn, dir)
	must(t, err)
	equal(t, "differences", found, `{table:agent,change:columns changed,saved_columns:[no,name],columns:[no,name,born]}
{table:agent,change:changed,key:[{column:no,value:a b}],fields:[{column:name,saved:,now:null}]}
{table:agent,change:removed,key:[{column:no,value:b}]}
{table:agent,change:added,key:[{column:no,value:c}]}
{table:line,change:added,key:[{column:note,value:}]}
{table:line,change:removed,key:[{column:note,value:x}]}
{table:new,change:table added}
{table:gone,change:table removed}
`)

	must(t, os.WriteFile(filepath.Join(dir, "line.tsv"), []byte("note\r\nx\r\na\r\n"), 0o600))
	if _, err := differences(t, conn, dir); err == nil || !strings.Contains(err.Error(), "line.tsv, line 3: out of order") {
		t.Errorf("an edited file gave %v", err)
	}
}

func TestSaveReplacesOnlyItsOwnFiles(t *testing.T) {
	conn := connect(t, `CREATE TABLE a (n int); CREATE TABLE b (n int); CREATE TABLE mine (n int)`)
	dir := save(t, conn, records.Scope{Tables: []string{"a"}})
	must(t, os.WriteFile(filepath.Join(dir, "mine.tsv"), []byte("mine"), 0o600))
	for _, scope := range []records.Scope{{}, {Tables: []string{"c"}}, {Tables: []string{"b"}, Ignore: []string{"b.m"}}} {
		if _, err := records.Save(dir, scope, source(t, conn)); err == nil {
			t.Errorf("%+v was saved", scope)
		}
	}
	equal(t, "after failures", saved(t, dir, "a")+saved(t, dir, "mine"), "n;mine")
	_, err := records.Save(dir, records.Scope{Tables: []string{"b"}}, source(t, conn))
	must(t, err)
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	equal(t, "files", strings.ReplaceAll(strings.Join(files, " "), dir+"/", ""), "b.tsv mine.tsv snapshot.json")
}

func FuzzDiff(f *testing.F) {
	f.Add("k\tv\n1\t\\N\n2\ta\\tb\n", "k\tv\n2\tc\n")
	f.Add("k\n\n", "k\tv\n")
	f.Add("k\tk\n1\t2\n", "")
	f.Fuzz(func(t *testing.T, saved, now string) {
		diff := func(saved, now string) (count int, err error) {
			err = records.Diff(records.Heading{}, "", strings.NewReader(saved), strings.NewReader(now), func(records.Difference) error {
				count++
				return nil
			})
			return count, err
		}
		if count, _ := diff(saved, saved); count > 0 {
			t.Fatal("a file differs from itself")
		}
		forth, err := diff(saved, now)
		if back, backErr := diff(now, saved); err == nil && backErr == nil && forth != back {
			t.Fatalf("%d differences one way, and %d the other", forth, back)
		}
	})
}
