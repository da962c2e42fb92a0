package sqlexec

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/session"
)

func TestEveryPatternFormRuns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	f.expect(t, load(t, "premium-by-state.sql"), messages.Arguments{"state": "CT"}, "CT|1800.50")
	outcome := f.expect(t, load(t, "two-sets.yaml"), messages.Arguments{"from": "2020-01-01"}, "CT|2|1800.50", "500")
	if !slices.Equal(outcome.Tables, []string{"personal_auto_claim", "personal_auto_policy"}) ||
		outcome.HDSVersion != hds.Version || outcome.SnapshotAt.IsZero() || strings.Count(outcome.Snapshot, ":") != 2 {
		t.Errorf("got %+v", outcome)
	}
	// '01-7-2020' is January 7, which leaves out the record of March.
	terms := []string{"acme-1|ann@org.example|CT|600", "acme-1|ann@org.example|NY|240"}
	f.expect(t, load(t, "openidl-plain.json"), nil, terms...)
	f.expect(t, load(t, "openidl-base64.json"), nil, terms...)
	f.expect(t, load(t, "openidl-map-only.json"), nil, append([]string{"2"}, terms...)...)
}

func TestValuesArriveAsPostgresWroteThem(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	localtest.Exec(t, db.PatternURL, `ALTER ROLE current_user SET DateStyle = German; ALTER ROLE current_user SET TimeZone = 'Asia/Tokyo';
		ALTER ROLE current_user SET client_encoding = LATIN1; ALTER ROLE current_user SET extra_float_digits = -3`)
	open(t, db, session.Limits{}).expect(t,
		extract(`select 1.10, 0.1::float8 + 0.2, '', null, 'é😀', date '01-7-2020', timestamptz '2020-01-01 00:00+02', '\x00'::bytea`), nil,
		`1.10|0.30000000000000004||∅|é😀|2020-01-07|2019-12-31 22:00:00+00|\x00`)
}

func TestEmptyResultsHaveTheirColumns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	p := extract(`create type mood as enum ('fine');
		select 1::numeric(5,2) as a, null::mood as "B b", array[1] as a where false;
		select where false`)
	want := [][]messages.Column{{{Name: "a", Type: "numeric(5,2)"}, {Name: "B b", Type: "mood"}, {Name: "a", Type: "integer[]"}}, {}}
	for range 2 {
		var got recorder
		if _, err := f.Run(t.Context(), p, nil, &got); err != nil || !reflect.DeepEqual(got.columns, want) {
			t.Errorf("got %v, %v", got.columns, err)
		}
	}
}

func TestAValueStaysOneLiteral(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	pieces := []string{
		"'",
		`\`,
		`\'`,
		"''",
		"$$",
		";",
		"--",
		"/*",
		"\n",
		"\r",
		" or true",
		"é",
		"😀",
		"縗",
		"@org",
		":'v'",
		`\u0041`,
		"%s",
		"0",
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var value strings.Builder
		for range random.IntN(8) {
			value.WriteString(pieces[random.IntN(len(pieces))])
		}
		f.expect(t, extract("select :'v', text :'v' = :'v'::text"), messages.Arguments{"v": value.String()}, value.String()+"|t")
	}
	typed := extract("select timestamp :'at', :'at'::timestamptz, date :'none', make_date(:'n', 1, 1) limit :'n'")
	typed.Params = map[string]messages.Param{
		"at": {Type: messages.ParamTimestamp}, "none": {Type: messages.ParamDate, Optional: true}, "n": {Type: messages.ParamInteger},
	}
	f.expect(
		t,
		typed,
		messages.Arguments{"at": "2020-01-01T00:00:00+02:00", "n": "2000"},
		"2019-12-31 22:00:00|2019-12-31 22:00:00+00|∅|2000-01-01",
	)
}

