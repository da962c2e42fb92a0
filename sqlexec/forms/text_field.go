package forms

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

// mismatch says why a field's settings cannot spell a kind of figure, or is empty.
func (f *field) mismatch(kind figureKind) string {
	switch {
	case f.spellsNumber() && !kind.isNumber():
		return "has the settings of a number, and its value is not one: cast it in the pattern"
	case f.dates != nil && kind != dateFigure:
		return "has a date_format, and its value is not a date: cast it in the pattern"
	}
	return ""
}

// spell appends a figure, without padding or quotes. It changes no value: what does not fit is an error.
func (f *field) spell(dst []byte, value figure) ([]byte, error) {
	if value.text != nil && value.kind == booleanFigure {
		value.text = strconv.AppendBool(nil, value.isTrue())
	}
	switch {
	case value.text == nil:
		return dst, nil
	case f.Translate != nil:
		code, listed := f.Translate[string(value.text)]
		if !listed {
			return nil, fmt.Errorf("%.40q is not under translate", value.text)
		}
		return append(dst, code...), nil
	case value.kind.isNumber():
		return f.spellNumber(dst, value)
	case f.dates != nil:
		moment, ok := value.moment()
		if !ok {
			return nil, fmt.Errorf("%.40s cannot be written in date_format", value.text)
		}
		return f.dates.Append(dst, moment)
	}
	return append(dst, value.text...), nil
}

// negativePunches stand for the last digit of a negative number, from 0 to 9.
const negativePunches = "}JKLMNOPQR"

func (f *field) spellNumber(dst []byte, value figure) ([]byte, error) {
	number, err := value.digits()
	if err != nil {
		return nil, fmt.Errorf("%.20s %w", value.text, err)
	}
	unsigned, negative := bytes.CutPrefix(number, []byte("-"))
	negative = negative && significantDigits(unsigned) > 0
	whole, fraction, _ := bytes.Cut(unsigned, []byte("."))
	decimals := len(fraction)
	if scale := f.scale(); scale != nil {
		decimals, fraction = *scale, bytes.TrimRight(fraction, "0")
	}
	if len(fraction) > decimals {
		return nil, fmt.Errorf("%.40s has more than %d decimals: round it in the pattern", number, decimals)
	}
	if negative && !f.Overpunch {
		dst = append(dst, '-')
	}
	start := len(dst)
	dst = append(dst, whole...)
	if decimals > 0 && f.ImpliedDecimals == nil {
		dst = append(dst, '.')
	}
	dst = append(dst, fraction...)
	dst = appendRepeated(dst, '0', decimals-len(fraction))
	if f.ImpliedDecimals != nil {
		// 0.05 is 5, which may then fit a field of two digits.
		last := len(dst) - 1
		zeros := last - start - len(bytes.TrimLeft(dst[start:last], "0"))
		dst = append(dst[:start], dst[start+zeros:]...)
	}
	if negative && f.Overpunch {
		dst[len(dst)-1] = negativePunches[dst[len(dst)-1]-'0']
	}
	return dst, nil
}

func appendRepeated(dst []byte, c byte, count int) []byte {
	for range count {
		dst = append(dst, c)
	}
	return dst
}

var (
	errControl  = errors.New("the text has a line break or another control character")
	errNotASCII = errors.New("the text has a character outside ASCII, which would shift the line for a reader of bytes: set encoding")
	errFormula  = errors.New("the text starts as a spreadsheet's formula does: change it in the pattern, or set allow_formulas")
)

// appendPadded fills a fixed-width field. By default a number has zeros on its left, and text has spaces on its right.
func (f *field) appendPadded(line, text []byte, isNumber, onlyASCII bool) ([]byte, error) {
	padding := f.Length - utf8.RuneCount(text)
	switch {
	case padding < 0:
		return nil, fmt.Errorf("%.40q is longer than the field", text)
	case bytes.ContainsFunc(text, unicode.IsControl):
		return nil, errControl
	case onlyASCII && !chars.IsASCII(text):
		return nil, errNotASCII
	case len(text) == 0:
		return appendRepeated(line, ' ', padding), nil
	}

	alignLeft := f.Align == "left" || f.Align == "" && !isNumber && f.Pad != "zeros"
	if alignLeft {
		return appendRepeated(append(line, text...), ' ', padding), nil
	}
	if f.Pad == "spaces" || f.Pad == "" && !isNumber {
		return append(appendRepeated(line, ' ', padding), text...), nil
	}
	if isNumber && text[0] == '-' {
		line, text = append(line, '-'), text[1:]
	}
	return append(appendRepeated(line, '0', padding), text...), nil
}

// appendDelimited quotes a field only where it must.
func (f *textFile) appendDelimited(line, text []byte, isText bool) ([]byte, error) {
	if isText && !f.AllowFormulas && len(text) > 1 && writers.LooksLikeFormula(string(text[:1])) && !isPlainNumber(text) {
		return nil, errFormula
	}
	hasOuterSpace := len(bytes.TrimSpace(text)) < len(text)
	if !hasOuterSpace && !bytes.ContainsAny(text, "\"\r\n") && bytes.IndexByte(text, f.Delimiter[0]) < 0 {
		return append(line, text...), nil
	}
	line = append(line, '"')
	line = append(line, bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...)
	return append(line, '"'), nil
}
