package records

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

//go:embed catalog.sql
var catalogSQL string

// table is a row of catalog.sql.
type table struct {
	Name, Comment                string
	View, Partitioned, Partition bool
	Columns                      []column
	// Keys are the unique keys, the surest first.
	Keys       []key
	References []reference
}

type column struct {
	Name, Type string
	// Plain is the type without a domain or modifiers, which a term need not fit.
	Plain string
	Text  bool
	// Generated is an id that the database makes up, and Stamped a time that it takes from the clock.
	Generated, Stamped bool
}

type key struct {
	Columns           []string
	Primary, Required bool
}

// reference is a foreign key to a table of the same schema.
type reference struct {
	Table            string
	Columns, Targets []string
	// Cascades means that deleting a row of Table changes the rows that refer to it.
	Cascades bool
}

// catalog is tables of one schema, by name.
type catalog struct {
	schema string
	tables []*table
}

// readCatalog reads every table, unless only names one.
func readCatalog(ctx context.Context, conn *pgx.Conn, schema, only string) (catalog, error) {
	rows, err := conn.Query(ctx, catalogSQL, schema, only)
	if err != nil {
		return catalog{}, err
	}
	tables, err := pgx.CollectRows(rows, pgx.RowToAddrOf[table])
	return catalog{schema, tables}, err
}

func (c catalog) table(name string) (*table, error) {
	i, found := slices.BinarySearchFunc(c.tables, name, func(t *table, name string) int { return strings.Compare(t.Name, name) })
	if found {
		return c.tables[i], nil
	}
	return nil, &RequestError{Problem: fmt.Sprintf("schema %q has no table %q", c.schema, name), Missing: true}
}

// column takes a name in any case, as CQL does, where that leaves no doubt.
func (t *table) column(name string) (column, error) {
	var names []string
	var alike []column
	for _, c := range t.Columns {
		if c.Name == name {
			return c, nil
		}
		names = append(names, c.Name)
		if strings.EqualFold(c.Name, name) {
			alike = append(alike, c)
		}
	}
	if len(alike) != 1 {
		return column{}, invalid("%s has no column %q: it has %s", t.Name, name, strings.Join(names, ", "))
	}
	return alike[0], nil
}
