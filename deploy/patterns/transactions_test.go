package patterns_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
)

const (
	insertPremiums = `INSERT INTO personal_auto_policy (state, coverage_code, deductible_code, transaction_code,
		accounting_date, accounting_term_expiration, months_covered, premium_amount, exposure) VALUES `
	insertLosses = `INSERT INTO personal_auto_claim (state, coverage_code, deductible_code, transaction_code,
		accident_date, accounting_date, loss_amount, claim_count, occurrence_identifier) VALUES `

	// soundPremium and soundLoss give soundRow, and the loss is booked in the valuation month.
	soundPremium = `('ND', '1', NULL, '1', '2000-03-15', '2000-09-15', 6, 600, 1)`
	soundLoss    = `('ND', '1', NULL, '2', '2000-01-01', '2000-12-15', 500, 1, 'A')`
	soundRow     = "1,Bodily Injury,600.00,0.50,1,1,500.00"
)

// year2000 is calendar 2000, valued at its end.
var year2000 = messages.Arguments{"from": "2000-01-01", "to": "2001-01-01", "valued": "2000-12-31"}

const (
	coverage  = "auto-coverage"
	emptyAuto = "DELETE FROM personal_auto_policy; DELETE FROM personal_auto_claim"
)

func TestWorkedExamples(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	s.want(coverage, year2000)

	s.exec(insertPremiums+soundPremium+`,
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
		('ND', 'T', '2', '6', '2000-01-01', '2000-12-15', 999, 1, 'F')`)
	s.want(coverage, year2000,
		soundRow,
		"2,Property Damage,900.00,0.75,1,1,1000.00",
		"3,Single BI/PD Limit,300.00,0.50,1,1,700.00",
		"4,PIP,1200.00,1.00,2,1,500.00",
		"5,Medical Payments,600.00,0.50,0,0,0.00",
		"9,Collision $100 Deductible,0.00,0.00,0,0,0.00",
		"10,Comprehensive $100 Deductible,0.00,0.00,0,0,0.00",
		"99,Other,60.00,0.00,0,0,0.00",
	)

	// Thirds that make half a cent round up.
	s.exec(emptyAuto, insertLosses+soundLoss, insertPremiums+`
		('ND', '1', NULL, '1', '2000-12-01', '2001-03-01', 3, 100.00, 1),
		('ND', '1', NULL, '1', '2000-12-02', '2001-03-02', 3, 100.00, 1),
		('ND', '1', NULL, '1', '2000-12-03', '2001-06-03', 6, 200.03, 1)`)
	s.want(coverage, year2000, "1,Bodily Injury,100.01,0.25,1,1,500.00")
	s.want("auto-territory", year2000, ",ND,,,1,Bodily Injury,100.01,0.25,1,1,500.00")

	// Companies number their occurrences separately.
	s.exec(emptyAuto, insertLosses+soundLoss, `UPDATE personal_auto_claim SET company_code = 'A'`, insertLosses+soundLoss+","+soundLoss)
	s.want(coverage, year2000, "1,Bodily Injury,0.00,0.00,3,2,1500.00")
	s.wantRefusal(coverage, with(year2000, messages.Arguments{"company": "B"}), `a record of the company "B"`)
}

func TestAValuationWhoseLossesAreMissingIsRefused(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	s.exec(insertPremiums + `('ND', '1', NULL, '1', '2000-12-15', '2001-06-15', 6, 600, 1)`)
	s.wantRefusal(coverage, year2000, "2000-12, are not loaded: personal_auto_claim is empty")

	s.exec(insertLosses + `('ND', '1', NULL, '3', '2000-01-01', '2000-09-15', 900, 1, 'A'),
		('SD', '1', NULL, '3', '2000-01-01', '2000-09-15', 70, 1, 'B')`)
	s.wantRefusal("auto-territory", year2000, "2000-12, are not loaded: personal_auto_claim has 2000-09 to 2000-09")

	s.exec(insertLosses + `('ND', '1', NULL, '3', '2000-01-01', '2000-12-15', 800, 0, 'A')`)
	s.wantRefusal(coverage, year2000, `open the quarter before: company "" in "SD"`)
	s.want(coverage, with(year2000, messages.Arguments{"state": "ND"}), "1,Bodily Injury,100.00,0.08,1,1,800.00")

	// A payment on another claim says nothing of the reserve, and one on the same claim may have closed it.
	s.exec(insertLosses + `('SD', '1', NULL, '2', '2000-01-01', '2000-12-15', 5, 1, 'C')`)
	s.wantRefusal(coverage, year2000, `company "" in "SD"`)
	s.exec(insertLosses + `('SD', '1', NULL, '2', '2000-01-01', '2000-10-15', 60, 0, 'B')`)
	s.want(coverage, year2000, "1,Bodily Injury,100.00,0.08,3,3,865.00")
}

