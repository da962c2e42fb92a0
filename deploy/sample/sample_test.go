package sample_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/sample"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func plan(t *testing.T, book sample.Book) string {
	t.Helper()
	var out strings.Builder
	must(t, book.WritePlan(&out))
	return out.String()
}

func TestBookHasItsSizeAndFollowsItsSeed(t *testing.T) {
	for _, size := range []int{0, 1, 7, 2000} {
		if got := strings.Count(plan(t, sample.Book{Transactions: size}), "\n"); got != size {
			t.Errorf("a book of %d has %d lines", size, got)
		}
	}
	first := plan(t, sample.Book{Seed: 1, Transactions: 500})
	if plan(t, sample.Book{Seed: 1, Transactions: 500}) != first {
		t.Error("one seed gave two books")
	}
	if plan(t, sample.Book{Seed: 2, Transactions: 500}) == first {
		t.Error("two seeds gave one book")
	}
}

// planNumber reads a plan field in its smallest unit.
func planNumber(t *testing.T, field string) int {
	t.Helper()
	digits, last := field[:len(field)-1], field[len(field)-1]
	if digit := strings.IndexByte("{ABCDEFGHI", last); digit >= 0 {
		field = fmt.Sprint(digits, digit)
	} else if digit := strings.IndexByte("}JKLMNOPQR", last); digit >= 0 {
		field = fmt.Sprint("-", digits, digit)
	}
	number, err := strconv.Atoi(strings.Replace(strings.TrimSpace(field), ".", "", 1))
	must(t, err)
	return number
}

func TestPlanAndCSVHoldTheSameTransactions(t *testing.T) {
	book := sample.Book{Seed: 3, Transactions: 5000}
	var policies, claims bytes.Buffer
	must(t, book.WriteCSV(&policies, &claims))
	nextPolicy, nextClaim := csvRows(t, &policies), csvRows(t, &claims)
	for line := range strings.Lines(plan(t, book)) {
		at := func(start, length int) string { return strings.TrimSpace(line[start-1 : start-1+length]) }
		amount, units := planNumber(t, at(17, 10)), planNumber(t, at(44, 5))
		fields := []any{"202" + at(5, 1) + "-" + at(3, 2) + "-15", at(16, 1), at(28, 1), at(37, 1), at(81, 5), at(151, 17), amount, units}
		const shared = "accounting_date transaction_code coverage_code deductible_code zip_code vin "
		var want string
		if strings.Contains("18", at(16, 1)) {
			fields = append(fields, planNumber(t, at(49, 2)), at(66, 14))
			want = nextPolicy(shared + "premium_amount exposure months_covered policy_identifier")
		} else {
			fields = append(fields, "20"+at(58, 2)+"-"+at(56, 2)+"-01", at(66, 12), at(78, 2))
			want = nextClaim(shared + "loss_amount claim_count accident_date occurrence_identifier claim_identifier")
		}
		if got := fmt.Sprintln(fields...); got != want {
			t.Fatalf("the plan has\n%sand the CSV\n%s", got, want)
		}
	}
}

// csvRows returns a function that prints the named columns of the next row,
// with amounts in cents.
func csvRows(t *testing.T, r io.Reader) func(names string) string {
	rows, err := csv.NewReader(r).ReadAll()
	must(t, err)
	column := map[string]int{}
	for i, name := range rows[0] {
		column[name] = i
	}
	return func(names string) string {
		rows = rows[1:]
		var fields []any
		for name := range strings.FieldsSeq(names) {
			if value := rows[0][column[name]]; strings.HasSuffix(name, "_amount") {
				fields = append(fields, planNumber(t, value))
			} else {
				fields = append(fields, value)
			}
		}
		return fmt.Sprintln(fields...)
	}
}

func TestWideShape(t *testing.T) {
	const count = 2000
	var out bytes.Buffer
	must(t, sample.Wide{Rows: count}.WriteCSV(&out))
	perRow := out.Len() / count
	rows, err := csv.NewReader(&out).ReadAll()
	must(t, err)
	if len(rows) != count+1 || len(rows[0]) != 16 || perRow < 105 || perRow > 135 {
		t.Errorf("%d lines of %d columns and %d bytes", len(rows), len(rows[0]), perRow)
	}
}
