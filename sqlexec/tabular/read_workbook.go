package tabular

import (
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// A workbook is an xlsx file within its upload, which bounds how far it unpacks.
type workbook struct {
	*xlsx.Book
	archive *archive
}

func openWorkbook(archive *archive, wanted *wanted, options ReadOptions) (table, error) {
	parts, err := xlsx.Open(archive.files, archive.openFile)
	if err != nil {
		return table{}, err
	}
	book := &workbook{Book: parts, archive: archive}
	if book.holdsRejects() {
		return book.openRejects(wanted, options)
	}
	sheet, err := book.chooseSheet(wanted, options)
	if err != nil {
		return table{}, err
	}
	rows, err := book.openSheet(sheet, archive.openAhead, options.KeepSpaces)
	if err != nil {
		return table{}, err
	}
	grid, err := newGrid(rows, wanted, options)
	if err != nil {
		return table{}, err
	}
	place := func(record *Record, column int) string {
		return fmt.Sprintf("%s!%s%d", sheet.Name, xlsx.ColumnLetters(grid.positions[column]), record.Line)
	}
	return table{columns: grid.columns, records: grid, place: place, corrections: grid.listsRejects}, nil
}

// chooseSheet never picks one of several sheets that could each be the data.
func (b *workbook) chooseSheet(wanted *wanted, options ReadOptions) (xlsx.Sheet, error) {
	var names []string
	for _, sheet := range b.Sheets {
		names = append(names, sheet.Name)
		if strings.EqualFold(sheet.Name, options.Sheet) {
			return sheet, nil
		}
	}
	if options.Sheet != "" {
		return xlsx.Sheet{}, fmt.Errorf("the workbook has no sheet %q, only %s", options.Sheet, badinput.Listed(names))
	}
	visible := slices.DeleteFunc(slices.Clone(b.Sheets), func(sheet xlsx.Sheet) bool { return sheet.Hidden })
	if len(visible) == 0 {
		return xlsx.Sheet{}, errEmptyFile
	}
	if len(visible) == 1 {
		return visible[0], nil
	}
	if len(options.Columns) > 0 {
		wanted = newWanted(nil)
	}
	scores := make([]int, len(visible))
	for i, sheet := range visible {
		rows, err := b.openSheet(sheet, b.archive.openFile, false)
		if err != nil {
			return xlsx.Sheet{}, err
		}
		_, scores[i] = wanted.findHeader(newPreview(skipTo(rows, options.HeaderRow), headerSearchRows).held)
	}
	best := slices.Max(scores)
	var rivals []string
	for i, sheet := range visible {
		if scores[i]*2 > best {
			rivals = append(rivals, sheet.Name)
		}
	}
	if len(rivals) > 1 {
		return xlsx.Sheet{}, &badinput.AmbiguousError{
			Reason:  "several sheets could hold the data",
			Setting: "sheet",
			Choices: "one of " + badinput.Listed(rivals),
		}
	}
	return visible[slices.Index(scores, best)], nil
}
