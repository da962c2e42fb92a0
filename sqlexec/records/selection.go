package records

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/records/cql"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// Selection is the rows of a table that a CQL query matches.
type Selection struct {
	Schema, Table, Query string
	// RowFilters names the tables whose row-level security is meant to hide rows.
	RowFilters []string
}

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
	compiled := &statement{table: found, from: sqltext.Name(s.Schema, s.Table)}
	compiled.where, err = compiled.condition(query.Where)
	if err != nil {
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

// chain takes each run of one boolean as a whole, in parentheses, which keeps the order from left to right.
func (s *statement) chain(chain cql.Chain) (sql string, err error) {
	for start, end := 0, 0; start < len(chain.Links) && err == nil; start = end {
		boolean := chain.Links[start].Boolean
		var clauses []cql.Node
		for ; end < len(chain.Links) && chain.Links[end].Boolean == boolean; end++ {
			clauses = append(clauses, chain.Links[end].Clause)
		}
		if start == 0 {
			sql, err = s.condition(chain.First)
			if err != nil {
				return "", err
			}
		}
		var joined string
		if boolean == cql.Not {
			// NOT would also drop the rows for which a clause is null, though the clause does not match them.
			joined, err = s.join(cql.Or, clauses)
			sql = "(" + sql + " AND (" + joined + ") IS NOT TRUE)"
		} else {
			joined, err = s.join(boolean, clauses)
			sql = "(" + sql + " " + string(boolean) + " " + joined + ")"
		}
	}
	return sql, err
}

// lists has the relation whose comparisons a boolean makes into a list, and that list's operator.
var lists = map[cql.Boolean]struct{ relation, operator string }{cql.Or: {"=", " IN ("}, cql.And: {"<>", " NOT IN ("}}

// join gathers a column's values in one list, which Postgres hashes where it would try each comparison on each row.
func (s *statement) join(boolean cql.Boolean, clauses []cql.Node) (string, error) {
	var parts []string
	values := map[string][]string{}
	for _, clause := range clauses {
		if c, ok := clause.(cql.Comparison); ok && c.Relation == lists[boolean].relation && c.Term.Text != "" && !c.Term.Masked {
			name, value, err := s.operands(c)
			if err != nil {
				return "", err
			}
			values[name] = append(values[name], value)
			continue
		}
		part, err := s.condition(clause)
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parts = append(parts, name+lists[boolean].operator+strings.Join(values[name], ", ")+")")
	}
	return strings.Join(parts, " "+string(boolean)+" "), nil
}

func (s *statement) comparison(c cql.Comparison) (string, error) {
	name, value, err := s.operands(c)
	switch {
	case c.Term.Text == "":
		// CSV shows null and the empty string alike.
		return fmt.Sprintf("coalesce(%s::text, '') %s %s", name, c.Relation, value), err
	case c.Term.Masked && c.Relation == "=":
		return name + "::text LIKE " + value, err
	case c.Term.Masked:
		return name + "::text NOT LIKE " + value, err
	}
	return name + " " + c.Relation + " " + value, err
}

// operands finds a comparison's column, and binds its term.
func (s *statement) operands(c cql.Comparison) (name, value string, err error) {
	column, err := s.table.column(c.Index)
	value = c.Term.Text
	if err == nil && value != "" && !c.Term.Masked {
		value, err = column.read(value)
	}
	s.terms = append(s.terms, []byte(value))
	return sqltext.Name(column.Name), fmt.Sprintf("$%d", len(s.terms)), err
}

// read takes a term as a load would take a field. Postgres alone would guess at 01/02/2024, and take "yesterday".
func (c column) read(term string) (string, error) {
	if c.Text {
		return term, nil
	}
	parser, err := pgvalue.NewParser(c.Plain, pgvalue.ValueOptions{TimeZone: "UTC"})
	if err != nil {
		return "", err
	}
	value, null, err := parser.Append(nil, pgvalue.Field{Text: []byte(term)})
	if doubt, ok := errors.AsType[*badinput.AmbiguousError](err); ok {
		return "",
			invalid("%q for %s is unclear, since %s: write dates as YYYY-MM-DD, and numbers with no commas", term, c.Name, doubt.Reason)
	} else if err != nil {
		reason, _, _ := strings.Cut(err.Error(), ", or set ") // A query has no settings.
		return "", invalid("%q for %s %s", term, c.Name, reason)
	} else if null {
		return "", invalid(`the term for %s is only spaces: "" matches a missing value`, c.Name)
	}
	return string(value), nil
}

// orderBy ends with the primary key, so that two reads of the same rows give the same bytes.
func (t *table) orderBy(keys []cql.SortKey) (string, error) {
	var parts []string
	for _, key := range keys {
		column, err := t.column(key.Index)
		if err != nil {
			return "", err
		}
		parts = append(parts, sqltext.Name(column.Name))
		if key.Descending {
			parts[len(parts)-1] += " DESC"
		}
	}
	if len(t.Keys) > 0 && t.Keys[0].Primary {
		for _, name := range t.Keys[0].Columns {
			parts = append(parts, sqltext.Name(name))
		}
	}
	if len(parts) == 0 {
		return "", nil
	}
	return " ORDER BY " + strings.Join(parts, ", "), nil
}
