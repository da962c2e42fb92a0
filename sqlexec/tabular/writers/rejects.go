package writers

import (
	"io"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
)

// A sheet cannot tell a short row from one that ends in blanks. A value under no heading has the row rejected again.
var unsoundNote = []byte("This line could not be split into its columns. Put each value in its place, and then delete this note.")

// WriteRejectsWorkbook writes a rejects file as a workbook of text cells, which loads as the file would.
// A spreadsheet that opened the file itself would drop leading zeros, and run a value that looks like a formula.
func WriteRejectsWorkbook(w io.Writer, file io.ReadSeeker) error {
	columns, err := rejectsColumns(file)
	if err != nil {
		return err
	}
	_, err = file.Seek(0, io.SeekStart)
	if err != nil {
		return err
	}
	sheet, err := New(w, tabular.XLSX, columns)
	if err != nil {
		return err
	}
	cells := make([][]byte, len(columns))
	isHeader := true
	err = tabular.EachRejectsRow(file, func(row [][]byte, sound bool) error {
		if isHeader {
			isHeader = false
			return nil
		}
		clear(cells)
		copy(cells, row)
		if !sound {
			cells[len(cells)-1] = unsoundNote
		}
		return sheet.Row(cells)
	})
	if err != nil {
		return err
	}
	return sheet.Close()
}

// rejectsColumns are the header's, and unnamed ones for the longest unsound row and its note.
// They take a pass of their own, since a sheet states its columns before its rows.
func rejectsColumns(file io.Reader) ([]messages.Column, error) {
	var columns []messages.Column
	width := 0
	err := tabular.EachRejectsRow(file, func(row [][]byte, sound bool) error {
		if columns == nil {
			for _, name := range row {
				columns = append(columns, messages.Column{Name: string(name), Type: "text"})
			}
		}
		if !sound {
			width = max(width, len(columns)+1, len(row)+1)
		}
		return nil
	})
	for len(columns) < width {
		columns = append(columns, messages.Column{Type: "text"})
	}
	return columns, err
}
