// Package combine makes one report of several carriers' results, by what their pattern declares under results.
// It sorts the rows through temporary files, so its memory does not grow with the number of rows.
package combine

import (
	"context"
	"fmt"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tempfile"
)

// Part is one carrier's result.
type Part struct {
	Org string
	*messages.Result
}

// Options say what a combination leaves out.
type Options struct {
	// MinCarriers hides each row and figure that fewer carriers stand behind, and the totals that would give them back.
	MinCarriers int
	// WithoutExtremes leaves out max and min, each of which is one carrier's own value.
	WithoutExtremes bool
}

// Combination is the combined result, and must be closed. Each set ends with two columns of its
// own: how many carriers stand behind the row, and which of its figures lack a share.
type Combination struct {
	// Result's omissions are the totals of the parts', and count the figures that were hidden as suppressed.
	*messages.Result
	// Dropped are the columns that cannot be combined, with the reason unless they are merely undeclared.
	Dropped []string
	// HiddenRows counts those that [Options.MinCarriers] left out.
	HiddenRows int

	pages []tempfile.Pages
}

// Results combines one part or more, all of which answer the same pattern.
func Results(ctx context.Context, parts []Part, options Options) (*Combination, error) {
	plans, err := planSets(parts, options)
	if err != nil {
		return nil, err
	}
	c := &Combination{pages: make([]tempfile.Pages, len(plans))}
	c.Result = &messages.Result{Sets: make([]messages.ResultSet, len(plans)), Page: c.page}
	for _, part := range parts {
		c.Excluded += part.Excluded
		c.Suppressed += part.Suppressed
		c.Rejected += part.Rejected
		c.Invalid += part.Invalid
	}

	// The sets with the most keys go first, since what they hide decides what their totals in other sets may show.
	finestFirst := slices.Clone(plans)
	slices.SortStableFunc(finestFirst, func(a, b *plan) int { return len(b.spec.Keys) - len(a.spec.Keys) })
	for i, p := range finestFirst {
		hides, err := c.combineSet(ctx, p, parts)
		if err != nil {
			c.Close()
			return nil, err
		}
		if hides {
			p.hideTotalsIn(finestFirst[i+1:])
		}
	}
	for _, p := range plans {
		c.Dropped = append(c.Dropped, p.dropped()...)
	}
	return c, nil
}

// combineSet reports whether it hid anything.
func (c *Combination) combineSet(ctx context.Context, p *plan, parts []Part) (hides bool, err error) {
	rows := &sorter{limit: runBytes}
	defer rows.close()
	for carrier, part := range parts {
		if err := p.collect(ctx, rows, carrier, part); err != nil {
			return false, fmt.Errorf("%s: %w", part.Org, err)
		}
	}

	pager := messages.NewPager([]messages.ResultSpec{p.combinedSpec()}, &c.pages[p.set])
	totals := newTotals(p, parts, pager)
	err = totals.write(ctx, rows)
	sets, finishErr := pager.Finish()
	if err != nil {
		return false, err
	}
	if finishErr != nil {
		return false, finishErr
	}
	c.Sets[p.set] = sets[0]
	c.HiddenRows += totals.hiddenRows
	c.Suppressed += totals.hiddenFigures
	return totals.hiddenFigures > 0, nil
}

func (c *Combination) page(ctx context.Context, number int) ([]byte, error) {
	set := 0
	for number > len(c.Sets[set].Pages) {
		number -= len(c.Sets[set].Pages)
		set++
	}
	return c.pages[set].Page(ctx, number)
}

// Close removes the combination's files.
func (c *Combination) Close() {
	for i := range c.pages {
		c.pages[i].Close()
	}
}
