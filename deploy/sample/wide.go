package sample

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
)

// Wide is a table for benchmarks: 16 columns of mixed types, about 120 bytes a
// row as CSV. Its key, id, runs from 1 to Rows.
type Wide struct {
	Seed uint64
	Rows int
}

var wideColumns = []string{
	"id bigint PRIMARY KEY", "company_code text", "state char(2)", "zip_code varchar(5)", "coverage_code text",
	"policy_number text", "effective_date date", "expiration_date date", "cancelled_date date", "months integer",
	"premium numeric(12,2)", "loss numeric(12,2)", "exposure numeric", "renewal boolean", "insured text", "note text",
}

// CreateSQL is the statement that creates the table. The name is used as it is,
// so it may have a schema and must already be quoted where that is needed.
func (Wide) CreateSQL(table string) string {
	return fmt.Sprintf("CREATE TABLE %s (%s)", table, strings.Join(wideColumns, ", "))
}

// WriteCSV writes a header and the rows. Some values are null, and one row in
// ten has a quoted field.
func (t Wide) WriteCSV(w io.Writer) error {
	names := make([]string, len(wideColumns))
	for i, column := range wideColumns {
		names[i], _, _ = strings.Cut(column, " ")
	}
	return writeCSV(w, names, func(yield func([]string) bool) {
		random := rand.New(rand.NewPCG(t.Seed, 0))
		for id := 1; id <= t.Rows; id++ {
			if !yield(wideRow(random, id)) {
				return
			}
		}
	})
}

func wideRow(random *rand.Rand, id int) []string {
	p := policy{number: id, state: pick(random, states...), neighbourhood: random.IntN(90),
		start: firstMonth + month(random.IntN(48)), day: 1 + random.IntN(28), term: pick(random, 6, 12)}
	var cancelled, loss string
	if random.IntN(10) == 0 {
		cancelled = isoDate(p.start+3, p.day)
	}
	if random.IntN(2) == 0 {
		loss = dollars(random.IntN(2_000_000))
	}
	insured := pick(random, "Alex", "Dana", "Jordan", "María", "Morgan", "Priya", "Samuel", "Wei") + " " +
		pick(random, "Anderson", "Baptiste", "Kowalski", "Nakamura", "O'Connell", "Okafor", "Rodriguez")
	note := pick(random, "", "", "", "paid in full at inception", "multi-car discount applied", "written by an independent agent",
		"garaged at another address", "good driver discount applied", "renewed without any change", "lapsed, then reinstated")
	return []string{
		strconv.Itoa(id), companies[0], p.state.postal, p.zip(), pick(random, coverages...).code,
		p.identifier(), isoDate(p.start, p.day), isoDate(p.end(), p.day), cancelled, strconv.Itoa(p.term),
		dollars(5_000 + random.IntN(250_000)), loss, pick(random, "0.5", "1", "1.5", "2"), pick(random, "t", "f"), insured, note,
	}
}
