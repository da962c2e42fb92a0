package sqlexec

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/session"
)

// faultyPatterns each fail on some records of a damagedBook: by the pattern's mistake, the record's, or both.
var faultyPatterns = []string{
	"SELECT count(*), sum(loss_amount::numeric(6,2)) FROM personal_auto_claim",
	"SELECT state, round(sum(loss_amount / claim_count), 2) FROM personal_auto_claim GROUP BY 1 ORDER BY 1",
	"SELECT round(sum(ln(loss_amount)), 6) FROM personal_auto_claim; SELECT sum(loss_amount) FROM personal_auto_claim",
	"SELECT sum(zip_code::integer) FROM personal_auto_claim",
	"SELECT sum(coalesce(loss_amount, missing_value('its amount'))) FROM personal_auto_claim",
	"SELECT sum(fee::numeric) FROM fees",
	"SELECT sum(fee::numeric(4,2)) FROM fees",
	"CREATE TEMP TABLE t AS SELECT fee::numeric AS fee FROM fees; SELECT sum(100 / fee), (SELECT count(*) FROM personal_auto_claim) FROM t",
}

// damagedBook fills two tables, and returns the records that are at fault, as "table id=N".
func damagedBook(t *testing.T, f fixture, random *rand.Rand) (atFault []string) {
	type variety struct {
		values  string
		atFault bool
	}
	fill := func(table, columns, sound string, unusual []variety) {
		var rows []string
		for id := 1; id <= 60; id++ {
			chosen := variety{values: fmt.Sprintf(sound, 1+random.IntN(99))}
			if random.IntN(20) == 0 {
				chosen = unusual[random.IntN(len(unusual))]
			}
			if chosen.atFault {
				atFault = append(atFault, fmt.Sprintf("%s id=%d", table, id))
			}
			rows = append(rows, fmt.Sprintf("(%d, %s)", id, chosen.values))
		}
		const sql = "DELETE FROM %s; INSERT INTO %[1]s (id, %s) OVERRIDING SYSTEM VALUE VALUES %s"
		f.inBase(t, fmt.Sprintf(sql, table, columns, strings.Join(rows, ", ")))
	}
	fill("personal_auto_claim", "state, zip_code, transaction_code, loss_amount, claim_count", "'ND', '58501', '2', %d, 1", []variety{
		{"'ND', '58501', '2', 25000, 1", false},
		{"'OH', '43201', '2', -40, 0", false},
		{"'ND', '5850I', '2', 7, 1", false},
		{"'nd', '5850I', '2', 31000, 0", true},
		{"'ND', '58501', '3', -5, 1", true},
		{"'ND', '58501', '2', NULL, 1", true},
	})
	fill("fees", "fee", "'%d'", []variety{{"'0'", false}, {"'1500'", false}, {"'1O'", true}})
	return atFault
}

// directlyWithout runs a pattern's SQL as the administrator, on all records but those named.
func directlyWithout(t *testing.T, f fixture, sql string, named []findings.ExcludedRecord) (rows []string) {
	script := "BEGIN; SET LOCAL search_path = openidl_ep, openidl_base;"
	for _, record := range named {
		script += fmt.Sprintf("DELETE FROM %s WHERE %s;", record.Table, record.Key)
	}
	conn := localtest.Connect(t, f.db.AdminURL).PgConn()
	defer conn.Close(t.Context())
	results, err := conn.Exec(t.Context(), script+sql+"; ROLLBACK").ReadAll()
	if err != nil {
		t.Fatalf("%s\nwithout %v: %v", sql, named, err)
	}
	var direct recorder
	for _, result := range results {
		for _, row := range result.Rows {
			_ = direct.Row(row) // It cannot fail.
		}
	}
	return direct.rows
}

func TestAResultIsTheDirectQueryLessExactlyTheRecordsThatItNames(t *testing.T) {
	t.Parallel()
	f := open(t, localtest.NewHDS(t), session.Limits{})
	f.inBase(t, "CREATE TABLE fees (id integer PRIMARY KEY, fee text)")
	f.expose(t, "fees")
	var automatic, byAPerson int
	for seed := range uint64(5) {
		atFault := damagedBook(t, f, rand.New(rand.NewPCG(seed, 13)))
		for _, sql := range faultyPatterns {
			var got recorder
			var shown []messages.Digest
			outcome, err := f.Run(t.Context(), extract(sql), nil, &got)
			if failure, failed := errors.AsType[*findings.PatternError](err); failed && failure.CanLeaveOut {
				for _, record := range failure.Records {
					shown = append(shown, record.Digest)
				}
				got = recorder{}
				outcome, err = f.RunWith(t.Context(), extract(sql), nil, RunOptions{LeaveOut: findings.LeaveOut{Records: shown}}, &got)
				byAPerson++
			}
			if err != nil {
				t.Fatalf("seed %d: %s\n%v", seed, sql, err)
			}
			for _, record := range outcome.Excluded {
				if !slices.Contains(shown, record.Digest) && !slices.Contains(atFault, record.Table+" "+record.Key) {
					t.Errorf("seed %d: %s\nleft out %s %s, which is valid", seed, sql, record.Table, record.Key)
				}
			}
			if shown == nil && len(outcome.Excluded) > 0 {
				automatic++
			}
			if want := directlyWithout(t, f, sql, outcome.Excluded); !slices.Equal(got.rows, want) {
				t.Errorf("seed %d: %s\n got %v\nwant %v", seed, sql, got.rows, want)
			}
		}
	}
	if automatic == 0 || byAPerson == 0 {
		t.Errorf("records were left out automatically in %d runs, and by a person in %d", automatic, byAPerson)
	}
}
