package records

import (
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/sqltext"
)

// maxAncestors bounds the path that stands for a row of a hierarchy, which also ends one that loops.
const maxAncestors = 16

// layout decides what a snapshot shows of each table. In place of a generated id
// it shows the label of the row that has it: that row's natural key or, if there
// is none, all its fields.
type layout struct {
	catalog
	scope Scope
}

// origin returns the foreign key by which a column holds a generated id, however many tables lie between.
func (l layout) origin(t *table, c column, visited ...*table) (reference, bool) {
	if names(l.scope.Keep, t, c) {
		return reference{}, false
	}
	for _, r := range t.References {
		part := slices.Index(r.Columns, c.Name)
		parent, err := l.table(r.Table)
		if part < 0 || err != nil {
			continue
		}
		target, _ := parent.column(r.Targets[part]) // The catalog has just named it.
		if target.Generated && !names(l.scope.Keep, parent, target) {
			return r, true
		}
		if !slices.Contains(visited, parent) {
			if _, found := l.origin(parent, target, append(visited, parent)...); found {
				return r, true
			}
		}
	}
	return reference{}, false
}

func (l layout) shows(t *table, c column) bool {
	if names(l.scope.Ignore, t, c) {
		return false
	}
	_, refers := l.origin(t, c)
	return refers || names(l.scope.Keep, t, c) || !c.Generated && !c.Stamped
}

// shown is the key's columns, then the others that are shown.
func (l layout) shown(t *table, key []column) []column {
	return slices.Concat(key, slices.DeleteFunc(slices.Clone(t.Columns), func(c column) bool {
		return !l.shows(t, c) || slices.Contains(key, c)
	}))
}

// naturalKey is the surest unique key that is shown whole. required says that no part of it can be null.
func (l layout) naturalKey(t *table) (columns []column, required bool) {
	for _, key := range t.Keys {
		columns := slices.DeleteFunc(slices.Clone(t.Columns), func(c column) bool { return !slices.Contains(key.Columns, c.Name) })
		if !slices.ContainsFunc(columns, func(c column) bool { return !l.shows(t, c) }) {
			return columns, key.Required
		}
	}
	return nil, false
}

// fields gives each column as an expression of type text, and the FROM list that
// they need, in which the table is t. within are the tables whose labels these are part of.
func (l layout) fields(t *table, columns []column, within []*table) (values []string, from string) {
	from = sqltext.Name(l.schema, t.Name) + " AS t"
	if !t.Partitioned {
		from = "ONLY " + from // A table that inherits has a file of its own.
	}
	for i, c := range columns {
		r, refers := l.origin(t, c)
		if !refers {
			values = append(values, sqltext.Name("t", c.Name)+"::text")
			continue
		}
		alias := fmt.Sprintf("r%d", i)
		from += fmt.Sprintf(" LEFT JOIN (%s) AS %s ON (%s) = (%s)", l.labels(r, within), alias, qualified(r.Columns),
			numbered(alias+".id", len(r.Targets)))
		const labelSQL = "CASE WHEN %s IS NOT NULL THEN coalesce(%s.label, '(missing)') END"
		values = append(values, fmt.Sprintf(labelSQL, sqltext.Name("t", c.Name), alias))
	}
	return values, from
}

// labels selects id0, id1… and label for each row that r can refer to.
func (l layout) labels(r reference, within []*table) string {
	t, _ := l.table(r.Table) // origin found it.
	within = append(slices.Clone(within), t)
	key, required := l.naturalKey(t)
	columns := key
	if !required {
		columns = l.shown(t, key)
	}
	// A label cannot hold itself. A reference to its own table becomes a path, and one by way of others is left out.
	var upward reference
	var parts []column
	keyParts := 0
	for i, c := range columns {
		r, refers := l.origin(t, c)
		if refers && r.Table == t.Name && upward.Table == "" && (key == nil || i < len(key)) {
			upward = r
		}
		if !refers || !slices.ContainsFunc(within, func(outer *table) bool { return outer.Name == r.Table }) {
			parts = append(parts, c)
			if i < len(key) {
				keyParts++
			}
		}
	}
	values, from := l.fields(t, parts, within)
	label := labelOf(values)
	if 0 < keyParts && keyParts < len(parts) {
		// A unique key with a null in it tells no rows apart.
		label = fmt.Sprintf("CASE WHEN num_nulls(%s) = 0 THEN %s ELSE %s END", strings.Join(values[:keyParts], ", "),
			labelOf(values[:keyParts]), label)
	}
	own := fmt.Sprintf(`SELECT %s COLLATE "C", %s`, label, qualified(r.Targets))
	if upward.Table == "" {
		return fmt.Sprintf("SELECT * FROM (%s FROM %s) AS own (label, %s)", own, from, numbered("id", len(r.Targets)))
	}
	own += ", " + qualified(upward.Targets) + ", " + qualified(upward.Columns) + " FROM " + from
	return paths(own, len(r.Targets), len(upward.Columns))
}

func labelOf(values []string) string {
	if len(values) == 1 {
		return "coalesce(" + values[0] + ", '()')"
	}
	return "ROW(" + strings.Join(values, ", ") + ")::text"
}

// paths puts the ancestors' labels before each row's own. own selects a label,
// ids columns by which the row is referred to, and links columns each for the row itself and for its parent.
func paths(own string, ids, links int) string {
	return strings.NewReplacer(
		"{own}", own, "{depth}", fmt.Sprint(maxAncestors), "{id}", numbered("id", ids), "{path.id}", numbered("path.id", ids),
		"{self}", numbered("self", links), "{own.self}", numbered("own.self", links), "{path.self}", numbered("path.self", links),
		"{up}", numbered("up", links), "{own.up}", numbered("own.up", links), "{path.up}", numbered("path.up", links),
	).Replace(`WITH RECURSIVE own (label, {id}, {self}, {up}) AS MATERIALIZED ({own}), path AS (
			SELECT 0 AS depth, * FROM own
			UNION ALL
			SELECT depth + 1, own.label || ' > ' || path.label, {path.id}, {own.self}, {own.up}
			FROM path JOIN own ON ({own.self}) = ({path.up})
			WHERE depth < {depth} AND ({path.up}) IS DISTINCT FROM ({path.self}))
		SELECT DISTINCT ON ({id}) label, {id} FROM path ORDER BY {id}, depth DESC`)
}

// qualified lists columns of the table t.
func qualified(columns []string) string {
	quoted := make([]string, len(columns))
	for i, name := range columns {
		quoted[i] = sqltext.Name("t", name)
	}
	return strings.Join(quoted, ", ")
}

func numbered(prefix string, count int) string {
	list := make([]string, count)
	for i := range list {
		list[i] = fmt.Sprint(prefix, i)
	}
	return strings.Join(list, ", ")
}
