package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/datacall/datacall/deploy/feeds"
	"github.com/datacall/datacall/deploy/sample"
)

// loadEdits writes the same records to the auto tables, and to copies of them that have no edits.
func (b *bench) loadEdits() {
	b.restartWorker()
	book := sample.Book{Seed: b.seed, Transactions: b.rows}
	plan := b.write("plan.txt", book.WritePlan)
	policies := b.write("policies.csv", func(w io.Writer) error { return book.WriteCSV(w, io.Discard) })
	b.value("CREATE TABLE IF NOT EXISTS unedited_policy (LIKE personal_auto_policy INCLUDING ALL)",
		"CREATE TABLE IF NOT EXISTS unedited_claim (LIKE personal_auto_claim INCLUDING ALL)")
	b.output(b.datacall("init"))
	empty := func() {
		b.value("TRUNCATE personal_auto_policy, personal_auto_claim, unedited_policy, unedited_claim")
		b.checkpoint()
	}
	var want string
	total := func(table string) string { return b.value("SELECT count(*), sum(premium_amount) FROM " + table) }
	remember := func() { want = total("unedited_policy") }
	same := func() { agree("the premiums", total("personal_auto_policy"), want) }
	b.compare(fmt.Sprintf("Load the premiums of %d transactions", b.rows),
		contender{name: "without edits", before: empty, run: b.throughWorker("load", "unedited_policy", policies), after: remember},
		contender{
			name: "with the shipped edits", before: empty, run: b.throughWorker("load", "personal_auto_policy", policies), after: same,
		})

	_, definition, _ := strings.Cut(string(feeds.AutoStatPlan), "name: auto-statplan\n")
	runFeed := func(definition string) func() int64 {
		return b.throughWorker("feeds", "run", b.newFeed(definition), "--file", plan, "--param", "year=2025")
	}
	unedited := strings.ReplaceAll(definition, "table: personal_auto_", "table: unedited_")
	b.compare(fmt.Sprintf("A plan file of %d lines", b.rows),
		contender{name: "without edits", before: empty, run: runFeed(unedited), after: remember},
		contender{name: "with the shipped edits", before: empty, run: runFeed(definition), after: same})
	empty()
}
