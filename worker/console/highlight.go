package console

import (
	"html/template"
	"strings"

	"github.com/datacall/datacall/sqlexec/script"
)

// highlightSQL returns one entry for each line, numbered as errors number them.
func highlightSQL(sql string) []template.HTML {
	var lines []template.HTML
	var line strings.Builder
	for kind, span := range script.Spans(strings.TrimRight(strings.ReplaceAll(sql, "\r\n", "\n"), "\n")) {
		for part := range strings.Lines(span) {
			part, endsLine := strings.CutSuffix(part, "\n")
			if kind == script.PlainSpan {
				line.WriteString(string(visible(part)))
			} else {
				line.WriteString(`<span class="` + string(kind) + `">` + string(visible(part)) + `</span>`)
			}
			if endsLine {
				lines = append(lines, template.HTML(line.String()))
				line.Reset()
			}
		}
	}
	return append(lines, template.HTML(line.String()))
}

type diffLine struct {
	// Kind is added, removed, hunk or same.
	Kind string
	Text string
}

var diffKinds = map[byte]string{'+': "added", '-': "removed", '@': "hunk", ' ': "same", '\\': "hunk"}

// highlightDiff leaves out the two file names that a unified diff starts with.
// It goes by position, since a removed SQL comment also starts with "---".
func highlightDiff(diff string) (lines []diffLine) {
	for line := range strings.Lines(strings.ReplaceAll(diff, "\r\n", "\n")) {
		lines = append(lines, diffLine{diffKinds[line[0]], strings.TrimSuffix(line, "\n")})
	}
	return lines[min(2, len(lines)):]
}
