package records

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/records/cql"
	"github.com/datacall/datacall/sqlexec/tabular"
)

// Selection is the rows of a table that a CQL query matches.
type Selection struct{ Schema, Table, Query string }

// statement is a query as SQL. No term is in the text: each is bound.
type statement struct {
	table        *table
	from         string
	where, order string
	terms        [][]byte
}

func (s Selection) compile(tables catalog) (*statement, error) {
	found, err := tables.table(s.Table)
	if err != nil {
		return nil, err
	}
	query, err := cql.Parse(s.Query)
	if err != nil {
		return nil, invalid("%v", err)
	}
	compiled := &statement{table: found, from: quote(s.Schema, s.Table)}
	if compiled.where, err = compiled.condition(query.Where); err != nil {
		return nil, err
	}
	compiled.order, err = found.orderBy(query.Sort)
	return compiled, err
}

func (s *statement) condition(node cql.Node) (string, error) {
	switch node := node.(type) {
	case cql.Comparison:
		return s.comparison(node)
	case cql.Chain:
		return s.chain(node)
	case cql.AllRecords:
		return "true", nil
	}
	return "", fmt.Errorf("a query has a clause of type %T", node)
}

// chain closes a parenthesis wherever SQL's precedence of AND over OR would depart from left to right.
func (s *statement) chain(chain cql.Chain) (string, error) {
	first, err := s.condition(chain.First)
	if err != nil {
		return "", err
	}
	var rest strings.Builder
	opened := 1
	for i, link := range chain.Links {
		clause, err := s.condition(link.Clause)
		if err != nil {
			return "", err
		}
		if i > 0 && chain.Links[i-1].Boolean == cql.Or && link.Boolean != cql.Or {
			opened++
			rest.WriteByte(')')
		}
		if link.Boolean == cql.Not {
			// NOT would also drop the rows for which the clause is null, though the clause does not match them.
			fmt.Fprintf(&rest, " AND (%s) IS NOT TRUE", clause)
		} else {
			fmt.Fprintf(&rest, " %s %s", link.Boolean, clause)
		}
	}
	return strings.Repeat("(", opened) + first + rest.String() + ")", nil
}

func (s *statement) comparison(c cql.Comparison) (string, error) {
	column, err := s.table.column(c.Index)
	if err != nil {
		return "", err
	}
	name := quote(column.Name)
	switch {
	case c.Term.Text == "":
		// CSV shows null and the empty string alike.
		return fmt.Sprintf("coalesce(%s::text, '') %s ''", name, c.Relation), nil
	case c.Term.Masked && c.Relation == "=":
		return name + "::text LIKE " + s.bind(c.Term.Text), nil
	case c.Term.Masked:
		return name + "::text NOT LIKE " + s.bind(c.Term.Text), nil
	}
	value, err := column.read(c.Term.Text)
	return name + " " + c.Relation + " " + s.bind(value), err
}

// read takes a term as a load would take a field. Postgres alone would guess at 01/02/2024, and take "yesterday".
func (c column) read(term string) (string, error) {
	if c.Text {
		return term, nil
	}
	parser, err := tabular.NewParser(c.Plain, tabular.ValueOptions{TimeZone: "UTC"})
	if err != nil {
		return "", err
	}
	value, null, err := parser.Append(nil, tabular.Field{Text: []byte(term)})
	if doubt, ok := errors.AsType[*tabular.AmbiguousError](err); ok {
		return "", invalid("%q for %s is unclear, since %s: write dates as YYYY-MM-DD, and numbers with no commas", term, c.Name, doubt.Reason)
	} else if err != nil {
		reason, _, _ := strings.Cut(err.Error(), ", or set ") // A query has no settings.
		return "", invalid("%q for %s %s", term, c.Name, reason)
	} else if null {
		return "", invalid(`the term for %s is only spaces: "" matches a missing value`, c.Name)
	}
	return string(value), nil
}

func (s *statement) bind(term string) string {
	s.terms = append(s.terms, []byte(term))
	return fmt.Sprintf("$%d", len(s.terms))
}

// orderBy ends with the primary key, so that two reads of the same rows give the same bytes.
func (t *table) orderBy(keys []cql.SortKey) (string, error) {
	var parts []string
	for _, key := range keys {
		column, err := t.column(key.Index)
		if err != nil {
			return "", err
		}
		if parts = append(parts, quote(column.Name)); key.Descending {
			parts[len(parts)-1] += " DESC"
		}
	}
	if len(t.Keys) > 0 && t.Keys[0].Primary {
		for _, name := range t.Keys[0].Columns {
			parts = append(parts, quote(name))
		}
	}
	if len(parts) == 0 {
		return "", nil
	}
	return " ORDER BY " + strings.Join(parts, ", "), nil
}

// explain turns what Postgres holds against a request into a [*RequestError].
func explain(err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	switch class := refusal.Code[:2]; class {
	case "23", "P0": // A constraint or a trigger.
		return &RequestError{Problem: refusal.Message, Blocked: true}
	case "22", "42", "0A", "54": // A bad value, a type with no such comparison, a missing right or too deep a query.
		return invalid("%s", refusal.Message)
	}
	return err
}
