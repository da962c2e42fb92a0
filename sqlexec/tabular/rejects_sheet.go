package tabular

import (
	"errors"
	"io"
	"slices"
)

// EachRejectsRow calls visit with the header of a rejects file and then with each of its rows, whatever their
// number of fields. A row is sound if it has as many as the header, and could be read as text.
func EachRejectsRow(file io.Reader, visit func(row [][]byte, sound bool) error) error {
	lines, err := openLines(file, "utf-8")
	if err != nil {
		return err
	}
	rows := &csvRows{lines: lines, delimiter: ',', quotes: DoubleQuotes, keepSpaces: true, keepFormulas: true}
	var values [][]byte
	width := 0
	for {
		row, err := rows.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if width == 0 {
			width = len(row.Fields)
		}
		values = values[:0]
		for _, field := range row.Fields {
			values = append(values, field.Text)
		}
		if err := visit(values, len(values) == width && row.Problem == ""); err != nil {
			return err
		}
	}
}

// holdsRejects reports a workbook whose first sheet has the header of a rejects file.
func (b *workbook) holdsRejects() bool {
	if len(b.Sheets) == 0 {
		return false
	}
	// Any error comes again when the sheet is read in earnest.
	rows, err := b.openSheet(b.Sheets[0], b.archive.openFile, false)
	if err != nil {
		return false
	}
	isHeader := func(row *Record) bool { return namesRejects(namesIn(row)) }
	return slices.ContainsFunc(newPreview(rows, headerSearchRows).held, isHeader)
}

// openRejects takes each cell as it is, since its text was trimmed, if at all, when it was first read.
func (b *workbook) openRejects(wanted *wanted, original ReadOptions) (table, error) {
	rows, err := b.openSheet(b.Sheets[0], b.archive.openAhead, true)
	if err != nil {
		return table{}, err
	}
	rows.keepEmpty = true
	grid, err := newRejectsGrid(rows, wanted, original)
	if err != nil {
		return table{}, err
	}
	return rejectsTable(grid, original)
}
