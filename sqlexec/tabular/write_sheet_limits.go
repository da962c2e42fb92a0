package tabular

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"unicode/utf16"

	"github.com/datacall/datacall/messages"
)

// What a spreadsheet can hold.
const (
	maxSheetRows    = 1 << 20
	maxSheetColumns = 1 << 14
	// maxCellChars is in UTF-16 code units.
	maxCellChars = 32767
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
	room := int64(maxSheetRows - 1)
	if result.Partial() {
		room--
	}
	if described.Rows > room {
		return fmt.Errorf("%w: it has %d rows, and a sheet has room for %d", ErrTooLargeForXLSX, described.Rows, room)
	}
	if err := checkHeaderFits(described.Columns); err != nil {
		return err
	}
	return result.Rows(ctx, set, func(values [][]byte) error { return checkCellsFit(described.Columns, values) })
}

func checkHeaderFits(columns []messages.Column) error {
	if len(columns) > maxSheetColumns {
		return fmt.Errorf("%w: a sheet holds %d columns", ErrTooLargeForXLSX, maxSheetColumns)
	}
	return checkCellsFit(columns, columnNames(columns))
}

func checkCellsFit(columns []messages.Column, values [][]byte) error {
	for i, value := range values {
		if len(value) > maxCellChars && len(utf16.Encode(bytes.Runes(value))) > maxCellChars {
			return fmt.Errorf("%w: a value of column %.63q is longer than a cell's %d characters", ErrTooLargeForXLSX, columns[i].Name, maxCellChars)
		}
	}
	return nil
}
