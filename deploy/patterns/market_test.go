package patterns_test

import (
	"slices"
	"testing"

	"github.com/datacall/datacall/messages"
)

var (
	market2024 = messages.Arguments{"year": "2024", "valued": "2024-12-31"}
	hail       = messages.Arguments{"event": "HAIL24", "as_of": "2024-12-31"}
	triangle   = messages.Arguments{"line": "homeowners", "valued": "2024-12-31"}
)

const (
	insertTerms = `INSERT INTO policy_term (company_code, line, state, zip_code, coverage_amount,
		policy_identifier, effective_date, expiration_date, end_date, end_reason, written_premium)
		SELECT 'A', 'homeowners', 'ND', '58501', 1000, policy, effective::date, expiration::date, ended::date, reason, premium
		FROM (VALUES `
	termColumns  = `) AS v (policy, effective, expiration, ended, reason, premium)`
	insertClaims = `INSERT INTO claim (line, state, zip_code, peril, catastrophe_code, company_code, claim_identifier, loss_date,
		reported_date)
		SELECT 'homeowners', 'ND', '58501', 'hail', 'HAIL24', company, claim, loss::date, reported::date FROM (VALUES `
	claimColumns = `) AS v (company, claim, loss, reported)`
	insertEvents = `INSERT INTO claim_event VALUES `
)

func TestOverlappingTermsAndEventsWithoutAClaimAreLeftOutAndNamed(t *testing.T) {
	t.Parallel()
	s := newStore(t, "market")
	s.exec(
		// P2 was rewritten on the day of its cancellation, and P3 has a term that covers no day. Neither overlaps.
		insertTerms+`('P1', '2024-01-01', '2025-01-01', NULL, NULL, 366), ('P1', '2024-06-01', '2025-06-01', NULL, NULL, 9999),
			('P2', '2023-12-01', '2024-12-01', '2024-01-11', 'company', 41), ('P2', '2024-01-11', '2024-01-21', NULL, 'nonrenewal', 10),
			('P4', '2025-01-01', '2026-01-01', NULL, NULL, 1),
			('P3', '2022-01-01', '2023-01-01', NULL, NULL, 1), ('P3', '2022-03-01', '2023-03-01', '2022-03-01', 'insured', 1)`+termColumns,
		insertClaims+`('A', 'C1', '2024-06-12', '2024-06-13')`+claimColumns,
		insertEvents+`('A', 'C1', 1, '2024-12-01', 'payment', 50), ('B', 'C1', 1, '2024-12-01', 'payment', 7)`)

	const (
		orphan  = "claim_event: The event's claim is not loaded (edit claim)"
		overlap = "policy_term: The term takes effect while an earlier term of the policy still covers (edit overlap)"
	)
	leftOut := slices.Concat(
		s.want("homeowners-market", market2024, "ND,58501,1,1000.00,376.00,386.00,1.05,1,0,1,1,50.00,50.00", "ND,58501,hail,1,50.00,50.00"),
		s.want("catastrophe-claims", hail, "ND,58501,1,0,0,1,50.00,50.00"),
		s.want("loss-triangle", triangle, "2024,12,50.00,50.00"))
	if !slices.Equal(leftOut, []string{orphan, overlap, orphan, orphan}) {
		t.Errorf("left out %q", leftOut)
	}
}

func TestAClaimCountsFromItsReportAndItsEventsGoByDateThenSequence(t *testing.T) {
	t.Parallel()
	s := newStore(t, "market")
	s.exec(insertClaims+`('A', 'late', '2022-12-30', '2023-01-02'), ('A', 'idle', '2024-06-12', '2024-06-12')`+claimColumns,
		insertEvents+`('A', 'late', 9, '2022-12-31', 'reserve', 100), ('A', 'late', 3, '2024-12-31', 'reopen', NULL),
			('A', 'late', 2, '2024-12-31', 'close', NULL), ('A', 'late', 4, '2024-12-31', 'reserve', 30)`)
	s.want("loss-triangle", triangle, "2022,12,0.00,0.00", "2022,24,0.00,100.00", "2022,36,0.00,30.00", "2024,12,0.00,0.00")
	s.want("catastrophe-claims", hail, "ND,58501,2,0,0,2,0.00,30.00")
}

func TestAMarketReportWhoseTermsAreMissingIsRefused(t *testing.T) {
	t.Parallel()
	const market = "homeowners-market"
	s := newStore(t, "market")
	s.exec(insertClaims+`('A', 'C1', '2024-06-12', '2024-06-13')`+claimColumns, insertEvents+`('A', 'C1', 1, '2024-12-01', 'close', NULL)`)
	s.wantRefusal(market, market2024, "policy_term has no record for 2024-12 or later")

	s.exec(insertTerms + `('P1', '2024-06-01', '2024-06-11', NULL, NULL, 10)` + termColumns)
	s.wantRefusal(market, market2024, "policy_term has no record for 2024-12 or later")
	// Part of a year needs only its own months, and the terms that run into it.
	s.wantRefusal(market, with(market2024, messages.Arguments{"valued": "2024-06-30"}), "no record for 2023-12 or earlier")

	s.exec(insertTerms+`('P2', '2023-06-01', '2023-06-11', NULL, NULL, 10), ('P3', '2024-12-01', '2024-12-11', NULL, NULL, 5)`+termColumns,
		`UPDATE policy_term SET company_code = 'B' WHERE policy_identifier = 'P1'`)
	s.wantRefusal(market, market2024, `no record of the company "B" for 2024-12 or later`)
	s.want(market, with(market2024, messages.Arguments{"company": "A"}),
		"ND,58501,0,0.00,5.00,5.00,0.03,0,0,0,0,0.00,0.00", "ND,58501,hail,0,0.00,0.00")

	for report, args := range map[string]messages.Arguments{market: market2024, "catastrophe-claims": hail, "loss-triangle": triangle} {
		s.wantRefusal(report, with(args, messages.Arguments{"company": "a"}), `no table of the report has a record of the company "a"`)
	}
}

func TestAMarketReportWhoseEventsAreMissingIsRefused(t *testing.T) {
	t.Parallel()
	s := newStore(t, "market")
	s.exec(insertClaims + `('A', 'C1', '2024-06-12', '2024-06-13'), ('B', 'C1', '2024-06-12', '2024-06-13')` + claimColumns)
	s.wantRefusal("homeowners-market", market2024, "claim_event is empty")

	s.exec(insertEvents + `('A', 'C1', 1, '2024-06-13', 'reserve', 50), ('B', 'C1', 1, '2024-06-13', 'reserve', 7)`)
	s.wantRefusal("loss-triangle", triangle, "2024-12, are not loaded: claim_event has 2024-06 to 2024-06")

	s.exec(insertEvents + `('A', 'C1', 2, '2025-02-01', 'close', NULL)`)
	s.wantRefusal("catastrophe-claims", hail, `have claims open: company "B"`)
	s.want("catastrophe-claims", with(hail, messages.Arguments{"company": "A"}), "ND,58501,1,0,0,1,0.00,50.00")

	s.exec(insertEvents + `('B', 'C1', 2, '2024-07-01', 'close', NULL)`)
	s.want("catastrophe-claims", hail, "ND,58501,2,0,1,1,0.00,50.00")
	s.wantRefusal("homeowners-market", with(market2024, messages.Arguments{"year": "2025"}), "valued must not be before the year")
	s.wantRefusal("homeowners-market", with(market2024, messages.Arguments{"year": "24"}), "four digits")
	s.wantRefusal("loss-triangle", with(triangle, messages.Arguments{"line": "Homeowners"}), "lower case")
}
