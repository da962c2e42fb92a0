package messages

import (
	"regexp"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
)

// FuzzSum holds the fast path to arbitrary-precision arithmetic.
func FuzzSum(f *testing.F) {
	for _, seed := range []string{
		"0.10 0.2 -0.30", "1 2.50 3", "NaN 1e5 1. .5 - 1.2.3  +1", "-0.00", "100000000000000000 99999999999999999.99 -1",
		strings.Repeat("99999999999999999 ", 200) + "1", "0.000000000000000000000000000001 123456789012345678901234567890",
	} {
		f.Add(seed)
	}
	plain := regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)
	f.Fuzz(func(t *testing.T, values string) {
		var sum Sum
		total := decimal.Zero
		places := 0
		want := ""
		for value := range strings.SplitSeq(values, " ") {
			if added := sum.Add([]byte(value)); added != plain.MatchString(value) {
				t.Fatalf("%q: added is %v", value, added)
			} else if added {
				_, fraction, _ := strings.Cut(value, ".")
				total, places = total.Add(decimal.RequireFromString(value)), max(places, len(fraction))
				want = total.StringFixed(int32(places))
			}
		}
		if got := string(sum.Text()); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
