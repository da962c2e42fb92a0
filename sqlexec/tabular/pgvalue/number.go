package pgvalue

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

const (
	// maxNumberDigits is Postgres's limit on a declared precision.
	maxNumberDigits = 1000
	// usualDigits is the size of the buffer that spares a number an allocation.
	usualDigits = 48
)

var (
	errNotNumber    = badinput.Valuef("is not a number")
	errLoneDash     = badinput.Valuef("is a dash, which may mean zero or none: write 0, or list it under nulls")
	errShortened    = badinput.Valuef("is a long number that a spreadsheet shortened to an exponent, losing digits")
	errLongNumber   = badinput.Valuef("has more than %d digits", maxNumberDigits)
	errDecimalComma = &badinput.AmbiguousError{
		Reason:  "a comma in a number may be its decimal mark",
		Setting: "decimal",
		Choices: "point or comma",
	}
	errGroupPoint = &badinput.AmbiguousError{
		Reason:  "a point in a number may separate thousands",
		Setting: "decimal",
		Choices: "point or comma",
	}
)

// A decimal is digits × 10^-scale, exactly. Its digits have no leading zeros, so
// zero has none at all.
type decimal struct {
	digits   []byte
	scale    int
	negative bool
}

// A numberReader reads numbers as people and mainframes write them.
type numberReader struct {
	mark      DecimalMark
	implied   int
	overpunch bool
	// whole marks a column without decimals, where 1,234 has only one reading.
	whole bool
}

// read returns the field's number, with its digits in buffer.
func (n numberReader) read(buffer []byte, field Field) (decimal, error) {
	if len(field.Text) > maxNumberDigits {
		return decimal{}, errLongNumber
	}
	if field.cell == codeNumber {
		field.Text = slices.DeleteFunc(bytes.Clone(field.Text), func(c byte) bool { return !chars.IsDigit(c) })
	}
	spelled, ok := n.undress(field.Text)
	if !ok && string(field.Text) == "-" {
		return decimal{}, errLoneDash
	}
	// In an overpunched field, the E of 1E5 is a sign that has slipped out of place, and not an exponent.
	shifted := n.overpunch && field.Kind != Native && bytes.IndexByte(spelled.body, 'E') >= 0
	if !ok || shifted {
		return decimal{}, errNotNumber
	}
	mark, group := byte('.'), byte(',')
	if n.mark == DecimalComma && field.Kind != Native {
		mark, group = group, mark
	}
	number, shape := scanDecimal(buffer, spelled, mark, group)
	if n.mark == "" && bytes.IndexByte(spelled.body, ',') >= 0 {
		_, other := scanDecimal(nil, spelled, ',', '.')
		if unambiguous := shape.valid && (spelled.dollars || n.whole); other.valid && !unambiguous {
			return decimal{}, errDecimalComma
		}
	}
	if !shape.valid {
		return decimal{}, errNotNumber
	}
	if !shape.marked {
		number.scale += n.implied
	}
	if max(number.scale, len(number.digits)-number.scale) > maxNumberDigits {
		return decimal{}, errLongNumber
	}
	return number, nil
}

// checkGroupPoint is for a column that would drop a third decimal: there, 25.000
// is as likely to be thousands as to be 25.
func (n numberReader) checkGroupPoint(field Field) error {
	if n.mark != "" || field.Kind == Native {
		return nil
	}
	spelled, _ := n.undress(field.Text)
	if _, other := scanDecimal(nil, spelled, ',', '.'); other.valid && !spelled.dollars && bytes.IndexByte(spelled.body, '.') >= 0 {
		return errGroupPoint
	}
	return nil
}

// readExact is read for an exact type. It refuses 1.23457E+14, whose lost digits the type would fill with zeros.
func (n numberReader) readExact(buffer []byte, field Field) (decimal, error) {
	// Excel shows numbers of this many digits with an exponent, and saves them so.
	const shortenedFrom = 12
	number, err := n.read(buffer, field)
	if number.scale < 0 && field.Kind != Native && len(number.digits) > 0 && number.wholeDigits() >= shortenedFrom {
		return number, errShortened
	}
	return number, err
}

// fit reads a number for a column with a fixed scale, which may not round it.
func (n numberReader) fit(buffer []byte, field Field, scale int, rounded error) (decimal, error) {
	number, err := n.readExact(buffer, field)
	if err != nil || number.scale <= scale {
		return number, err
	}
	number, ok := number.trimmedTo(scale)
	if !ok && field.cell == calculatedNumber {
		number, ok = withoutNoise(number, scale)
	}
	if !ok {
		return number, rounded
	}
	return number, n.checkGroupPoint(field)
}

// A spelledNumber is a number without its sign and currency.
type spelledNumber struct {
	body []byte
	// lastDigit is that of an overpunched character, which is not in body.
	lastDigit         byte
	negative, dollars bool
}

