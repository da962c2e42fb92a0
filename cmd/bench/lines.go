package main

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/loads/lines"
	"github.com/datacall/datacall/worker/loads/mapping"
)

// lines shows what a file's SHA-256 and its rows' lines add to a load. A worker cannot
// be told to do without them, so both contenders take a load's steps in this process.
func (b *bench) lines() {
	conn := must(pgx.Connect(b.ctx, os.Getenv("DATACALL_DATABASE_URL")))
	defer conn.Close(b.ctx)
	book := sample.Book{Seed: b.seed, Transactions: b.rows}
	policies := b.write("policies.csv", func(w io.Writer) error { return book.WriteCSV(w, io.Discard) })
	b.freshTable()
	for _, each := range [][2]string{{"loaded", b.wideFile()}, {"personal_auto_policy", policies}} {
		table, file := each[0], each[1]
		empty := func() {
			b.value("TRUNCATE " + table)
			must(conn.Exec(b.ctx, `DELETE FROM datacall.load_writes`))
			must(conn.Exec(b.ctx, `VACUUM FULL datacall.load_lines`))
			b.checkpoint()
		}
		b.compare("Lines of a load into "+table,
			contender{name: "without SHA-256 and lines", before: empty, run: func() int64 { return b.loadHere(conn, table, file, false) }},
			contender{name: "with them", before: empty, run: func() int64 { return b.loadHere(conn, table, file, true) }})
		var added float64
		check(conn.QueryRow(b.ctx, `SELECT pg_total_relation_size('datacall.load_lines')::float8 / pg_total_relation_size($1::text)`,
			"openidl_base."+table).Scan(&added))
		line("their size, beside the table's", "", fmt.Sprintf("%.3f ×", added), "")
		b.locateAll(conn, table)
		empty()
	}
}

func (b *bench) loadHere(conn *pgx.Conn, table, path string, withLines bool) int64 {
	file := must(os.Open(path))
	defer file.Close()
	hashed, body := loads.NewHashedFile(file), io.Reader(file)
	if withLines {
		body = hashed
	}
	tx := must(conn.Begin(b.ctx))
	bound := must((&mapping.Mapping{Row: mapping.Row{Table: table}}).Bind(b.ctx, conn, hds.DefaultSchemas))
	reader := must(tabular.Open(body, path, bound.Expected(), tabular.ReadOptions{}))
	defer reader.Close()
	program := must(bound.Compile(b.ctx, mapping.Setting{Reader: reader, FindKey: true}))
	defer program.Close()
	program.Targets[0].Mode = bulk.Insert
	pending := must(bulk.Write(b.ctx, conn, bulk.Plan{Schemas: hds.DefaultSchemas, Targets: program.Targets}, program.Feed))
	defer pending.Close()
	check(pending.Keep(b.ctx))
	if withLines {
		must(hashed.Sum())
		check(lines.Record(b.ctx, conn, benchRun, pending))
	}
	check(tx.Commit(b.ctx))
	return 0
}

// benchRun is the number of no real run.
const benchRun = 1 << 60

// locateAll times the lookup of every row, and checks that each is found.
func (b *bench) locateAll(conn *pgx.Conn, table string) {
	var member uint32
	var ctids []string
	check(conn.QueryRow(b.ctx, `SELECT min(tableoid), array_agg(ctid::text) FROM openidl_base.`+table).Scan(&member, &ctids))
	took := b.time(contender{run: func() int64 {
		tx := must(conn.BeginTx(b.ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}))
		locator := lines.NewLocator(conn)
		for batch := range slices.Chunk(ctids, lines.Batch) {
			origins := must(locator.Locate(b.ctx, lines.Table{Schema: "openidl_base", Name: table}, member, batch))
			for _, ctid := range batch {
				agree("a row's load", origins[ctid].Load, benchRun)
			}
		}
		check(tx.Commit(b.ctx))
		return 0
	}})
	line(fmt.Sprintf("looking up all %d rows", len(ctids)), short(took[0].median), "", "")
}
