package console

import (
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/model"
)

var templateFunctions = template.FuncMap{
	"text":     visible,
	"many":     func(count int) bool { return count > maxUnfolded },
	"name":     breakable,
	"plain":    writers.Visible,
	"sentence": sentence,
	"sql":      highlightSQL,
	"diff":     highlightDiff,
	"omitted":  writers.Omitted,
	"count":    humanize.Comma,
	"counted":  counted,
	"int64":    func(n int) int64 { return int64(n) },
	"short":    func(digest messages.Digest) string { return fmt.Sprintf("%.12s", digest) },
	"moment":   func(at time.Time) string { return at.UTC().Format("2 Jan 2006, 15:04 UTC") },
	"iso":      func(at time.Time) string { return at.UTC().Format(time.RFC3339) },
	"relative": relative,
	"isSoon":   func(at time.Time) bool { return time.Until(at) < deadlineWarning },
	"segment":  url.PathEscape,
	"load":     func(state model.LoadState) stateWording { return loadWordings[state] },
	"answer":   func(state model.AnswerState) stateWording { return answerWordings[state] },
	"state":    func(state messages.State) stateWording { return stateWordings[state] },
}

// maxUnfolded is the most result sets that are listed without being asked for.
const maxUnfolded = 8

// deadlineWarning is how near a deadline must be to stand out.
const deadlineWarning = 72 * time.Hour

// isHidden reports a character that would not show as itself: a control, a
// direction override, or one that looks like a space or like nothing.
func isHidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r != '\n' && r != '\t' && unicode.IsControl(r)
	}
	return !strconv.IsPrint(r) || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// visible escapes text from outside, and puts a marker in place of each hidden character.
func visible(text string) template.HTML {
	var html strings.Builder
	for text = strings.ReplaceAll(text, "\r\n", "\n"); ; {
		at := strings.IndexFunc(text, isHidden)
		if at < 0 {
			return template.HTML(html.String() + template.HTMLEscapeString(text))
		}
		hidden, size := utf8.DecodeRuneInString(text[at:])
		fmt.Fprintf(&html, `%s<mark class="hidden-character">%U</mark>`, template.HTMLEscapeString(text[:at]), hidden)
		text = text[at+size:]
	}
}

// breakable lets a column's name wrap after an underscore, so that more columns fit.
func breakable(name string) template.HTML {
	return template.HTML(strings.ReplaceAll(string(visible(name)), "_", "_<wbr>"))
}

// sentence makes one of an error's or a rule's phrases stand alone.
func sentence(phrase string) string {
	first, size := utf8.DecodeRuneInString(phrase)
	if size == 0 {
		return ""
	}
	phrase = string(unicode.ToUpper(first)) + phrase[size:]
	if strings.ContainsAny(phrase[len(phrase)-1:], ".?") {
		return phrase
	}
	return phrase + "."
}

func counted(count int64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return humanize.Comma(count) + " " + noun
}

// relative rounds down, so that a deadline never looks further off than it is.
func relative(at time.Time) string {
	const day = 24 * time.Hour
	format, distance := "in %s", time.Until(at)
	if distance < 0 {
		format = "%s ago"
	}
	distance = distance.Abs()
	switch {
	case distance >= 2*day:
		return fmt.Sprintf(format, counted(int64(distance/day), "day"))
	case distance >= time.Hour:
		return fmt.Sprintf(format, counted(int64(distance/time.Hour), "hour"))
	case distance >= time.Minute:
		return fmt.Sprintf(format, counted(int64(distance/time.Minute), "minute"))
	}
	return fmt.Sprintf(format, "under a minute")
}
