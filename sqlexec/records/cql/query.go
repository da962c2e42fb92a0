// Package cql parses the part of the Contextual Query Language, version 1.2,
// that selects and sorts rows. What it does not understand it refuses, so a
// query never means less than it says.
package cql

import (
	"fmt"
	"strings"
)

// The limits keep a query within what Postgres will bind and nest.
const (
	MaxClauses = 5000
	MaxDepth   = 50
)

// Query is a parsed query.
type Query struct {
	Where Node
	Sort  []SortKey
}

// Node is [AllRecords], a [Comparison] or a [Chain].
type Node interface{ node() }

// AllRecords is cql.allRecords=1.
type AllRecords struct{}

// Comparison is an index, a relation and a term.
type Comparison struct {
	Index string
	// Relation is one of =, <>, <, <=, > and >=. CQL's == is given as =.
	Relation string
	Term     Term
}

// Chain is clauses joined by booleans, which have one precedence and apply from left to right.
type Chain struct {
	First Node
	Links []Link
}

// Link joins a clause to all that come before it in a [Chain].
type Link struct {
	Boolean Boolean
	Clause  Node
}

// Boolean joins two clauses.
type Boolean string

// The booleans. Not is binary: the left clause and not the right.
const (
	And Boolean = "and"
	Or  Boolean = "or"
	Not Boolean = "not"
)

func (AllRecords) node() {}
func (Comparison) node() {}
func (Chain) node()      {}

// Term is a search term, with its escapes resolved.
type Term struct {
	// Text is the value, or a pattern for SQL's LIKE if the term is Masked.
	Text   string
	Masked bool
}

// SortKey is one index after sortBy.
type SortKey struct {
	Index      string
	Descending bool
}

// SyntaxError is a query that was not understood.
type SyntaxError struct {
	// Position counts characters from 1.
	Position int
	Problem  string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("the query, at character %d: %s", e.Position, e.Problem)
}

func errorAt(position int, format string, args ...any) error {
	return &SyntaxError{position, fmt.Sprintf(format, args...)}
}

func parseTerm(from token) (Term, error) {
	if !from.quoted && strings.HasPrefix(from.text, "'") {
		return Term{}, errorAt(from.position, "single quotes would be part of the value: use double quotes")
	}
	var value, pattern strings.Builder
	var escaped, masked bool
	for _, r := range from.text {
		switch {
		case escaped && !strings.ContainsRune(`*?^"\`, r):
			return Term{}, errorAt(from.position, `a backslash goes only before *, ?, ^, " or another backslash`)
		case !escaped && r == '\\':
			escaped = true
		case !escaped && r == '^':
			return Term{},
				errorAt(from.position, `a term matches the whole value, so it takes no anchor: write \^ for the character itself`)
		case !escaped && r == '*':
			masked = true
			pattern.WriteByte('%')
		case !escaped && r == '?':
			masked = true
			pattern.WriteByte('_')
		default:
			escaped = false
			if strings.ContainsRune(`%_\`, r) {
				pattern.WriteByte('\\')
			}
			pattern.WriteRune(r)
			value.WriteRune(r)
		}
	}
	if escaped {
		return Term{}, errorAt(from.position, "the term ends in a backslash")
	}
	if masked {
		return Term{Text: pattern.String(), Masked: true}, nil
	}
	return Term{Text: value.String()}, nil
}
