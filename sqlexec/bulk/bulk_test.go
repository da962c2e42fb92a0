package bulk_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/hds"
)

func TestInsertAgreesWithInsertingOneByOne(t *testing.T) {
	conn := connect(t, `CREATE TABLE kind (code int PRIMARY KEY); INSERT INTO kind VALUES (1), (2);
		CREATE TABLE item (id int PRIMARY KEY, kind int REFERENCES kind, size int CHECK (size < 4))`)
	record := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf("%d,%s,%d", rapid.IntRange(1, 12).Draw(t, "id"), rapid.SampledFrom([]string{"1", "2", "", "3"}).Draw(t, "kind"),
			rapid.IntRange(0, 4).Draw(t, "size"))
	})
	rapid.Check(t, func(t *rapid.T) {
		batches := rapid.SliceOfN(rapid.SliceOfN(record, 0, 10), 1, 2).Draw(t, "batches")
		var want, got string
		inTransaction(t, conn, func() {
			for _, records := range batches {
				var rejected []int
				for line, record := range records {
					if _, err := conn.Exec(context.Background(),
						"SAVEPOINT one; INSERT INTO openidl_base.item VALUES ("+strings.Replace(record, ",,", ",NULL,", 1)+
							")"); err != nil {
						_, err = conn.Exec(context.Background(), "ROLLBACK TO one")
						must(t, err)
						rejected = append(rejected, line)
					}
				}
				want += fmt.Sprintln(len(records)-len(rejected), rejected, text(t, conn, contents))
			}
		})
		inTransaction(t, conn, func() {
			for _, records := range batches {
				result, rejected := write(t, conn, 0,
					bulk.Target{Mode: bulk.Insert, Columns: []string{"id", "kind", "size"}, Key: []string{"id"}}, records)
				got += fmt.Sprintln(result.Applied, rejected, text(t, conn, contents))
			}
		})
		if got != want {
			t.Fatalf("got\n%swant\n%s", got, want)
		}
	})
}

func TestPruningMirrorsTheSourceAndUndoRetracesIt(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id int PRIMARY KEY, size int)`)
	target := bulk.Target{Mode: bulk.Upsert, Columns: []string{"id", "size"}, Key: []string{"id"}, Journal: "datacall.items", Prune: true}
	table, err := bulk.Describe(t.Context(), conn, hds.DefaultSchemas, "item")
	must(t, err)
	rapid.Check(t, func(t *rapid.T) {
		sources := rapid.SliceOfN(rapid.MapOf(rapid.IntRange(1, 6), rapid.SampledFrom([]string{"", "1", "2"})), 1, 3).Draw(t, "sources")
		inTransaction(t, conn, func() {
			var states []string
			for run, source := range sources {
				var records, rows []string
				for id, size := range source {
					records, rows = append(records, fmt.Sprint(id, ",", size)), append(rows, fmt.Sprint("(", id, ",", size, ")"))
				}
				states = append(states, text(t, conn, contents))
				write(t, conn, int64(run+1), target, records)
				slices.Sort(rows)
				if text(t, conn, contents) != strings.Join(rows, " ") {
					t.Fatalf("run %d left %s", run+1, text(t, conn, contents))
				}
			}
			for run, want := range slices.Backward(states) {
				_, err := bulk.Undo(context.Background(), conn, hds.DefaultSchemas, int64(run+1),
					[]bulk.Journaled{{Table: table, Journal: target.Journal}})
				must(t, err)
				if text(t, conn, contents) != want {
					t.Fatalf("undoing run %d left %s, want %s", run+1, text(t, conn, contents), want)
				}
			}
		})
	})
}

func TestUndoTellsApartValuesThatPostgresHashesAlike(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id int PRIMARY KEY, rate float8, share real, fee numeric, total bigint)`)
	target := bulk.Target{
		Mode: bulk.Upsert, Columns: []string{"id", "rate", "share", "fee", "total"}, Key: []string{"id"}, Journal: "datacall.items",
	}
	table, err := bulk.Describe(t.Context(), conn, hds.DefaultSchemas, "item")
	must(t, err)
	for _, change := range []string{"rate = 0", "share = NULL", "fee = 0", "total = 4294967296"} {
		inTransaction(t, conn, func() {
			write(t, conn, 1, target, []string{"1,,0,,1"})
			_, err := conn.Exec(t.Context(), "UPDATE openidl_base.item SET "+change)
			must(t, err)
			_, err = bulk.Undo(t.Context(), conn, hds.DefaultSchemas, 1, []bulk.Journaled{{Table: table, Journal: target.Journal}})
			if !strings.Contains(fmt.Sprint(err), "changed since") {
				t.Errorf("after %s, the undo gave %v", change, err)
			}
		})
	}
}

