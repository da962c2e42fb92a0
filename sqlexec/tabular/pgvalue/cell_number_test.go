package pgvalue

import (
	"flag"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestShortNumbersAreAsThroughAFloat(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		stored := rapid.StringMatching(`-?(0|0?[1-9][0-9]{0,8})\.[0-9]{1,8}0?`).Draw(t, "stored")
		value, _ := strconv.ParseFloat(stored, 64)
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', spreadsheetDigits, 64), 64)
		if got, _ := plainNumber.Append(nil, []byte(stored), false); string(got) != strconv.FormatFloat(value, 'f', -1, 64) {
			t.Fatalf("%s gave %s", stored, got)
		}
	})
}
