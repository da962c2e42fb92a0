package sqlexec

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/disclosure"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/session"
)

// truth is what the generator knows of one ZIP.
type truth struct {
	policies  int
	dominated bool
}

const zips = 150

// newKnownBook has premiums and losses by a withheld policy, payments that name no subject, and a list of ZIPs.
func newKnownBook(t *testing.T) (fixture, []truth) {
	f := open(t, localtest.NewHDS(t), session.Limits{})
	random := rand.New(rand.NewPCG(20, 1))
	var known []truth
	var premiums []string
	for zip := range zips {
		cell := truth{policies: []int{1 + random.IntN(4), 5 + random.IntN(15), 20 + random.IntN(30)}[zip%3], dominated: zip%30 == 2}
		for policy := range cell.policies {
			for range 1 + random.IntN(7) {
				amount := 50 + 300*random.ExpFloat64()
				if cell.dominated && policy == 0 {
					amount *= 10_000
				}
				premiums = append(premiums, fmt.Sprintf("('P%d-%d', %d, %d, %.2f)", zip, policy, zip*100+policy, zip, amount))
			}
		}
		known = append(known, cell)
	}
	f.inBase(t, `CREATE TABLE premiums (policy text, term integer, zip integer, amount numeric) PARTITION BY RANGE (zip);
		CREATE TABLE premiums_low PARTITION OF premiums FOR VALUES FROM (0) TO (70);
		CREATE TABLE premiums_high PARTITION OF premiums DEFAULT;
		INSERT INTO premiums VALUES `+strings.Join(premiums, ",")+`;
		CREATE TABLE losses AS SELECT policy, term, zip, round(sum(amount) * (50 + term % 37) / 100, 2) AS loss FROM premiums
		GROUP BY 1, 2, 3;
		CREATE TABLE payments AS SELECT term, loss AS paid FROM losses;
		CREATE TABLE zips AS SELECT zip, 'Town ' || zip AS town FROM generate_series(0, 199) AS zip;
		CREATE VIEW large_premiums AS SELECT zip, amount FROM premiums WHERE amount > 0;
		ANALYZE`)
	for _, request := range []hds.ExposeRequest{
		{Tables: []string{"premiums", "losses"}, Withhold: []string{"policy"}, Subject: []string{"policy"}},
		{Tables: []string{"zips"}, NoSubject: true},
		{Tables: []string{"payments", "large_premiums"}},
	} {
		if _, err := hds.Expose(t.Context(), f.db.AdminURL, f.db.Setup(), request); err != nil {
			t.Fatal(err)
		}
	}
	return f, known
}

func (f fixture) measure(t *testing.T, p *messages.Pattern) (*disclosure.Result, *recorder) {
	t.Helper()
	got := new(recorder)
	result := disclosure.NewResult(disclosure.DefaultRule, p.Results, got)
	if _, err := f.RunWith(t.Context(), p, nil, RunOptions{Measure: result, Secret: 7}, result); err != nil {
		t.Fatalf("%s\n%v", p.Extract, err)
	}
	return result, got
}

func TestNoSmallCellIsMissedAndFewLargeOnesAreFlagged(t *testing.T) {
	t.Parallel()
	f, known := newKnownBook(t)
	for name, test := range map[string]struct {
		sql string
		// byAmount means that a dominant policy shows in the figures.
		byAmount bool
	}{
		"sum":           {"SELECT zip, sum(amount) FROM premiums GROUP BY 1 ORDER BY 1", true},
		"count":         {"SELECT zip, count(*), count(DISTINCT term) FROM premiums GROUP BY 1 ORDER BY 1", false},
		"mean":          {"SELECT zip, round(avg(amount), 2), avg(amount::float8) FROM large_premiums GROUP BY 1 ORDER BY 1", true},
		"share":         {"SELECT zip, count(*) / sum(count(*)) OVER () FROM premiums GROUP BY 1 ORDER BY 1", false},
		"window":        {"SELECT DISTINCT zip, count(*) OVER () FROM premiums ORDER BY 1", false},
		"running total": {"SELECT zip, sum(count(*)) OVER (ORDER BY zip) FROM premiums GROUP BY 1 ORDER BY 1", false},
		"scaffold":      {"SELECT zip, town, coalesce(sum(loss), 0) FROM zips LEFT JOIN losses USING (zip) GROUP BY 1, 2 ORDER BY 1", true},
		"having":        {"SELECT zip, sum(amount), avg(amount) FROM premiums GROUP BY 1 HAVING count(*) >= 12 ORDER BY 1", true},
		"ratio of a join": {`SELECT zip, round(sum(loss) / sum(amount), 4) FROM premiums JOIN losses USING (zip, term)
			GROUP BY 1 ORDER BY 1`, false},
		"join across subjects": {"SELECT zip, sum(paid) FROM losses JOIN payments USING (term) GROUP BY 1 ORDER BY 1", true},
		"scratch table": {`CREATE TABLE t AS SELECT zip, amount FROM openidl_base.premiums;
			SELECT zip, sum(amount) FROM t GROUP BY 1 ORDER BY 1`, true},
		"dynamic SQL": {`DO $$ BEGIN EXECUTE 'CREATE TEMP TABLE t AS SELECT zip, sum(loss) FROM los' || 'ses GROUP BY 1'; END $$;
			SELECT * FROM t ORDER BY 1`, true},
	} {
		result, got := f.measure(t, extract(test.sql))
		report := result.Report()
		var large, flaggedLarge int
		for i, row := range got.rows {
			var zip int
			_, _ = fmt.Sscanf(row, "%d|", &zip) // Each query starts with it.
			isFlagged := slices.ContainsFunc(report.Cells, func(cell findings.ShortCell) bool { return cell.Row == i+1 })
			switch {
			case zip >= zips:
				if isFlagged {
					t.Errorf("%s: ZIP %d describes nobody, and is flagged", name, zip)
				}
			case known[zip].policies < 5 || known[zip].dominated && test.byAmount:
				if !isFlagged {
					t.Errorf("%s: ZIP %d, %+v, is missed: %v", name, zip, known[zip], report)
				}
			case known[zip].policies >= 20 && !known[zip].dominated:
				large++
				if isFlagged {
					flaggedLarge++
				}
			}
		}
		t.Logf("%s: %d of %d large cells flagged, in %d probes", name, flaggedLarge, large, report.Probes)
		if large == 0 || flaggedLarge*20 >= large {
			t.Errorf("%s: too many large cells are flagged: %v", name, report)
		}
	}
}

