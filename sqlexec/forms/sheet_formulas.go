package forms

import (
	"slices"

	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// checkFormulasReach finds the filled rows that lack a formula which the table's own rows have, such as incurred beside
// paid and reserved. Two rows, first and last, must have it: a formula in only one may merely stand beside the table.
//
// That is a problem if the workbook adds the column up, since its total would miss those rows. Otherwise it is a note.
func (t *tableFiller) checkFormulasReach(first, last, firstAdded, lastFilled int) {
	if first == last {
		return
	}
	for column, cell := range t.sheet.Row(last) {
		isCalculated := cell.Formula && t.cell(first, column).Formula
		if !isCalculated {
			continue
		}
		lacking := firstAdded
		for lacking <= lastFilled && !t.cell(lacking, column).Empty() {
			lacking++
		}
		if lacking > lastFilled {
			continue
		}
		const reason = "lacks the formula that column %s has in the rows above%s: copy it down to row %d in the workbook"
		where := t.place(lacking, column)
		letters := xlsx.ColumnLetters(column)
		if t.isAddedUp(column, first, last) {
			t.problems.addf(where, reason, letters, ", so that column's total would miss its row", lastFilled)
		} else {
			t.notes.addf(where, reason, letters, "", lastFilled)
		}
	}
}

// isAddedUp reports whether a formula, a name or an Excel table takes in these rows of a column.
func (t *tableFiller) isAddedUp(column, first, last int) bool {
	for use := range t.sheet.Uses() {
		if use.HasColumn(column) && use.First.Row <= first && last <= use.Last.Row {
			return true
		}
	}
	return false
}

// checkAppendedFormulas goes by the listed rows that are not subtotals.
func (m *keyMatcher) checkAppendedFormulas() {
	rows := slices.DeleteFunc(slices.Clone(m.listed), m.isSubtotal)
	if len(rows) > 0 {
		m.checkFormulasReach(rows[0], rows[len(rows)-1], slices.Max(m.listed)+1, m.lastRow)
	}
}
