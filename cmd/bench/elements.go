package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// survey is one request: each recipient gives each of its elements for its own keys.
type survey struct {
	// Each has a period of its own, and so a partition.
	name, month                string
	elements, recipients, keys int
}

func (s survey) element(i int) string { return fmt.Sprintf("%s_%d", s.name, i) }

// cents is the answer on a line of a template, from 1.
func cents(line int) int { return line * 7919 % 100_000_000 }

func dollars(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

// define applies the survey's catalog, and returns the file of its request.
func (b *bench) define(s survey) string {
	var catalog, request strings.Builder
	catalog.WriteString("name,type,unit,identifiers,combine\n")
	for i := range s.elements {
		fmt.Fprintf(&catalog, "%s,number,dollars,claim,sum\n", s.element(i))
	}
	b.output(b.datacall("elements", "apply", b.writeText("catalog.csv", catalog.String())))
	fmt.Fprintf(&request, "name: %s\nperiod: %s\nelements: %[1]s_*\nrecipients:\n", s.name, s.month)
	for r := range s.recipients {
		keys := make([]string, s.keys)
		for i := range keys {
			keys[i] = fmt.Sprint(1_000_000 + r*s.keys + i)
		}
		fmt.Fprintf(&request, "  - {name: r%d, identifiers: {claim: [%s]}}\n", r, strings.Join(keys, ","))
	}
	return b.writeText(s.name+".yaml", request.String())
}

// collectAll has every recipient answer in full.
func (b *bench) collectAll(s survey) {
	b.output(b.datacall("templates", "make", b.define(s), "--format", "csv"))
	for r := range s.recipients {
		b.output(b.datacall("templates", "collect", b.fill(s, r)))
	}
}

// fill answers a recipient's CSV template, and returns the filled file.
func (b *bench) fill(s survey, recipient int) string {
	name := fmt.Sprintf("%s-r%d.csv", s.name, recipient)
	rows := must(csv.NewReader(strings.NewReader(b.read(name))).ReadAll())
	value := slices.Index(rows[0], "value")
	for line := 1; line < len(rows); line++ {
		rows[line][value] = dollars(cents(line + recipient))
	}
	return b.write("filled-"+name, func(w io.Writer) error { return csv.NewWriter(w).WriteAll(rows) })
}

func storedValues(s survey) string {
	return `SELECT element, identifiers::json->>'claim' AS claim, value::numeric FROM datacall.element_values
		WHERE period = '` + s.month + `' AND segment IN (SELECT id FROM datacall.element_segments WHERE request = '` + s.name +
		`' AND state = 'stored')`
}

func (b *bench) transpose(s survey) {
	b.collectAll(s)
	b.restartWorker() // So that the memory is that of the build.
	b.value("DROP TABLE IF EXISTS vertical", "CREATE TABLE vertical AS "+storedValues(s), "VACUUM ANALYZE vertical",
		"ANALYZE datacall.element_values")
	var columns string
	var names []string
	for i := range s.elements {
		names = append(names, s.element(i))
		columns += fmt.Sprintf(", max(value) FILTER (WHERE element = '%s') AS %[1]s", s.element(i))
	}
	const period = "text '2024-Q3' AS period, date '2024-07-01' AS period_start, date '2024-09-30' AS period_end"
	var want string
	byHand := func(name, from string, after func()) contender {
		return contender{name: name, before: func() { b.value("DROP TABLE IF EXISTS pivoted") }, after: after, run: func() int64 {
			b.value("CREATE TABLE pivoted AS SELECT " + period + ", claim" + columns + " FROM " + from + " GROUP BY claim")
			return 0
		}}
	}
	definition := b.writeText("delivery.yaml", "{name: delivered, periods: 2024-Q3, by: claim, elements: ["+strings.Join(names, ", ")+"]}")
	b.compare(fmt.Sprintf("Transpose %d values into %d rows of %d elements", s.elements*s.recipients*s.keys, s.recipients*s.keys,
		s.elements),
		byHand("SQL pivot of a typed copy of the values", "vertical", func() { want = b.checksum("pivoted") }),
		byHand("SQL pivot of the values as they are stored", "("+storedValues(s)+") AS stored", func() {
			agree("the pivot", b.checksum("pivoted"), want)
		}),
		contender{name: "datacall deliveries build", run: b.throughWorker("deliveries", "build", definition), after: func() {
			agree("the delivery", b.checksum("delivered"), want)
			b.output(b.datacall("deliveries", "drop", "delivered"))
		}})
}

// total adds up two elements of a survey that has been collected.
func (b *bench) total(s survey) {
	sums := fmt.Sprintf("sum(value) FILTER (WHERE element = '%s'), sum(value) FILTER (WHERE element = '%s')", s.element(0), s.element(1))
	definition := b.local("total.yaml", fmt.Sprintf("{name: total, periods: %s, elements: [%s, %s]}", s.month, s.element(0), s.element(1)))
	b.compare("The totals of two of them",
		b.floor("SQL sums of the values as they are stored", func() *exec.Cmd {
			return b.psql("SELECT " + sums + " FROM (" + storedValues(s) + ") AS stored")
		}),
		b.command(func() {
			agree("the totals", b.output(b.psql("SELECT "+s.element(0)+", "+s.element(1)+" FROM total")), b.read("floor.out"))
			b.output(b.datacall("deliveries", "drop", "total"))
		}, "deliveries", "build", definition))
}

// workbook makes and collects one template with a row for each of its elements.
func (b *bench) workbook(s survey) {
	request := b.define(s)
	round := 0
	want := 0
	// Each round has other answers, since the same ones would not be stored again.
	fill := func() {
		book := must(excelize.OpenFile(b.path(s.name + "-r0.xlsx")))
		round, want = round+1, 0
		for line := 1; line <= s.elements; line++ {
			want += cents(line + round)
			check(book.SetCellFloat("Answers", fmt.Sprint("D", line+1), float64(cents(line+round))/100, -1, 64))
		}
		check(book.SaveAs(b.path("filled.xlsx")))
	}
	b.compare(fmt.Sprintf("A workbook of %d rows", s.elements),
		contender{name: "datacall templates make", run: b.throughWorker("templates", "make", request, "--force")},
		contender{name: "datacall templates collect", before: fill, run: b.throughWorker("templates", "collect", "filled.xlsx"),
			after: func() {
				agree("the values", b.value("SELECT count(*), round(sum(value), 2) FROM ("+storedValues(s)+") AS stored"),
					fmt.Sprint(s.elements, "|", dollars(want)))
			}})
}

func (b *bench) elements() {
	// A template has at most 200,000 rows.
	recipients := max(1, b.rows/100_000)
	b.restartWorker()
	b.workbook(survey{name: "book", month: "2024-07", elements: 6000, recipients: 1, keys: 1})
	for _, s := range []survey{{name: "wide", month: "2024-08", elements: 200}, {name: "tall", month: "2024-09", elements: 2}} {
		s.recipients, s.keys = recipients, max(1, b.rows/recipients/s.elements)
		b.transpose(s)
		b.total(s)
	}
}
