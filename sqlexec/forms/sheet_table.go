package forms

import (
	"context"
	"slices"

	"github.com/datacall/datacall/sqlexec/forms/workbook"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// A tableFiller puts one result set into the rows of one table.
type tableFiller struct {
	*bookFiller
	table *table
	sheet *workbook.Sheet
	set   int
	// keys and figures are the result's columns for the table's own.
	keys, figures []resultColumn
	summary       FilledTable
}

func (f *bookFiller) fillTable(ctx context.Context, t *table) error {
	filler := &tableFiller{bookFiller: f, table: t, sheet: f.book.Sheet(t.Sheet)}
	if !filler.bind() {
		return nil
	}
	fill := filler.fillInOrder
	if len(t.keys) > 0 {
		fill = filler.fillByKey
	}
	if err := fill(ctx); err != nil {
		return err
	}
	f.report.Tables = append(f.report.Tables, filler.summary)
	return f.err
}

func (t *tableFiller) place(row, column int) place {
	return cellAt(t.sheet, workbook.Ref{Row: row, Column: column})
}

func (t *tableFiller) cell(row, column int) workbook.Cell {
	return t.sheet.Cell(workbook.Ref{Row: row, Column: column})
}

// bind finds the table's set and columns in the result.
func (t *tableFiller) bind() (ok bool) {
	t.set, ok = t.findSet(t.place(t.table.firstRow, t.table.figures[0].column), t.table.Set)
	if !ok {
		return false
	}
	t.summary = FilledTable{Sheet: t.sheet.Name, Set: t.set + 1, Rows: []FilledRow{}}
	for i, column := range slices.Concat(t.table.keys, t.table.figures) {
		bound, found := t.findColumn(t.place(t.table.firstRow, column.column), t.set, column.name)
		ok = ok && found
		isKey := i < len(t.table.keys)
		if isKey {
			t.keys = append(t.keys, bound)
		} else {
			t.figures = append(t.figures, bound)
		}
		letter := xlsx.ColumnLetters(column.column)
		t.summary.Columns = append(t.summary.Columns, FilledColumn{Letter: letter, Name: column.name, Key: isKey})
	}
	return ok
}

// putRow puts a result's row into a row of the sheet. See [bookFiller.put] for modelRow.
func (t *tableFiller) putRow(row int, values [][]byte, modelRow int) error {
	for i, column := range t.table.figures {
		t.put(t.sheet, workbook.Ref{Row: row, Column: column.column}, t.figures[i].of(values), modelRow)
	}
	t.summary.Filled++
	if len(t.summary.Rows) < previewRows {
		shown := FilledRow{Row: row}
		for _, key := range t.table.keys {
			shown.Values = append(shown.Values, previewed(t.sheet.AppendShown(nil, t.cell(row, key.column))))
		}
		for _, column := range t.table.figures {
			shown.Values = append(shown.Values, previewFigure(t.sheet, t.cell(row, column.column)))
		}
		t.summary.Rows = append(t.summary.Rows, shown)
	}
	return t.err
}

// reportObstacles finds what is in the way in a row, without filling it.
func (t *tableFiller) reportObstacles(row int) {
	for _, column := range t.table.figures {
		where := t.place(row, column.column)
		if reason := obstacle(t.sheet, where.at, t.sheet.Cell(where.at)); reason != "" {
			t.problems.add(where, reason)
		}
	}
}

// fillInOrder writes the rows one below the other, and clears the values that the rest of the table held.
func (t *tableFiller) fillInOrder(ctx context.Context) error {
	first, last := t.table.firstRow, t.table.lastRow
	if rows, room := t.rowCount(t.set), int64(last-first+1); rows > room {
		const reason = "is in the table's last row: set %d has %d rows, and rows %s have room for %d"
		t.problems.addf(t.place(last, t.table.figures[0].column), reason, t.set+1, rows, t.table.Rows, room)
		return nil
	}
	if t.withoutRows {
		t.reportObstacles(first)
		return nil
	}
	next := first
	err := t.rows(ctx, t.set, func(values [][]byte) error {
		next++
		return t.putRow(next-1, values, first)
	})
	t.checkTotalsReach(nil, next-1)
	t.checkFormulasReach(first, first+1, first+2, next-1)
	for row := next; row <= min(last, t.sheet.LastRow()); row++ {
		t.clearRow(row)
	}
	return err
}

// checkTotalsReach refuses rows that the workbook's own totals would miss. A total is a formula, a name or an Excel
// table that takes in all the listed rows of a column of figures, and it must reach the last filled row.
//
// Without listed rows, a total is one that starts with the table. One that stops short is then let through if another
// reaches the end, since it may be meant for the first few rows.
func (t *tableFiller) checkTotalsReach(listed []int, lastFilled int) {
	first, last := t.table.firstRow, t.table.firstRow
	if len(listed) > 0 {
		first, last = listed[0], listed[len(listed)-1]
	}
	var short, whole []workbook.Use
	for use := range t.sheet.Uses() {
		isTotal := use.First.Row <= first && last <= use.Last.Row
		hasFigures := slices.ContainsFunc(t.table.figures, func(c tableColumn) bool { return use.HasColumn(c.column) })
		// A formula within the table, such as a running total, is about its own row.
		inTable := use.By == t.sheet && first <= use.At.Row && use.At.Row <= lastFilled
		switch {
		case !isTotal || !hasFigures || inTable:
		case use.Last.Row == xlsx.MaxRows:
			// A whole column misses no row. It may be a look-up's, so it excuses no total that stops short.
		case use.Last.Row < lastFilled:
			short = append(short, use)
		default:
			whole = append(whole, use)
		}
	}
	for _, use := range short {
		if len(listed) == 0 && slices.ContainsFunc(whole, func(other workbook.Use) bool { return other.HasColumn(use.First.Column) }) {
			continue
		}
		where := placef("%.63s", use.Name)
		if use.Name == "" {
			where = cellAt(use.By, use.At)
		}
		const reason = "takes in %s only to row %d, and would miss the figures down to row %d: ask the requester for more rows"
		t.problems.addf(where, reason, t.sheet.Name, use.Last.Row, lastFilled)
	}
}

// clearRow takes out an example or an earlier filing's figures. Formulas stay.
func (t *tableFiller) clearRow(row int) {
	var stale []int
	for column, cell := range t.sheet.Row(row) {
		_, isTarget := slices.BinarySearchFunc(t.table.figures, column, func(c tableColumn, column int) int { return c.column - column })
		if isTarget && cell.Kind != workbook.Blank && !cell.Formula && !cell.Filled {
			stale = append(stale, column)
		}
	}
	for _, column := range stale {
		t.put(t.sheet, workbook.Ref{Row: row, Column: column}, figure{}, 0)
	}
}
