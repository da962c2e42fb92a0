package patterns_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/deploy/patterns"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
)

func TestMain(m *testing.M) { localtest.Main(m) }

const (
	header = "reporting_code,reporting_name,earned_premium,car_years,incurred_count,occurrences,incurred_loss"

	insertPremiums = `INSERT INTO openidl_base.personal_auto_policy (state, coverage_code, deductible_code, transaction_code,
		accounting_date, accounting_term_expiration, months_covered, premium_amount, exposure) VALUES `
	insertLosses = `INSERT INTO openidl_base.personal_auto_claim (state, coverage_code, deductible_code, transaction_code,
		accident_date, accounting_date, loss_amount, claim_count, occurrence_identifier) VALUES `

	// soundPremium and soundLoss give soundRow, and the loss is booked in the valuation month.
	soundPremium = `('ND', '1', NULL, '1', '2000-03-15', '2000-09-15', 6, 600, 1)`
	soundLoss    = `('ND', '1', NULL, '2', '2000-01-01', '2000-12-15', 500, 1, 'A')`
	soundRow     = "1,Bodily Injury,600.00,0.50,1,1,500.00"
)

// report is a result as lines of comma-separated values.
type report struct{ lines []string }

func (r *report) BeginSet(columns []messages.Column) error {
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	r.lines = append(r.lines, strings.Join(names, ","))
	return nil
}

func (r *report) Row(values [][]byte) error {
	r.lines = append(r.lines, string(bytes.Join(values, []byte(","))))
	return nil
}

func (r *report) Restart() error {
	r.lines = nil
	return nil
}

// book is an HDS with some transactions in it.
type book struct {
	t         *testing.T
	workerURL string
	sandbox   *sqlexec.Sandbox
	pattern   *messages.Pattern
}

func newBook(t *testing.T, inserts ...string) book {
	t.Helper()
	db := localtest.NewHDS(t)
	localtest.Exec(t, db.WorkerURL, strings.Join(inserts, ";"))
	pattern, err := script.Parse("auto-coverage.yaml", patterns.AutoCoverage)
	if err != nil {
		t.Fatal(err)
	}
	// No record may be left out, so a bad one shows as the run's error.
	limits := session.DefaultLimits
	limits.Excluded = 0
	sandbox, err := sqlexec.Open(t.Context(), sqlexec.Config{PatternURL: db.PatternURL, Limits: limits})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sandbox.Close)
	return book{t: t, workerURL: db.WorkerURL, sandbox: sandbox, pattern: pattern}
}

// run reports on calendar 2000, valued at its end, except as changed says.
func (b book) run(changed messages.Arguments) (report, error) {
	args := messages.Arguments{"from": "2000-01-01", "to": "2001-01-01", "valued": "2000-12-31"}
	maps.Copy(args, changed)
	var result report
	_, err := b.sandbox.Run(b.t.Context(), b.pattern, args, &result)
	return result, err
}

func (b book) want(changed messages.Arguments, rows []string) {
	b.t.Helper()
	got, err := b.run(changed)
	if err != nil {
		b.t.Fatal(err)
	}
	if want := append([]string{header}, rows...); !slices.Equal(got.lines, want) {
		b.t.Errorf("got\n%s\nwant\n%s", strings.Join(got.lines, "\n"), strings.Join(want, "\n"))
	}
}

func (b book) wantFailure(changed messages.Arguments, sqlState, message string) {
	b.t.Helper()
	_, err := b.run(changed)
	failure, ok := errors.AsType[*findings.PatternError](err)
	if !ok || failure.SQLState != sqlState || !strings.Contains(failure.Message, message) {
		b.t.Errorf("got %v, want %s with %q", err, sqlState, message)
	}
}

