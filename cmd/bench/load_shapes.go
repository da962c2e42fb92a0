package main

import (
	"fmt"
	"strings"
)

// loadShapes loads files that the write path was not tuned for, each beside psql on the same file.
func (b *bench) loadShapes() {
	for _, shape := range []struct {
		title, columns string
		rows           int
	}{
		{"Load wide rows: 600 columns",
			repeated(200, ", ", "n + %[1]d AS i%[1]d, (n %% 97 + %[1]d.25)::numeric(9,2) AS n%[1]d, 'code ' || n %% 89 AS t%[1]d"),
			b.rows / 100},
		{"Load long text: 100 kB a row, with quotes and line breaks", `repeat(md5(n::text) || E' "é"\n', 2500) AS text`, b.rows / 1000},
		{"Load many nulls: 200 columns", repeated(199, ", ", "CASE n %% 199 WHEN %[1]d THEN 'x' END AS c%[1]d"), b.rows / 10},
		{"Load a tiny file: 10 rows", "'name ' || n AS name", 10},
	} {
		b.restartWorker()
		file := b.path("shape.csv")
		b.value("DROP TABLE IF EXISTS shape",
			fmt.Sprintf("CREATE TABLE shape AS SELECT n, %s FROM generate_series(1, %d) n", shape.columns, max(shape.rows, 1)),
			"ALTER TABLE shape ADD PRIMARY KEY (n)", `\copy shape TO '`+file+`' (FORMAT csv, HEADER)`)
		b.output(b.datacall("init"))
		want, feed := b.checksum("shape"), b.newFeed("table: shape\nkey: [n]\n")
		empty, same := func() { b.value("TRUNCATE shape") }, func() { agree(shape.title, b.checksum("shape"), want) }
		b.compare(shape.title,
			contender{name: `psql \copy`, before: empty, run: b.throughPsql(copyFrom("shape", file)), after: same},
			contender{name: "datacall load", before: empty, run: b.throughWorker("load", "shape", file), after: same},
			contender{name: "a feed's first run", before: empty, run: b.throughWorker("feeds", "run", feed, "--file", file), after: same},
			contender{name: "its rerun, with nothing changed", run: b.throughWorker("feeds", "run", feed, "--file", file), after: same})
	}
}

// upserts changes many rows, beside the SQL that a person would write.
func (b *bench) upserts() {
	b.restartWorker()
	b.freshTable()
	columns := b.value("SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'loaded'::regclass AND " +
		"attnum > 1")
	of := func(alias string) string { return "(" + alias + strings.ReplaceAll(columns, ", ", ", "+alias) + ")" }
	for _, share := range []struct {
		title string
		every int
	}{{"half", 2}, {"all", 1}} {
		file := b.rewritten("changed.csv", func(record int, fields []string) {
			if record%share.every == 0 {
				fields[premiumField] = "-1"
			}
		})
		var want, feed string
		filled := func() {
			b.freshTable()
			b.value(copyFrom("loaded", b.wideFile()))
		}
		same := func() { agree("the table", b.checksum("loaded"), want) }
		b.compare(fmt.Sprintf("Upsert %d rows, of which %s change", b.rows, share.title),
			contender{name: `psql \copy and INSERT ON CONFLICT`, before: filled, after: func() { want = b.checksum("loaded") },
				run: b.throughPsql("CREATE TEMP TABLE staged (LIKE loaded)", copyFrom("staged", file),
					"INSERT INTO loaded TABLE staged ON CONFLICT (id) DO UPDATE SET "+
						of("")+" = "+of("excluded.")+" WHERE "+of("loaded.")+" IS DISTINCT FROM "+of("excluded."))},
			contender{
				name: "datacall load --mode upsert", before: filled, run: b.throughWorker("load", "loaded", file, "--mode", "upsert"),
				after: same,
			},
			contender{name: "a feed, which keeps the earlier rows", before: func() {
				b.freshTable()
				feed = b.newFeed("table: loaded\nkey: [id]\nthreshold: none\n")
				b.output(b.datacall("feeds", "run", feed, "--file", b.wideFile()))
			}, run: func() int64 { return b.throughWorker("feeds", "run", feed, "--file", file)() }, after: same})
	}
}
