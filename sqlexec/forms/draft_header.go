package forms

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/forms/workbook"
	"github.com/datacall/datacall/sqlexec/tabular/likeness"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// searchedRows is how far down a sheet a draft looks for headings and labels.
const searchedRows = 100

// A header is a row of a sheet whose headings are like some of a set's columns.
type header struct {
	sheet    *workbook.Sheet
	row, set int
	// pairs are from left to right.
	pairs []pair
	score float64
}

// A pair is a result's column and the heading that is most like it.
type pair struct {
	column  messages.Column
	heading string
	at      int
	score   float64
}

func (p pair) doubt() string {
	if p.score == 1 {
		return ""
	}
	return "a guess from the heading " + quoted(p.heading)
}

func wordsOf(label []byte) []string { return likeness.Words(previewed(label)) }

func headersFor(sheet *workbook.Sheet, set int, columns []messages.Column) []header {
	wanted := make([][]string, len(columns))
	for i, column := range columns {
		wanted[i] = likeness.Words(column.Name)
	}
	var headers []header
	for row := 1; row <= searchedRows; row++ {
		h := header{sheet: sheet, row: row, set: set}
		h.pairUp(columns, wanted)
		// One likeness may be chance, such as a label on a cover sheet.
		if len(h.pairs) >= min(2, max(1, len(columns))) {
			headers = append(headers, h)
		}
	}
	return headers
}

// pairUp takes the likest pairs first, and uses each heading and each column once.
func (h *header) pairUp(columns []messages.Column, wanted [][]string) {
	const leastLikeness = 0.6
	var candidates []pair
	for at, cell := range h.sheet.Row(h.row) {
		if cell.Kind != workbook.Text {
			continue
		}
		heading := wordsOf(cell.Text)
		for i, column := range columns {
			if score := likeness.Of(heading, wanted[i]); score >= leastLikeness {
				candidates = append(candidates, pair{column: column, heading: string(cell.Text), at: at, score: score})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b pair) int { return cmp.Compare(b.score, a.score) })
	for _, candidate := range candidates {
		if !slices.ContainsFunc(h.pairs, func(p pair) bool { return p.at == candidate.at || p.column.Name == candidate.column.Name }) {
			h.pairs = append(h.pairs, candidate)
			h.score += candidate.score
		}
	}
	slices.SortFunc(h.pairs, func(a, b pair) int { return a.at - b.at })
}

// A body is the rows below a header that take figures.
type body struct {
	firstRow, lastRow int
	// keys are the sheet's columns that the requester has filled.
	keys []int
}

func (h header) cell(row, column int) workbook.Cell {
	return h.sheet.Cell(workbook.Ref{Row: row, Column: column})
}

func (h header) body(declaredKeys []string) body {
	b := body{firstRow: h.row + 1}
	for b.firstRow <= h.row+searchedRows && (h.isSubheading(b.firstRow) || h.isTotal(b.firstRow)) {
		b.firstRow++
	}
	for i, p := range h.pairs {
		mayBeKey := slices.Contains(declaredKeys, p.column.Name) || !kindOf(p.column.Type).isNumber() || i == 0
		if mayBeKey && h.cell(b.firstRow, p.at).Kind != workbook.Blank {
			b.keys = append(b.keys, p.at)
		}
	}
	b.lastRow = b.firstRow
	for row := b.firstRow; len(b.keys) > 0 && row <= h.sheet.LastRow(); row++ {
		if h.isTotal(row) {
			continue
		}
		if !slices.ContainsFunc(b.keys, func(column int) bool { return h.cell(row, column).Kind != workbook.Blank }) {
			break
		}
		b.lastRow = row
	}
	for h.isSpare(b.lastRow+1, len(b.keys) > 0) {
		b.lastRow++
	}
	// Without keys, a table that has nothing below it and no prepared rows can be of any length.
	if len(b.keys) == 0 && b.lastRow == h.sheet.LastRow()+1 {
		b.lastRow = xlsx.MaxRows
	}
	return b
}

// isSubheading reports a row with text where a number belongs, such as a unit or a column's number in parentheses.
func (h header) isSubheading(row int) bool {
	return slices.ContainsFunc(h.pairs[1:], func(p pair) bool {
		cell := h.cell(row, p.at)
		return kindOf(p.column.Type).isNumber() && cell.Kind == workbook.Text && !cell.Formula
	})
}

// isTotal reports a row with formulas under most of the headings of numbers.
func (h header) isTotal(row int) bool {
	var numbers, formulas int
	for _, p := range h.pairs {
		numbers += countTrue(kindOf(p.column.Type).isNumber())
		formulas += countTrue(h.cell(row, p.at).Formula)
	}
	return formulas*2 > max(numbers, 1) || formulas == numbers && numbers > 0
}

// isSpare reports a row that has no value under any heading. Below listed keys, it must also have been given a style.
func (h header) isSpare(row int, afterKeys bool) bool {
	if row > h.sheet.LastRow() || h.isTotal(row) || afterKeys && !h.cell(row, h.pairs[0].at).Prepared {
		return false
	}
	return !slices.ContainsFunc(h.pairs, func(p pair) bool {
		cell := h.cell(row, p.at)
		return cell.Kind != workbook.Blank && !cell.Formula
	})
}

// unfilled lists the headings that no column is like, and under which the requester has put nothing.
func (h header) unfilled(b body) []string {
	var headings []string
	for at, cell := range h.sheet.Row(h.row) {
		paired := slices.ContainsFunc(h.pairs, func(p pair) bool { return p.at == at })
		if cell.Kind == workbook.Text && !paired && h.cell(b.firstRow, at).Empty() {
			headings = append(headings, fmt.Sprintf("%s %s", xlsx.ColumnLetters(at), quoted(string(cell.Text))))
		}
	}
	return headings
}
