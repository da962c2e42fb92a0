package loads

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// Guard says when a run is held for a person, or refused. The zero value lets all through.
type Guard struct {
	// Changes is of the rows that the feed has in a table, and Rejects of the records read.
	Changes, Rejects Threshold
	// Grows is set where new rows are the purpose, and not a change.
	Grows bool

	// GapYears, unless zero, is the longest gap between a file's months, or from its latest month to Year.
	GapYears, Year int

	count  *int64
	amount *decimal.Decimal
	totals map[string]decimal.Decimal
}

func (g *Guard) expect(options model.RunOptions, m *mapping.Mapping) error {

	if options.ExpectCount != "" {
		count, err := strconv.ParseInt(options.ExpectCount, 10, 64)
		if err != nil {
			return model.Invalid("the expected count must be a whole number")
		}
		g.count = &count
	}
	if options.ExpectAmount != "" {
		amount, err := decimal.NewFromString(options.ExpectAmount)
		if err != nil || strings.ContainsAny(options.ExpectAmount, "eE") {
			return model.Invalid("the expected amount must be a plain number, such as -1234.50")
		} else if m.Control.Amount == "" {
			return model.Invalid("an expected amount needs a column to add up: --amount for a load, or control.amount in a feed")
		}
		g.amount = &amount
	}
	return nil
}

// Threshold is a share such as "10%", a count such as "500", both as in
// "10% and 500", or "none". With both, only what is over both passes it.
type Threshold string

var thresholdForm = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?) ?%(?: and (\d+))?|(\d+)|none|)$`)

// Check refuses any other text. Empty is none.
func (t Threshold) Check() error {
	if !thresholdForm.MatchString(string(t)) {
		return fmt.Errorf("%q is not a share such as 10%%, a count such as 500, both as in 10%% and 500, or none", t)
	}
	return nil
}

// passedBy goes by the share alone where everything is at stake, however little that is.
func (t Threshold) passedBy(count, of int64, everything bool) bool {
	parts := thresholdForm.FindStringSubmatch(string(t))
	share := parts[1]
	least := parts[2] + parts[3]
	counted := decimal.NewFromInt(count)
	overCount := least != "" && counted.GreaterThan(decimal.RequireFromString(least))
	if share == "" {
		return overCount
	}
	overShare := counted.Shift(2).GreaterThan(decimal.RequireFromString(share).Mul(decimal.NewFromInt(of)))
	return overShare && (overCount || least == "" || everything)
}