func TestErrorsNameThePlace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	f.expectFailure(t, &messages.Pattern{Setup: "select 1;\n\nselect 'éééééééééé',\nnope,\n1", Extract: "select 1"},
		`setup, statement 2, line 4: column "nope" does not exist (SQLSTATE 42703)`)
	f.expectFailure(t, extract("select 1;\ncommit"), "extract, statement 2, line 2: COMMIT is not allowed")
	f.expectFailure(t, extract("select :'state'"), `parameter "state" is required`)
	f.expectFailure(t, extract("select $1::int"), "extract, statement 1")
	f.expectFailure(t, extract("create table t ()"), "no query that returns rows")
	f.expectFailure(t, &messages.Pattern{Extract: "select 1 as n", Results: []messages.ResultSpec{{Count: "m"}}}, `names the column "m"`)
	f.expectFailure(t, &messages.Pattern{Extract: "select 1", Results: make([]messages.ResultSpec, 2)}, "describes 2 result sets")
	f.expectFailure(t, extract("select * from personal_auto_policy"), "withheld: id, policy_identifier, vin")
}

func TestHDSVersion(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	_, err := f.Run(t.Context(), &messages.Pattern{Extract: "select 1/0", Requires: messages.Requirements{HDS: "^99.0"}}, nil, &recorder{})
	if mismatch, ok := errors.AsType[*findings.VersionError](
		err,
	); !ok || *mismatch != (findings.VersionError{Required: "^99.0", Actual: hds.Version}) ||
		fault.Classify(err) != fault.Permanent {
		t.Errorf("got %v", err)
	}
}

func TestTablesRead(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	localtest.Exec(t, f.db.AdminURL, `SET search_path = openidl_base;
		CREATE VIEW states AS SELECT state FROM personal_auto_policy;
		CREATE TABLE parts (n int PRIMARY KEY) PARTITION BY RANGE (n);
		CREATE TABLE parts_all PARTITION OF parts DEFAULT`)
	f.expose(t, "states", "parts")
	for sql, want := range map[string][]string{
		"select 1":                    {},
		"select count(*) from states": {"personal_auto_policy", "states"},
		"select count(*) from parts":  {"parts"},
		"select query_to_xml('select state from personal_' || 'auto_claim', true, true, '')": {"personal_auto_claim"},
		`do $$ declare n int; begin
			execute 'select count(*) from personal_' || 'auto_claim' into n; raise 'drop the lock';
		 exception when others then null; end $$; select 1`: {"personal_auto_claim"},
		`create function pg_lock_status() returns table (pid int, relation oid, mode text) language sql as 'select 1, 1::oid, null';
		 create table pg_class (oid oid, relkind "char");
		 set search_path = openidl_ep, openidl_base, pg_catalog;
		 select count(*) from personal_auto_policy`: {"personal_auto_policy"},
		`do $$ begin perform from personal_auto_claim where ctid = '(0,1)'; raise 'drop the lock';
		 exception when others then null; end $$; select 1`: {"personal_auto_claim"},
		"create table u (); table u; drop table u; create table t (); select from t": {},
	} {
		if outcome, err := f.Run(t.Context(), extract(sql), nil, &recorder{}); err != nil || !reflect.DeepEqual(outcome.Tables, want) {
			t.Errorf("%s\ngot %+v, %v", sql, outcome, err)
		}
	}
}

func TestScratchTablesAreUnloggedAndAnalyzed(t *testing.T) {
	t.Parallel()
	newFixture(t, session.Limits{}).expect(t, &messages.Pattern{
		Setup: `create table big as select generate_series(1, 5000) n; select 1 as n into small;
			create table "Later" (n int); insert into "Later" table big`,
		Extract: "select relname, relpersistence, reltuples from pg_class where relnamespace = 'openidl_ep'::regnamespace order by 1",
	}, nil, "Later|u|5000", "big|u|5000", "small|u|-1")
}

