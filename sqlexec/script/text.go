package script

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decodeText refuses bytes that are not text rather than replace them, which
// would change a literal unseen.
func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	replacement := []byte(string(utf8.RuneError))
	replaced := bytes.Contains(text, replacement) && !bytes.Contains(data, replacement)
	if err != nil || replaced || !isText(string(text)) {
		return nil, errors.New("the text holds a NUL, or is neither UTF-8 nor UTF-16 with a byte order mark")
	}
	return text, nil
}

// unixLines turns CRLF into LF, so that a checkout on Windows has the same
// digest. Quoted text is data and stays, but for the body of a routine.
func unixLines(sql string) string { return unixLinesWithin(sql, 0) }

func unixLinesWithin(sql string, depth int) string {
	if !strings.Contains(sql, "\r\n") {
		return sql
	}
	var out strings.Builder
	var previous token
	for t := range tokens(sql) {
		switch {
		case t.kind == blank:
			out.WriteString(strings.ReplaceAll(t.text, "\r\n", "\n"))
			continue
		case t.kind == body && depth < maxBodyDepth && previous.is("as", "do", "plpgsql"):
			if delimiter, content := t.inside(); delimiter != "" {
				t.text = delimiter + unixLinesWithin(content, depth+1) + delimiter
			}
		}
		out.WriteString(t.text)
		previous = t
	}
	return out.String()
}
