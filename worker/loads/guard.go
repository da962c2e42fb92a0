package loads

import (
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
