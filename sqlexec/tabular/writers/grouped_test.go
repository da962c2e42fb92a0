package writers

import "testing"

func TestGroupedKeepsEveryDigit(t *testing.T) {
	for text, want := range map[string]string{
		"999": "999", "1000": "1,000", "-1234567.000100": "-1,234,567.000100", "0111": "0111", "1e+21": "1e+21", "NaN": "NaN", "": "",
		"123456789012345678901": "123,456,789,012,345,678,901",
	} {
		if got := Grouped(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
