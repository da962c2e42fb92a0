package main

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/parquet-go/parquet-go"

	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/messages"
)

//go:embed pgcursor.js
var pgCursorScript string

func (b *bench) export() {
	const query = "SELECT * FROM exported"
	b.value(
		sample.Wide{}.CreateSQL("exported"),
		`\copy exported FROM '`+b.wideFile()+`' (FORMAT csv, HEADER)`,
		"VACUUM (FREEZE, ANALYZE) exported",
	)
	b.output(b.datacall("expose", "exported", "--allow", "policy_number,insured,note"))
	file := b.writeText("export.sql", query)
	b.restartWorker()

	js := must(jetstream.New(b.nats))
	if b.peers {
		must(js.CreateStream(b.ctx, jetstream.StreamConfig{Name: "PEER", Subjects: []string{"peer.>"}}))
		b.output(exec.Command("npm", "install", "--silent", "--prefix", b.dir, "pg@8", "pg-cursor@2", "nats@2"))
		b.writeText("pgcursor.js", pgCursorScript)
	}
	var id, peerRows string
	toParquet := func() int64 {
		peak := b.runTo("results.parquet", b.datacall("node", "results", id, "--format", "parquet", "--wait", "10m"))
		agree("rows in Parquet", fmt.Sprint(parquetRows(b.path("results.parquet"))), fmt.Sprint(b.rows))
		return peak
	}
	sameAsFloor := func(name string) { agree(name, b.digest(name), b.digest("floor.csv")) }
	b.compare(fmt.Sprintf("Export %d rows of 16 columns", b.rows),
		contender{name: "psql COPY to a file", run: func() int64 {
			b.runTo("floor.csv", b.psql("COPY ("+query+") TO STDOUT (FORMAT csv, HEADER)"))
			return 0
		}},
		contender{name: "datacall, publish to the last page in JetStream", run: func() int64 {
			id = b.nextCall()
			b.answer(id, &messages.Pattern{Extract: query}, nil)
			return b.workerPeak()
		}, after: func() { b.finish(id) }},
		contender{name: "datacall, node publish and node results to CSV", run: func() int64 {
			id = b.nextCall()
			b.output(b.datacall("node", "publish", file, "--id", id))
			return b.runTo("results.csv", b.datacall("node", "results", id, "--format", "csv", "--wait", "10m"))
		}, after: func() {
			sameAsFloor("results.csv")
			b.finish(id)
		}},
		contender{name: "datacall, node results to Parquet, once it is there", before: func() {
			id = b.nextCall()
			b.answer(id, &messages.Pattern{Extract: query}, nil)
		}, run: toParquet, after: func() { b.finish(id) }},
		contender{name: "datacall, node publish and node results to Parquet", run: func() int64 {
			id = b.nextCall()
			b.output(b.datacall("node", "publish", file, "--id", id))
			return toParquet()
		}, after: func() { b.finish(id) }},
		contender{name: "datacall run to CSV", run: func() int64 {
			return b.runTo("run.csv", b.datacall("run", file, "--format", "csv"))
		}, after: func() { sameAsFloor("run.csv") }},
		contender{name: "datacall records get to CSV", run: func() int64 {
			b.runTo("records.csv", b.datacall("records", "get", "exported", "--where", "cql.allRecords=1"))
			return b.workerPeak()
		}, after: func() { sameAsFloor("records.csv") }},
		contender{name: "Node pg-cursor to JetStream, tuned", peer: true, run: func() int64 {
			var printed strings.Builder
			peak := b.run(
				exec.Command("node", b.path("pgcursor.js"), os.Getenv("DATACALL_ADMIN_URL"), os.Getenv("DATACALL_NATS_URL"), query),
				&printed,
			)
			peerRows = strings.TrimSpace(printed.String())
			return peak
		}, after: func() {
			agree("rows from pg-cursor", peerRows, fmt.Sprint(b.rows))
			check(must(js.Stream(b.ctx, "PEER")).Purge(b.ctx))
		}})
	b.smallCallsDuring("an export", func() {
		id := b.nextCall()
		b.answer(id, &messages.Pattern{Extract: query}, nil)
		b.finish(id)
	})
	b.value("DROP TABLE exported")
}

// parquetRows reads only the file's footer.
func parquetRows(path string) int64 {
	file := must(os.Open(path))
	defer file.Close()
	return must(parquet.OpenFile(file, must(file.Stat()).Size(), parquet.SkipPageIndex(true))).NumRows()
}
