package bulk

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/hds"
)

//go:embed table.sql
var tableSQL string

// Table is what the catalog says of a table.
type Table struct {
	Name string
	// SQL is the name, qualified and quoted.
	SQL      string
	Comment  string
	Writable bool
	// RowSecurity rules COPY out.
	RowSecurity bool
	// Triggers is set if a trigger can change a row before constraints see it.
	Triggers bool
	Columns  []Column
	// Uniques has the primary key first.
	Uniques []Unique
	Checks  []Check
	// References are its foreign keys, and Referrers those that point at it.
	References, Referrers []Reference
}

// Column is a column of a [Table].
type Column struct {
	Name string
	// Type is as format_type names it, and BaseType is the type under any domains.
	Type, BaseType string
	Collation      string
	NotNull        bool
	// Computed columns cannot be written, and Always ones cannot be updated.
	Computed, Always bool
	// Default is an expression, and Sequence the one that it draws from.
	Default, Sequence string
	// Parsed is set for a type whose values tabular's parser checks in full.
	Parsed bool
}

// Unique is a unique index.
type Unique struct {
	Name       string
	Primary    bool
	NullsEqual bool
	// Plain is set if it is over whole columns, and all rows.
	Plain bool
	// Parts are its expressions, Where its predicate, and Columns all that they name.
	Parts   []string
	Where   string
	Columns []string
}

// Check is a check constraint.
type Check struct {
	Name, Expression string
	Columns          []string
}

// Reference is a foreign key. Its tables are named as in [Table.SQL].
type Reference struct {
	Name, Child, Parent    string
	Columns, ParentColumns []string
}

// Describe reads a table of the base schema from the catalog. Its columns then stay as they
// are until the transaction ends: Postgres would misread binary values of an earlier type.
func Describe(ctx context.Context, conn *pgx.Conn, schemas hds.Schemas, name string) (*Table, error) {
	table := new(Table)
	err := pgx.ErrNoRows
	if len(name) <= maxNameBytes && !strings.ContainsRune(name, 0) {
		if err = holdColumns(ctx, conn, pgx.Identifier{schemas.Base, name}.Sanitize()); err == nil {
			err = conn.QueryRow(ctx, tableSQL, schemas.Base, name).Scan(table)
		}
	}
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, &Refusal{Reason: fmt.Sprintf("there is no table %q in schema %s", name, schemas.Base), Missing: true}
	case err == nil && !table.Writable:
		return nil, refusal("the worker may not load %s yet: run `datacall init`", name)
	}
	if delivered := hds.CheckNotDelivered(name, table.Comment); delivered != nil {
		return nil, refusal("%v", delivered)
	}
	return table, err
}

// holdColumns waits for any ALTER TABLE that is under way, and makes later ones wait. LOCK would fail outside a transaction.
func holdColumns(ctx context.Context, conn *pgx.Conn, table string) error {
	s := &session{ctx: ctx, conn: conn}
	if value[bool](s, `SELECT relkind IN ('r', 'p') AND has_table_privilege(oid, 'SELECT') FROM pg_class WHERE oid = to_regclass(%s)`, literal(table)) {
		s.exec(`SELECT FROM ONLY %s LIMIT 0`, table)
	}
	return s.err
}

// maxNameBytes is where Postgres would cut a name, and so find another table.
const maxNameBytes = 63

// Column returns nil if the table has no such column.
func (t *Table) Column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

// ColumnNames lists the columns in order.
func (t *Table) ColumnNames() []string {
	return each(t.Columns, func(c Column) string { return c.Name })
}

// PrimaryKey is nil if the table has none.
func (t *Table) PrimaryKey() []string {
	if len(t.Uniques) > 0 && t.Uniques[0].Primary {
		return t.Uniques[0].Columns
	}
	return nil
}

// IsUnique reports whether an index keeps two rows from agreeing in these columns.
func (t *Table) IsUnique(columns []string) bool {
	return slices.ContainsFunc(t.Uniques, func(u Unique) bool { return u.Plain && containsAll(columns, u.Columns) })
}

// KeyAmong returns the first plain unique key whose columns are all among these.
func (t *Table) KeyAmong(columns []string) []string {
	for _, unique := range t.Uniques {
		if unique.Plain && containsAll(columns, unique.Columns) {
			return unique.Columns
		}
	}
	return nil
}

// Needs reports whether a row must be given a value for the column.
func (t *Table) Needs(c *Column) bool {
	return c.NotNull && c.Default == "" && !c.Computed && !t.Triggers
}

// fillsBlank reports a column in which a blank means its default, or on update
// the value that it has, since it cannot mean null.
func (c *Column) fillsBlank() bool { return c.NotNull && c.Default != "" }

// exact reports a type whose values are equal only if the parser's text for them is.
func (c *Column) exact() bool {
	return c.Parsed && c.Type != "numeric" && c.Type != "bpchar" && c.Collation == ""
}

// image is the row under alias as a JSON object of text values, from which it can be put back exactly.
func (t *Table) image(alias string) string {
	names := t.ColumnNames()
	return "jsonb_object(ARRAY[" + joined(names, ", ", literal) + "]::text[], ARRAY[" +
		joined(names, ", ", func(name string) string { return alias + "." + ident(name) + "::text" }) + "])"
}
