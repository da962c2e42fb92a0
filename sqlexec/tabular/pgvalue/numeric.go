package pgvalue

import (
	"bytes"
	"math"
	"strconv"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

var errNotWhole = badinput.Valuef("is not a whole number")

// isCanonical reports text that needs no conversion: an unsigned number without
// leading zeros, of at most maxWhole digits, and with this many decimals.
func (n numberReader) isCanonical(text []byte, maxWhole, decimals int) bool {
	whole := chars.CountDigits(text)
	if whole == 0 || whole > maxWhole || whole > 1 && text[0] == '0' {
		return false
	}
	if whole == len(text) {
		return decimals == 0 && n.implied == 0
	}
	return n.mark != DecimalComma && text[whole] == '.' && len(text) == whole+1+decimals && chars.IsDigits(text[whole+1:])
}

func (n numberReader) integer(name string, bits int) converter {
	reader := n
	reader.whole = n.implied == 0
	safeDigits := len(strconv.FormatUint(1<<(bits-1), 10)) - 1
	outOfRange := badinput.Valuef("is out of range for %s", name)
	return func(dst []byte, field Field) ([]byte, error) {
		if n.isCanonical(field.Text, safeDigits, 0) {
			return append(dst, field.Text...), nil
		}
		var buffer [usualDigits]byte
		number, err := reader.fit(buffer[:0], field, 0, errNotWhole)
		if err != nil {
			return nil, err
		}
		start := len(dst)
		dst = number.appendTo(dst, 0)
		if number.wholeDigits() > safeDigits {
			if _, err := strconv.ParseInt(string(dst[start:]), 10, bits); err != nil {
				return nil, outOfRange
			}
		}
		return dst, nil
	}
}

// numeric is numeric(precision, scale), or with precision 0 plain numeric.
func (n numberReader) numeric(precision, scale int) converter {
	if precision == 0 {
		return n.plainNumeric
	}
	rounded := badinput.Valuef("would be rounded to fit numeric(%d,%d)", precision, scale)
	tooLarge := badinput.Valuef("is too large for numeric(%d,%d)", precision, scale)
	return func(dst []byte, field Field) ([]byte, error) {
		if n.isCanonical(field.Text, precision-scale, scale) {
			return append(dst, field.Text...), nil
		}
		var buffer [usualDigits]byte
		number, err := n.fit(buffer[:0], field, scale, rounded)
		if err != nil {
			return nil, err
		}
		if len(number.digits) > 0 && number.wholeDigits() > precision-scale {
			return nil, tooLarge
		}
		return number.appendTo(dst, scale), nil
	}
}

// plainNumeric keeps the decimals that it is given.
func (n numberReader) plainNumeric(dst []byte, field Field) ([]byte, error) {
	decimals := max(0, len(field.Text)-chars.CountDigits(field.Text)-1)
	if len(field.Text) <= usualDigits && n.isCanonical(field.Text, usualDigits, decimals) {
		return append(dst, field.Text...), nil
	}
	var buffer [usualDigits]byte
	number, err := n.readExact(buffer[:0], field)
	if err != nil {
		return nil, err
	}
	return number.appendTo(dst, number.scale), nil
}

// money is a bigint of cents. Postgres reads it as it is written here under lc_monetary C.
func (n numberReader) money() converter {
	rounded, tooLarge := badinput.Valuef("would be rounded to whole cents"), badinput.Valuef("is out of range for money")
	return func(dst []byte, field Field) ([]byte, error) {
		number, err := n.fit(nil, field, 2, rounded)
		if err != nil {
			return nil, err
		}
		cents := number
		cents.scale -= 2
		if _, err := strconv.ParseInt(string(cents.appendTo(nil, 0)), 10, 64); err != nil {
			return nil, tooLarge
		}
		return number.appendTo(dst, 2), nil
	}
}

// objectID refuses a negative number, which Postgres would wrap round.
func (n numberReader) objectID() converter {
	whole, outOfRange := n.integer("oid", 64), badinput.Valuef("is out of range for oid")
	return func(dst []byte, field Field) ([]byte, error) {
		out, err := whole(dst, field)
		if err != nil {
			return nil, err
		}
		if _, err := strconv.ParseUint(string(out[len(dst):]), 10, 32); err != nil {
			return nil, outOfRange
		}
		return out, nil
	}
}

// float refuses a number whose digits the type would not give back.
func (n numberReader) float(name string, bits int) converter {
	inexact := badinput.Valuef("has more digits than %s keeps, or is out of its range", name)
	// Postgres writes an exponent below 0.0001 and from here up.
	exponentFrom := 1e15
	if bits == 32 {
		exponentFrom = 1e6
	}
	return func(dst []byte, field Field) ([]byte, error) {
		var buffer, scratch [usualDigits]byte
		number, err := n.read(buffer[:0], field)
		if err != nil {
			return nil, err
		}
		if len(number.digits) == 0 {
			if number.negative {
				dst = append(dst, '-')
			}
			return append(dst, '0'), nil
		}
		number, _ = number.trimmedTo(math.MinInt)
		value, err := strconv.ParseFloat(string(number.appendTo(scratch[:0], number.scale)), bits)
		size := math.Abs(value)
		if err != nil {
			return nil, inexact
		}
		kept := hasDigits(size, bits, -1, number.digits) || hasDigits(size, bits, len(number.digits)-1, number.digits)
		if !kept && (field.cell != calculatedNumber || bits != 32 || !isNoisyReal(number, value)) {
			return nil, inexact
		}
		format := byte('f')
		if size >= exponentFrom || number.wholeDigits() < -3 {
			format = 'e'
		}
		return strconv.AppendFloat(dst, value, format, -1, bits), nil
	}
}

// hasDigits reports whether a float, written with this precision, has these digits.
func hasDigits(value float64, bits, precision int, digits []byte) bool {
	var buffer [usualDigits]byte
	mantissa, _, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], value, 'e', precision, bits), []byte("e"))
	return mantissa[0] == digits[0] && bytes.Equal(mantissa[min(2, len(mantissa)):], digits[1:])
}
