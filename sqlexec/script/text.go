package script

import (
	"strings"
)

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
