package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// snapshotShape is tables named shot_*, of which shot_0 is checked.
type snapshotShape struct {
	title, tables string
	// fields selects what the snapshot must hold of shot_0, in any order.
	fields string
}

func (b *bench) snapshots() {
	for _, rows := range b.usualAndTenfold(20_000) {
		b.wideTable("source", rows)
		const unkeyed = "company_code, state, zip_code, coverage_code, policy_number, effective_date, expiration_date, cancelled_date, " +
			"months, " +
			"premium, loss, exposure, renewal::text, insured, note"
		for _, shape := range []snapshotShape{
			{fmt.Sprintf("%d rows with a key", rows), "CREATE TABLE shot_0 AS TABLE source; ALTER TABLE shot_0 ADD PRIMARY KEY (id)",
				"SELECT id, " + unkeyed + " FROM shot_0"},
			{fmt.Sprintf("%d rows with only a generated id", rows),
				"CREATE TABLE shot_0 AS TABLE source; ALTER TABLE shot_0 DROP id, ADD id serial",
				"SELECT " + unkeyed + " FROM shot_0"},
			{fmt.Sprintf("%d rows that refer to others", rows),
				`CREATE TABLE shot_1 (id serial PRIMARY KEY, state text, zip_code text, insured text);
				INSERT INTO shot_1 (state, zip_code, insured) SELECT state, zip_code, insured FROM source WHERE id % 10 = 1;
				CREATE TABLE shot_0 AS SELECT policy_number, premium, (id::int + 9) / 10 AS holder FROM source;
				ALTER TABLE shot_0 ADD FOREIGN KEY (holder) REFERENCES shot_1`,
				"SELECT policy_number, premium, (state, zip_code, insured) AS holder FROM shot_0 JOIN shot_1 ON id = holder"},
			{fmt.Sprintf("%d rows of 1,000 columns", rows/100),
				fmt.Sprintf("CREATE TABLE shot_0 AS SELECT %s FROM generate_series(1, %d) n",
					repeated(1000, ", ", "n / 7 + %[1]d AS c%[1]d"), rows/100), "TABLE shot_0"},
			{fmt.Sprintf("%d small tables", rows/1000),
				repeated(max(1, rows/1000), ";", "CREATE TABLE shot_%d AS SELECT id, insured FROM source LIMIT 20"), "TABLE shot_0"},
		} {
			b.snapshot(shape)
		}
	}
	b.value("DROP TABLE source")
}

func isCheckedCopy(statement string) bool { return strings.HasPrefix(statement, "COPY shot_0 ") }

// sortedCopy has Postgres put shot_0 in a snapshot's order. It is empty for a table too wide for Postgres to sort.
func (b *bench) sortedCopy(shape snapshotShape) string {
	const widestSortable = 832
	header, _, _ := strings.Cut(b.read("want.tsv"), "\n")
	var keys []string
	for _, name := range strings.Split(header, "\t") {
		keys = append(keys, name+`::text COLLATE "C"`)
	}
	if len(keys) > widestSortable {
		return ""
	}
	return "COPY (SELECT * FROM (" + shape.fields + ") AS fields ORDER BY " + strings.Join(keys, ", ") + ") TO STDOUT"
}

func (b *bench) snapshot(shape snapshotShape) {
	b.value(shape.tables)
	tables := strings.Fields(b.value(`SELECT tablename FROM pg_tables WHERE tablename LIKE 'shot\_%'`))
	b.value("VACUUM (FREEZE, ANALYZE) " + strings.Join(tables, ", "))
	b.output(b.datacall("init"))
	b.restartWorker()
	b.runTo("want.tsv", b.psql("COPY ("+shape.fields+") TO STDOUT (HEADER)"))
	var copies []string
	for _, table := range tables {
		copies = append(copies, "COPY "+table+" TO STDOUT")
	}
	save := b.command(func() { agree("the snapshot", b.digest("shot/shot_0.tsv"), b.digest("want.tsv")) },
		append([]string{"snapshot", "save", "shot"}, tables...)...)
	save.name = "datacall snapshot save"
	contenders := []contender{b.floor("psql COPY, unsorted", func() *exec.Cmd { return b.psql(copies...) })}
	if sorted := b.sortedCopy(shape); sorted != "" {
		copies := append([]string{sorted}, slices.DeleteFunc(slices.Clone(copies), isCheckedCopy)...)
		contenders = append(contenders, b.floor("psql COPY, sorted by Postgres", func() *exec.Cmd { return b.psql(copies...) }))
	}
	b.compare("A snapshot of "+shape.title, append(contenders, save, b.command(nil, "snapshot", "diff", "shot"))...)
	b.value("DROP TABLE " + strings.Join(tables, ", "))
}
