package combine

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/messages"
)

// A ratio has the most decimal places that any carrier gave it. These are for one that no carrier
// gave, and for a float, whose text does not show how it was rounded.
const (
	defaultPlaces = 4
	floatPlaces   = 15
	maxPlaces     = 30
)

func (p *plan) addRatio(name string, parts messages.Ratio) {
	if p.place(name) < 0 {
		p.columns = append(p.columns, column{Column: messages.Column{Name: name}})
	}
	c := &p.columns[p.place(name)]
	c.role = ratio
	c.numerator = p.place(parts[0])
	c.denominator = p.place(parts[1])
	c.places = -1
	if c.IsNumber() && !c.IsExact() {
		c.places = floatPlaces
	}
	c.Type = "numeric"
}

// checkRatio leaves out a ratio that is not the quotient of its declared parts, such as a percentage, since
// the combination would then be another figure under the same name. It allows for the rounding of all three.
func (p *plan) checkRatio(c *column, value []byte, row [][]byte, org string) {
	if value == nil || c.unfit != "" {
		return
	}
	c.places = min(max(c.places, decimalPlaces(value)), maxPlaces)
	if row[c.numerator] == nil || row[c.denominator] == nil {
		return
	}
	given := readRounded(value)
	numerator := readRounded(row[c.numerator])
	denominator := readRounded(row[c.denominator])
	const floatError = 1e-6
	allowed := numerator.unit + given.unit*math.Abs(denominator.value) + denominator.unit*(math.Abs(given.value)+given.unit)
	allowed += floatError * math.Abs(numerator.value)
	if math.Abs(given.value*denominator.value-numerator.value) <= allowed {
		return
	}
	c.unfit = fmt.Sprintf("%s has %.30s where %s is %.30s and %s is %.30s", org, value,
		p.columns[c.numerator].Name, row[c.numerator], p.columns[c.denominator].Name, row[c.denominator])
}

// rounded is a number that may be off by one unit of its last place.
type rounded struct{ value, unit float64 }

// readRounded gives NaN for what is no number, so that no comparison holds.
func readRounded(text []byte) rounded {
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		value = math.NaN()
	}
	return rounded{value, math.Pow10(-decimalPlaces(text))}
}

func decimalPlaces(number []byte) int {
	_, fraction, _ := bytes.Cut(number, []byte("."))
	return len(fraction)
}

// quotient rounds half away from zero, as Postgres does. It is nil if a part is, or if the denominator is zero.
func (c *column) quotient(numerator, denominator []byte) []byte {
	if numerator == nil || isZero(denominator) {
		return nil
	}
	places := int32(c.places)
	if places < 0 {
		places = defaultPlaces
	}
	// Both are the text of a [messages.Sum].
	value := decimal.RequireFromString(string(numerator)).DivRound(decimal.RequireFromString(string(denominator)), places)
	return []byte(value.StringFixed(places))
}

// isZero is also true of null.
func isZero(number []byte) bool {
	for _, c := range number {
		if c != '0' && c != '.' && c != '-' {
			return false
		}
	}
	return true
}
