package sample_test

import (
	"bytes"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/deploy/sample"
)

func TestMain(m *testing.M) { localtest.Main(m) }

func TestLoadedBookIsSensible(t *testing.T) {
	const transactions = 20_000
	db := localtest.NewHDS(t)
	conn := localtest.Connect(t, db.WorkerURL)
	must(t, sample.Book{Seed: 1, Transactions: transactions}.Load(t.Context(), conn, "openidl_base"))

	var count, reportingCodes, reserves int
	var lossRatio float64
	var lastBooking string
	must(t, localtest.Connect(t, db.AdminURL).QueryRow(t.Context(), `
		SELECT p.count + c.count, codes, reserves, incurred / earned, last::text
		FROM (SELECT count(*), count(DISTINCT openidl_ep.reporting_code(coverage_code, deductible_code)) AS codes,
		             max(accounting_date) AS last,
		             sum(openidl_ep.earned_premium(transaction_code, premium_amount, months_covered,
		                 accounting_date, accounting_term_expiration, '2023-01-01', '2025-01-01')) AS earned
		      FROM openidl_base.personal_auto_policy) AS p,
		     (SELECT count(*), count(*) FILTER (WHERE transaction_code = '3' AND accounting_date = '2025-12-15') AS reserves,
		             sum(openidl_ep.incurred_loss(transaction_code, loss_amount, accident_date, accounting_date,
		                 '2023-01-01', '2025-01-01', '2025-12-31')) AS incurred
		      FROM openidl_base.personal_auto_claim) AS c`).Scan(&count, &reportingCodes, &reserves, &lossRatio, &lastBooking))
	if count != transactions || reportingCodes != 19 || reserves == 0 || lossRatio < 0.60 || lossRatio > 0.75 ||
		lastBooking != "2025-12-15" {
		t.Errorf("%d transactions up to %s, %d reporting codes, %d open reserves, loss ratio %.3f",
			count, lastBooking, reportingCodes, reserves, lossRatio)
	}
}

func TestWideFitsItsTable(t *testing.T) {
	wide := sample.Wide{Rows: 500}
	conn := localtest.Connect(t, localtest.NewDatabase(t).AdminURL)
	_, err := conn.Exec(t.Context(), wide.CreateSQL("pg_temp.wide"))
	must(t, err)
	var rows bytes.Buffer
	must(t, wide.WriteCSV(&rows))
	tag, err := conn.PgConn().CopyFrom(t.Context(), &rows, "COPY wide FROM STDIN (FORMAT csv, HEADER MATCH)")
	must(t, err)
	if tag.RowsAffected() != 500 {
		t.Errorf("copied %d rows", tag.RowsAffected())
	}
}
