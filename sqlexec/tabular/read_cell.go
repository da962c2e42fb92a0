package tabular

import "strconv"

// A cell is the parts of a <c> element. Its buffers serve one cell after another.
type cell struct {
	// column counts from 0, and is -1 if the cell does not say.
	column, style        int
	kind, value, formula []byte
	hasValue, hasFormula bool
	// spill is the range that an array formula fills, such as A1:B3. Its other cells have only their values.
	spill []byte
}

func (c *cell) read(tokens *xmlTokens) {
	c.column, c.style, c.kind = columnOf(tokens.attribute("r")), 0, append(c.kind[:0], tokens.attribute("t")...)
	if style := tokens.attribute("s"); len(style) > 0 {
		c.style, _ = strconv.Atoi(string(style))
	}
	c.value, c.spill, c.hasValue, c.hasFormula = c.value[:0], c.spill[:0], false, false
	for tokens.nextChild(nil) {
		switch string(tokens.name) {
		case "v":
			c.value, c.hasValue = c.value[:0], true
			tokens.finish(&c.value)
		case "is":
			c.value = c.value[:0]
			readRichText(tokens, &c.value)
		case "f":
			c.formula, c.hasFormula = c.formula[:0], true
			if string(tokens.attribute("t")) == "array" {
				c.spill = append(c.spill, tokens.attribute("ref")...)
			}
			tokens.finish(&c.formula)
		default:
			tokens.finish(nil)
		}
	}
}

// columnOf is the column of a reference such as C7, from 0, or -1 if it has none.
func columnOf(reference []byte) int {
	const maxLetters = 4
	column := 0
	for i := 0; i < min(len(reference), maxLetters) && 'A' <= reference[i] && reference[i] <= 'Z'; i++ {
		column = column*26 + int(reference[i]-'A') + 1
	}
	return column - 1
}

// appendCell appends what a cell holds, and returns a field that lacks only its text. It is not ok if the
// workbook is damaged.
func (b *workbook) appendCell(dst []byte, c *cell) (_ []byte, _ Field, ok bool) {
	switch kind := c.kind; {
	case c.hasFormula && b.neverCalculated(c):
		return append(append(dst, '='), c.formula...), Field{Kind: Failed}, true
	case string(kind) == "str":
		return append(dst, unescapeCellText(c.value)...), Field{}, true
	case len(c.value) == 0, string(kind) == "inlineStr":
		return append(dst, c.value...), Field{}, true
	}
	switch string(c.kind) {
	case "s":
		text, ok := b.sharedString(c.value)
		return append(dst, text...), Field{}, ok
	case "e":
		return append(dst, c.value...), Field{Kind: Failed}, true
	case "d":
		return append(dst, c.value...), Field{Kind: Native}, true
	case "b":
		truth, err := strconv.ParseBool(string(c.value))
		return strconv.AppendBool(dst, truth), Field{Kind: Native}, err == nil
	}
	meaning := &plainNumber
	if c.style >= 0 && c.style < len(b.styles) {
		meaning = &b.styles[c.style]
	}
	if number, origin, ok := appendCellNumber(dst, c.value, meaning, b.date1904); ok {
		return number, Field{Kind: Native, cell: origin}, true
	}
	return append(dst, c.value...), Field{Kind: Failed}, true
}

// neverCalculated is for a formula's cell. A library that cannot calculate stores no result, or else stores 0
// and asks that the workbook be calculated when it is opened.
func (b *workbook) neverCalculated(c *cell) bool {
	if len(c.value) == 0 {
		return string(c.kind) != "str" || !c.hasValue
	}
	return b.awaitsCalculation && string(c.value) == "0" && string(c.kind) != "s" && string(c.kind) != "b"
}

// readRichText appends the text of a string's runs, less its phonetic guides.
func readRichText(tokens *xmlTokens, text *[]byte) {
	for tokens.nextChild(nil) {
		switch string(tokens.name) {
		case "t":
			start := len(*text)
			tokens.finish(text)
			*text = append((*text)[:start], unescapeCellText((*text)[start:])...)
		case "r":
			readRichText(tokens, text)
		default:
			tokens.finish(nil)
		}
	}
}