func TestWhatAMeasurementComesTo(t *testing.T) {
	t.Parallel()
	f, _ := newKnownBook(t)
	const large = " FROM premiums WHERE zip % 30 <> 2"
	for sql, want := range map[string]string{
		"SELECT sum(amount), count(*), avg(amount), 2025 AS year" + large: "at least 5 policyholders",
		"SELECT sum(amount), zip / 50" + large + " GROUP BY 2":            "at least 5 policyholders",
		"SELECT * FROM zips":                                               "at least 5 policyholders",
		"SELECT max(amount)" + large:                                       "one policyholder's own value",
		"SELECT string_agg(term::text, ',')" + large:                       "too few",
		"SELECT sum(amount) FILTER (WHERE zip = 0) / sum(amount)" + large:  "fall short",
		"SELECT sum(amount) FROM premiums WHERE zip = 2":                   "makes up most of it",
		"SELECT zip, loss, count(*) OVER () FROM losses":                   "lists records one by one",
		"CREATE TABLE t AS SELECT term FROM losses WHERE zip = 5; TABLE t": "too few",
		"SELECT count(*) + random() FROM losses":                           "another result each time",
		"SELECT count(*) FROM losses TABLESAMPLE SYSTEM (100)":             "cannot run on views",
		`DO $$ BEGIN EXECUTE 'CREATE TEMP TABLE t AS SELECT sum(loss) FROM openidl' || '_base.losses WHERE zip = 0'; END $$;
			TABLE t`: "gets round its filter",
	} {
		result, _ := f.measure(t, extract(sql))
		report := result.Report()
		if got := fmt.Sprint(report, report.Cells); !strings.Contains(got, want) {
			t.Errorf("%s\n got %.300s\nwant %s", sql, got, want)
		}
	}
	result, _ := f.measure(t, extract("SELECT sum(amount), avg(amount)"+large))
	if probes := result.Report().Probes; probes != disclosure.Coarse+2 {
		t.Errorf("large cells took %d probes, which should read each record once", probes)
	}
}

func TestTwoAnswersThatDifferByAFewSubjects(t *testing.T) {
	t.Parallel()
	f, _ := newKnownBook(t)
	const total = "SELECT sum(loss), count(*) FROM losses WHERE zip % 30 <> 2"
	sent, _ := f.measure(t, extract(total))
	byZIP, _ := f.measure(t, extract("SELECT zip, sum(loss), count(*) FROM losses WHERE term % 100 < 10 GROUP BY 1"))
	near := func(sql string) (cells int) {
		result, _ := f.measure(t, extract(sql))
		compared := disclosure.NewComparison(result.Prints(), disclosure.DefaultRule)
		compared.Add(sent.Prints(), "the total")
		compared.Add(byZIP.Prints(), "the ZIPs")
		return len(compared.Near())
	}
	for sql, want := range map[string]int{
		total:                      0,
		total + " AND term <> 500": 2,
		total + " AND zip <> 5":    0,
		"SELECT 'all', sum(loss) FILTER (WHERE term NOT IN (500, 501)) FROM losses WHERE zip % 30 <> 2": 1,
		"SELECT zip, sum(loss), count(*) FROM losses WHERE term % 100 >= 10 GROUP BY 1":                 0,
	} {
		if got := near(sql); got != want {
			t.Errorf("%s\n%d figures are near earlier ones, want %d", sql, got, want)
		}
	}
	f.inBase(t, "INSERT INTO losses VALUES ('new', 1, 5, 123.45); CREATE INDEX i ON losses (loss); CLUSTER losses USING i")
	if got := near(total); got != 2 {
		t.Errorf("after one new loss and a rewrite, %d figures are near", got)
	}
}

func TestOneRunAloneIsAllowedAWithheldColumn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	const sql = "SELECT vin, premium_amount FROM personal_auto_policy WHERE vin <> 'SECRET2' ORDER BY 1"
	got := recorder{onRow: func() error {
		f.expectFailure(t, extract(sql), "permission denied")
		return nil
	}}
	allow := RunOptions{Allow: []string{"personal_auto_policy.vin"}}
	if _, err := f.RunWith(t.Context(), extract(sql), nil, allow, &got); err != nil || got.String() != "SECRET1|600.00\nSECRET3|240" {
		t.Errorf("got %q, %v", got.rows, err)
	}
	_, err := f.RunWith(t.Context(), extract("SELECT policy_identifier FROM personal_auto_policy"), nil, allow, &recorder{})
	if !strings.Contains(fmt.Sprint(err), "permission denied") {
		t.Errorf("another withheld column gave %v", err)
	}
	for _, name := range []string{"vin", "personal_auto_policy.vim", "auto_codes.code"} {
		if err := f.CheckAllowed(t.Context(), []string{name}); !strings.Contains(fmt.Sprint(err), "cannot allow") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