func TestWorkedExamples(t *testing.T) {
	newBook(t, insertPremiums+soundPremium+`,
		('ND', '2', NULL, '1', '1999-10-15', '2000-10-15', 12, 1200, 1),
		('ND', '3', NULL, '1', '2000-10-15', '2001-10-15', 12, 1200, 2),
		('ND', '4', NULL, '1', '2000-01-01', '2001-01-01', 12, 1200, 1),
		('ND', '5', NULL, '1', '2000-01-15', '2001-01-15', 12, 1200, 1),
		('ND', '5', NULL, '1', '2000-07-15', '2001-01-15', 6, -600, -1),
		('ND', '7', '2', '1', '1990-01-15', '1991-01-15', 12, 1200, 1),
		('ND', 'Z', NULL, '8', '2000-03-15', '2000-09-15', 6, 60, NULL)`,
		insertLosses+soundLoss+`,
		('ND', '2', NULL, '2', '2000-01-01', '2000-03-15', 500, 1, 'B'),
		('ND', '2', NULL, '3', '2000-01-01', '2000-12-15', 500, 0, 'B'),
		('ND', '3', NULL, '3', '2000-01-01', '2000-03-15', 1000, 1, 'C'),
		('ND', '3', NULL, '3', '2000-01-01', '2000-06-15', 800, 0, 'C'),
		('ND', '3', NULL, '2', '2000-01-01', '2000-08-15', 700, 0, 'C'),
		('ND', '4', NULL, '3', '2000-01-01', '2000-12-15', 300, 1, 'D'),
		('ND', '4', NULL, '3', '2000-01-01', '2000-12-15', 200, 1, 'D'),
		('ND', '5', NULL, '2', '2000-01-01', '2001-01-15', 999, 1, 'E'),
		('ND', 'T', '2', '6', '2000-01-01', '2000-12-15', 999, 1, 'F')`,
	).want(nil, []string{
		soundRow,
		"2,Property Damage,900.00,0.75,1,1,1000.00",
		"3,Single BI/PD Limit,300.00,0.50,1,1,700.00",
		"4,PIP,1200.00,1.00,2,1,500.00",
		"5,Medical Payments,600.00,0.50,0,0,0.00",
		"9,Collision $100 Deductible,0.00,0.00,0,0,0.00",
		"10,Comprehensive $100 Deductible,0.00,0.00,0,0,0.00",
		"99,Other,60.00,0.00,0,0,0.00",
	})
}

func TestThirdsThatMakeHalfACentRoundUp(t *testing.T) {
	newBook(t, insertPremiums+`
		('ND', '1', NULL, '1', '2000-12-01', '2001-03-01', 3, 100.00, 1),
		('ND', '1', NULL, '1', '2000-12-02', '2001-03-02', 3, 100.00, 1),
		('ND', '1', NULL, '1', '2000-12-03', '2001-06-03', 6, 200.03, 1)`, insertLosses+soundLoss,
	).want(nil, []string{"1,Bodily Injury,100.01,0.25,1,1,500.00"})
}

func TestCompaniesNumberTheirOccurrencesSeparately(t *testing.T) {
	newBook(t, insertLosses+soundLoss+","+soundLoss+","+soundLoss,
		`UPDATE openidl_base.personal_auto_claim SET company_code = CASE id WHEN 1 THEN 'A' ELSE 'B' END`,
	).want(nil, []string{"1,Bodily Injury,0.00,0.00,3,2,1500.00"})
}

