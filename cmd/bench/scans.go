package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/deploy/patterns"
	"github.com/datacall/datacall/deploy/sample"
)

// scanned has the column that a scan of each table adds up, so that it reads every row.
var scanned = map[string]string{
	"personal_auto_policy": "sum(premium_amount)", "personal_auto_claim": "sum(loss_amount)",
	"ho_policy": "sum(premium_amount)", "ho_claim": "sum(loss_amount)",
	"policy_term": "sum(written_premium)", "claim": "max(loss_date)", "claim_event": "sum(amount)",
}

// reportsBesideScans puts each shipped report, on a varied book, beside one scan of its tables.
func (b *bench) reportsBesideScans() {
	const (
		window = "from=2023-01-01 to=2025-01-01 valued=2025-12-31"
		auto   = "personal_auto_policy personal_auto_claim"
	)
	b.output(b.datacall("packs", "add", "homeowners"))
	b.output(b.datacall("packs", "add", "market"))
	tables := strings.Join(slices.Sorted(maps.Keys(scanned)), ", ")
	b.value("TRUNCATE " + tables)
	conn := must(pgx.Connect(b.ctx, os.Getenv("DATACALL_ADMIN_URL")))
	defer conn.Close(b.ctx)
	for _, line := range []sample.Line{sample.Auto, sample.Homeowners} {
		check(sample.Book{Line: line, Seed: b.seed, Transactions: b.rows, Varied: true}.Load(b.ctx, conn, "openidl_base"))
	}
	// With their claims and events, these terms are about as many rows.
	check(sample.Market{Seed: b.seed, Terms: b.rows * 6 / 10}.Load(b.ctx, conn, "openidl_base"))
	b.value("VACUUM (FREEZE) " + tables)

	b.besideScan("auto-coverage", auto, window)
	b.besideScan("auto-territory", auto, window)
	b.besideScan("homeowners-forms", "ho_policy ho_claim", window)
	b.besideScan("homeowners-market", "policy_term claim claim_event", "year=2024 valued=2025-12-31")
	b.besideScan("catastrophe-claims", "claim claim_event", "event=HAIL24 as_of=2024-08-31")
	b.besideScan("loss-triangle", "claim claim_event", "line=homeowners valued=2025-12-31")
	b.value("TRUNCATE " + tables)
}

// besideScan times whole commands. The warm-up has checked the tables' edits, as the first run after a change does.
func (b *bench) besideScan(report, tables, arguments string) {
	var scans []string
	for table := range strings.FieldsSeq(tables) {
		scans = append(scans, fmt.Sprintf("SELECT count(*), %s FROM %s", scanned[table], table))
	}
	file := b.local(report+".yaml", string(must(patterns.Files.ReadFile(report+".yaml"))))
	run := []string{"run", file, "--format", "csv", "--set", "1"}
	for argument := range strings.FieldsSeq(arguments) {
		run = append(run, "--param", argument)
	}
	hasRows := func() { agree("the report has rows", strings.Count(b.read("got.out"), "\n") > 2, true) }
	timed := b.command(hasRows, run...)
	timed.name = "datacall run"
	b.compare(fmt.Sprintf("%s, in a varied book of %d", report, b.rows),
		b.floor("psql, one scan of each table", func() *exec.Cmd { return b.psql(scans...) }), timed)
}
