package bulk_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/edits"
)

func rejecting(check string) edits.Edit {
	return edits.Edit{ID: "r", Wording: "Wrong", Check: check, Severity: edits.Reject}
}

func warning(check string) edits.Edit {
	return edits.Edit{ID: "w", Wording: "Odd", Check: check, Severity: edits.Warn}
}

// edited is a plan for the table item, as if it had these edits.
func edited(t failer, conn *pgx.Conn, target bulk.Target, all ...edits.Edit) bulk.Plan {
	target.Table = describe(t, conn, "item")
	target.Table.Edits = all
	return planOf(target)
}

func TestEditsAgreeWithCheckingEachRow(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id int PRIMARY KEY, code text, amount numeric(4,2), absent int)`)
	checks := rapid.SampledFrom([]string{
		"amount > 0", "amount <> 0 OR code = 'a'", "amount + 1 > 0", "1 - amount > 0", "NOT (amount < 0 AND id > 0)", "amount > 0.25",
		"amount BETWEEN 0 AND 1", `code IN ('a', 'q"\')`, "code IS NOT NULL", "absent IS NULL AND id % 2 = 0",
	})
	codes := rapid.SampledFrom([]string{"a", "b", `q"\`, "NULL", ""})
	amounts := rapid.SampledFrom([]string{"-2.00", "-0.50", "0.00", "0.10", "1.50", ""})
	rapid.Check(t, func(t *rapid.T) {
		reject, warn := checks.Draw(t, "reject"), checks.Draw(t, "warn")
		var records []string
		for id := range rapid.IntRange(1, 8).Draw(t, "records") {
			records = append(records, fmt.Sprint(id, ",", codes.Draw(t, "code"), ",", amounts.Draw(t, "amount")))
		}
		target := bulk.Target{Mode: bulk.Insert, Columns: []string{"id", "code", "amount"}, Key: []string{"id"}}
		var want string
		inTransaction(t, conn, func() {
			write(t, conn, 0, target, records)
			want = text(t, conn, fmt.Sprintf(`SELECT concat('[', string_agg(id::text, ' ' ORDER BY id) FILTER (WHERE (%s) IS FALSE), '] ',
				count(*) FILTER (WHERE (%[1]s) IS NOT FALSE AND (%[2]s) IS FALSE)) FROM openidl_base.item`, reject, warn))
		})
		inTransaction(t, conn, func() {
			plan := edited(t, conn, target, rejecting(reject), warning(warn))
			plan.Preview = rapid.Bool().Draw(t, "staged")
			result, rejects := writePlan(t, conn, plan, records...)
			equal(t, fmt.Sprint(linesOf(rejects), result.Warned), want)
			equal(t, text(t, conn, `SELECT count(*) FROM openidl_base.item`), fmt.Sprint(len(records)-len(rejects)))
		})
	})
}

func TestEditsFindLateRecordsOfALargeCopy(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (code text, note text)`)
	records := slices.Repeat([]string{"good," + strings.Repeat("x", 2000)}, 6000)
	records[3], records[5500] = "odd,", "bad,"
	records[5999] = "odd,"
	inTransaction(t, conn, func() {
		target := bulk.Target{Mode: bulk.Insert, Columns: []string{"code", "note"}, Journal: "datacall.items"}
		result, rejects := writePlan(t, conn, edited(t, conn, target, rejecting("code <> 'bad'"), warning("code <> 'odd'")), records...)
		equal(t, fmt.Sprint(result.Applied, linesOf(rejects), result.Warnings), "5999 [5500] [{3  item w} {5999  item w}]")
		equal(t, text(t, conn, `SELECT count(*) FROM datacall.items`), "5999")
	})
}

func TestWarnedRecordKeepsItsPlaceAndIsListedOnceUnlessItIsRejected(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id serial, code text UNIQUE, size int CHECK (size < 9))`)
	target := bulk.Target{Mode: bulk.Insert, Columns: []string{"code", "size"}, Key: []string{"code"}}
	inTransaction(t, conn, func() {
		result, _ := writePlan(t, conn, edited(t, conn, target, warning("size > 0")), `a\,0`, "b,1")
		equal(t, fmt.Sprint(result.Warnings, text(t, conn, contents)), `[{0 a\ item w}](1,"a\\",0) (2,b,1)`)

		plan := edited(t, conn, target, warning("size % 3 > 0"), rejecting("code <> 'bad'"), warning("code <> 'e'"))
		result, rejects := writePlan(t, conn, plan, "c,9", "bad,3", "e,3")
		equal(t, fmt.Sprint(linesOf(rejects), result.Warned, result.Warnings), "[0 1] 1 [{2 e item w} {2 e item w}]")
	})
}

func TestEditsSeeTheRowAsItWouldBeStored(t *testing.T) {
	conn := connect(t,
		`CREATE TABLE item (id int PRIMARY KEY, low int, high int DEFAULT 5, span int GENERATED ALWAYS AS (high - low) STORED);
		INSERT INTO item VALUES (1, 0, 100)`)
	upsert := bulk.Target{Mode: bulk.Upsert, Columns: []string{"id", "low"}, Key: []string{"id"}}
	for check, want := range map[string]string{
		"low < high":               "Wrong (edit r)",
		"span > 0":                 "Wrong (edit r)",
		"1 / (id - 2) IS NOT NULL": "Wrong (edit r): it cannot be checked: division by zero",
	} {
		inTransaction(t, conn, func() {
			_, rejects := writePlan(t, conn, edited(t, conn, upsert, rejecting(check)), "1,50", "2,50", "3,4")
			equal(t, fmt.Sprint(linesOf(rejects), rejects[0].Reason), "[1]"+want)
		})
	}
}

func TestEditsJudgeWhatATriggerLeaves(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id int PRIMARY KEY, code text);
		CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.code = upper(new.code); RETURN new; END';
		CREATE TRIGGER tidy BEFORE INSERT OR UPDATE ON item FOR EACH ROW EXECUTE FUNCTION tidy(); INSERT INTO item VALUES (1, 'ND')`)
	for _, journal := range []bulk.Journal{"", "datacall.items"} {
		inTransaction(t, conn, func() {
			upsert := bulk.Target{
				Mode: bulk.Upsert, Columns: []string{"id", "code"}, Key: []string{"id"}, Journal: journal, Adopt: journal != "",
			}
			_, rejects := writePlan(t, conn, edited(t, conn, upsert, rejecting("code = 'ND'")), "1,xx", "2,nd", "3,yy")
			equal(t, fmt.Sprint(linesOf(rejects), text(t, conn, contents)), "[0 2](1,ND) (2,ND)")
		})
	}
}

func TestEditOfAPartitionHoldsForItsRows(t *testing.T) {
	conn := connect(t, `CREATE TABLE item (id int, size int) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF item FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF item DEFAULT`)
	_, err := conn.Exec(context.Background(), `CREATE TABLE datacall.edit_tables AS
		SELECT '{"table": "low", "edits": [{"id": "size", "check": "size > 0", "severity": "reject"}]}'::jsonb AS definition`)
	must(t, err)
	inTransaction(t, conn, func() {
		_, rejected := write(t, conn, 0, bulk.Target{Mode: bulk.Insert, Columns: []string{"id", "size"}}, []string{"1,1", "2,0", "20,0"})
		equal(t, fmt.Sprint(rejected), "[1]")
	})
}
