package script

import (
	"iter"
	"strings"
)

// phrase is a run of tokens without blanks.
type phrase []token

// at returns an empty token outside the phrase.
func (p phrase) at(i int) token {
	if i < 0 || i >= len(p) {
		return token{}
	}
	return p[i]
}

// skip returns the first position from i on that holds none of the keywords.
func (p phrase) skip(i int, keywords ...string) int {
	for p.at(i).is(keywords...) {
		i++
	}
	return i
}

// outermost yields the positions that are outside all parentheses.
func (p phrase) outermost() iter.Seq[int] {
	return func(yield func(int) bool) {
		depth := 0
		for i, t := range p {
			depth = nest(depth, t)
			if depth == 0 && !yield(i) {
				return
			}
		}
	}
}

func nest(depth int, t token) int {
	switch t.text {
	case "(":
		return depth + 1
	case ")":
		return max(depth-1, 0)
	}
	return depth
}

// dottedName returns the possibly qualified name that starts at i.
func (p phrase) dottedName(i int) phrase {
	if !p.at(i).isName() {
		return nil
	}
	end := i + 1
	for p.at(end).is(".") && p.at(end+1).isName() {
		end += 2
	}
	return p[i:end]
}

func (p phrase) String() string {
	var text strings.Builder
	for _, t := range p {
		text.WriteString(t.text)
	}
	return text.String()
}

// split yields the statements of sql where psql would end them, without their
// semicolons and leaving out empty ones. A phrase is valid until the next one.
func split(sql string) iter.Seq[phrase] {
	return func(yield func(phrase) bool) {
		var statement, opening phrase
		parentheses, blocks := 0, 0
		for t := range tokens(sql) {
			switch {
			case t.kind == blank:
				continue
			case t.text == "|" && len(statement) == 0:
				// openIDL joins a pattern's parts with a bar, which can start no statement.
				continue
			case t.text == ";" && parentheses == 0 && blocks == 0:
				if len(statement) > 0 && !yield(statement) {
					return
				}
				statement, opening = statement[:0], opening[:0]
				continue
			case t.kind == word && len(opening) < 4 && !opening.createsRoutine():
				opening = append(opening, t)
			case t.kind == word && parentheses == 0 && opening.createsRoutine():
				blocks = nestBlocks(blocks, t)
			}
			parentheses = nest(parentheses, t)
			statement = append(statement, t)
		}
		if len(statement) > 0 {
			yield(statement)
		}
	}
}

func (p phrase) createsRoutine() bool {
	object := 1
	if p.at(1).is("or") && p.at(2).is("replace") {
		object = 3
	}
	return p.at(0).is("create") && p.at(object).is("function", "procedure")
}

// nestBlocks follows BEGIN ATOMIC … END, within which CASE has an END too.
func nestBlocks(depth int, t token) int {
	switch {
	case t.is("begin"), depth > 0 && t.is("case"):
		return depth + 1
	case depth > 0 && t.is("end"):
		return depth - 1
	}
	return depth
}
