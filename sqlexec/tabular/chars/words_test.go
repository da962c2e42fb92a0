package chars

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestWordsAgreeWithBytes(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(rapid.SampledFrom([]byte("\x00\x01,-+\x7f\x80\xac\xff")), 0, 20).Draw(t, "text")
		var want uint64
		for i, c := range text[:min(len(text), WordBytes)] {
			if c == ',' {
				want |= 0x80 << (8 * i)
			}
		}
		if MatchesIn(text, ',') != want || IsASCII(text) == slices.ContainsFunc(text, func(c byte) bool { return c >= 0x80 }) {
			t.Fatalf("%q: matches %x, ASCII %v", text, MatchesIn(text, ','), IsASCII(text))
		}
	})
}
