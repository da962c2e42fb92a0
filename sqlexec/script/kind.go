package script

import (
	"fmt"
	"strings"
)

// Kind names a statement by its leading keywords, such as "CREATE TABLE". Every
// statement that starts as a query does is a [Query].
type Kind string

// Query is the kind of SELECT, WITH, VALUES and TABLE.
const Query Kind = "SELECT"

const allowedHint = "A pattern may query, set options, and create, fill and drop its own tables, views, " +
	"indexes, sequences, types and functions. It runs in one transaction that is always rolled back."

// scratchObjects are what a pattern may create, alter and drop.
var scratchObjects = []string{
	"table", "view", "index", "sequence", "statistics", "type", "domain", "function", "procedure", "routine", "aggregate",
}

// object returns the position of the keyword that says what a CREATE, ALTER or DROP is about.
func (p phrase) object() int {
	return p.skip(1, "or", "replace", "global", "local", "temp", "temporary", "unlogged", "unique", "recursive", "materialized")
}

// kind also reports whether the kind is allowed. The list keeps transaction
// control and COPY out, which only a top-level statement can do. The rest is for
// clear errors: dynamic SQL gets past it, and meets the role's rights and the rollback.
func (p phrase) kind() (kind Kind, allowed bool) {
	verb := p.at(0)
	switch {
	case verb.is("select", "with", "values", "table", "("):
		return Query, true
	case verb.is("create", "alter", "drop"):
		object := p.at(p.object())
		return kindOf(verb, object), object.is(scratchObjects...)
	case verb.is("set", "reset"):
		setting := p.at(p.skip(1, "local", "session"))
		if setting.is("role", `"role"`, "authorization", "session_authorization", "transaction", "characteristics") {
			return kindOf(verb, setting), false
		}
		return kindOf(verb), true
	}
	return kindOf(verb), verb.is("insert", "update", "delete", "merge", "truncate", "analyze", "analyse",
		"refresh", "comment", "do", "call")
}

func kindOf(keywords ...token) Kind {
	words := make([]string, len(keywords))
	for i, keyword := range keywords {
		words[i] = strings.ToUpper(fmt.Sprintf("%.30s", keyword.text))
	}
	return Kind(strings.TrimSpace(strings.Join(words, " ")))
}
