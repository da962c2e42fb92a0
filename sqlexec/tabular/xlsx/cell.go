package xlsx

import (
	"strconv"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/sqlexec/tabular/xmltoken"
)

// A Cell is the parts of a <c> element. Its buffers serve one cell after another.
type Cell struct {
	// Column counts from 0, and is -1 if the cell does not say.
	Column, Style        int
	Kind, Value, Formula []byte
	HasValue, HasFormula bool
	// Spill is the range that an array formula fills, such as A1:B3. Its other cells have only their values.
	Spill []byte
}

// Read takes the <c> element that has just started.
func (c *Cell) Read(tokens *xmltoken.Reader) {
	c.Column = ColumnOf(tokens.Attribute("r"))
	c.Style = 0
	c.Kind = append(c.Kind[:0], tokens.Attribute("t")...)
	if style := tokens.Attribute("s"); len(style) > 0 {
		c.Style, _ = strconv.Atoi(string(style))
	}
	c.Value = c.Value[:0]
	c.Spill = c.Spill[:0]
	c.HasValue = false
	c.HasFormula = false
	for tokens.NextChild(nil) {
		switch string(tokens.Name) {
		case "v":
			c.Value, c.HasValue = c.Value[:0], true
			tokens.Finish(&c.Value)
		case "is":
			c.Value = c.Value[:0]
			readRichText(tokens, &c.Value)
		case "f":
			c.Formula, c.HasFormula = c.Formula[:0], true
			if kind := tokens.Attribute("t"); string(kind) == "array" || string(kind) == "dataTable" {
				c.Spill = append(c.Spill, tokens.Attribute("ref")...)
			}
			tokens.Finish(&c.Formula)
		default:
			tokens.Finish(nil)
		}
	}
}

// AppendCell appends what a cell holds, and returns a field that lacks only its text. It is not ok if the
// workbook is damaged.
func (b *Book) AppendCell(dst []byte, c *Cell) (_ []byte, _ pgvalue.Field, ok bool) {
	switch kind := c.Kind; {
	case c.HasFormula && b.neverCalculated(c):
		return append(append(dst, '='), c.Formula...), pgvalue.Field{Kind: pgvalue.Failed}, true
	case string(kind) == "str":
		return append(dst, unescapeCellText(c.Value)...), pgvalue.Field{}, true
	case len(c.Value) == 0, string(kind) == "inlineStr":
		return append(dst, c.Value...), pgvalue.Field{}, true
	}
	switch string(c.Kind) {
	case "s":
		text, ok := b.sharedString(c.Value)
		return append(dst, text...), pgvalue.Field{}, ok
	case "e":
		return append(dst, c.Value...), pgvalue.Field{Kind: pgvalue.Failed}, true
	case "d":
		return append(dst, c.Value...), pgvalue.Field{Kind: pgvalue.Native}, true
	case "b":
		truth, err := strconv.ParseBool(string(c.Value))
		return strconv.AppendBool(dst, truth), pgvalue.Field{Kind: pgvalue.Native}, err == nil
	}
	dst, field := b.Format(c.Style).Append(dst, c.Value, b.Date1904)
	return dst, field, true
}

// neverCalculated is for a formula's cell. A library that cannot calculate stores no result, or else stores 0
// and asks that the workbook be calculated when it is opened.
func (b *Book) neverCalculated(c *Cell) bool {
	if len(c.Value) == 0 {
		return string(c.Kind) != "str" || !c.HasValue
	}
	return b.AwaitsCalculation && string(c.Value) == "0" && string(c.Kind) != "s" && string(c.Kind) != "b"
}

// readRichText appends the text of a string's runs, less its phonetic guides.
func readRichText(tokens *xmltoken.Reader, text *[]byte) {
	for tokens.NextChild(nil) {
		switch string(tokens.Name) {
		case "t":
			start := len(*text)
			tokens.Finish(text)
			*text = append((*text)[:start], unescapeCellText((*text)[start:])...)
		case "r":
			readRichText(tokens, text)
		default:
			tokens.Finish(nil)
		}
	}
}
