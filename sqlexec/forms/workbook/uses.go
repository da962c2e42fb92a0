package workbook

import (
	"bytes"
	"iter"
	"regexp"

	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// Use is a range of several rows that a formula, a defined name or an Excel table takes in.
type Use struct {
	Area
	// Name is that of the defined name or the table. A formula has none, and is on the sheet By, at At.
	Name string
	By   *Sheet
	At   Ref

	sheet *Sheet
}

// rangeInFormula matches cells, as in Data!B2:B9, or whole columns.
var rangeInFormula = regexp.MustCompile(`(?:(?:'(?:[^']|'')+'|[\pL\d_.]+)!)?\$?[A-Z]{1,3}(?:\$?\d+)?:\$?[A-Z]{1,3}(?:\$?\d+)?`)

func (b *Book) noteUses(formula []byte, use Use) {
	if bytes.IndexByte(formula, ':') < 0 {
		return
	}
	for _, reference := range rangeInFormula.FindAll(formula, -1) {
		name, cells := CutSheet(string(reference))
		use.Area, _ = parseArea(cells)
		use.sheet = use.By
		if name != "" {
			use.sheet = b.Sheet(name)
		}
		if use.sheet != nil && use.First.Row < use.Last.Row && !b.repeatsWholeColumns(use) {
			b.uses = append(b.uses, new(use))
			b.areas++
		}
	}
}

// repeatsWholeColumns lets a range of whole columns be noted once, since a look-up in every row would add it for each.
func (b *Book) repeatsWholeColumns(use Use) bool {
	if use.Last.Row < xlsx.MaxRows {
		return false
	}
	key := Use{Area: use.Area, sheet: use.sheet}
	repeated := b.wholeColumns[key]
	if b.wholeColumns == nil {
		b.wholeColumns = map[Use]bool{}
	}
	b.wholeColumns[key] = true
	return repeated
}

// Uses yields the uses of this sheet's rows, from anywhere in the workbook.
func (s *Sheet) Uses() iter.Seq[Use] {
	return func(yield func(Use) bool) {
		for _, use := range s.book.uses {
			if use.sheet == s && !yield(*use) {
				return
			}
		}
	}
}