func TestResultLimits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{Rows: 3, Bytes: 10, Sets: 2})
	f.expect(t, extract("values ('1234'), ('5678'); values ('90')"), nil, "1234", "5678", "90")
	f.expectFailure(
		t,
		extract("values (1), (2); select generate_series(1, 1e12)"),
		"statement 2, line 1: the result passed the limit of 3 rows",
	)
	f.expectFailure(t, extract("select '12345678901'"), "limit of 10 B")
	f.expectFailure(t, extract("select 1; select 2; select 3"), "limit of 2 result sets")
	f.expectFailure(t, extract("select repeat('x', 2000000)"), "limit of 0 excluded records")
	f.expectNoTransactions(t)
}

func TestHugeMessagesTakeLittleMemory(t *testing.T) {
	f := newFixture(t, session.Limits{})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	outcome := f.expect(t, extract(`set client_min_messages = notice;
		do $$ begin raise notice '%', repeat('x', 30000000); end $$;
		select repeat('x', n) from unnest(array[1, 100000000, 2]) as n`), nil, "x", "xx")
	failure := f.expectFailure(t, extract(`do $$ begin raise '%', repeat('é', 2000000); end $$`), "ééé")
	runtime.ReadMemStats(&after)
	if want := []findings.ExcludedRecord{
		{Table: "result set 1", Key: "row 2", Error: messages.ErrRowTooLarge.Error()},
	}; !reflect.DeepEqual(
		outcome.Excluded,
		want,
	) {
		t.Errorf("excluded %v", outcome.Excluded)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 16<<20 || len(failure.Error()) > 5000 || failure.SQLState != "P0001" {
		t.Errorf("allocated %d bytes, error of %d bytes with code %s", allocated, len(failure.Error()), failure.SQLState)
	}
}

type discardedPages struct{}

func (discardedPages) Put(int, []byte) error { return nil }
func (discardedPages) Clear() error          { return nil }

func TestARowTooLargeForAPageIsExcluded(t *testing.T) {
	t.Parallel()
	pager := messages.NewPager(nil, discardedPages{})
	outcome, err := newFixture(
		t,
		session.Limits{},
	).Run(t.Context(), extract(`values ('a'), (repeat('"', 600000)), (repeat('b', 600000))`), nil, pager)
	sets, finishErr := pager.Finish()
	if err != nil || finishErr != nil || len(outcome.Excluded) != 1 || sets[0].Rows != 2 {
		t.Errorf("got %+v, %+v, %v, %v", outcome, sets, err, finishErr)
	}
}

func TestASinkErrorIsNotThePatterns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	full := errors.New("the disk is full")
	_, err := f.Run(t.Context(), extract("select generate_series(1, 1e12)"), nil, &recorder{onRow: func() error { return full }})
	if _, blamed := errors.AsType[*findings.PatternError](err); blamed || !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	f.expectNoTransactions(t)
}

func TestConcurrentRunsShareScratchNames(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	var runs sync.WaitGroup
	for i := range 16 {
		runs.Go(func() {
			var got recorder
			_, err := f.Run(t.Context(), extract(fmt.Sprintf("create table t as select %d; table t", i)), nil, &got)
			if err != nil || got.String() != fmt.Sprint(i) {
				t.Errorf("run %d: got %v, %v", i, got.rows, err)
			}
		})
	}
	runs.Wait()
}

type discardedRows struct{ recorder }

func (*discardedRows) Row([][]byte) error { return nil }

func TestRowsCostNoAllocation(t *testing.T) {
	f := newFixture(t, session.Limits{})
	allocations := testing.AllocsPerRun(1, func() {
		if _, err := f.Run(t.Context(), extract("select n, 'x' from generate_series(1, 100000) n"), nil, &discardedRows{}); err != nil {
			t.Error(err)
		}
	})
	if allocations > 2000 {
		t.Errorf("%v allocations for 100,000 rows", allocations)
	}
}

func BenchmarkRun(b *testing.B) {
	f := newFixture(b, session.Limits{})
	for name, sql := range map[string]string{
		"constant":     "select 1",
		"table":        "select state, sum(premium_amount) from personal_auto_policy group by 1",
		"million-rows": "select generate_series(1, 1000000), 'some text', date '2020-01-01', 1.50",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := f.Run(b.Context(), extract(sql), nil, &discardedRows{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
