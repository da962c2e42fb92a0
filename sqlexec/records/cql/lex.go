package cql

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// token is a word, a symbol, or with neither the end of the query.
type token struct {
	// text keeps its backslashes, and loses its enclosing quotes.
	text         string
	word, quoted bool
	position     int
}

// is reports whether the token is this symbol, or this keyword in any case and without quotes.
func (t token) is(text string) bool { return !t.quoted && strings.EqualFold(t.text, text) }

func (t token) isEnd() bool { return !t.word && t.text == "" }

func (t token) String() string {
	if t.isEnd() {
		return "the end"
	}
	return strconv.Quote(t.text)
}

const symbolCharacters = "()=<>/"

var relations = []string{"=", "==", "<>", "<", "<=", ">", ">="}

func lex(query string) ([]token, error) {
	if !utf8.ValidString(query) || strings.ContainsRune(query, 0) {
		return nil, errorAt(1, "it must be UTF-8, with no NUL")
	}
	text := []rune(query)
	var tokens []token
	for start, end := 0, 0; start < len(text); start = end {
		end = start + 1
		switch first := text[start]; {
		case unicode.IsSpace(first):
		case strings.ContainsRune(symbolCharacters, first):
			if end < len(text) && slices.Contains(relations, string(text[start:end+1])) {
				end++
			}
			tokens = append(tokens, token{text: string(text[start:end]), position: start + 1})
		case first == '"':
			for ; end < len(text) && text[end] != '"'; end++ {
				if text[end] == '\\' {
					end++
				}
			}
			if end >= len(text) {
				return nil, errorAt(start+1, "this quote is not closed")
			}
			tokens = append(tokens, token{text: string(text[start+1 : end]), word: true, quoted: true, position: start + 1})
			end++
		default:
			for end < len(text) && !unicode.IsSpace(text[end]) && !strings.ContainsRune(symbolCharacters+`"`, text[end]) {
				end++
			}
			tokens = append(tokens, token{text: string(text[start:end]), word: true, position: start + 1})
		}
	}
	return append(tokens, token{position: len(text) + 1}), nil
}