func TestIncompleteRecordsAreLeftOutAndNamed(t *testing.T) {
	t.Parallel()
	const policy, claim = "personal_auto_policy", "personal_auto_claim"
	s := newStore(t)
	for _, test := range []struct{ table, damage, message string }{
		{policy, "months_covered = 0, accounting_term_expiration = accounting_date", "edit months-covered"},
		{policy, "premium_amount = NULL", "premium"},
		{policy, "exposure = NULL", "exposure"},
		{policy, "months_covered = NULL", "months covered"},
		{policy, "accounting_date = NULL", "accounting date"},
		{policy, "accounting_term_expiration = NULL", "term expiration"},
		{policy, "transaction_code = NULL", "transaction code"},
		{policy, "state = NULL", "state"},
		{claim, "accident_date = NULL", "accident date"},
		{claim, "accounting_date = NULL", "accounting date"},
		{claim, "loss_amount = NULL", "loss amount"},
		{claim, "state = NULL", "state"},
	} {
		// The damaged record has a sound twin, beside which a sum would hide it.
		insert := map[string]string{policy: insertPremiums + soundPremium, claim: insertLosses + soundLoss}
		s.exec(emptyAuto, insert[test.table], "UPDATE "+test.table+" SET "+test.damage, insert[policy], insert[claim])
		leftOut := s.want(coverage, with(year2000, messages.Arguments{"state": "ND"}), soundRow)
		if len(leftOut) != 1 || !strings.Contains(leftOut[0], test.message) {
			t.Errorf("%s: left out %q", test.damage, leftOut)
		}
	}
}

func TestHomeownersFormsCountOnlyHousesAndNameBadRecords(t *testing.T) {
	t.Parallel()
	s := newStore(t, "homeowners")
	s.exec(`INSERT INTO ho_policy (company_code, state, policy_form, transaction_code, premium_amount, exposure,
			accounting_date, accounting_term_expiration, months_covered)
		SELECT 'A', 'ND', *, '2000-07-15', '2001-07-15', 12
		FROM (VALUES ('03', '1', 1200, 1), ('03', '8', 120, 7), ('45', '1', 60, NULL), ('03', '1', 999, NULL), ('03', '2', 999, 1)) AS v`)
	s.wantRefusal("homeowners-forms", year2000, "ho_claim is empty")

	s.exec(
		`INSERT INTO ho_claim (company_code, state, policy_form, transaction_code, accident_date, accounting_date, loss_amount, claim_count)
		VALUES ('A', 'ND', '03', '2', '2000-08-02', '2000-12-15', 440, 1), ('A', 'ND', '61', '3', '2000-08-02', '2000-12-15', 5, 1)`,
	)
	leftOut := s.want("homeowners-forms", year2000,
		"A,ND,03,1320.00,660.00,0.50,1,440.00,440.00,0.6667",
		"A,ND,45,60.00,30.00,0.00,0,0.00,0.00,0.0000",
		"A,ND,61,0.00,0.00,0.00,1,0.00,5.00,")
	want := []string{"ho_policy: The transaction code is not 1 or 8 (edit transaction-code)", "ho_policy: a record lacks its exposure"}
	if !slices.Equal(leftOut, want) {
		t.Errorf("left out %q", leftOut)
	}
}

