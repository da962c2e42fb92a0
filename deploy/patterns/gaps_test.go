package patterns_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/datacall/datacall/messages"
)

func (s store) wantGaps(pattern string, args messages.Arguments, want ...string) {
	s.t.Helper()
	_, outcome, err := s.run(pattern, args)
	must(s.t, err)
	var got []string
	for _, gap := range outcome.Gaps {
		got = append(got, gap.String())
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("%s with %v: got the gaps %q, want %q", pattern, args, got, want)
	}
}

func TestPremiumsThatStopAreAGap(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	book := func(state string, eachMonth int) string {
		return fmt.Sprintf(`INSERT INTO personal_auto_policy (company_code, state, coverage_code, transaction_code,
				accounting_date, accounting_term_expiration, months_covered, premium_amount, exposure)
			SELECT 'A', '%s', '1', '1', booked, booked + interval '6 months', 6, 600, 1
			FROM generate_series(date '2000-01-15', '2000-12-15', '1 month') AS booked, generate_series(1, %d)`, state, eachMonth)
	}
	s.exec(book("ND", 30), book("SD", 10), book("MT", 4), insertLosses+soundLoss)
	s.wantGaps(coverage, year2000)

	// The table still has every month, and so small a book as MT's may be idle.
	s.exec(`DELETE FROM personal_auto_policy WHERE state IN ('SD', 'MT') AND accounting_date > '2000-10-01'`,
		`DELETE FROM personal_auto_policy WHERE state = 'ND' AND accounting_date = '2000-05-15'`)
	const (
		stop = `personal_auto_policy has no record of company "A" in "SD" from 2000-10 to 2000-12`
		hole = `personal_auto_policy has no record of company "A" in "ND" for 2000-05`
	)
	s.wantGaps(coverage, year2000, stop, hole)
	s.wantGaps(coverage, with(year2000, messages.Arguments{"state": "SD"}), stop)
	s.wantGaps("auto-territory", with(year2000, messages.Arguments{"to": "2000-10-01"}), hole)
}

func TestALineWhoseTermsStopIsAGap(t *testing.T) {
	t.Parallel()
	s := newStore(t, "market")
	s.exec(`INSERT INTO policy_term (company_code, state, line, policy_identifier, effective_date, expiration_date,
			written_premium, coverage_amount)
		SELECT 'A', 'ND', line, concat(line, began, n), began, began + interval '1 year', 100, 1000
		FROM generate_series(date '2023-12-01', '2024-12-01', '1 month') AS began, generate_series(1, 30) AS n,
			unnest('{auto,homeowners}'::text[]) AS line
		WHERE line = 'auto' OR began < '2024-12-01'`,
		insertClaims+`('A', 'C1', '2024-06-12', '2024-06-13')`+claimColumns, insertEvents+`('A', 'C1', 1, '2024-12-01', 'close', NULL)`)
	s.wantGaps("homeowners-market", market2024, `policy_term has no record of company "A" in "ND" of the line "homeowners" for 2024-12`)
}
