package main

import (
	"fmt"
	"strings"

	"github.com/datacall/datacall/messages"
)

func repeated(count int, separator, format string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

// shapes runs patterns that the export was not tuned for, each beside psql on the same SQL.
func (b *bench) shapes() {
	series := func(share int) string { return fmt.Sprintf(" FROM generate_series(1, %d) n", max(b.rows/share, 1)) }
	for _, shape := range []struct{ title, table, sql string }{
		{title: "Wide rows: 1,000 columns", table: "SELECT " + repeated(1000, ", ", "n + %[1]d AS c%[1]d") + series(100)},
		{title: "Long text: 100 kB a row, with quotes and line breaks", table: `SELECT n, repeat(md5(n::text) || E' "é"\n',
			2500) AS text` + series(1000)},
		{title: "Many nulls: 200 columns", table: "SELECT n, " + repeated(199, ", ", "NULL::text AS c%d") + series(5)},
		{title: "One narrow column", table: "SELECT n FROM generate_series(1, " + fmt.Sprint(5*b.rows) + ") n"},
		{title: "1,000 result sets", sql: repeated(1000, ";\n", "SELECT %d AS n")},
		{
			title: "A script of 5,000 statements",
			sql:   "CREATE TEMP TABLE t (n int);\n" + repeated(4998, ";\n", "INSERT INTO t VALUES (%d)") + ";\nSELECT sum(n) FROM t",
		},
	} {
		b.value("DROP TABLE IF EXISTS shape")
		if shape.table != "" {
			b.value("CREATE TABLE shape AS "+shape.table, "VACUUM (FREEZE, ANALYZE) shape")
			b.output(b.datacall("expose", "shape"))
			shape.sql = "SELECT * FROM shape"
		}
		b.restartWorker()
		file, id := b.writeText("shape.sql", shape.sql), ""
		same := func() { agree(shape.title, b.digest("got.csv"), b.digest("floor.csv")) }
		b.compare(shape.title,
			contender{name: "psql --csv", run: func() int64 {
				psql := b.psql()
				psql.Args = append(psql.Args, "--single-transaction", "--csv", "-P", "tuples_only=off", "-f", file)
				b.runTo("floor.csv", psql)
				return 0
			}},
			contender{name: "datacall, publish to manifest", run: func() int64 {
				id = b.nextCall()
				b.answer(id, &messages.Pattern{Extract: shape.sql}, nil)
				return b.workerPeak()
			}},
			contender{name: "datacall calls preview", after: same, run: func() int64 {
				b.runTo("got.csv", b.datacall("calls", "preview", id, "--format", "csv"))
				return b.workerPeak()
			}},
			contender{name: "datacall node results", run: func() int64 {
				return b.runTo("got.csv", b.datacall("node", "results", id, "--format", "csv"))
			}, after: func() {
				same()
				b.finish(id)
			}},
			contender{name: "datacall check", run: func() int64 { return b.runTo("check.txt", b.datacall("check", file)) }})
	}
}
