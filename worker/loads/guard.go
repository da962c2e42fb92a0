package loads

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/loads/mapping"
)

// Guard says when a run is held for a person, or refused. The zero value lets all through.
type Guard struct {
	// Changes is of the rows that the feed has in a table, and Rejects of the records read.
	Changes, Rejects Threshold
	// Grows is set where new rows are the purpose, and not a change.
	Grows bool

	count   *int64
	amount  *decimal.Decimal
	trailer *mapping.Trailer
}

func (g *Guard) expect(options client.RunOptions, m *mapping.Mapping) error {
	g.trailer = m.Control.Trailer
	if options.ExpectCount != "" {
		count, err := strconv.ParseInt(options.ExpectCount, 10, 64)
		if err != nil {
			return client.Invalid("the expected count must be a whole number")
		}
		g.count = &count
	}
	if options.ExpectAmount != "" {
		amount, err := decimal.NewFromString(options.ExpectAmount)
		if err != nil || strings.ContainsAny(options.ExpectAmount, "eE") {
			return client.Invalid("the expected amount must be a plain number, such as -1234.50")
		} else if m.Control.Amount == "" {
			return client.Invalid("an expected amount needs a column to add up: --amount for a load, or control.amount in a feed")
		}
		g.amount = &amount
	}
	return nil
}

// judge adds the reasons to hold a run. They have counts, and no amount or other value.
func (g *Guard) judge(run *client.LoadRun, plan *bulk.Plan, written *bulk.Written, stated *mapping.Total, corrections bool) {
	hold := func(format string, args ...any) { run.Holds = append(run.Holds, fmt.Sprintf(format, args...)) }
	if g.Rejects.passedBy(run.Rejected, run.Read, false) {
		hold("%d of %d records are rejected, which is over the threshold of %s", run.Rejected, run.Read, g.Rejects)
	}
	if written.Unreplaced && run.Rejected > 0 {
		hold("the period keeps the rows of others than this file replaces: if a reject is theirs, its correction would be added to those. Correct the file and run it again")
	}
	for _, table := range written.Tables {
		changes := table.Updated - table.Rewritten + table.Deleted
		if !g.Grows {
			changes += table.Inserted
		}
		if table.Owned > 0 && g.Changes.passedBy(changes, table.Owned, table.Deleted >= table.Owned) {
			hold("%d changes to the feed's %d rows in %s are over the threshold of %s", changes, table.Owned, table.Table, g.Changes)
		}
		if len(table.Overlaps) > 0 {
			hold("%s already has rows for a period of this file: accept to add to them, or reject it and have an admin run the file again to replace that period", table.Table)
		}
		for _, overlap := range table.Overlaps {
			run.Overlaps = append(run.Overlaps, table.Table+": "+overlap)
		}
		if plan.Period != nil && table.Deleted > 0 && table.Inserted == 0 {
			hold("the replaced runs also put %d rows in %s, and this file has none to take their place", table.Deleted, table.Table)
		}
	}
	compare := func(who string, count *int64, amount *decimal.Decimal) {
		if count != nil && *count != run.Control.Read.Count {
			hold("%d records were read, and %s is %d", run.Control.Read.Count, who, *count)
		}
		if amount != nil && !amount.Equal(decimal.RequireFromString(run.Control.Read.Amount)) {
			hold("the amounts that were read do not add up to %s", who)
		}
	}
	compare("the expected total", g.count, g.amount)
	switch {
	case g.trailer == nil || corrections:
	case stated == nil:
		hold("the file has no trailer that can be read, and may be cut off")
	default:
		if g.trailer.Count != "" {
			compare("the trailer's total", &stated.Records, nil)
		}
		if g.trailer.Amount != "" {
			compare("the trailer's total", nil, new(stated.Amount()))
		}
	}
}
