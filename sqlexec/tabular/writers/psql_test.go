package writers_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

func TestMain(m *testing.M) { localtest.Main(m) }

func TestCSVIsWhatPsqlWrites(t *testing.T) {
	url := localtest.NewDatabase(t).AdminURL
	conn := localtest.Connect(t, url).PgConn()
	arguments := []string{"--no-psqlrc", "--csv", "--dbname", url}
	var sets []testSet
	for _, query := range []string{
		`SELECT v AS "a,""b", NULL AS " ", v AS "\." FROM unnest(ARRAY['', NULL, ' a ', '\.', '\.x', '=1', 'é車', E'a\r\nb', '""']) AS v`,
		`SELECT chr(n), 'a' || chr(n) || 'b' FROM generate_series(1, 300) AS n`,
		`SELECT NULL UNION ALL SELECT ''`,
		`SELECT 1 AS none WHERE false`,
		`SELECT FROM generate_series(1, 2)`,
		`SELECT 1.50, ARRAY['a b', 'c'], '{"k": [1]}'::jsonb, repeat('x"', 70000)`,
	} {
		arguments = append(arguments, "--command", query)
		rows := conn.ExecParams(t.Context(), query, nil, nil, nil, nil)
		var set testSet
		for _, field := range rows.FieldDescriptions() {
			set.columns = append(set.columns, messages.Column{Name: field.Name})
		}
		for rows.NextRow() {
			set.rows = append(set.rows, stringsOf(rows.Values()))
		}
		_, err := rows.Close()
		must(t, err)
		sets = append(sets, set)
	}
	psql := exec.CommandContext(t.Context(), filepath.Join(localtest.Postgres(t).BinDir(), "psql"), arguments...)
	psql.Env = append(os.Environ(), "PGCLIENTENCODING=UTF8")
	want, err := psql.Output()
	must(t, err)
	equal(t, written(t, resultOf(t, sets...), writers.ResultOptions{Format: tabular.CSV}), string(want))
}

func stringsOf(values [][]byte) []string {
	row := make([]string, len(values))
	for i, value := range values {
		row[i] = string(value)
		if value == nil {
			row[i] = null
		}
	}
	return row
}
