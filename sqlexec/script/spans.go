package script

import (
	"iter"
	"strings"
)

// SpanKind says what a stretch of SQL is, for a reader.
type SpanKind string

// The kinds of span. Names, operators and white space are [PlainSpan].
const (
	PlainSpan     SpanKind = ""
	KeywordSpan   SpanKind = "keyword"
	CommentSpan   SpanKind = "comment"
	StringSpan    SpanKind = "string"
	NumberSpan    SpanKind = "number"
	ParameterSpan SpanKind = "parameter"
)

var keywords = func() map[string]bool {
	set := map[string]bool{}
	for _, keyword := range strings.Fields(`all alter analyze and any array as asc begin between by call cascade case cast
		create cross declare default delete desc distinct do drop else elsif end except exception execute exists false fetch filter
		for from full function grant group having if ilike immutable in index inner insert intersect into is join language lateral
		left like limit loop materialized not null nulls offset on or order outer over partition perform procedure raise recursive
		replace return returning returns right select set stable table temp temporary then true truncate union unique unlogged
		update using values view when where while window with`) {
		set[keyword] = true
	}
	return set
}()

// Spans cuts sql up for highlighting, and yields each byte once. It uses the
// splitter's own lexer: a general highlighter misreads an escaped quote or a lone
// carriage return, and would then show code that runs as a comment or a string.
func Spans(sql string) iter.Seq2[SpanKind, string] {
	return func(yield func(SpanKind, string) bool) { yieldSpans(sql, true, yield) }
}

// yieldSpans reads an outermost dollar-quoted body as SQL, which it mostly is.
func yieldSpans(sql string, outermost bool, yield func(SpanKind, string) bool) bool {
	for t := range tokens(sql) {
		if t.kind == body && outermost {
			if delimiter, content := t.inside(); delimiter != "" {
				if !yield(StringSpan, delimiter) || !yieldSpans(content, false, yield) || !yield(StringSpan, delimiter) {
					return false
				}
				continue
			}
		}
		if !yield(t.spanKind(), t.text) {
			return false
		}
	}
	return true
}

func (t token) spanKind() SpanKind {
	switch {
	case t.kind == blank && !isSpace(t.text[0]):
		return CommentSpan
	case t.kind == literal, t.kind == body:
		return StringSpan
	case t.kind == reference:
		return ParameterSpan
	case t.kind == word && keywords[t.name()]:
		return KeywordSpan
	case isDigit(t.text[0]):
		return NumberSpan
	}
	return PlainSpan
}
