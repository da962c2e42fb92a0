package books

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
)

// Kind says which records a [Figure] is of.
type Kind string

// The kinds.
const (
	// Valid records are in the tables, and in results.
	Valid Kind = "valid"
	// Excluded records are in the tables, and break a rejecting edit.
	Excluded Kind = "excluded"
	// Rejected records never reached the tables, and have not been corrected.
	Rejected Kind = "rejected"
)

// Figure is what some records of one account and month add up to.
type Figure struct {
	Account
	Month   string          `json:"month"`
	Kind    Kind            `json:"kind"`
	Records int64           `json:"records"`
	Amount  decimal.Decimal `json:"amount"`
}

// Status is how a total stands.
type Status string

// The statuses. Only a result's [Standing] can be Unchecked.
const (
	Agrees    Status = "agrees"
	Accepted  Status = "accepted"
	Differs   Status = "differs"
	Unchecked Status = "unchecked"
)

// Item is a number of records, and their exact sum.
type Item struct {
	Records int64  `json:"records"`
	Amount  string `json:"amount"`
}

// Tie sets a total beside the store's figures.
type Tie struct {
	Total
	Store      Item   `json:"store" doc:"The valid records"`
	Excluded   Item   `json:"excluded" doc:"The stored records that break a rejecting edit"`
	Rejected   Item   `json:"rejected" doc:"The rejects of loads that are open or dismissed"`
	Difference string `json:"difference" doc:"The total, less those three"`
	Status     Status `json:"status" enum:"agrees,accepted,differs"`
	Complete   bool   `json:"complete" doc:"It agrees, and no rejected record is needed for that"`
	Note       string `json:"note,omitempty"`
}

func (t Tie) String() string {
	return fmt.Sprintf("%s for %s: the books have %s, and the difference is %s", t.Account, t.Period, t.Amount, t.Difference)
}

// Gap is an account's months that have records and no total.
type Gap struct {
	Account
	First  string `json:"first"`
	Last   string `json:"last"`
	Months int    `json:"months"`
}

// Reconciliation sets totals beside figures.
type Reconciliation struct {
	Ties []Tie
	Gaps []Gap
	// complete has the months of the ties that are.
	complete map[Account][]string
}

type accountMonth struct {
	Account
	month string
}

// Reconcile takes all the figures of the totals' lines and measures. A tolerance that is not empty takes the place of each total's own.
func Reconcile(totals []Total, figures []Figure, tolerance Tolerance) *Reconciliation {
	r := &Reconciliation{Ties: make([]Tie, 0, len(totals)), complete: map[Account][]string{}}
	byMonth := map[accountMonth][]Figure{}
	companies := map[string]string{}
	for _, figure := range figures {
		at := accountMonth{figure.Account, figure.Month}
		byMonth[at] = append(byMonth[at], figure)
		companies[strings.TrimLeft(figure.Company, "0")] = figure.Company
	}
	covered := map[accountMonth]bool{}
	for _, total := range totals {
		months := total.months()
		var own []Figure
		for _, month := range months {
			at := accountMonth{total.Account, month}
			if len(byMonth[at]) > 0 {
				own = append(own, byMonth[at]...)
				covered[at] = true
			}
		}
		total.Tolerance = cmp.Or(tolerance, total.Tolerance)
		tie := tieOf(total, own)
		// A spreadsheet drops the zeros that a code starts with.
		if alike := companies[strings.TrimLeft(total.Company, "0")]; len(own) == 0 && alike != "" && alike != total.Company {
			tie.Note = fmt.Sprintf("the store has the company %s, which is not %s", alike, total.Company)
		}
		r.Ties = append(r.Ties, tie)
		if tie.Complete {
			r.complete[total.Account] = append(r.complete[total.Account], months...)
		}
	}
	r.Gaps = gapsOf(byMonth, covered)
	return r
}

func tieOf(total Total, figures []Figure) Tie {
	stated := amountOf(total.Amount)
	difference := stated
	item := func(kind Kind) Item {
		var records int64
		var sum decimal.Decimal
		for _, figure := range figures {
			if figure.Kind == kind {
				records += figure.Records
				sum = sum.Add(figure.Amount)
			}
		}
		difference = difference.Sub(sum)
		return Item{Records: records, Amount: spell(sum)}
	}
	tie := Tie{Total: total, Store: item(Valid), Excluded: item(Excluded), Rejected: item(Rejected), Status: Differs}
	tie.Amount, tie.Difference = spell(stated), spell(difference)
	switch {
	case total.Tolerance.allows(difference, stated):
		tie.Status, tie.Complete = Agrees, tie.Rejected.Records == 0
	case total.Accepted != nil && amountOf(total.Accepted.Difference).Equal(difference):
		tie.Status = Accepted
	case total.Accepted != nil:
		tie.Note = fmt.Sprintf("the difference that %s accepted was %s", total.Accepted.By, total.Accepted.Difference)
	}
	return tie
}

// IsComplete reports that a total shows the store to have all of an account's records for a month.
func (r *Reconciliation) IsComplete(account Account, month string) bool {
	return r != nil && slices.Contains(r.complete[account], month)
}

// gapsOf counts only the latest month of a balance, since books are seldom tied at each earlier one.
func gapsOf(figures map[accountMonth][]Figure, covered map[accountMonth]bool) []Gap {
	latestBalance := map[Account]string{}
	for at := range figures {
		if at.Measure == OutstandingLoss {
			latestBalance[at.Account] = max(latestBalance[at.Account], at.month)
		}
	}
	gaps := map[Account]Gap{}
	for at := range figures {
		if covered[at] || at.month < latestBalance[at.Account] {
			continue
		}
		gap, seen := gaps[at.Account]
		if !seen {
			gap = Gap{Account: at.Account, First: at.month}
		}
		gap.First, gap.Last = min(gap.First, at.month), max(gap.Last, at.month)
		gap.Months++
		gaps[at.Account] = gap
	}
	return slices.SortedFunc(maps.Values(gaps), func(a, b Gap) int { return strings.Compare(a.String(), b.String()) })
}
