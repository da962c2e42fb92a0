package sqlexec

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/session"
)

// newBook has 1,000 terms that each earn 10 a month, with a withheld key. Term 7
// covers no months and term 500 has a malformed amount.
func newBook(t *testing.T, limits session.Limits) fixture {
	t.Helper()
	f := open(t, localtest.NewHDS(t), limits).leavingOut()
	f.inBase(t, `CREATE TABLE terms (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, number int, region text, amount text, months int);
		INSERT INTO terms (number, region, amount, months)
		SELECT n, CASE n % 2 WHEN 0 THEN 'east' ELSE 'west' END, CASE n WHEN 500 THEN '1,2O' ELSE '120' END,
		CASE n WHEN 7 THEN 0 ELSE 12 END
		FROM generate_series(1, 1000) n`, "terms")
	return f
}

func (f fixture) inBase(t *testing.T, sql string, expose ...string) {
	t.Helper()
	localtest.Exec(t, f.db.AdminURL, "SET search_path = openidl_base; "+sql)
	if len(expose) > 0 {
		f.expose(t, expose...)
	}
}

func expectExcluded(t *testing.T, outcome *Outcome, want ...string) {
	t.Helper()
	var got []string
	for _, r := range outcome.Excluded {
		got = append(got, r.Table+" "+r.Key+": "+r.Error)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("excluded %q\n    want %q", got, want)
	}
}

const (
	noMonths  = "terms id=7: division by zero"
	malformed = `terms id=500: invalid input syntax for type integer: "1,2O"`
)

func TestBadRecordsAreFoundInAnyPattern(t *testing.T) {
	t.Parallel()
	f := newBook(t, session.Limits{})
	f.inBase(t, `CREATE VIEW monthly AS SELECT region, amount::int / months AS earned FROM terms;
		CREATE VIEW hidden AS TABLE monthly; CREATE VIEW total AS SELECT sum(earned) FROM hidden`, "monthly", "total")
	for name, sql := range map[string]string{
		"aggregate":      "select sum(amount::int / months) from terms",
		"qualified name": "select sum(openidl_base.terms.amount::int / months) from openidl_base_@org.terms",
		"condition":      "select 10 * count(*) from terms where amount::int / months > 0",
		"after grouping": "select sum(n * amount::int / months) from (select amount, months, count(*) n from terms group by 1, 2) g",
		"view":           "select sum(earned) from monthly",
		"nested views":   "table openidl_base.total",
		"scratch tables": `create table a as select amount::int, months from terms; create table b as select amount / months as earned
			from a;
			select sum(earned) from b`,
		"shadowing scratch table": "create table terms as select amount::int / months as earned from openidl_base.terms; select " +
			"sum(earned) from terms",
		"function body": `create function f() returns bigint language plpgsql as $$
			begin return (select sum(amount::int / months) from openidl_base_@org.terms); end $$; select f()`,
		"dynamic SQL": "do $$ begin execute 'create table t as select sum(amount::int / months) from openidl_base.terms'; end $$; table t",
	} {
		t.Run(name, func(t *testing.T) {
			outcome := f.expect(t, extract(sql), nil, "9980")
			expectExcluded(t, outcome, noMonths, malformed)
			if !slices.Contains(outcome.Tables, "terms") || slices.Contains(outcome.Tables, "personal_auto_claim") {
				t.Errorf("read %v", outcome.Tables)
			}
		})
	}
	if read := f.expect(
		t,
		extract("table total"),
		nil,
		"9980",
	).Tables; !slices.Equal(
		read,
		[]string{"hidden", "monthly", "terms", "total"},
	) {
		t.Errorf("read %v", read)
	}
	// Every set leaves out the same records, even those that were sent before the failure.
	f.expect(
		t,
		extract("select count(*), 'openidl_base.terms' from terms; select 12 / months from terms where number < 9 and number > 5"),
		nil,
		"999|openidl_base.terms",
		"1",
		"1",
	)
	f.expectFailure(t, extract("select sum(12 / months) from terms; select * from terms"), "withheld: id")
	f.expectNoTransactions(t)
}

