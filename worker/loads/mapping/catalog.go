package mapping

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/rowsecurity"
)

// Bound is a mapping whose tables have been found.
type Bound struct {
	*Mapping
	conn    *pgx.Conn
	schemas hds.Schemas
	tables  map[string]*bulk.Table
}

// Bind reads the mapping's tables from the catalog.
func (m *Mapping) Bind(ctx context.Context, conn *pgx.Conn, schemas hds.Schemas) (_ *Bound, err error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	b := &Bound{Mapping: m, conn: conn, schemas: schemas, tables: map[string]*bulk.Table{}}
	for _, name := range m.Tables() {
		b.tables[name], err = bulk.Describe(ctx, conn, schemas, name)
		if err != nil {
			return nil, err
		}
	}
	return b, nil
}

// Expected lists the names by which a source's header can be recognised.
func (b *Bound) Expected() []string {
	names := slices.DeleteFunc(slices.Clone(b.Ignore), func(name string) bool { return name == ignoreRest })
	add := func(fields Fields) {
		for name, field := range fields {
			if field.From != nil {
				names = append(names, field.From...)
			} else if field.Value == nil && field.Same == "" {
				names = append(names, name)
			}
		}
	}
	add(b.Fields)
	for _, row := range b.plannedRows() {
		add(row.Fields)
		for _, lookup := range row.Lookups {
			add(lookup.Fields)
		}
	}
	for _, table := range b.tables {
		names = append(names, table.ColumnNames()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// maxDictionaryBytes bounds the memory of one dictionary, each entry counting entryBytes more than its text.
const (
	maxDictionaryBytes = 96 << 20
	entryBytes         = 64
)

// readPairs returns the distinct codes of a table, each with its meaning, or "" for null.
func (c *compiler) readPairs(ctx context.Context, table, code, meaning string) (map[string]string, error) {
	var present bool
	err := c.conn.QueryRow(ctx, `SELECT count(*) = CASE WHEN $2::text = $3::text THEN 1 ELSE 2 END FROM pg_attribute
		WHERE attrelid = to_regclass($1) AND attname IN ($2::text, $3::text)`, pgx.Identifier{c.schemas.Base, table}.Sanitize(), code,
		meaning).Scan(&present)
	if err != nil {
		return nil, err
	} else if !present {
		return nil, wrong("there is no table %q with the columns %q", table, slices.Compact([]string{code, meaning}))
	}
	var pairs map[string]string
	err = rowsecurity.During(ctx, c.conn, c.schemas.Base, c.RowFilters, table, func() (err error) {
		pairs, err = c.queryPairs(ctx, table, code, meaning)
		return err
	})
	return pairs, err
}

func (c *compiler) queryPairs(ctx context.Context, table, code, meaning string) (map[string]string, error) {
	rows, _ := c.conn.Query(ctx, fmt.Sprintf(`SELECT DISTINCT %s::text, coalesce(%s::text, '') FROM %s WHERE %[1]s IS NOT NULL`,
		pgx.Identifier{code}.Sanitize(), pgx.Identifier{meaning}.Sanitize(), pgx.Identifier{c.schemas.Base, table}.Sanitize()),
		pgx.QueryExecModeExec)
	pairs, size := map[string]string{}, 0
	var from, to string
	_, err := pgx.ForEachRow(rows, []any{&from, &to}, func() error {
		if _, twice := pairs[from]; twice {
			return wrong("%s gives one %s more than one %s", table, code, meaning)
		}
		pairs[from], size = to, size+len(from)+len(to)+entryBytes
		if size > maxDictionaryBytes {
			return wrong("%s is too large for a dictionary (%d MiB): use a foreign key", table, maxDictionaryBytes>>20)
		}
		return nil
	})
	return pairs, err
}

// at says which setting of a field an error is about, unless it says so already or is not the mapping's fault.
func at(field, setting string, err error) error {
	if fault, ok := errors.AsType[*Error](err); ok && fault.Field == "" {
		return &Error{Field: field, Setting: setting, Reason: fault.Reason}
	}
	return err
}
