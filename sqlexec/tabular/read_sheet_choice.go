package tabular

import (
	"fmt"
	"slices"
	"strings"
)

// chooseSheet never picks one of several sheets that could each be the data.
func (b *workbook) chooseSheet(wanted *wanted, options ReadOptions) (sheetEntry, error) {
	var names []string
	for _, sheet := range b.sheets {
		if names = append(names, sheet.name); strings.EqualFold(sheet.name, options.Sheet) {
			return sheet, nil
		}
	}
	if options.Sheet != "" {
		return sheetEntry{}, fmt.Errorf("the workbook has no sheet %q, only %s", options.Sheet, listed(names))
	}
	visible := slices.DeleteFunc(slices.Clone(b.sheets), func(sheet sheetEntry) bool { return sheet.hidden })
	if len(visible) == 0 {
		return sheetEntry{}, errEmptyFile
	}
	if len(visible) == 1 {
		return visible[0], nil
	}
	if len(options.Columns) > 0 {
		wanted = newWanted(nil)
	}
	scores := make([]int, len(visible))
	for i, sheet := range visible {
		rows, err := b.openSheet(sheet, b.archive.open, false)
		if err != nil {
			return sheetEntry{}, err
		}
		_, scores[i] = wanted.findHeader(newPreview(skipTo(rows, options.HeaderRow), headerSearchRows).held)
	}
	best := slices.Max(scores)
	var rivals []string
	for i, sheet := range visible {
		if scores[i]*2 > best {
			rivals = append(rivals, sheet.name)
		}
	}
	if len(rivals) > 1 {
		return sheetEntry{}, &AmbiguousError{Reason: "several sheets could hold the data", Setting: "sheet", Choices: "one of " + listed(rivals)}
	}
	return visible[slices.Index(scores, best)], nil
}