func TestRecordsAreNamedWhateverTheirKeys(t *testing.T) {
	t.Parallel()
	f := newBook(t, session.Limits{})
	f.inBase(t, `CREATE TABLE by_uuid (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), n int);
		INSERT INTO by_uuid VALUES (DEFAULT, 1), ('00000000-0000-0000-0000-00000000000a', 0);
		CREATE TABLE keyless (n int); INSERT INTO keyless VALUES (1), (0), (0);
		CREATE TABLE "Parts" (year int, "No" text, n int, PRIMARY KEY (year, "No")) PARTITION BY LIST (year);
		CREATE TABLE parts_1 PARTITION OF "Parts" FOR VALUES IN (1); CREATE TABLE parts_2 PARTITION OF "Parts" FOR VALUES IN (2);
		INSERT INTO "Parts" VALUES (1, 'a', 1), (1, 'b', 0), (2, 'c', 0), (2, 'd', 1);
		CREATE TABLE parent (n int); CREATE TABLE child () INHERITS (parent); INSERT INTO parent VALUES (1); INSERT INTO child VALUES (0)`,
		"by_uuid", "keyless", "Parts", "parent")
	p := extract(
		`select sum(1 / n) from (select n from by_uuid union all table keyless union all select n from "Parts" union all table parent) u`,
	)
	expectExcluded(t, f.expect(t, p, nil, "5"),
		"by_uuid id=00000000-0000-0000-0000-00000000000a: division by zero",
		"keyless ctid=(0,2): division by zero", "keyless ctid=(0,3): division by zero",
		"Parts year=1, No=b: division by zero", "Parts year=2, No=c: division by zero",
		"parent ctid=(0,1) in child: division by zero")

	db := *f.db
	db.WorkerURL = ""
	expectExcluded(
		t,
		open(t, &db, session.Limits{}).leavingOut().expect(t, extract("select sum(12 / months) from terms"), nil, "999"),
		"terms ctid=(0,7): division by zero",
	)
}

func TestKeysComeFromTheRunsSnapshot(t *testing.T) {
	t.Parallel()
	f := newBook(t, session.Limits{})
	got := recorder{onRow: func() error {
		f.inBase(t, "DELETE FROM terms WHERE number <= 7")
		return nil
	}}
	outcome, err := f.RunWith(t.Context(), extract("select sum(12 / months) from terms"), nil, RunOptions{LeaveOut: f.decided}, &got)
	if err != nil || got.String() != "999" {
		t.Fatalf("got %v, %v", got.rows, err)
	}
	expectExcluded(t, outcome, noMonths)
}

func TestJoinsBlameTheRecordThatIsBad(t *testing.T) {
	t.Parallel()
	f := newBook(t, session.Limits{})
	f.inBase(
		t,
		`CREATE TABLE regions (region text PRIMARY KEY, weight int, share int); INSERT INTO regions VALUES ('east', 1, 0), ('west', 1, 1);
		CREATE TABLE losses (number int PRIMARY KEY, loss int); INSERT INTO losses SELECT n, CASE n WHEN 9 THEN 0 ELSE 12 END
		FROM generate_series(1, 10) n`,
		"regions",
		"losses",
	)
	expectExcluded(
		t,
		f.expect(t, extract("select sum(weight * amount::int / months) from terms join regions using (region)"), nil, "9980"),
		noMonths,
		malformed,
	)
	expectExcluded(
		t,
		f.expect(t, extract("select sum(months / share) from terms join regions using (region) where months > 0"), nil, "5988"),
		"regions region=east: division by zero",
	)
	expectExcluded(t, f.expect(t, extract("select sum(loss / months + months / loss) from terms join losses using (number)"), nil, "16"),
		noMonths, "losses number=9: division by zero")
	expectExcluded(
		t,
		f.expect(t, extract("select sum(12 / (number - 3 * weight)) from terms join regions using (region) where number < 5"), nil, "-6"),
		"terms id=3: division by zero, together with regions region=west",
	)
	// With losses empty, every term fails.
	expectExcluded(t, f.expect(t, extract("select sum(120 / months / (select count(*) from losses)) from terms"), nil, "999"), noMonths)
}