// The faults come after the first segment has been copied, and only trial can find those of the trigger.
func TestLateFaultsUseFewSavepoints(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id serial PRIMARY KEY, code int UNIQUE, note text);
		CREATE FUNCTION picky() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$;
		CREATE TRIGGER picky AFTER INSERT ON item FOR EACH ROW WHEN (new.code > 9000 AND new.code % 10 = 0) EXECUTE FUNCTION picky()`)
	var records []string
	for code := 1; code <= 10_000; code++ {
		records = append(records, fmt.Sprint(code, ",", strings.Repeat("x", 1000)))
	}
	inTransaction(t, conn, func() {
		result, rejected := write(t, conn, 7, bulk.Target{Mode: bulk.Insert, Columns: []string{"code", "note"}, Journal: "datacall.items"},
			append(records, "5,again"))
		got := fmt.Sprint(result.Applied, len(rejected), rejected[0], rejected[100], " ", text(t, conn,
			`SELECT (count(*), count(DISTINCT item.xmin::text) BETWEEN 2 AND 4) FROM openidl_base.item JOIN datacall.items USING (id)
				WHERE "#run" = 7`))
		if want := "9900 101 9009 10000 (9900,t)"; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestJournalIsRightWhenASequenceIsBehindItsTable(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id serial PRIMARY KEY, note text); INSERT INTO item VALUES (100, 'by hand')`)
	inTransaction(t, conn, func() {
		write(t, conn, 1, bulk.Target{Mode: bulk.Insert, Columns: []string{"note"}, Journal: "datacall.items"}, []string{"a", "b"})
		got := text(t, conn, `SELECT string_agg(note, '' ORDER BY id) FROM openidl_base.item JOIN datacall.items USING (id)`)
		if got != "ab" {
			t.Fatalf("the journal has %q", got)
		}
	})
}

func TestPartitionedTableTakesEveryKindOfChange(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id int PRIMARY KEY, size int) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF item FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF item FOR VALUES FROM (10) TO (20)`)
	target := bulk.Target{Mode: bulk.Upsert, Columns: []string{"id", "size"}, Key: []string{"id"}, Journal: "datacall.items", Prune: true}
	inTransaction(t, conn, func() {
		write(t, conn, 1, target, []string{"1,1", "11,1", "12,1"})
		_, rejected := write(t, conn, 2, target, []string{"11,1", "12,2", "2,2", "99,9"})
		if got := fmt.Sprint(rejected, " ", text(t, conn, contents)); got != "[3] (11,1) (12,2) (2,2)" {
			t.Fatalf("got %s", got)
		}
	})
}

// The sources are large enough for their joins to be steered: the second goes through the index, and the others by hashing.
func TestLargeStagesFindTheirChangesInAnyOrder(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id int PRIMARY KEY, size int)`)
	target := bulk.Target{Mode: bulk.Upsert, Columns: []string{"id", "size"}, Key: []string{"id"}, Journal: "datacall.items"}
	const all = 100_000
	source := func(count, stride, changed int) (records []string) {
		for n := range count {
			records = append(records, fmt.Sprint(n*stride%all, ",", max(0, changed-n)))
		}
		return records
	}
	inTransaction(t, conn, func() {
		write(t, conn, 1, target, source(all, 1, 0))
		for run, records := range [][]string{source(all, 1, 30), source(2100, 7919, 30), source(all, 7919, 30)} {
			_, err := conn.Exec(t.Context(), "SAVEPOINT one")
			must(t, err)
			result, rejected := write(t, conn, int64(run+2), target, append(records, "-1,0", records[100]))
			got := fmt.Sprint(result.Tables[0].Inserted, result.Tables[0].Updated, len(rejected), " ",
				text(t, conn,
					fmt.Sprint(`SELECT (count(*), sum(size)) FROM openidl_base.item JOIN datacall.items USING (id) WHERE "#run" = `,
						run+2)))
			if want := "1 30 1 (31,465)"; got != want {
				t.Fatalf("source %d gave %s, want %s", run, got, want)
			}
			_, err = conn.Exec(t.Context(), "ROLLBACK TO one")
			must(t, err)
		}
	})
}
