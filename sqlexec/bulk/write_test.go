package bulk_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/bulk"
)

func TestModesTreatKnownAndNewKeys(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id int PRIMARY KEY, name text); INSERT INTO item VALUES (1, 'same'), (2, 'old'), (3, NULL)`)
	for mode, want := range map[bulk.Mode]string{
		bulk.Insert: "1 0 [0 1 2] (1,same) (2,old) (3,) (4,new)",
		bulk.Update: "2 1 [3] (1,same) (2,new) (3,new)",
		bulk.Upsert: "3 1 [] (1,same) (2,new) (3,new) (4,new)",
		bulk.Agree:  "2 1 [1] (1,same) (2,old) (3,new) (4,new)",
	} {
		inTransaction(t, conn, func() {
			target := bulk.Target{Mode: mode, Columns: []string{"id", "name"}, Key: []string{"id"}}
			result, rejected := write(t, conn, 0, target, []string{"1,same", "2,new", "3,new", "4,new"})
			equal(t, fmt.Sprint(result.Applied, result.Unchanged, rejected, " ", text(t, conn, contents)), want)
		})
	}
}

func TestRowsOfARecordGoInTogetherOrNotAtAll(t *testing.T) {
	conn := connect(t,
		`CREATE TABLE item (id int PRIMARY KEY); CREATE TABLE part (item int REFERENCES item, n int PRIMARY KEY CHECK (n > 0))`)
	inTransaction(t, conn, func() {
		plan := planOf(
			bulk.Target{Table: describe(t, conn, "part"), Mode: bulk.Upsert, Columns: []string{"item", "n"}, Key: []string{"n"}},
			bulk.Target{Table: describe(t, conn, "item"), Mode: bulk.Upsert, Columns: []string{"id"}, Key: []string{"id"}, Shared: true})
		result, rejects := writePlan(t, conn, plan, "1,1;1", "1,2;1", "2,0;2", "9,3;3")
		equal(t, reasonsOf(rejects), "2 n fails the check part_n_check\n3 item is not in item")
		equal(t, fmt.Sprint(result.Applied, result.Tables[0].Inserted, " ", text(t, conn, contents)), "2 2 (1)")
	})
}

func TestHierarchyTakesParentsInAnyOrderAndNoCircle(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id int PRIMARY KEY, parent int)`)
	inTransaction(t, conn, func() {
		target := bulk.Target{Table: describe(t, conn, "item"), Mode: bulk.Upsert, Columns: []string{"id", "parent"}, Key: []string{"id"}}
		target.Parent = "parent"
		_, rejects := writePlan(t, conn, planOf(target), "2,1", "1,", "3,9", "4,3", "5,6", "6,5")
		equal(t, reasonsOf(rejects), "2 parent is not in item\n3 parent is a record that was rejected\n"+
			"4 parent leads round in a circle\n5 parent leads round in a circle")
	})
}

func TestLookupKeepsOnlyTheValuesOfRecordsThatWentIn(t *testing.T) {
	conn := connect(t, `CREATE TABLE place (id serial PRIMARY KEY, street text UNIQUE); INSERT INTO place (street) VALUES ('Elm');
		CREATE TABLE item (id int CHECK (id > 0), place int REFERENCES place)`)
	inTransaction(t, conn, func() {
		lookup := bulk.Lookup{Column: "place", Table: describe(t, conn, "place"), ID: "id", Columns: []string{"street"}}
		target := bulk.Target{Mode: bulk.Insert, Columns: []string{"id"}, Lookups: []bulk.Lookup{lookup}}
		result, rejected := write(t, conn, 0, target, []string{"1,Oak", "2,Elm", "0,Ash", "3,Oak", "4,"})
		equal(t, fmt.Sprint(rejected, result.Tables[1].Inserted), "[2] 1")
		equal(t, text(t, conn, `SELECT string_agg(concat(item.id, street), ' ' ORDER BY item.id)
			FROM openidl_base.item FULL JOIN openidl_base.place ON place.id = item.place`), "1Oak 2Elm 3Oak 4")
	})
}

