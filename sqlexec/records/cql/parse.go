package cql

import (
	"slices"
	"strings"
)

// Parse reads a whole query, or returns a [*SyntaxError].
func Parse(query string) (*Query, error) {
	tokens, err := lex(query)
	if err != nil {
		return nil, err
	}
	p := &parser{tokens: tokens}
	if p.peek().isEnd() {
		return nil, errorAt(1, "it is empty: cql.allRecords=1 selects every record")
	}
	parsed := new(Query)
	parsed.Where, err = p.chain(0)
	if err != nil {
		return nil, err
	}
	if p.accept("sortBy") {
		parsed.Sort, err = p.sortKeys()
	} else if !p.peek().isEnd() {
		err = expected(p.peek(), "and, or, not or sortBy (quote a term that has a space or any of "+symbolCharacters+")")
	}
	if err != nil {
		return nil, err
	}
	return parsed, nil
}

type parser struct {
	tokens  []token
	clauses int
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	first := p.peek()
	if !first.isEnd() {
		p.tokens = p.tokens[1:]
	}
	return first
}

func (p *parser) accept(text string) bool {
	found := p.peek().is(text)
	if found {
		p.next()
	}
	return found
}

func expected(found token, what string) error {
	return errorAt(found.position, "expected %s, and found %s", what, found)
}

func (p *parser) chain(depth int) (Node, error) {
	first, err := p.clause(depth)
	if err != nil {
		return nil, err
	}
	chain := Chain{First: first}
	for p.peek().is(string(And)) || p.peek().is(string(Or)) || p.peek().is(string(Not)) {
		link := Link{Boolean: Boolean(strings.ToLower(p.next().text))}
		link.Clause, err = p.clause(depth)
		if err != nil {
			return nil, err
		}
		chain.Links = append(chain.Links, link)
	}
	if len(chain.Links) == 0 {
		return first, nil
	}
	return chain, nil
}

func (p *parser) clause(depth int) (Node, error) {
	first := p.next()
	switch {
	case first.is("(") && depth == MaxDepth:
		return nil, errorAt(first.position, "parentheses go at most %d deep", MaxDepth)
	case first.is("("):
		inner, err := p.chain(depth + 1)
		if err == nil && !p.accept(")") {
			err = expected(p.peek(), "and, or, not or a closing parenthesis")
		}
		return inner, err
	case first.is(string(Not)) && !slices.ContainsFunc(relations, p.peek().is):
		return nil, errorAt(first.position, "not joins two clauses, as in: cql.allRecords=1 not state=ND")
	case !first.word:
		return nil, expected(first, "a column")
	}
	p.clauses++
	if p.clauses > MaxClauses {
		return nil, errorAt(first.position, "a query has at most %d clauses", MaxClauses)
	}
	return p.comparison(first)
}

func (p *parser) comparison(index token) (Node, error) {
	relation, value := p.next(), p.next()
	if !slices.ContainsFunc(relations, relation.is) {
		return nil, expected(relation, "one of "+strings.Join(relations, " ")+" after "+index.String())
	}
	if value.is("/") {
		return nil, errorAt(value.position, "a relation takes no modifiers")
	}
	if !value.word {
		return nil, expected(value, "a value")
	}
	term, err := parseTerm(value)
	comparison := Comparison{Index: indexName(index), Relation: strings.Replace(relation.text, "==", "=", 1), Term: term}
	switch {
	case err != nil:
		return nil, err
	case strings.EqualFold(index.text, "cql.allRecords"):
		// The specification ignores the relation and term, by which cql.allRecords=0 would select everything.
		if comparison.Relation != "=" || value.text != "1" {
			return nil, errorAt(index.position, "write cql.allRecords=1")
		}
		return AllRecords{}, nil
	case (term.Masked || term.Text == "") && comparison.Relation != "=" && comparison.Relation != "<>":
		return nil, errorAt(value.position, "a mask or an empty term goes only with =, == or <>")
	}
	return comparison, nil
}

var indexEscapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

func indexName(index token) string { return indexEscapes.Replace(index.text) }

func (p *parser) sortKeys() ([]SortKey, error) {
	var keys []SortKey
	for len(keys) == 0 || !p.peek().isEnd() {
		index := p.next()
		if !index.word {
			return nil, expected(index, "a column to sort by")
		}
		key := SortKey{Index: indexName(index)}
		if p.accept("/") {
			modifier := p.next()
			key.Descending = modifier.is("sort.descending") || modifier.is("descending")
			if !key.Descending && !modifier.is("sort.ascending") && !modifier.is("ascending") {
				return nil, expected(modifier, "sort.ascending or sort.descending")
			}
		}
		keys = append(keys, key)
	}
	return keys, nil
}
