package books

import (
	"fmt"
	"testing"

	"github.com/shopspring/decimal"
)

var (
	premium  = Account{"0111", "ND", "auto", WrittenPremium}
	reserves = Account{"0111", "ND", "auto", OutstandingLoss}
)

func figure(account Account, month string, kind Kind, amount string) Figure {
	return Figure{Account: account, Month: month, Kind: kind, Records: 1, Amount: decimal.RequireFromString(amount)}
}

var figures = []Figure{
	figure(premium, "2024-12", Valid, "7"), figure(premium, "2025-01", Valid, "100.10"), figure(premium, "2025-03", Excluded, "20"),
	figure(premium, "2025-04", Rejected, "3"), figure(reserves, "2025-09", Valid, "900"), figure(reserves, "2025-12", Valid, "400"),
}

func TestTies(t *testing.T) {
	for _, c := range []struct {
		total Total
		want  string
	}{
		{Total{Account: premium, Period: "2025-Q1", Amount: "120.1"}, "agrees 0.00 true"},
		{Total{Account: premium, Period: "2025", Amount: "123.10"}, "agrees 0.00 false"},
		{Total{Account: premium, Period: "2025-01", Amount: "100.101"}, "differs 0.001 false"},
		{Total{Account: premium, Period: "2025-01", Amount: "100", Tolerance: "0.10"}, "agrees -0.10 true"},
		{Total{Account: premium, Period: "2025-01", Amount: "100", Tolerance: "0.1%"}, "agrees -0.10 true"},
		{Total{Account: premium, Period: "2025-01", Amount: "100", Tolerance: "0.09%"}, "differs -0.10 false"},
		{Total{Account: premium, Period: "2025-01", Amount: "100", Accepted: &Acceptance{Difference: "-0.1"}}, "accepted -0.10 false"},
		{Total{Account: premium, Period: "2025-01", Amount: "100", Accepted: &Acceptance{Difference: "-5"}}, "differs -0.10 false"},
		{Total{Account: reserves, Period: "2025", Amount: "400"}, "agrees 0.00 true"},
		{Total{Account: reserves, Period: "2025-Q2", Amount: "0"}, "agrees 0.00 true"},
	} {
		tie := Reconcile([]Total{c.total}, figures, "").Ties[0]
		if got := fmt.Sprint(tie.Status, " ", tie.Difference, " ", tie.Complete); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.total, got, c.want)
		}
	}
}

func TestATotalVouchesOnlyForItsOwnAccountAndMonths(t *testing.T) {
	r := Reconcile([]Total{
		{Account: premium, Period: "2025-Q1", Amount: "120.10"}, {Account: premium, Period: "2025-03", Amount: "1"},
		{Account: reserves, Period: "2025", Amount: "400"},
	}, figures, "")
	var complete []string
	others := []Account{{"0222", "ND", "auto", WrittenPremium}, {"0111", "SD", "auto", WrittenPremium}, {"0111", "ND", "auto", PaidLoss}}
	for _, account := range append(others, premium, reserves) {
		for month := 1; month <= 12; month++ {
			if r.IsComplete(account, fmt.Sprintf("2025-%02d", month)) {
				complete = append(complete, fmt.Sprint(account.Measure, " ", month))
			}
		}
	}
	if got := fmt.Sprint(complete); got != "[written_premium 1 written_premium 2 written_premium 3 outstanding_loss 12]" {
		t.Errorf("complete: %s", got)
	}
	if want := (Gap{Account: premium, First: "2024-12", Last: "2025-04", Months: 2}); len(r.Gaps) != 1 || r.Gaps[0] != want {
		t.Errorf("gaps: %+v", r.Gaps)
	}
	if standing, _ := r.Standing(func(a Account) bool { return a == reserves }); standing != (Standing{Status: Agrees, Agree: 1}) {
		t.Errorf("the reserves: %+v", standing)
	}
}
