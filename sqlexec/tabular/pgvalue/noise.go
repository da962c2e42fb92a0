package pgvalue

import (
	"math"
	"math/big"
	"strconv"
)

// A spreadsheet calculates in binary, and so holds 100.10-100 as 0.0999999999999943. Nobody meant those last digits.
// A number cell that differs only by such noise from a value that fits its column is read as that value.

// noisePlace is the decimal place from which a difference is noise: 1e-9.
const noisePlace = 9

// withoutNoise is the number with this many decimals that a cell's number stands for, if there is one.
// Noise is at least three places past a column's last, or every number would fit a column of nine decimals.
func withoutNoise(number decimal, scale int) (_ decimal, ok bool) {
	exact, _ := new(big.Rat).SetString(string(number.appendTo(nil, number.scale)))
	exact.Abs(exact)
	nearest := exact.FloatString(max(scale, 0))
	difference, _ := new(big.Rat).SetString(nearest)
	difference.Sub(difference, exact)
	noise, _ := new(big.Rat).SetString("1e-" + strconv.Itoa(max(noisePlace, scale+3)))
	if difference.Abs(difference).Cmp(noise) > 0 {
		return decimal{}, false
	}
	meant, _ := scanDecimal(nil, spelledNumber{body: []byte(nearest), negative: number.negative}, '.', ',')
	return meant.trimmedTo(scale)
}

// isNoisyReal reports whether a cell's number differs only by noise from the real that would store it.
func isNoisyReal(number decimal, stored float64) bool {
	// This is over three places past the digits that a real keeps.
	const relativeNoise = 1e-11
	exact, _ := strconv.ParseFloat(string(number.appendTo(nil, number.scale)), 64)
	shown, _ := strconv.ParseFloat(strconv.FormatFloat(stored, 'e', -1, 32), 64)
	return math.Abs(exact-shown) <= min(math.Pow10(-noisePlace), relativeNoise*math.Abs(exact))
}