func TestReplacementReportsWhatItSparesAndVacates(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (company text, state text, day date)`)
	inTransaction(t, conn, func() {
		plan := planOf(bulk.Target{
			Table: describe(t, conn, "item"), Mode: bulk.Insert, Columns: []string{"company", "state", "day"}, Journal: "datacall.items",
		})
		plan.Period = &bulk.Period{Column: "day", Unit: "month", By: []string{"company"}, Within: []string{"state"}}
		plan.MonthColumn = "day"
		result, _ := writePlan(t, conn, plan, "a,ND,2025-02-15", "a,ND,2025-01-15", "a,OH,2025-01-15", "b,ND,2025-01-15")
		equal(t, fmt.Sprint(len(result.Months), result.Months[0].Format(time.DateOnly)), "22025-01-01")

		plan.Run = 2
		result, _ = writePlan(t, conn, plan, "b,ND,2025-01-20", "b,SD,2025-01-20")
		equal(t, fmt.Sprint(result.Tables[0].Overlaps), "[(b,ND) 2025-01]")

		plan.Run = 3
		january := time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
		plan.Period.Replace = &bulk.Span{From: january, To: january.AddDate(0, 3, 0)}
		result, _ = writePlan(t, conn, plan, "a,ND,2025-01-16")
		equal(t, fmt.Sprint(result.Tables[0].Deleted, result.Spared, result.VacatedPeriods), "2 [(a,OH)] [2025-02]")
	})
}

func TestDiscardedWriteCanBeReplayedFromItsBlocks(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id int PRIMARY KEY, name text); INSERT INTO item VALUES (1, 'old')`)
	ctx := t.Context()
	inTransaction(t, conn, func() {
		plan := planOf(bulk.Target{
			Table: describe(t, conn, "item"), Mode: bulk.Upsert, Columns: []string{"id", "name"}, Key: []string{"id"},
		})
		first, err := bulk.Write(ctx, conn, plan, sourceOf("1,new", "2,added"))
		must(t, err)
		defer first.Close()
		preview, err := first.Preview(ctx, 10)
		must(t, err)
		equal(t, fmt.Sprint(preview[0].Action, " ", preview[1].Action, " ", *preview[1].Fields[0].Before), "insert update old")
		previewed, err := first.Fingerprint(ctx)
		must(t, err)
		must(t, first.Discard(ctx))
		equal(t, text(t, conn, contents), "(1,old)")

		replay := func() string {
			second, err := bulk.Write(ctx, conn, plan, func(_ context.Context, in *bulk.Input) error {
				for block, err := range first.Blocks() {
					if err := errors.Join(err, in.Replay(block)); err != nil {
						return err
					}
				}
				return nil
			})
			must(t, err)
			defer second.Close()
			fingerprint, err := second.Fingerprint(ctx)
			must(t, errors.Join(err, second.Keep(ctx)))
			return fmt.Sprint(fingerprint == previewed, " ", text(t, conn, contents))
		}
		equal(t, replay(), "true (1,new) (2,added)")
		equal(t, replay(), "false (1,new) (2,added)")
	})
}

func TestSourceThatFailsOrPanicsFailsTheWrite(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id int)`)
	for want, source := range map[string]bulk.Source{
		"cut off":     func(context.Context, *bulk.Input) error { return errors.New("cut off") },
		"panic: oops": func(context.Context, *bulk.Input) error { panic("oops") },
	} {
		inTransaction(t, conn, func() {
			plan := planOf(bulk.Target{Table: describe(t, conn, "item"), Mode: bulk.Insert, Columns: []string{"id"}})
			_, err := bulk.Write(t.Context(), conn, plan, source)
			first, _, _ := strings.Cut(fmt.Sprint(err), "\n")
			equal(t, first, want)
		})
	}
}

// Before Postgres 18, a constraint that is not there stands in for one that is not enforced.
func TestRowsThatPostgresAcceptsAreNotRejected(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	tables := `SET search_path = openidl_base; CREATE TABLE cover (id int4range, during daterange);
		INSERT INTO cover VALUES ('[1,2)', '[2025-01-01,2025-07-01)'), ('[1,2)', '[2025-07-01,2026-01-01)');
		CREATE TABLE kind (code int PRIMARY KEY); CREATE TABLE item (size int, id int4range, during daterange);`
	want := "[]"
	if localtest.Value[int](t, db.AdminURL, `SELECT current_setting('server_version_num')::int`) >= 180000 {
		tables += `ALTER TABLE cover ADD PRIMARY KEY (id, during WITHOUT OVERLAPS);
			ALTER TABLE item ADD CHECK (size > 0) NOT ENFORCED, ADD FOREIGN KEY (size) REFERENCES kind NOT ENFORCED,
				ADD FOREIGN KEY (id, PERIOD during) REFERENCES cover (id, PERIOD during)`
		want = "[1]"
	}
	localtest.Exec(t, db.AdminURL, tables)
	conn := localtest.Connect(t, db.WorkerURL)
	inTransaction(t, conn, func() {
		plan := planOf(bulk.Target{Table: describe(t, conn, "item"), Mode: bulk.Insert, Columns: []string{"size", "id", "during"}})
		pending, err := bulk.Write(t.Context(), conn, plan, func(_ context.Context, in *bulk.Input) error {
			for line, during := range []string{"[2025-06-01,2025-08-01)", "[2025-12-01,2026-02-01)"} {
				in.Row(0, [][]byte{[]byte("-1"), []byte("[1,2)"), []byte(during)})
				if err := in.Accept(line, nil); err != nil {
					return err
				}
			}
			return nil
		})
		must(t, err)
		defer pending.Close()
		var rejected []int
		must(t, pending.Rejects(t.Context(), func(reject bulk.Reject) error {
			rejected = append(rejected, reject.Line)
			return nil
		}))
		equal(t, fmt.Sprint(rejected), want)
	})
}
