package xlsx

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

// cellEscapeStart matches what would be read as the _xHHHH_ escape, whether its
// closing underscore is in the text or comes from escaping the next character.
var cellEscapeStart = regexp.MustCompile(`^_x[0-9A-Fa-f]{4}`)

var escapedInCell = [256]bool{'&': true, '<': true, '>': true, '_': true}

// CountPlain measures the start of text that has no space and needs no escape.
func CountPlain(text []byte) int {
	count := 0
	for count < len(text) && chars.IsVisibleASCII(text[count]) && !escapedInCell[text[count]] {
		count++
	}
	return count
}

// AppendText escapes text for XML, writing the characters that XML cannot
// carry as _xHHHH_.
func AppendText(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch plain := CountPlain(text); {
		case plain > 0:
			dst, size = append(dst, text[:plain]...), plain
		case r == '&':
			dst = append(dst, "&amp;"...)
		case r == '<':
			dst = append(dst, "&lt;"...)
		case r == '>':
			dst = append(dst, "&gt;"...)
		case r < ' ' && r != '\t' && r != '\n', r == 0xFFFE, r == 0xFFFF, r == '_' && cellEscapeStart.Match(text):
			dst = fmt.Appendf(dst, "_x%04X_", r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
		text = text[size:]
	}
	return dst
}

var cellEscape = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

func unescapeCellText(text []byte) []byte {
	if !bytes.Contains(text, []byte("_x")) {
		return text
	}
	return cellEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		character, err := strconv.Unquote(`"\u` + string(escape[2:6]) + `"`)
		if err != nil {
			return escape
		}
		return []byte(character)
	})
}
