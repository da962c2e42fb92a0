package results

import (
	"context"
	"errors"
	"io"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/resultfile"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/model"
)

// Listing is rows that were worked out from a result, such as its changes, and what sums them up. It must be closed.
type Listing[S any] struct {
	Summary *S
	// Rows carry the omissions of the result that they are about.
	Rows *messages.Result
	// Set is the one set of Rows to write, from 1, or zero for all.
	Set  int
	file *resultfile.File
}

// NewListing keeps the rows that fill writes in a temporary file.
func NewListing[S any](omissions messages.Omissions, fill func(rows *resultfile.File) (*S, error)) (*Listing[S], error) {
	l := &Listing[S]{file: resultfile.New(nil)}
	var err error
	l.Summary, err = fill(l.file)
	if err == nil {
		l.Rows, err = l.file.Result()
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	l.Rows.Omissions = omissions
	return l, nil
}

// Write renders the rows. JSON and xlsx have a place for the summary too.
func (l *Listing[S]) Write(ctx context.Context, w io.Writer, format tabular.Format) error {
	about, err := writers.FactsOf(l.Summary)
	if err != nil {
		return err
	}
	return write(ctx, w, l.Rows, writers.ResultOptions{Format: format, Set: l.Set, About: about})
}

// Close removes the rows.
func (l *Listing[S]) Close() { l.file.Close() }

func write(ctx context.Context, w io.Writer, result *messages.Result, options writers.ResultOptions) error {
	if options.Set > len(result.Sets) {
		return model.Invalid("there is no result set %d: the result has %d", options.Set, len(result.Sets))
	}
	if options.Format == tabular.Parquet && options.Set == 0 && len(result.Sets) > 1 {
		return model.Invalid("a Parquet file holds one result set, and there are %d: choose one with --set", len(result.Sets))
	}
	err := writers.WriteResult(ctx, w, result, options)
	if errors.Is(err, writers.ErrTooLargeForXLSX) || errors.Is(err, writers.ErrUnfitForParquet) {
		return model.Invalid("%v", err)
	}
	return err
}
