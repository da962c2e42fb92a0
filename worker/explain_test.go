package worker_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/deploy/patterns"
	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
)

// books are the lines of the files that were loaded, by file name. The first has the header.
type books map[string][][]string

// loadBooks loads a file into each table, from a generator that writes them all at once.
func (c *carrier) loadBooks(loaded books, write func(files []io.Writer) error, tables ...string) {
	texts := make([]bytes.Buffer, len(tables))
	var files []io.Writer
	for i := range texts {
		files = append(files, &texts[i])
	}
	must(c.t, write(files))
	for i, table := range tables {
		name := table + ".csv"
		loaded[name] = get(csv.NewReader(bytes.NewReader(texts[i].Bytes())).ReadAll())(c.t)
		run := get(c.api.Load(c.t.Context(), table, client.Upload{Name: name, Body: &texts[i]}, client.LoadOptions{}))(c.t)
		equal(c.t, name, run.State, client.LoadApplied)
	}
}

// checkLine compares a record's key with the line that is named for it. An id is not in its file, and counts its records.
func (b books) checkLine(t *testing.T, key, file, line string) {
	number := get(strconv.Atoi(line))(t)
	for part := range strings.SplitSeq(key, ", ") {
		column, value, _ := strings.Cut(part, "=")
		want := strconv.Itoa(number - 1)
		if place := slices.Index(b[file][0], column); place >= 0 {
			want = b[file][number-1][place]
		}
		equal(t, key+" at line "+line+" of "+file, value, want)
	}
}

// explainRows explains each figure in some rows of each set, which are spread over it.
func (c *carrier) explainRows(loaded books, name string, params messages.Arguments) {
	t, ctx := c.t, c.t.Context()
	pattern := get(script.Parse(name+".yaml", get(patterns.Files.ReadFile(name+".yaml"))(t)))(t)
	get(c.api.OpenFiling(ctx, client.FilingRequest{ID: name, Pattern: *pattern, Params: params}))(t)
	c.pass(name, messages.StateOffered, messages.ActionApprove)
	c.await(name, messages.StateHeld)
	var text bytes.Buffer
	must(t, c.api.Rows(ctx, name, client.Preview{Format: tabular.JSON}, &text))
	var result struct {
		Sets []struct {
			Columns []messages.Column
			Rows    [][]string
		}
	}
	must(t, json.Unmarshal(text.Bytes(), &result))

	records := 0
	for i, set := range result.Sets {
		const rowsOfEachSet = 3
		keys := len(pattern.Results[i].Keys)
		for some := range slices.Chunk(set.Rows, len(set.Rows)/rowsOfEachSet+1) {
			query := client.ExplainQuery{Set: i + 1, Listing: client.Listing{Format: tabular.CSV}}
			for place, key := range set.Columns[:keys] {
				query.At = append(query.At, key.Name+"="+some[0][place])
			}
			for place := keys; place < len(set.Columns); place++ {
				query.Column = set.Columns[place].Name
				records += c.checkExplanation(loaded, name, query, some[0][place])
			}
		}
	}
	equal(t, name+" has records", records > 0, true)
}

func (c *carrier) checkExplanation(loaded books, id string, query client.ExplainQuery, figure string) (records int) {
	t, what := c.t, id+" "+query.Column+" "+strings.Join(query.At, " ")
	var text bytes.Buffer
	explanation := get(c.api.Explain(t.Context(), id, query, &text))(t)
	equal(t, what+": "+explanation.Finding, explanation.Verdict, client.Agrees)
	rows := get(csv.NewReader(&text).ReadAll())(t)[1:]
	var sum decimal.Decimal
	for _, row := range rows {
		loaded.checkLine(t, row[1], row[4], row[5])
		if explanation.Method == client.BySum {
			sum = sum.Add(decimal.RequireFromString(row[2]))
		}
	}
	if explanation.Method == client.BySum {
		equal(t, what, sum.Round(10).StringFixed(2), decimal.RequireFromString(figure).StringFixed(2))
	}
	return len(rows)
}

func TestTheShippedReportsAreExplainedDownToTheirLines(t *testing.T) {
	c, loaded := newCarrier(t), books{}
	for _, name := range []string{"homeowners", "market"} {
		get(hds.AddPack(t.Context(), c.db.AdminURL, c.db.Setup(), get(packs.Find(name))(t)))(t)
	}
	auto := sample.Book{Seed: 1, Transactions: 1500, Varied: true}
	homes := sample.Book{Line: sample.Homeowners, Seed: 2, Transactions: 1500, Varied: true}
	market := sample.Market{Seed: 3, Terms: 1000}
	c.loadBooks(loaded, func(to []io.Writer) error { return auto.WriteCSV(to[0], to[1]) }, "personal_auto_policy", "personal_auto_claim")
	c.loadBooks(loaded, func(to []io.Writer) error { return homes.WriteCSV(to[0], to[1]) }, "ho_policy", "ho_claim")
	c.loadBooks(loaded, func(to []io.Writer) error { return market.WriteCSV(to[0], to[1], to[2]) }, "policy_term", "claim", "claim_event")

	for _, name := range []string{"auto-coverage", "auto-territory", "homeowners-forms"} {
		c.explainRows(loaded, name, messages.Arguments{"from": "2022-01-01", "to": "2026-01-01", "valued": "2025-12-31"})
	}
	c.explainRows(loaded, "homeowners-market", messages.Arguments{"year": "2024", "valued": "2025-12-31"})
	c.explainRows(loaded, "catastrophe-claims", messages.Arguments{"event": "HAIL24", "as_of": "2024-12-31"})
	c.explainRows(loaded, "loss-triangle", messages.Arguments{"line": "homeowners", "valued": "2025-12-31"})

	// The cells above have only some of the records. A count has them all.
	for file, lines := range loaded {
		table := strings.TrimSuffix(file, ".csv")
		pattern := messages.Pattern{
			Extract: "SELECT count(*) AS n FROM " + table,
			Results: []messages.ResultSpec{{Explain: "SELECT tableoid, ctid, 1 AS n FROM " + table}},
		}
		get(c.api.OpenFiling(t.Context(), client.FilingRequest{ID: table, Pattern: pattern}))(t)
		c.pass(table, messages.StateOffered, messages.ActionApprove)
		c.await(table, messages.StateHeld)
		query := client.ExplainQuery{Column: "n", Listing: client.Listing{Format: tabular.CSV}}
		equal(t, "records of "+table, c.checkExplanation(loaded, table, query, strconv.Itoa(len(lines)-1)), len(lines)-1)
	}
}
