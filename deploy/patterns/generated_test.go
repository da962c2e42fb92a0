package patterns_test

import (
	"bytes"
	"encoding/csv"
	"io"
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/messages"
)

func readRecords(t *testing.T, from io.Reader) []record {
	t.Helper()
	rows, err := csv.NewReader(from).ReadAll()
	must(t, err)
	var records []record
	for _, row := range rows[1:] {
		r := record{}
		for i, value := range row {
			r[rows[0][i]] = value
		}
		records = append(records, r)
	}
	return records
}

// load adds a generated book to the store, and returns its premiums and losses.
func (s store) load(book sample.Book) []record {
	var premiums, losses bytes.Buffer
	must(s.t, book.WriteCSV(&premiums, &losses))
	must(s.t, book.Load(s.t.Context(), localtest.Connect(s.t, s.db.AdminURL), "openidl_base"))
	return append(readRecords(s.t, &premiums), readRecords(s.t, &losses)...)
}

func (s store) loadMarket(generated sample.Market) market {
	var terms, claims, events bytes.Buffer
	must(s.t, generated.WriteCSV(&terms, &claims, &events))
	must(s.t, generated.Load(s.t.Context(), localtest.Connect(s.t, s.db.AdminURL), "openidl_base"))
	m := market{terms: readRecords(s.t, &terms), claims: readRecords(s.t, &claims), events: map[string][]record{}}
	for _, event := range readRecords(s.t, &events) {
		claim := event.key("company_code", "claim_identifier")
		m.events[claim] = append(m.events[claim], event)
	}
	return m
}

// reportingName is left out of the comparison. TestWorkedExamples has the names.
var reportingName = regexp.MustCompile(`,[A-Z][a-z][^,]*|,PIP`)

// wantFigures compares the rows of all of a report's sets.
func (s store) wantFigures(pattern string, args messages.Arguments, want []string) {
	s.t.Helper()
	got, _, err := s.run(pattern, args)
	must(s.t, err)
	if len(want) < 3 || len(got.rows) != len(want) {
		s.t.Fatalf("%s %v: got %d rows, want %d", pattern, args, len(got.rows), len(want))
	}
	for i, row := range got.rows {
		if reportingName.ReplaceAllString(row, "") != want[i] {
			s.t.Fatalf("%s %v:\n got %s\nwant %s", pattern, args, row, want[i])
		}
	}
}

func with(args, changed messages.Arguments) messages.Arguments {
	args = maps.Clone(args)
	maps.Copy(args, changed)
	return args
}

func TestTransactionReportsAgreeWithExactFractions(t *testing.T) {
	t.Parallel()
	s := newStore(t, "homeowners")
	auto := s.load(sample.Book{Seed: 7, Transactions: 4000, Varied: true})
	homes := s.load(sample.Book{Line: sample.Homeowners, Seed: 8, Transactions: 3000, Varied: true})
	const autoColumns = "earned cars #claims #occurrences incurred"
	territory := func(r record) string {
		return r.key("company_code", "state", "zip_code", "territory") + "," + reportingCode(r)
	}
	form := func(r record) string { return r.key("company_code", "state", "policy_form") }
	for _, args := range []messages.Arguments{
		{"from": "2023-01-01", "to": "2025-01-01", "valued": "2025-12-31"},
		{"from": "2023-05-01", "to": "2024-02-01", "valued": "2024-06-30", "company": "9998"},
		{"from": "2024-01-01", "to": "2026-01-01", "valued": "2025-09-30", "state": "TX"},
	} {
		s.wantFigures("auto-coverage", args, transactions(auto, args, reportingCode).lines(autoColumns))
		s.wantFigures("auto-territory", args, transactions(auto, args, territory).lines(autoColumns))
		s.wantFigures("homeowners-forms", args, transactions(homes, args, form).lines("written earned houses #claims paid incurred ratio"))
	}
}

func TestMarketReportsAgreeWithExactFractions(t *testing.T) {
	t.Parallel()
	s := newStore(t, "market")
	m := s.loadMarket(sample.Market{Seed: 9, Terms: 3000})
	for _, asked := range []struct {
		year, day string
		narrowed  messages.Arguments
	}{
		{"2024", "2025-12-31", nil},
		{"2023", "2024-08-15", messages.Arguments{"company": "9998"}},
		{"2024", "2024-12-30", messages.Arguments{"state": "TX"}},
	} {
		args := with(messages.Arguments{"year": asked.year, "valued": asked.day}, asked.narrowed)
		zips, perils := m.homeowners(args)
		s.wantFigures("homeowners-market", args, slices.Concat(
			zips.lines("#in_force coverage written earned houses #nonrenewal #nonpayment #company #paid paid incurred"),
			perils.lines("#paid paid incurred")))

		args = with(messages.Arguments{"event": "HAIL24", "as_of": asked.day}, asked.narrowed)
		s.wantFigures("catastrophe-claims", args, m.catastrophe(args).lines("#reported #with #without #open paid incurred"))

		args = with(messages.Arguments{"line": "homeowners", "valued": asked.day}, asked.narrowed)
		s.wantFigures("loss-triangle", args, m.triangle(args).lines("paid incurred"))
	}
}
