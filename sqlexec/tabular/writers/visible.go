package writers

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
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

// displayWidth is the number of terminal cells that text takes.
func displayWidth(text string) int {
	if isPrintableASCII(text) {
		return len(text)
	}
	return uniseg.StringWidth(text)
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}
