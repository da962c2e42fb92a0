// Package combine makes one report of several carriers' results, by what their pattern declares under results.
// It sorts the rows through temporary files, so its memory does not grow with the number of rows.
package combine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/resultfile"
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

	// files has one for each set, and setPages reads it.
	files    []*resultfile.File
	setPages []messages.PageSource
}

func newCombination(sets int) *Combination {
	c := &Combination{setPages: make([]messages.PageSource, sets)}
	c.Result = &messages.Result{Sets: make([]messages.ResultSet, sets), Page: c.page}
	return c
}

// writeSet keeps what write gives the pager as one of the sets. They can be written in any order.
func (c *Combination) writeSet(set int, spec messages.ResultSpec, write func(*messages.Pager) error) error {
	file := resultfile.New([]messages.ResultSpec{spec})
	c.files = append(c.files, file)
	if err := write(file.Pager); err != nil {
		return err
	}
	written, err := file.Result()
	if err != nil {
		return err
	}
	c.Sets[set], c.setPages[set] = written.Sets[0], written.Page
	return nil
}

// Results combines one part or more, all of which answer the same pattern.
func Results(ctx context.Context, parts []Part, options Options) (*Combination, error) {
	plans, err := planSets(parts, options)
	if err != nil {
		return nil, err
	}
	c := newCombination(len(plans))
	for _, part := range parts {
		c.Excluded += part.Excluded
		c.Suppressed += part.Suppressed
		c.Rejected += part.Rejected
		c.Invalid += part.Invalid
	}

	if err := c.combineSets(ctx, plans, parts); err != nil {
		c.Close()
		return nil, err
	}
	for _, p := range plans {
		c.Dropped = append(c.Dropped, p.dropped()...)
	}
	return c, nil
}

// combineSets writes every set, and then again those that would give back a hidden figure. It takes
// the finest first for that, since what they hide decides what their totals in other sets may show.
func (c *Combination) combineSets(ctx context.Context, plans []*plan, parts []Part) (err error) {
	written := make([]*totals, len(plans))
	for _, p := range plans {
		written[p.set], err = c.combineSet(ctx, p, parts)
		if err != nil {
			return err
		}
	}

	rows := func(p *plan) (count int64) {
		for _, part := range parts {
			count += part.Sets[p.set].Rows
		}
		return count
	}
	finestFirst := slices.Clone(plans)
	slices.SortStableFunc(finestFirst, func(a, b *plan) int {
		return cmp.Or(cmp.Compare(len(b.spec.Keys), len(a.spec.Keys)), cmp.Compare(rows(b), rows(a)))
	})

	var shownWhole []*plan
	for i, p := range finestFirst {
		last := written[p.set]
		if last.hiddenFigures > 0 || p.hidesMore {
			p.hideSumsShownWhole(shownWhole)
			p.hideTotalRows(last.showedTotal)
		}
		if p.hidesMore {
			last, err = c.combineSet(ctx, p, parts)
			if err != nil {
				return err
			}
		}
		c.HiddenRows += last.hiddenRows
		c.Suppressed += last.hiddenFigures
		if last.hiddenFigures == 0 {
			shownWhole = append(shownWhole, p)
			continue
		}
		for _, coarser := range finestFirst[i+1:] {
			coarser.hideTotalsOf(p)
		}
	}
	return nil
}

// combineSet writes a set, in place of any that it wrote before.
func (c *Combination) combineSet(ctx context.Context, p *plan, parts []Part) (*totals, error) {
	rows := &sorter{limit: runBytes}
	defer rows.close()
	for carrier, part := range parts {
		if err := p.collect(ctx, rows, carrier, part); err != nil {
			return nil, fmt.Errorf("%s: %w", part.Org, err)
		}
	}

	written := newTotals(p, parts)
	if p.options.MinCarriers > 0 && !p.hidesMore {
		written.finder = newTotalFinder(p)
	}
	err := c.writeSet(p.set, p.combinedSpec(), func(pager *messages.Pager) error { return written.write(ctx, rows, pager) })
	if written.finder != nil {
		p.totalCodes, p.whole = written.finder.codes(), written.finder.whole
	}
	return written, err
}

func (c *Combination) page(ctx context.Context, number int) ([]byte, error) {
	set := 0
	for number > len(c.Sets[set].Pages) {
		number -= len(c.Sets[set].Pages)
		set++
	}
	return c.setPages[set](ctx, number)
}

// Close removes the combination's files.
func (c *Combination) Close() {
	for _, file := range c.files {
		file.Close()
	}
}
