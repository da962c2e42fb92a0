package tabular

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestWordsAgreeWithBytes(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		text := rapid.SliceOfN(rapid.SampledFrom([]byte("\x00\x01,-+\x7f\x80\xac\xff")), 0, 20).Draw(t, "text")
		var want uint64
		for i, c := range text[:min(len(text), wordBytes)] {
			if c == ',' {
				want |= 0x80 << (8 * i)
			}
		}
		if matchesIn(text, ',') != want || isASCII(text) == slices.ContainsFunc(text, func(c byte) bool { return c >= 0x80 }) {
			t.Fatalf("%q: matches %x, ASCII %v", text, matchesIn(text, ','), isASCII(text))
		}
	})
}