func TestAValuationWhoseLossesAreMissingIsRefused(t *testing.T) {
	const (
		december = `('ND', '1', NULL, '1', '2000-12-15', '2001-06-15', 6, 600, 1)`
		openInND = `('ND', '1', NULL, '3', '2000-01-01', '2000-09-15', 900, 1, 'A')`
		openInSD = `('SD', '1', NULL, '3', '2000-01-01', '2000-09-15', 70, 1, 'B')`
	)
	newBook(t, insertPremiums+december).wantFailure(nil, "", "2000-12, are not loaded: personal_auto_claim is empty")

	book := newBook(t, insertPremiums+december, insertLosses+openInND+","+openInSD)
	book.wantFailure(nil, "", "2000-12, are not loaded: personal_auto_claim has 2000-09 to 2000-09")

	localtest.Exec(t, book.workerURL, insertLosses+`('ND', '1', NULL, '3', '2000-01-01', '2000-12-15', 800, 0, 'A')`)
	book.wantFailure(nil, "", `open the quarter before: company "" in "SD"`)
	book.want(messages.Arguments{"state": "ND"}, []string{"1,Bodily Injury,100.00,0.08,1,1,800.00"})

	// A payment on another claim says nothing of the reserve, and one on the same claim may have closed it.
	localtest.Exec(t, book.workerURL, insertLosses+`('SD', '1', NULL, '2', '2000-01-01', '2000-12-15', 5, 1, 'C')`)
	book.wantFailure(nil, "", `company "" in "SD"`)
	localtest.Exec(t, book.workerURL, insertLosses+`('SD', '1', NULL, '2', '2000-01-01', '2000-10-15', 60, 0, 'B')`)
	book.want(nil, []string{"1,Bodily Injury,100.00,0.08,3,3,865.00"})
}

func TestAnEmptyHDSGivesAnEmptyReport(t *testing.T) { newBook(t).want(nil, nil) }

func TestStateSelectsItsOwnRecords(t *testing.T) {
	book := newBook(t, insertLosses+soundLoss, insertPremiums+soundPremium+`, ('SD', '2', NULL, '1', '2000-03-15', '2000-09-15', 6, 60, 1)`)
	book.want(messages.Arguments{"state": "ND"}, []string{soundRow})
	book.want(messages.Arguments{"state": "SD"}, []string{"2,Property Damage,60.00,0.50,0,0,0.00"})
}

// The errors are of class 22, on which record isolation acts.
func TestIncompleteRecordsAreDataErrors(t *testing.T) {
	const (
		policy, claim = "personal_auto_policy", "personal_auto_claim"
		isNull        = "22004"
	)
	book := newBook(t)
	for _, test := range []struct{ table, damage, sqlState, message string }{
		{policy, "months_covered = 0, accounting_term_expiration = accounting_date", "", "break a rejecting edit"},
		{policy, "premium_amount = NULL", isNull, "premium"},
		{policy, "exposure = NULL", isNull, "exposure"},
		{policy, "months_covered = NULL", isNull, "months covered"},
		{policy, "accounting_date = NULL", isNull, "accounting date"},
		{policy, "accounting_term_expiration = NULL", isNull, "term expiration"},
		{policy, "transaction_code = NULL", isNull, "transaction code"},
		{policy, "state = NULL", isNull, "state"},
		{claim, "accident_date = NULL", isNull, "accident date"},
		{claim, "accounting_date = NULL", isNull, "accounting date"},
		{claim, "loss_amount = NULL", isNull, "loss amount"},
		{claim, "state = NULL", isNull, "state"},
	} {
		// The damaged record has a sound twin, beside which a sum would hide it.
		localtest.Exec(t, book.workerURL, fmt.Sprintf(`DELETE FROM openidl_base.%s; DELETE FROM openidl_base.%s;
			%[3]s; UPDATE openidl_base.%[4]s SET %[5]s; %[3]s`,
			policy, claim, insertPremiums+soundPremium+";"+insertLosses+soundLoss, test.table, test.damage))
		book.wantFailure(messages.Arguments{"state": "ND"}, test.sqlState, test.message)
	}
}

func TestBadParametersAreRefusedAsNoFaultOfTheData(t *testing.T) {
	book := newBook(t, insertPremiums+soundPremium, insertLosses+soundLoss)
	for want, args := range map[string]messages.Arguments{
		"from must be the first day": {"from": "2000-01-02"},
		"to must be the first day":   {"to": "2000-12-31"},
		"must be later than from":    {"to": "2000-01-01"},
		"last day of a quarter":      {"valued": "2000-11-30"},
		"postal code in capitals":    {"state": "XX"},
	} {
		book.wantFailure(args, "P0001", want)
	}
}
