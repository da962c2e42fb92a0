// Package books sets the totals of a carrier's general ledger beside what its tables add up to. It does no I/O.
//
// Package survey gathers the figures, in a result's own snapshot, and worker/totals keeps the totals.
package books

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/sqlexec/edits"
)

// Measure is what a total adds up.
type Measure string

// The measures. [OutstandingLoss] is a balance at its period's end, and the others are sums over the period.
const (
	WrittenPremium  Measure = "written_premium"
	PaidLoss        Measure = "paid_loss"
	OutstandingLoss Measure = "outstanding_loss"
)

// Measures lists them all.
var Measures = []Measure{WrittenPremium, PaidLoss, OutstandingLoss}

// In returns the SQL for a record's amount in a table with this definition, or "" if the table does not give the measure.
func (m Measure) In(totals *edits.Totals) string {
	switch {
	case totals == nil:
		return ""
	case m == WrittenPremium:
		return totals.WrittenPremium
	case m == PaidLoss:
		return totals.PaidLoss
	}
	return totals.OutstandingLoss
}

// Account is one measure of one company's business in one state and line.
type Account struct {
	Company string  `json:"company_code"`
	State   string  `json:"state"`
	Line    string  `json:"line"`
	Measure Measure `json:"measure" enum:"written_premium,paid_loss,outstanding_loss"`
}

func (a Account) String() string {
	return fmt.Sprintf("%s %s of %s in %s", a.Line, a.Measure, a.Company, a.State)
}

// Total is a figure of the general ledger.
type Total struct {
	// ID is new when the amount is.
	ID int64 `json:"id"`
	Account
	Period    string      `json:"period" doc:"2025, 2025-Q4 or 2025-12"`
	Amount    string      `json:"amount"`
	Tolerance Tolerance   `json:"tolerance"`
	File      string      `json:"file"`
	FileLine  int64       `json:"file_line"`
	SHA256    string      `json:"sha256"`
	LoadedBy  string      `json:"loaded_by"`
	LoadedAt  time.Time   `json:"loaded_at"`
	Accepted  *Acceptance `json:"accepted,omitempty" doc:"The latest difference that a person accepted"`
}

// months are those whose records give the total.
func (t *Total) months() []string {
	months, _ := edits.MonthsOf(t.Period) // It was checked when it was loaded.
	if t.Measure == OutstandingLoss && len(months) > 0 {
		return months[len(months)-1:]
	}
	return months
}

// Acceptance is a person's word that one exact difference is right.
type Acceptance struct {
	Difference string    `json:"difference"`
	Reason     string    `json:"reason"`
	By         string    `json:"by"`
	At         time.Time `json:"at"`
}

// Tolerance is the greatest difference that still agrees: an amount such as 1.00, or a share of the total such as 0.1%.
type Tolerance string

var toleranceForm = regexp.MustCompile(`^(\d{1,15}(\.\d{1,6})?|\d{1,2}(\.\d{1,6})?%|)$`)

// Check refuses any other text. Empty is zero.
func (t Tolerance) Check() error {
	if !toleranceForm.MatchString(string(t)) {
		return fmt.Errorf("the tolerance is %.32q: write an amount such as 1.00, or a share under 100%% such as 0.1%%", t)
	}
	return nil
}

func (t Tolerance) allows(difference, total decimal.Decimal) bool {
	number, isShare := strings.CutSuffix(string(t), "%")
	limit := amountOf(number)
	if isShare {
		limit = total.Abs().Mul(limit).Shift(-2)
	}
	return difference.Abs().LessThanOrEqual(limit)
}

// amountOf is for text that has been checked. It gives zero for "".
func amountOf(text string) decimal.Decimal {
	amount, _ := decimal.NewFromString(text)
	return amount
}

// spell keeps every decimal, and shows at least cents.
func spell(amount decimal.Decimal) string {
	_, fraction, _ := strings.Cut(amount.String(), ".")
	return amount.StringFixed(int32(max(2, len(fraction))))
}
