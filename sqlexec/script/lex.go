package script

import (
	"iter"
	"strings"
)

type tokenKind uint8

const (
	blank      tokenKind = iota // white space or a whole comment
	word                        // a keyword or a bare name
	quotedName                  // "name"
	literal                     // 'text' or E'text'
	body                        // $tag$text$tag$
	reference                   // :'name'
	symbol                      // anything else
)

type token struct {
	kind  tokenKind
	text  string
	start int
}

func (t token) end() int { return t.start + len(t.text) }

// is reports whether the token is one of the given keywords or symbols.
func (t token) is(choices ...string) bool {
	for _, choice := range choices {
		// Equal lengths keep Unicode's case folding out: Postgres folds only ASCII.
		if len(t.text) == len(choice) && strings.EqualFold(t.text, choice) {
			return true
		}
	}
	return false
}

func (t token) isName() bool { return t.kind == word || t.kind == quotedName }

// name returns the identifier that a word or quoted name stands for.
func (t token) name() string {
	if t.kind == quotedName {
		return strings.ReplaceAll(strings.TrimSuffix(t.text[1:], `"`), `""`, `"`)
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, t.text)
}

// param returns the name in a reference.
func (t token) param() string { return t.text[2 : len(t.text)-1] }

// inside splits a body into its delimiter and its content. A body that never
// ends has no delimiter.
func (t token) inside() (delimiter, content string) {
	delimiter = t.text[:dollarTagLength(t.text)]
	if content, closed := strings.CutSuffix(t.text[len(delimiter):], delimiter); closed {
		return delimiter, content
	}
	return "", ""
}

// tokens yields every byte of sql in exactly one token. A quote or comment that
// never ends runs to the end of sql, for Postgres to report.
func tokens(sql string) iter.Seq[token] {
	return func(yield func(token) bool) {
		for at := 0; at < len(sql); {
			kind, length := firstToken(sql[at:])
			if !yield(token{kind: kind, text: sql[at : at+length], start: at}) {
				return
			}
			at += length
		}
	}
}

func firstToken(sql string) (tokenKind, int) {
	switch c := sql[0]; {
	case isSpace(c):
		return blank, span(sql, 0, isSpace)
	case strings.HasPrefix(sql, "--"):
		return blank, span(sql, 0, func(c byte) bool { return c != '\n' && c != '\r' })
	case strings.HasPrefix(sql, "/*"):
		return blockComment(sql)
	case c == '\'':
		return literal, quoteEnd(sql, 0, false)
	case c == '"':
		return quotedName, quoteEnd(sql, 0, false)
	case (c == 'e' || c == 'E') && strings.HasPrefix(sql[1:], "'"):
		return literal, quoteEnd(sql, 1, true)
	case startsName(c):
		return word, span(sql, 0, continuesName)
	case isDigit(c):
		return symbol, numberEnd(sql)
	case c == '$':
		return dollarQuote(sql)
	case strings.HasPrefix(sql, "::"):
		return symbol, 2
	case strings.HasPrefix(sql, ":'"):
		if end := span(sql, 2, continuesTag); end < len(sql) && sql[end] == '\'' && startsName(sql[2]) {
			return reference, end + 1
		}
	}
	return symbol, 1
}

func blockComment(sql string) (tokenKind, int) {
	for at, depth := 2, 1; at+1 < len(sql); at++ {
		switch sql[at : at+2] {
		case "/*":
			depth++
			at++
		case "*/":
			at++
			depth--
			if depth == 0 {
				return blank, at + 1
			}
		}
	}
	return symbol, len(sql)
}

func quoteEnd(sql string, open int, backslashEscapes bool) int {
	quote := sql[open]
	for at := open + 1; at < len(sql); at++ {
		switch {
		case backslashEscapes && sql[at] == '\\':
			at++
		case sql[at] != quote:
		case at+1 < len(sql) && sql[at+1] == quote:
			at++
		default:
			return at + 1
		}
	}
	return len(sql)
}

// numberEnd takes in any letters that follow, so that the e of 1e'…' opens no escape string.
func numberEnd(sql string) int {
	end := span(sql, 0, isDigit)
	if strings.HasPrefix(sql[end:], ".") {
		end = span(sql, end+1, isDigit)
	}
	if end < len(sql) && startsName(sql[end]) {
		end = span(sql, end, continuesName)
	}
	return end
}

func dollarQuote(sql string) (tokenKind, int) {
	tag := dollarTagLength(sql)
	if tag == 0 {
		return symbol, 1
	}
	if length := strings.Index(sql[tag:], sql[:tag]); length >= 0 {
		return body, tag + length + tag
	}
	return body, len(sql)
}

// dollarTagLength measures the $tag$ that sql starts with, or returns 0.
func dollarTagLength(sql string) int {
	end := span(sql, 1, continuesTag)
	if end == len(sql) || sql[end] != '$' || isDigit(sql[1]) {
		return 0
	}
	return end + 1
}

func span(sql string, from int, matches func(byte) bool) int {
	for from < len(sql) && matches(sql[from]) {
		from++
	}
	return from
}

func isSpace(c byte) bool       { return c == ' ' || '\t' <= c && c <= '\r' }
func isDigit(c byte) bool       { return '0' <= c && c <= '9' }
func isLetter(c byte) bool      { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func startsName(c byte) bool    { return isLetter(c) || c == '_' || c >= 0x80 }
func continuesTag(c byte) bool  { return startsName(c) || isDigit(c) }
func continuesName(c byte) bool { return continuesTag(c) || c == '$' }