// undress takes off a dollar sign and one sign, which may be leading, trailing, parentheses or an overpunch.
func (n numberReader) undress(text []byte) (spelled spelledNumber, ok bool) {
	if chars.IsDigit(text[0]) && chars.IsDigit(text[len(text)-1]) {
		return spelledNumber{body: text}, true
	}
	signs := 0
	sign := func(negative bool) { signs, spelled.negative = signs+1, negative }
	for len(text) > 0 {
		last := len(text) - 1
		switch {
		case text[0] == '$' && !spelled.dollars:
			spelled.dollars, text = true, text[1:]
			if signs == 0 && string(bytes.TrimSpace(text)) == "-" {
				return spelledNumber{body: accountingZero, dollars: true}, true
			}
		case text[0] == '(' && text[last] == ')':
			sign(true)
			text = text[1:last]
		case text[0] == '-' || text[0] == '+':
			sign(text[0] == '-')
			text = text[1:]
		case bytes.HasPrefix(text, typographicMinus):
			sign(true)
			text = text[len(typographicMinus):]
		case text[last] == '-' || text[last] == '+':
			sign(text[last] == '-')
			text = text[:last]
		default:
			if punched := strings.IndexByte("{ABCDEFGHI}JKLMNOPQR", text[last]); n.overpunch && punched >= 0 {
				sign(punched >= 10)
				spelled.lastDigit, text = '0'+byte(punched%10), text[:last]
			}
			spelled.body = text
			return spelled, signs <= 1
		}
		text = bytes.TrimSpace(text)
	}
	return spelled, false
}

var (
	// accountingZero is what "$ -" stands for.
	accountingZero   = []byte("0")
	typographicMinus = []byte("\u2212")
	// groupSpaces may separate thousands whatever the decimal mark. A plain space
	// may not: it is what a shifted fixed-width line looks like.
	groupSpaces = [][]byte{[]byte("\u00a0"), []byte("\u202f")}
)

type numberShape struct {
	valid bool
	// marked means that it shows a decimal mark or an exponent.
	marked bool
}

// scanDecimal reads digits in groups of three or none, a fraction and an exponent.
func scanDecimal(buffer []byte, spelled spelledNumber, mark, group byte) (number decimal, shape numberShape) {
	digits, rest := appendDigits(buffer, spelled.body)
	if leading := len(digits); leading >= 1 && leading <= 3 && digits[0] != '0' {
		for after, ok := cutGroupMark(rest, group); ok; after, ok = cutGroupMark(rest, group) {
			before := len(digits)
			digits, rest = appendDigits(digits, after)
			if len(digits) != before+3 {
				return number, shape
			}
		}
	}
	whole := len(digits)
	shape.marked = len(rest) > 0 && rest[0] == mark
	if shape.marked {
		digits, rest = appendDigits(digits, rest[1:])
	}
	if spelled.lastDigit != 0 {
		digits = append(digits, spelled.lastDigit)
	}
	if shape.marked {
		number.scale = len(digits) - whole
	}
	if len(rest) > 0 && rest[0]|0x20 == 'e' && spelled.lastDigit == 0 {
		exponent, err := strconv.ParseInt(string(rest[1:]), 10, 16)
		if err != nil {
			return number, shape
		}
		number.scale -= int(exponent)
		shape.marked = true
		rest = nil
	}
	shape.valid = len(rest) == 0 && len(digits) > 0
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	number.digits, number.negative = digits, spelled.negative
	return number, shape
}

func appendDigits(digits, text []byte) (_, rest []byte) {
	count := chars.CountDigits(text)
	return append(digits, text[:count]...), text[count:]
}

func cutGroupMark(text []byte, group byte) (after []byte, found bool) {
	if len(text) == 0 || text[0] == group {
		return text[min(1, len(text)):], len(text) > 0
	}
	for _, space := range groupSpaces {
		if text[0] == space[0] && bytes.HasPrefix(text, space) {
			return text[len(space):], true
		}
	}
	return text, false
}

// wholeDigits is the number of digits before the point; it is negative for 0.01.
func (d decimal) wholeDigits() int { return len(d.digits) - d.scale }

// trimmedTo drops trailing zeros down to scale, and reports whether that reached it.
func (d decimal) trimmedTo(scale int) (decimal, bool) {
	if len(d.digits) == 0 {
		d.scale = scale
	}
	for d.scale > scale && d.digits[len(d.digits)-1] == '0' {
		d.digits, d.scale = d.digits[:len(d.digits)-1], d.scale-1
	}
	return d, d.scale <= scale
}

// appendTo writes the number with this many decimals, no fewer than it has.
func (d decimal) appendTo(dst []byte, decimals int) []byte {
	if d.negative && len(d.digits) > 0 {
		dst = append(dst, '-')
	}
	split := min(max(d.wholeDigits(), 0), len(d.digits))
	if split == 0 {
		dst = append(dst, '0')
	} else {
		dst = appendRepeated(append(dst, d.digits[:split]...), '0', -d.scale)
	}
	if decimals <= 0 {
		return dst
	}
	dst = appendRepeated(append(dst, '.'), '0', -d.wholeDigits())
	return appendRepeated(append(dst, d.digits[split:]...), '0', decimals-max(d.scale, 0))
}

// Approximate reads a field that is not blank as a float. It is for comparing, never for storing.
func Approximate(field Field, mark DecimalMark) (value float64, ok bool) {
	var buffer [usualDigits]byte
	exact, err := numberReader{mark: mark}.read(buffer[:0], field)
	if err != nil {
		return 0, false
	}
	for _, digit := range exact.digits {
		value = value*10 + float64(digit-'0')
	}
	if exact.negative {
		value = -value
	}
	return value / math.Pow10(exact.scale), true
}