// openIDL's homeowners pattern has these shapes: bars between its parts, one carrier's schemas, a union of both tables with
// untyped nulls, and functions over scratch tables that take a varchar.
func TestAPatternInTheShapeOfOpenIDLsRunsOnTheHomeownersTables(t *testing.T) {
	t.Parallel()
	s := newStore(t, "homeowners")
	s.exec(`INSERT INTO ho_policy (policy_form, reporting_category, monthly_premium_amount, accounting_date, accounting_term_expiration)
		VALUES ('03', 'Owners', 10, '2000-07-15', '2001-01-15')`,
		`INSERT INTO ho_claim (policy_form, reporting_category, loss_amount) VALUES ('03', 'Owners', 7)`)
	pattern := &messages.Pattern{Extract: `DROP TABLE openidl_ep_acme.both_kinds;
		| CREATE TABLE openidl_ep_acme.both_kinds AS
		(SELECT reporting_category, reporting_form, policy_form, NULL AS lost,
			Datediff(accounting_date, accounting_term_expiration) * monthly_premium_amount AS earned FROM openidl_base_acme.ho_policy)
		UNION ALL (SELECT reporting_category, reporting_form, policy_form, loss_amount, NULL FROM openidl_base_acme.ho_claim);
		| CREATE FUNCTION openidl_ep_acme.margin(IN form VARCHAR) RETURNS numeric LANGUAGE plpgsql AS $$
		BEGIN RETURN (SELECT sum(earned) - sum(lost) FROM openidl_ep_acme.both_kinds WHERE policy_form = form); END $$;
		| SELECT DISTINCT reporting_category, openidl_ep_acme.Margin(policy_form), 1 | 2 AS bits FROM openidl_ep_acme.both_kinds;`}
	var got report
	_, err := s.sandbox.Run(t.Context(), pattern, nil, &got)
	must(t, err)
	if !slices.Equal(got.rows, []string{"Owners,53,3"}) {
		t.Errorf("got %q", got.rows)
	}
}

func TestBadParametersAndMissingPacksAreRefused(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	for want, args := range map[string]messages.Arguments{
		"from must be the first day": {"from": "2000-01-02"},
		"to must be the first day":   {"to": "2000-12-31"},
		"must be later than from":    {"to": "2000-01-01"},
		"last day of a quarter":      {"valued": "2000-11-30"},
		"postal code in capitals":    {"state": "XX"},
	} {
		s.wantRefusal(coverage, with(year2000, args), want)
	}
	_, _, err := s.run("homeowners-forms", year2000)
	if mismatch, ok := errors.AsType[*findings.VersionError](err); !ok || mismatch.Pack != "homeowners" {
		t.Errorf("got %v, want the pack to be missed", err)
	}
}

func TestEveryReportRehearsesAndNamesItsPacksAndColumns(t *testing.T) {
	t.Parallel()
	s := newStore(t, "homeowners", "market")
	const autoColumns = "reporting_code,reporting_name,earned_premium,car_years,incurred_count,occurrences,incurred_loss"
	for _, test := range []struct {
		name, pack, columns string
		args                messages.Arguments
	}{
		{coverage, "auto", autoColumns, year2000},
		{"auto-territory", "auto", "company_code,state,zip_code,territory," + autoColumns, year2000},
		{"homeowners-forms", "homeowners", "company_code,state,policy_form,written_premium,earned_premium,house_years," +
			"incurred_count,paid_loss,incurred_loss,loss_ratio", year2000},
		{"homeowners-market", "market", "state,zip_code,policies_in_force,coverage_amount,written_premium,earned_premium,house_years," +
			"nonrenewals,nonpayment_cancellations,company_cancellations,paid_claims,paid_loss,incurred_loss", market2024},
		{"catastrophe-claims", "market", "state,zip_code,reported,closed_with_payment,closed_without_payment,open,paid_loss,incurred_loss",
			hail},
		{"loss-triangle", "market", "accident_year,age_months,paid_loss,incurred_loss", triangle},
	} {
		rehearsal, err := s.sandbox.Describe(t.Context(), s.pattern(test.name), nil)
		must(t, err)
		if !rehearsal.OK() || len(rehearsal.Sets) == 0 || !slices.Contains(rehearsal.Rules, "rounding") {
			t.Errorf("%s: problems %v, notes %v, rules %v", test.name, rehearsal.Problems, rehearsal.Notes, rehearsal.Rules)
		}
		got, outcome, err := s.run(test.name, test.args)
		must(t, err)
		if got.headers[0] != test.columns || len(outcome.Packs) != 2 || outcome.Packs[test.pack] == "" || outcome.Packs["core"] == "" {
			t.Errorf("%s: columns %s, packs %v", test.name, got.headers[0], outcome.Packs)
		}
	}
}
