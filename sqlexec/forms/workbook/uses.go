package workbook

import (
	"bytes"
	"iter"
	"regexp"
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

var rangeInFormula = regexp.MustCompile(`(?:(?:'(?:[^']|'')+'|[\pL\d_.]+)!)?\$?[A-Z]{1,3}\$?\d+:\$?[A-Z]{1,3}\$?\d+`)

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
		if use.sheet != nil && use.First.Row < use.Last.Row {
			b.uses = append(b.uses, use)
			b.areas++
		}
	}
}

// Uses yields the uses of this sheet's rows, from anywhere in the workbook.
func (s *Sheet) Uses() iter.Seq[Use] {
	return func(yield func(Use) bool) {
		for _, use := range s.book.uses {
			if use.sheet == s && !yield(use) {
				return
			}
		}
	}
}
