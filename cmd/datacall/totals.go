package main

import (
	"fmt"

	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/worker/client"
)

type totalsCommand struct {
	Load   totalsLoad   `cmd:"" help:"Load the general ledger's totals. Loading one again replaces it."`
	Check  totalsCheck  `cmd:"" help:"Set the totals beside the store's figures. Exits 3 if any differs."`
	Accept totalsAccept `cmd:"" help:"Accept a total's difference, for as long as it stays the same."`
	Remove totalsRemove `cmd:"" help:"Take a total out of force."`
}

type totalsLoad struct {
	File      string          `arg:"" help:"Has company_code, state, line, period, measure and amount; - is standard input."`
	Tolerance books.Tolerance `placeholder:"AMOUNT" help:"The difference that these totals allow, such as 1.00 or 0.1%."`
	fileFlags
}

func (c *totalsLoad) Run(a *app) error {
	load := func(api *client.Client) (*client.TotalsLoaded, error) {
		file, _, err := openUpload(a, c.File)
		if err != nil {
			return nil, err
		}
		return api.LoadTotals(a.ctx, file, client.TotalsOptions{Tolerance: c.Tolerance, Read: c.settings()})
	}
	return report(a, load, func(loaded *client.TotalsLoaded) {
		say("Totals: %d added, %d replaced, %d unchanged.", loaded.Added, loaded.Replaced, loaded.Unchanged)
		if len(loaded.Ignored) > 0 {
			say("These columns were not read: %s.", listed(loaded.Ignored))
		}
	})
}

type totalsCheck struct {
	Company   string          `placeholder:"CODE" help:"Only this company's."`
	State     string          `placeholder:"CODE" help:"Only this state's."`
	Line      string          `help:"Only this line's, such as auto."`
	Period    string          `help:"Only those within 2025, 2025-Q4 or 2025-12."`
	Measure   string          `help:"Only written_premium, paid_loss or outstanding_loss."`
	Tolerance books.Tolerance `placeholder:"AMOUNT" help:"In place of each total's own, for this check alone."`
}

func (c *totalsCheck) Run(a *app) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	found, err := api.CheckTotals(a.ctx, client.TotalsFilter(*c))
	if err != nil {
		return err
	}
	if err := present(a, found, showTotals); err != nil || found.Differ == 0 {
		return err
	}
	return errPartial
}

func showTotals(found *client.TotalsReport) {
	g := newGrid("ID", "COMPANY", "STATE", "LINE", "PERIOD", "MEASURE", "BOOKS", "STORE", "EXCLUDED", "REJECTED", "DIFFERENCE", "STATUS")
	for _, t := range found.Totals {
		status := string(t.Status)
		if t.Complete {
			status += ", complete"
		}
		g.row(t.ID, t.Company, t.State, t.Line, t.Period, t.Measure, t.Amount, t.Store.Amount, t.Excluded.Amount, t.Rejected.Amount,
			t.Difference, status)
	}
	g.print()
	say("\nThe books: %s.", found.Standing)
	for _, t := range found.Totals {
		if t.Status == books.Accepted {
			say("Total %d: %s accepted it on %s: %s", t.ID, t.Accepted.By, cellText(t.Accepted.At), t.Accepted.Reason)
		}
		if t.Note != "" {
			say("Total %d: %s.", t.ID, t.Note)
		}
	}
	for _, gap := range found.Uncovered[:min(len(found.Uncovered), shownLines)] {
		say("No total covers %s, in %s.", gap.Account, monthsOf(gap))
	}
	if len(found.Uncovered) > shownLines {
		say("--json lists all %d that no total covers.", len(found.Uncovered))
	}
	if found.UnplacedRejects > 0 {
		say("Rejects that are in no figure, since a company, state, date or amount cannot be read: %d.", found.UnplacedRejects)
	}
	if found.Differ > 0 {
		say("Correct the store or the total, or accept a difference with `datacall totals accept ID --reason TEXT`.")
	}
}

func monthsOf(gap books.Gap) string {
	if gap.Months == 1 {
		return gap.First
	}
	return fmt.Sprintf("%d months from %s to %s", gap.Months, gap.First, gap.Last)
}

type totalsAccept struct {
	ID         int64  `arg:"" help:"The total's id, as totals check shows it."`
	Reason     string `required:"" placeholder:"TEXT" help:"Why the difference is right."`
	Difference string `placeholder:"AMOUNT" help:"Refuse unless the difference is still this."`
}

func (c *totalsAccept) Run(a *app) error {
	accept := func(api *client.Client) (*books.Tie, error) {
		return api.AcceptDifference(a.ctx, c.ID, client.DifferenceAcceptance{Reason: c.Reason, Difference: c.Difference})
	}
	return report(a, accept, func(tie *books.Tie) { say("Accepted %s.", tie) })
}

type totalsRemove struct {
	ID int64 `arg:"" help:"The total's id, as totals check shows it."`
}

func (c *totalsRemove) Run(a *app) error {
	remove := func(api *client.Client) (*books.Total, error) { return api.RemoveTotal(a.ctx, c.ID) }
	return report(a, remove, func(total *books.Total) { say("Removed %s for %s.", total.Account, total.Period) })
}
