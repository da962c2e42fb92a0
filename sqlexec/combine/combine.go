// Package combine makes one report of several carriers' results, by what their pattern declares under results.
// It sorts the rows through temporary files, so its memory does not grow with the number of rows.
package combine

import (
	"context"
	"fmt"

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
	// MinCarriers hides each row that fewer carriers stand behind, and each that may overlap another. It needs Disjoint.
	MinCarriers int
	// Disjoint numbers, from 1, the sets that MinCarriers may show. The caller vouches that no record counts in two of their
	// rows, apart from rows whose key is null or a label such as "Total", which are hidden.
	Disjoint []int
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

// writeSet keeps what write gives the pager as one of the sets.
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
	if err := options.check(len(parts[0].Sets)); err != nil {
		return nil, err
	}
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

	for _, p := range plans {
		if err := c.combineSet(ctx, p, parts); err != nil {
			c.Close()
			return nil, err
		}
		c.Dropped = append(c.Dropped, p.dropped()...)
	}
	return c, nil
}

func (c *Combination) combineSet(ctx context.Context, p *plan, parts []Part) error {
	rows := &sorter{limit: runBytes}
	defer rows.close()
	for carrier, part := range parts {
		if err := p.collect(ctx, rows, carrier, part); err != nil {
			return fmt.Errorf("%s: %w", part.Org, err)
		}
	}

	written := newTotals(p, parts)
	err := c.writeSet(p.set, p.combinedSpec(), func(pager *messages.Pager) error { return written.write(ctx, rows, pager) })
	c.HiddenRows += written.hiddenRows
	c.Suppressed += written.hiddenRows * p.countFigures()
	return err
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