func TestALookupRowThatGoodRecordsNeedIsNotBlamed(t *testing.T) {
	t.Parallel()
	f := newBook(t, session.Limits{})
	// The divisor is computed, and the only zero in sight is an innocent one.
	f.inBase(t, `CREATE TABLE regions (region text PRIMARY KEY, surcharge int); INSERT INTO regions VALUES ('east', 0), ('west', 1);
		UPDATE terms SET months = CASE WHEN number IN (20, 600) THEN 2 ELSE 12 END`, "regions")
	const east = ": division by zero, together with regions region=east"
	expectExcluded(
		t,
		f.expect(
			t,
			extract("select region, sum(10 * (1 + surcharge) / (months - 2)) from terms join regions using (region) group by 1 order by 1"),
			nil,
			"east|498",
			"west|1000",
		),
		"terms id=20"+east,
		"terms id=600"+east,
	)
}

func TestWhatFiltersWouldMisreadIsRefused(t *testing.T) {
	t.Parallel()
	f := newBook(t, session.Limits{})
	f.inBase(
		t,
		`CREATE TABLE parent (n int); CREATE TABLE child () INHERITS (parent); INSERT INTO parent VALUES (1), (0); INSERT INTO child
			VALUES (1);
		CREATE VIEW own AS SELECT n FROM ONLY parent`,
		"parent",
		"own",
	)
	for sql, want := range map[string]string{
		"select sum(1 / n) from only parent": "ONLY parent",
		"select sum(1 / n) from own":         "ONLY parent",
		"select count(*) from only (openidl_base.parent); select sum(12 / months) from terms": "ONLY parent",
		`create function g() returns bigint language sql set search_path = openidl_base, pg_temp as 'select count(*) from terms';
			select sum(12 / months), g() from terms`: "pg_temp on a search path",
		"select set_config('search_path', 'openidl_base, pg_temp', true); select sum(12 / months) from terms": "pg_temp on a search path",
	} {
		f.expectFailure(t, extract(sql), want)
	}
	f.expect(t, extract("select sum(12 / months) from only terms"), nil, "999")
}

func TestThePatternsFaultIsNotBlamedOnRecords(t *testing.T) {
	t.Parallel()
	f := newBook(t, session.Limits{Excluded: 5})
	f.inBase(t, "CREATE TABLE few (n int); INSERT INTO few VALUES (5), (-5), (0)", "few")
	for sql, want := range map[string]string{
		"select 1 / 0": "fails on no rows as well",
		"select 1 / count(*) from terms where false":                                "fails on no rows as well",
		"select 1 / (count(*) - 1000) from terms":                                   "no single record",
		"select 1 / sum(n) from few":                                                "no single record",
		"select 1 / (count(*) < 2)::int from terms":                                 "no single record",
		"select region::int from terms":                                             "the limit of 5",
		"select 1 / (number / 7) from terms":                                        "the limit of 5",
		"select 1 / (n - n) from few":                                               "fails on every record",
		"select sum(12 / months) from terms tablesample system (100)":               "cannot run on filtered views",
		"select sum(12 / months) from terms; reset all; select count(*) from terms": "No record was excluded",
	} {
		f.expectFailure(t, extract(sql), want)
	}
	if failure := f.expectFailure(t, extract("select 'x'::int from terms"), "22P02"); failure.Hint != "" {
		t.Errorf("a literal was searched for: %v", &failure)
	}
	if outcome := f.expect(t, extract("select sum(0 / (number / 6)) from terms"), nil, "0"); len(outcome.Excluded) != 5 {
		t.Errorf("excluded %v", outcome.Excluded)
	}
	f.expectFailure(t, extract("select 0 / (number / 6) from terms; select repeat('x', 2000000)"), "the limit of 5")

	// Term 8 fails when it is the only one left, and at no other time.
	expectExcluded(t, f.expect(t, extract("select sum(12 / months) + 0 / (sum(number) - 8) from terms"), nil, "999"), noMonths)

	strict := open(t, f.db, session.Limits{Time: time.Minute})
	if failure := strict.expectFailure(t, extract("select 12 / months from terms"), "division by zero"); failure.Hint != "" {
		t.Errorf("searched although no record may be excluded: %v", &failure)
	}

	slow := open(t, f.db, session.Limits{Time: time.Second, Excluded: 100})
	failure := slow.expectFailure(
		t,
		&messages.Pattern{Setup: "select pg_sleep(0.2)", Extract: "select 12 / months from terms"},
		"time limit of 1s",
	)
	if !strings.Contains(failure.Detail, "division by zero") {
		t.Errorf("got %v", &failure)
	}

	f.inBase(t, fmt.Sprintf("REVOKE TEMPORARY ON DATABASE %s FROM PUBLIC, %s",
		localtest.Value[string](t, f.db.AdminURL, "SELECT current_database()::text"), roleOf(t, f.db.PatternURL)))
	f.expectFailure(
		t,
		extract("select 12 / months from terms"),
		"division by zero (SQLSTATE 22012)\nHint: No record was excluded: its tables could not",
	)
}

