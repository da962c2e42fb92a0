package writers

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

// ResultOptions say how to write a result.
type ResultOptions struct {
	Format tabular.Format
	// Set picks one result set, counting from 1. Zero writes them all.
	Set int
	// About become top-level fields in JSON, an "About" sheet in xlsx, and metadata in Parquet.
	About []Fact
}

// WriteResult streams a result to w, verifying each page before it writes its
// rows. A partial result says so in a table, JSON, xlsx and Parquet. CSV and JSON Lines
// hold only data, so their caller must show [Omitted] beside them.
//
// A result that does not fit a workbook is refused before anything is written.
func WriteResult(ctx context.Context, w io.Writer, result *messages.Result, options ResultOptions) error {
	first, end := 0, len(result.Sets)
	if options.Set < 0 || options.Set > end {
		return fmt.Errorf("there is no set %d: the result has %s", options.Set, badinput.Counted(int64(end), "set"))
	}
	if options.Set > 0 {
		first, end = options.Set-1, options.Set
	}
	if options.Format == tabular.Parquet && end-first != 1 {
		return fmt.Errorf("%d result sets %w, which holds one: choose it with --set", end, ErrUnfitForParquet)
	}
	for set := first; set < end && options.Format == tabular.XLSX; set++ {
		if err := checkFitsSheet(ctx, result, set); err != nil {
			return fmt.Errorf("set %d: %w", set+1, err)
		}
	}
	about := slices.Concat(options.About, coverageFacts(result.Coverage))
	encoder, err := newEncoder(w, options.Format, newPreface(about, result.Omissions))
	if err != nil {
		return err
	}
	for set := first; set < end; set++ {
		described := result.Sets[set]
		if err := encoder.beginSet(setHeading{name: described.Name, number: set + 1, columns: described.Columns}); err != nil {
			return err
		}
		if err := result.Rows(ctx, set, encoder.row); err != nil {
			return err
		}
		if err := encoder.endSet(); err != nil {
			return err
		}
	}
	return encoder.finish()
}
