package writers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"unicode/utf16"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// What a number cell shows exactly.
const (

	// maxCellDigits is one short of the 15 that spreadsheets keep, because
	// LibreOffice shows 9999999999999.99 as 10000000000000.00.
	maxCellDigits   = 14
	maxCellDecimals = 20
)

// ErrTooLargeForXLSX reports rows that a spreadsheet could only hold in part.
var ErrTooLargeForXLSX = errors.New("too large for xlsx (use csv)")

// checkFitsSheet reads a set once, so that it can be refused before any output.
func checkFitsSheet(ctx context.Context, result *messages.Result, set int) error {
	described := result.Sets[set]
	const room = xlsx.MaxRows - 1
	if described.Rows > room {
		return fmt.Errorf("%w: it has %d rows, and a sheet has room for %d", ErrTooLargeForXLSX, described.Rows, room)
	}
	if err := checkHeaderFits(described.Columns); err != nil {
		return err
	}
	return result.Rows(ctx, set, func(values [][]byte) error { return checkCellsFit(described.Columns, values) })
}

func checkHeaderFits(columns []messages.Column) error {
	if len(columns) > xlsx.MaxColumns {
		return fmt.Errorf("%w: a sheet holds %d columns", ErrTooLargeForXLSX, xlsx.MaxColumns)
	}
	return checkCellsFit(columns, columnNames(columns))
}

func checkCellsFit(columns []messages.Column, values [][]byte) error {
	for i, value := range values {
		if len(value) > xlsx.MaxCellChars && len(utf16.Encode(bytes.Runes(value))) > xlsx.MaxCellChars {
			return fmt.Errorf(
				"%w: a value of column %.63q is longer than a cell's %d characters",
				ErrTooLargeForXLSX,
				columns[i].Name,
				xlsx.MaxCellChars,
			)
		}
	}
	return nil
}