func TestAViewOverRowSecurityKeepsItsOwnersRows(t *testing.T) {
	t.Parallel()
	f := newBook(t, session.Limits{})
	f.inBase(t, `CREATE TABLE rates AS SELECT generate_series(1, 3) AS n; CREATE VIEW all_rates AS TABLE rates;
		ALTER TABLE rates ENABLE ROW LEVEL SECURITY; CREATE POLICY first ON rates USING (n = 1)`, "rates", "all_rates")
	config := configFor(f.db, session.Limits{})
	config.RowFilters = []string{"rates"}
	f = openWith(t, f.db, config).leavingOut()
	f.expect(
		t,
		extract("select sum(12 / months), (select count(*) from rates), (select count(*) from all_rates) from terms"),
		nil,
		"999|1|3",
	)
}

func TestTheReportWithoutBadRecordsIsThatOfTheRest(t *testing.T) {
	t.Parallel()
	f := open(t, localtest.NewHDS(t), session.Limits{})
	if err := (sample.Book{Seed: 1, Transactions: 20_000}).Load(
		t.Context(),
		localtest.Connect(t, f.db.AdminURL),
		"openidl_base",
	); err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(5, 6))
	var spoiled []string
	var deletions string
	damages := map[string]string{"personal_auto_policy": "months_covered = 0", "personal_auto_claim": "accident_date = NULL"}
	for table, damage := range damages {
		ids := localtest.Value[[]int](t, f.db.AdminURL, fmt.Sprintf(`SELECT array_agg(id ORDER BY id) FROM openidl_base.%s
			WHERE transaction_code IN ('1', '2') AND accounting_date BETWEEN '2023-06-01' AND '2024-06-01'`, table))
		for _, i := range random.Perm(len(ids))[:3] {
			f.inBase(t, fmt.Sprintf("UPDATE %s SET %s WHERE id = %d", table, damage, ids[i]))
			spoiled = append(spoiled, fmt.Sprintf("%s id=%d", table, ids[i]))
			deletions += fmt.Sprintf("DELETE FROM %s WHERE id = %d;", table, ids[i])
		}
	}
	var got recorder
	outcome, err := f.Run(t.Context(), load(t, coveragePattern), coverageArguments, &got)
	if err != nil {
		t.Fatal(err)
	}
	unexpected := func(r findings.ExcludedRecord) bool { return !slices.Contains(spoiled, r.Table+" "+r.Key) }
	if len(outcome.Excluded) != len(spoiled) || slices.ContainsFunc(outcome.Excluded, unexpected) {
		t.Errorf("excluded %v, want %v", outcome.Excluded, spoiled)
	}
	f.inBase(t, deletions)
	expectExcluded(t, f.expect(t, load(t, coveragePattern), coverageArguments, got.rows...))
}
