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
	"github.com/datacall/datacall/worker/calls/results"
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
	"load":     statusOfRun,
	"feed":     statusOfFeed,
	"grouped":  writers.Grouped,
	"counts":   groupCounts,
	"figure":   figureOf,
	"contrast": contrast,
	"bytes":    func(size int64) string { return humanize.Bytes(uint64(size)) },
	"words":    func(name string) string { return strings.ReplaceAll(name, "_", " ") },
	"answer":   func(state model.AnswerState) stateWording { return answerWordings[state] },
	"state":    statusOfCall,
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

// figureOf gives thousands separators to a number, unless its column's name says that it is a code.
func figureOf(column, value string) string {
	if results.IsQuantity(messages.ResultSpec{}, messages.Column{Name: column, Type: "numeric"}) {
		return writers.Grouped(value)
	}
	return value
}

// groupCounts gives thousands separators to the numbers of a phrase that has no year and no code.
func groupCounts(phrase string) string {
	words := strings.Split(phrase, " ")
	for i, word := range words {
		number := strings.TrimRight(word, ",.:")
		words[i] = writers.Grouped(number) + word[len(number):]
	}
	return strings.Join(words, " ")
}

// contrast shows a value beside another. In a long one it marks the part that differs.
func contrast(column string, value, other *string) template.HTML {
	const longestUnmarked = 24
	if value == nil {
		return `<span class="null">null</span>`
	}
	own := []rune(*value)
	if other == nil || len(own) <= longestUnmarked {
		return visible(figureOf(column, *value))
	}
	theirs := []rune(*other)
	shorter := min(len(own), len(theirs))
	var head, tail int
	for head < shorter && own[head] == theirs[head] {
		head++
	}
	for head+tail < shorter && own[len(own)-1-tail] == theirs[len(theirs)-1-tail] {
		tail++
	}
	end := len(own) - tail
	return visible(string(own[:head])) + "<mark>" + visible(string(own[head:end])) + "</mark>" + visible(string(own[end:]))
}
