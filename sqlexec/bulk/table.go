package bulk

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk/pgcopy"
	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/rowsecurity"
)

//go:embed table.sql
var tableSQL string

// Table is what the catalog says of a table.
type Table struct {
	Name string `json:"Name"`
	// SQL is the name, qualified and quoted.
	SQL      string `json:"SQL"`
	Comment  string `json:"Comment"`
	Writable bool   `json:"Writable"`
	// RowSecurity is set if policies may hide rows from the worker. It rules COPY out.
	RowSecurity bool `json:"RowSecurity"`
	// Triggers is set if a trigger can change a row before constraints see it.
	Triggers bool     `json:"Triggers"`
	Columns  []Column `json:"Columns"`
	// Uniques has the primary key first.
	Uniques []Unique `json:"Uniques"`
	Checks  []Check  `json:"Checks"`
	// References are its foreign keys, and Referrers those that point at it.
	References  []Reference `json:"References"`
	Referrers   []Reference `json:"Referrers"`
	Generated   []Generated `json:"Generated"`
	Partitioned bool        `json:"Partitioned"`
	// Edits are its own, those of its ancestors, and those of its partitions.
	Edits []edits.Edit `json:"Edits"`
	// Booked are the columns by which its rows give the general ledger's measures.
	Booked []string `json:"Booked"`
}

// Column is a column of a [Table].
type Column struct {
	Name string `json:"Name"`
	// Type is as format_type names it, and BaseType is the type under any domains.
	Type     string `json:"Type"`
	BaseType string `json:"BaseType"`
	// ReadAs is BaseType for the value parser, with the carrier's own types spelled out, as in row(date, text)[].
	ReadAs    string `json:"ReadAs"`
	Collation string `json:"Collation"`
	NotNull   bool   `json:"NotNull"`
	// Computed columns cannot be written, and Always ones cannot be updated.
	Computed bool `json:"Computed"`
	Always   bool `json:"Always"`
	// Default is an expression, and Sequence the one that it draws from.
	Default  string `json:"Default"`
	Sequence string `json:"Sequence"`
	// Parsed is set for a type whose values tabular's parser checks in full.
	Parsed bool `json:"Parsed"`
}

// Generated is how a computed column is computed.
type Generated struct {
	Column     string `json:"Column"`
	Expression string `json:"Expression"`
}

// Unique is a unique index.
type Unique struct {
	Name       string `json:"Name"`
	Primary    bool   `json:"Primary"`
	NullsEqual bool   `json:"NullsEqual"`
	// Plain is set if it is over whole columns, and all rows.
	Plain bool `json:"Plain"`
	// Parts are its expressions, Where its predicate, and Columns all that they name.
	Parts   []string `json:"Parts"`
	Where   string   `json:"Where"`
	Columns []string `json:"Columns"`
}

// Check is a check constraint that is enforced.
type Check struct {
	Name       string   `json:"Name"`
	Expression string   `json:"Expression"`
	Columns    []string `json:"Columns"`
}

// Reference is a foreign key that is enforced. Its tables are named as in [Table.SQL].
type Reference struct {
	Name          string   `json:"Name"`
	Child         string   `json:"Child"`
	Parent        string   `json:"Parent"`
	Columns       []string `json:"Columns"`
	ParentColumns []string `json:"ParentColumns"`
	// Opaque is set if only Postgres can tell that a row has its parent: the key
	// ends in a PERIOD, or row-level security may hide the parent.
	Opaque bool `json:"Opaque"`
	// Temporal is set if the last of the columns is a PERIOD.
	Temporal bool `json:"Temporal"`
	// ChildHidden is set if row-level security may hide rows that refer to a parent.
	ChildHidden bool `json:"ChildHidden"`
	// Cascades is set if deleting a parent changes the rows that refer to it.
	Cascades bool `json:"Cascades"`
}

// Describe reads a table of the base schema from the catalog. Its columns then stay as they
// are until the transaction ends: Postgres would misread binary values of an earlier type.
func Describe(ctx context.Context, conn *pgx.Conn, schemas hds.Schemas, name string) (*Table, error) {
	table := new(Table)
	err := pgx.ErrNoRows
	if len(name) <= maxNameBytes && !strings.ContainsRune(name, 0) {
		if err = lockColumns(ctx, conn, pgx.Identifier{schemas.Base, name}.Sanitize()); err == nil {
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
	if err != nil {
		return nil, err
	}
	return table, table.readEdits(ctx, conn, schemas.Base)
}

// ReadTable is [Describe] for a table that is only to be read. It takes no lock, and leaves out the edits.
func ReadTable(ctx context.Context, conn *pgx.Conn, schema, name string) (*Table, error) {
	table := new(Table)
	return table, conn.QueryRow(ctx, tableSQL, schema, name).Scan(table)
}

// lockColumns waits for any ALTER TABLE that is under way, and makes later ones wait. LOCK would fail outside a transaction.
func lockColumns(ctx context.Context, conn *pgx.Conn, table string) error {
	s := &session{ctx: ctx, conn: conn}
	if value[bool](s, `SELECT relkind IN ('r', 'p') AND has_table_privilege(oid, 'SELECT') FROM pg_class WHERE oid = to_regclass(%s)`,
		literal(table)) {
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

// CheckVisible refuses a table whose row-level security may hide rows, unless rowFilters says that it is meant to.
func (t *Table) CheckVisible(rowFilters []string) error {
	if t.RowSecurity && !slices.Contains(rowFilters, t.Name) {
		return refusal("%v", &rowsecurity.Refusal{Table: t.Name})
	}
	return nil
}

// Needs reports whether a row must be given a value for the column.
func (t *Table) Needs(c *Column) bool {
	return c.NotNull && c.Default == "" && !c.Computed && !t.Triggers
}

// SameAs reports that a column has not been altered since an earlier description. It passes
// over what only the value parser needs, which a description by an earlier release lacks.
func (c Column) SameAs(earlier Column) bool {
	earlier.ReadAs = c.ReadAs
	return c == earlier
}

func (c *Column) encoder() pgcopy.Encoder { return pgcopy.EncoderFor(c.BaseType) }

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
