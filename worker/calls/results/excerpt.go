package results

import (
	"bytes"
	"context"
	"errors"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/model"
)

// maxExcerptBytes ends an excerpt early, so that no value has to be cut short.
const maxExcerptBytes = 1 << 20

var errExcerptFull = errors.New("the excerpt is full")

// ExcerptQuery picks rows of a result.
type ExcerptQuery struct {
	// Set and From count from 1.
	Set   int
	From  int64
	Limit int
	// OnlySmall skips the rows that the disclosure check does not name.
	OnlySmall bool
}

// Excerpt is a few rows of one result set.
type Excerpt struct {
	Rows []ExcerptRow
	// HasSmall means that the disclosure check names some of the set's rows.
	HasSmall bool
	// Next is the number of the row that the next excerpt starts with, or 0.
	Next int64
}

// ExcerptRow has nil for a null.
type ExcerptRow struct {
	Number int64
	Values [][]byte
	// Small are its cells that fall short.
	Small []findings.ShortCell
}

// Excerpt opens no page before the one that holds its first row.
func (r *Stored) Excerpt(ctx context.Context, query ExcerptQuery) (*Excerpt, error) {
	if query.Set < 1 || query.Set > len(r.Sets) {
		return nil, model.Invalid("there is no result set %d: the result has %d", query.Set, len(r.Sets))
	}
	small := r.shortCells(query.Set)
	excerpt := &Excerpt{HasSmall: len(small) > 0}
	rest, number := r.from(query.Set-1, query.From)
	size := 0
	err := rest.Rows(ctx, 0, func(values [][]byte) error {
		number++
		row := ExcerptRow{Number: number, Small: small[number]}
		if number < query.From || query.OnlySmall && row.Small == nil {
			return nil
		}
		if len(excerpt.Rows) == query.Limit || size > maxExcerptBytes {
			excerpt.Next = number
			return errExcerptFull
		}
		for _, value := range values {
			row.Values = append(row.Values, bytes.Clone(value))
			size = size + len(value)
		}
		excerpt.Rows = append(excerpt.Rows, row)
		return nil
	})
	if errors.Is(err, errExcerptFull) {
		err = nil
	}
	return excerpt, err
}

// shortCells are those of one set, by row.
func (r *Stored) shortCells(set int) map[int64][]findings.ShortCell {
	byRow := map[int64][]findings.ShortCell{}
	if r.Disclosure == nil {
		return byRow
	}
	for _, cell := range r.Disclosure.Cells {
		if cell.Set == set {
			byRow[int64(cell.Row)] = append(byRow[int64(cell.Row)], cell)
		}
	}
	return byRow
}

// from returns a set's pages from the one that holds row, and how many rows come before them.
func (r *Stored) from(set int, row int64) (rest *messages.Result, skipped int64) {
	tail, pagesBefore := r.Sets[set], (&messages.Result{Sets: r.Sets[:set]}).PageCount()
	for len(tail.Pages) > 0 && skipped+int64(tail.Pages[0].Rows) < row {
		skipped += int64(tail.Pages[0].Rows)
		tail.Pages, pagesBefore = tail.Pages[1:], pagesBefore+1
	}
	tail.Rows -= skipped
	return &messages.Result{Sets: []messages.ResultSet{tail}, Page: func(ctx context.Context, number int) ([]byte, error) {
		return r.Page(ctx, pagesBefore+number)
	}}, skipped
}
