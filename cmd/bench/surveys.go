package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// surveys times each command of elements, templates and deliveries that the transposes do not.
func (b *bench) surveys() {
	for i, values := range b.usualAndTenfold(4000) {
		b.surveyLife(survey{name: fmt.Sprint("long", i), month: fmt.Sprint("2020-0", i+1), elements: 4, recipients: 1, keys: values / 4})
	}
	for i, recipients := range b.usualAndTenfold(10) {
		b.surveyLife(survey{name: fmt.Sprint("many", i), month: fmt.Sprint("2021-0", i+1), elements: 4, recipients: recipients, keys: 5})
	}
	for _, elements := range b.usualAndTenfold(2000) {
		b.catalog(elements)
	}
}

// surveyLife takes a request from its templates to dropping its answers, once in each round.
func (b *bench) surveyLife(s survey) {
	request := b.define(s)
	values := s.elements * s.recipients * s.keys
	rows := s.recipients * s.keys
	b.output(b.datacall("templates", "make", request, "--format", "csv"))
	var filled []string
	for r := range s.recipients {
		filled = append(filled, b.fill(s, r))
	}
	b.value("DROP TABLE IF EXISTS claim_office",
		fmt.Sprintf("CREATE TABLE claim_office AS SELECT 999999 + n AS claim, n %% 50 AS office FROM generate_series(1, %d) n", rows))
	b.output(b.datacall("init"))
	b.restartWorker()
	const grouped = "by: office, groups: {office: {of: claim, table: claim_office, from: claim, to: office}}"
	build := func(name, keys string) contender {
		return b.command(nil, "deliveries", "build",
			b.local(name+".yaml", fmt.Sprintf("{name: %s, periods: %s, elements: %s_*, %s}", name, s.month, s.name, keys)))
	}
	total := func(table string) func() {
		return func() {
			agree("the total", b.value("SELECT sum("+s.element(0)+") FROM "+table),
				b.value("SELECT sum(value) FROM ("+storedValues(s)+") v WHERE element = '"+s.element(0)+"'"))
		}
	}
	byOffice, collect := build("by_office", grouped),
		b.command(b.printed(s.recipients, " stored "), append([]string{"templates", "collect"}, filled...)...)
	byOffice.after, collect.name = total("by_office"), "datacall templates collect"
	restore := contender{name: "datacall elements restore", after: total("by_claim"), run: func() int64 {
		defer os.RemoveAll(b.path("archive"))
		return b.throughWorker(append([]string{"elements", "restore"}, must(filepath.Glob(b.path("archive/*")))...)...)()
	}}
	b.compare(fmt.Sprintf("A request for %d values from %d recipients", values, s.recipients),
		b.command(nil, "version"),
		b.command(b.printed(s.recipients, ".csv"), "templates", "make", "--format", "csv", filepath.Base(request), "--force"),
		b.command(b.printed(s.recipients, ".xlsx"), "templates", "make", "--format", "xlsx", filepath.Base(request), "--force"),
		collect,
		b.command(b.printed(s.recipients, " answered "), "templates", "status", s.name),
		b.command(b.printed(s.recipients, " stored "), "elements", "segments", "--request", s.name),
		build("by_claim", "by: claim"), b.command(total("by_claim"), "deliveries", "rebuild", "by_claim"), byOffice,
		b.command(b.printed(2, "\nby_"), "deliveries", "list"),
		b.command(b.printed(1, "claim=1000000"), "deliveries", "explain", "by_claim", s.element(0), "--at", "claim=1000000"),
		b.command(nil, "deliveries", "explain", "by_office", s.element(0), "--at", "office=1"),
		b.command(b.printed(rows+1, "\n"), "deliveries", "export", "by_claim"),
		b.command(b.printed(s.recipients, " archived "), "elements", "archive", "archive", "--request", s.name), restore,
		b.command(nil, "deliveries", "drop", "by_claim"), b.command(nil, "deliveries", "drop", "by_office"),
		b.command(b.printed(s.recipients, " dropped "), "elements", "drop", "--request", s.name))
}

func (b *bench) catalog(elements int) {
	var prefix string
	rename := func() {
		prefix = strings.ReplaceAll(b.nextCall(), "-", "")
		b.value("DELETE FROM datacall.element_versions WHERE name LIKE 'call%'")
		b.writeText("catalog.csv", "name,type,unit,identifiers,min\n"+repeated(elements, "\n", prefix+"_%d,number,dollars,zip,0"))
		b.writeText("catalog.yaml",
			"elements:\n"+repeated(elements, "\n", "- {name: "+prefix+"_%d, type: number, unit: dollars, identifiers: zip, min: 0}"))
	}
	b.restartWorker()
	apply := b.command(b.printed(1, fmt.Sprint("Added ", elements)), "elements", "apply", "catalog.csv")
	apply.before = rename
	b.compare(fmt.Sprintf("A catalog of %d elements", elements), b.command(nil, "version"), apply,
		b.command(b.printed(1, fmt.Sprint("unchanged ", elements)), "elements", "apply", "catalog.yaml"),
		b.command(b.printed(elements, " call"), "elements", "list", "--identifier", "zip"),
		b.command(b.printed(1, "\n"), "elements", "list", "--search", "nonesuch"))
	b.value("DELETE FROM datacall.element_versions WHERE name LIKE 'call%'")
}
