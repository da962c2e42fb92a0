package main

import (
	"bufio"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/datacall/datacall/deploy/sample"
)

// rewritten copies the wide file, letting edit change each record's fields.
// The fields that it is used on come before any that is quoted.
func (b *bench) rewritten(name string, edit func(record int, fields []string)) string {
	source := must(os.Open(b.wideFile()))
	defer source.Close()
	return b.write(name, func(file io.Writer) error {
		out, lines := bufio.NewWriter(file), bufio.NewScanner(source)
		for record := 0; lines.Scan(); record++ {
			fields := strings.Split(lines.Text(), ",")
			if record > 0 {
				edit(record, fields)
			}
			fmt.Fprintln(out, strings.Join(fields, ","))
		}
		check(lines.Err())
		return out.Flush()
	})
}

// The places of some of the wide file's fields.
const (
	idField      = 0
	dateField    = 6
	premiumField = 10
)

// freshTable makes the table "loaded" anew, so that no run inherits another's dead rows or history.
func (b *bench) freshTable() {
	b.value("DROP TABLE IF EXISTS loaded", sample.Wide{}.CreateSQL("loaded"))
	b.output(b.datacall("init"))
	b.checkpoint()
}

// checkpoint keeps a run from paying for the one that the writes before it have made due.
func (b *bench) checkpoint() {
	superuser := must(url.Parse(os.Getenv("DATACALL_ADMIN_URL")))
	superuser.User = url.UserPassword("postgres", strings.TrimSpace(b.read("stack/postgres/passwords/postgres")))
	b.output(exec.CommandContext(b.ctx, "psql", "-Xq", superuser.String(), "-c", "CHECKPOINT"))
}

func (b *bench) checksum(table string) string {
	return b.value("SELECT count(*), sum(hashtextextended(t::text, 0)) FROM " + table + " t")
}

// copyFloor is psql loading the clean file. It leaves the table's checksum in want.
func (b *bench) copyFloor(want *string) contender {
	return contender{
		name: `psql \copy`, before: b.freshTable, after: func() { *want = b.checksum("loaded") },
		run: b.throughPsql(copyFrom("loaded", b.wideFile())),
	}
}

func copyFrom(table, file string) string {
	return `\copy ` + table + ` FROM '` + file + `' (FORMAT csv, HEADER)`
}

func (b *bench) throughPsql(commands ...string) func() int64 {
	return func() int64 {
		b.value(commands...)
		return 0
	}
}

// throughWorker runs a command that the worker does the work of.
func (b *bench) throughWorker(args ...string) func() int64 {
	return func() int64 {
		b.output(b.datacall(args...))
		return b.workerPeak()
	}
}

func (b *bench) pgloader(target, file string) func() int64 {
	commands := fmt.Sprintf(`LOAD CSV FROM '%s' INTO %s TARGET TABLE openidl_base.loaded
		WITH skip header = 1, fields optionally enclosed by '"', fields escaped by double-quote, fields terminated by ',';`, file, target)
	return func() int64 {
		return b.run(exec.CommandContext(b.ctx, "pgloader", "--quiet", "--root-dir", b.path("pgloader"),
			b.writeText("wide.load", commands)), io.Discard)
	}
}

func (b *bench) load() {
	b.restartWorker()
	spoiled := func(name string, every, field int, value string) string {
		return b.rewritten(name, func(record int, fields []string) {
			if record%every == 0 {
				fields[field] = value
			}
		})
	}
	clean := b.wideFile()
	badValues := spoiled("bad.csv", 1000, dateField, "2022-06-31")
	duplicates := spoiled("duplicates.csv", 1000, idField, "1")
	socket, closeSocket := b.unixSocket()
	defer closeSocket()
	var want string
	fresh := b.freshTable
	whole := func() { agree("the table", b.checksum("loaded"), want) }
	lessEvery := func(every int) func() {
		return func() { agree("rows loaded", b.value("SELECT count(*) FROM loaded"), fmt.Sprint(b.rows-b.rows/every)) }
	}
	lessRejects, manyBad := lessEvery(1000), spoiled("worse.csv", 10, dateField, "2022-06-31")
	b.compare(fmt.Sprintf("Load %d rows of 16 columns", b.rows),
		b.copyFloor(&want),
		contender{name: "datacall load", before: fresh, run: b.throughWorker("load", "loaded", clean), after: whole},
		contender{
			name: "  then --mode upsert, with nothing changed", run: b.throughWorker("load", "loaded", clean, "--mode", "upsert"),
			after: whole,
		},
		contender{
			name: "datacall load, 0.1% bad values", before: fresh, run: b.throughWorker("load", "loaded", badValues), after: lessRejects,
		},
		contender{
			name: "datacall load, 0.1% duplicate keys", before: fresh, run: b.throughWorker("load", "loaded", duplicates),
			after: lessRejects,
		},
		contender{
			name: "datacall load, 10% bad values", before: fresh, run: b.throughWorker("load", "loaded", manyBad), after: lessEvery(10),
		},
		contender{
			name: "  then an upsert that corrects them", run: b.throughWorker("load", "loaded", clean, "--mode", "upsert"), after: whole,
		},
		contender{name: "pgloader", peer: true, before: fresh, run: b.pgloader(socket, clean), after: whole},
		contender{name: "pgloader, 0.1% bad values", peer: true, before: fresh, run: b.pgloader(socket, badValues), after: lessRejects})
	b.smallCallsDuring("a load", func() {
		fresh()
		b.throughWorker("load", "loaded", clean)()
	})
}
