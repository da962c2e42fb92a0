package main

import (
	"fmt"
	"os/exec"

	"github.com/datacall/datacall/deploy/sample"
)

// wideTable makes a table of 16 mixed columns.
func (b *bench) wideTable(name string, rows int) {
	file := b.write(name+".csv", sample.Wide{Seed: b.seed, Rows: rows}.WriteCSV)
	b.value("DROP TABLE IF EXISTS "+name, sample.Wide{}.CreateSQL(name), `\copy `+name+` FROM '`+file+`' (FORMAT csv, HEADER)`,
		"VACUUM (FREEZE, ANALYZE) "+name)
	b.output(b.datacall("init"))
}

func (b *bench) records() {
	for _, rows := range b.usualAndTenfold(10_000) {
		b.wideTable("kept", rows)
		b.restartWorker()
		get := func(after func(), args ...string) contender {
			return b.command(after, append([]string{"records", "get", "kept"}, args...)...)
		}
		b.compare(fmt.Sprintf("Read %d records", rows), b.copyOut("TABLE kept"), get(b.sameAsFloor),
			get(b.printed(rows, `"premium"`), "--format", "jsonl"), get(b.printed(rows, "\n["), "--format", "json"),
			get(nil, "--format", "table"), get(nil, "--format", "xlsx"))
		b.compare("Those that match a mask, sorted", b.copyOut("SELECT * FROM kept WHERE insured LIKE '%o%' ORDER BY insured, id"),
			get(b.sameAsFloor, "--where", "insured=*o* sortBy insured"))
		clauses := min(rows/20, 5000)
		b.compare(fmt.Sprintf("Those with any of %d values", clauses),
			b.copyOut("SELECT * FROM kept WHERE premium IN ("+repeated(clauses, ",", "%d")+")"),
			get(b.sameAsFloor, "--where", repeated(clauses, " or ", "premium=%d")))
		b.deletion()
	}
	b.value("DROP TABLE kept, doomed")
}

func (b *bench) deletion() {
	b.value("DROP TABLE IF EXISTS doomed", sample.Wide{}.CreateSQL("doomed"))
	b.output(b.datacall("init"))
	var want string
	refill := func() { b.value("TRUNCATE doomed", "INSERT INTO doomed TABLE kept") }
	byHand := b.floor("psql DELETE", func() *exec.Cmd { return b.psql("DELETE FROM doomed WHERE months = 6") })
	byHand.before, byHand.after = refill, func() { want = b.checksum("doomed") }
	dryRun := b.command(nil, "records", "delete", "doomed", "--dry-run", "--where", "months=6")
	dryRun.before = refill
	b.compare("Delete half of them", byHand, dryRun,
		b.command(func() { agree("the rows left", b.checksum("doomed"), want) }, "records", "delete", "doomed", "--where", "months=6"))
}
