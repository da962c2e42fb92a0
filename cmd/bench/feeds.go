package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/datacall/datacall/deploy/feeds"
	"github.com/datacall/datacall/deploy/sample"
)

// newFeed applies a definition under a name that has no history, and returns that name.
func (b *bench) newFeed(definition string) string {
	name := "feed-" + b.nextCall()
	b.output(b.datacall("feeds", "apply", b.writeText("feed.yaml", "name: "+name+"\n"+definition)))
	return name
}

func (b *bench) feeds() {
	b.restartWorker()
	changed := b.rewritten("changed.csv", func(record int, fields []string) {
		if record%100 == 0 {
			fields[premiumField] = "-1"
		}
	})
	var want, feed string
	run := func(file string) func() int64 {
		return func() int64 { return b.throughWorker("feeds", "run", feed, "--file", file)() }
	}
	b.compare(fmt.Sprintf("A feed of %d rows of 16 columns", b.rows),
		b.copyFloor(&want),
		contender{name: "its first run", run: run(b.wideFile()), before: func() {
			b.freshTable()
			feed = b.newFeed("table: loaded\nkey: [id]\n")
		}, after: func() { agree("the table", b.checksum("loaded"), want) }},
		contender{name: "a rerun with 1% changed", run: run(changed), after: func() {
			agree("rows changed", b.value("SELECT count(*) FROM loaded WHERE premium = -1"), fmt.Sprint(b.rows/100))
		}})
}

func (b *bench) statisticalPlan() {
	b.restartWorker()
	book := sample.Book{Seed: b.seed, Transactions: b.rows}
	plan := b.write("plan.txt", book.WritePlan)
	b.write("policies.csv", func(policies io.Writer) error {
		b.write("claims.csv", func(claims io.Writer) error { return book.WriteCSV(policies, claims) })
		return nil
	})
	copyInto := func(table, name string) string {
		file := must(os.Open(b.path(name)))
		defer file.Close()
		header, _, err := bufio.NewReader(file).ReadLine()
		check(err)
		return copyFrom(fmt.Sprintf("%s (%s)", table, header), file.Name())
	}
	empty := func() {
		b.value("TRUNCATE personal_auto_policy, personal_auto_claim")
		b.checkpoint()
	}
	totals := func() string {
		return b.value("SELECT count(*), sum(premium_amount), sum(exposure), sum(accounting_term_expiration - date '2020-01-01') FROM "+
			"personal_auto_policy",
			"SELECT count(*), sum(loss_amount), sum(accident_date - date '2020-01-01') FROM personal_auto_claim")
	}
	_, definition, _ := strings.Cut(string(feeds.AutoStatPlan), "name: auto-statplan\n")
	var want, feed string
	var loaded struct{ Run int64 }
	b.compare(fmt.Sprintf("A statistical plan file of %d lines", b.rows),
		contender{name: `psql \copy of the same rows as CSV`, before: empty, after: func() { want = totals() },
			run: b.throughPsql(copyInto("personal_auto_policy", "policies.csv"), copyInto("personal_auto_claim", "claims.csv"))},
		contender{name: "datacall feeds run", before: func() {
			empty()
			feed = b.newFeed(definition)
		}, run: func() int64 {
			check(json.Unmarshal([]byte(b.output(b.datacall("feeds", "run", feed, "--file", plan, "--param", "year=2025", "--json"))),
				&loaded))
			return b.workerPeak()
		}, after: func() {
			agree("the totals", totals(), want)
			b.output(b.datacall("feeds", "undo", feed, fmt.Sprint(loaded.Run))) // Or the same file would be refused.
		}})
	empty()
}

func (b *bench) lookup() {
	b.restartWorker()
	const columns = "claim_no,insured,loss_date,amount,cause,street,city,state,zip"
	distinct := max(b.rows/10, 1)
	file := b.write("visits.csv", func(w io.Writer) error {
		out, random := bufio.NewWriter(w), rand.New(rand.NewPCG(b.seed, 0))
		fmt.Fprintln(out, columns)
		for n := range b.rows {
			address := n % distinct * 7919 % distinct
			fmt.Fprintf(out, "%d,Insured %d,2024-%02d-%02d,%d.%02d,hail,%d Prairie Avenue,Town %d,ND,58%03d\n",
				n, random.IntN(1e6), 1+random.IntN(12), 1+random.IntN(28), random.IntN(9000), random.IntN(100), address, address%300,
				address%1000)
		}
		return out.Flush()
	})
	const claim, place = "claim_no bigint PRIMARY KEY, insured text, loss_date date, amount numeric(12,2), cause text",
		"street text, city text, state text, zip text"
	fresh := func() {
		b.value("DROP TABLE IF EXISTS flat, claim, address", "CREATE TABLE flat ("+claim+", "+place+")",
			"CREATE TABLE address (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, "+place+", UNIQUE (street, city, state, zip))",
			"CREATE TABLE claim ("+claim+", address_id bigint)")
		b.output(b.datacall("init"))
		b.checkpoint()
	}
	var want, feed string
	run := func(name, alter string) contender {
		return contender{name: name, before: func() {
			fresh()
			b.value(alter)
			feed = b.newFeed("table: claim\nkey: [claim_no]\nlookups: {address_id: {table: address}}\n")
		}, run: func() int64 { return b.throughWorker("feeds", "run", feed, "--file", file)() }, after: func() {
			agree("the joined rows", b.checksum("(SELECT "+columns+" FROM claim JOIN address ON id = address_id)"), want)
		}}
	}
	b.compare(fmt.Sprintf("%d rows with a lookup of %d addresses", b.rows, distinct),
		contender{
			name: `psql \copy into one flat table`, before: fresh, after: func() { want = b.checksum("flat") },
			run: b.throughPsql(copyFrom("flat", file)),
		},
		run("datacall feeds run", ""),
		run("  with a foreign key, which checks each row", "ALTER TABLE claim ADD FOREIGN KEY (address_id) REFERENCES address"))
}
