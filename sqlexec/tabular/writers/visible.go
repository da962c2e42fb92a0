package writers

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Visible makes text safe to print on a terminal. Control characters, direction
// overrides and bytes that are not UTF-8 become Go escapes such as \n and \x1b.
func Visible(text string) string {
	if isPrintableASCII(text) {
		return text
	}
	var shown strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		character := text[:size]
		if !strconv.IsGraphic(r) || r == utf8.RuneError {
			quoted := strconv.Quote(character)
			character = quoted[1 : len(quoted)-1]
		}
		shown.WriteString(character)
		text = text[size:]
	}
	return shown.String()
}

// displayWidth is the number of terminal cells that text takes. A combining mark takes none.
func displayWidth(text string) int {
	if isPrintableASCII(text) {
		return len(text)
	}
	cells := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			cells += 2
		default:
			cells++
		}
	}
	return cells
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}
