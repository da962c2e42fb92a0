package records

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Scope chooses what a snapshot holds. A column is named as COLUMN, or as TABLE.COLUMN.
type Scope struct {
	Tables []string `json:"tables,omitempty" query:"table,explode" doc:"Every table by default"`
	Ignore []string `json:"ignore,omitempty" query:"ignore,explode" doc:"Columns to leave out"`
	Keep   []string `json:"keep,omitempty" query:"keep,explode" doc:"Generated ids and time stamps to hold as they are"`
}

// Heading describes a table of a snapshot.
type Heading struct {
	Table string `json:"table"`
	// Key is the columns that tell rows apart, which come first. It is empty if only generated ids do.
	Key     []string `json:"key,omitempty"`
	LeftOut []string `json:"left_out,omitempty"`
}

// WriteSnapshot writes each table, in order of name, to the writer that open
// returns for it: a header, then the rows in COPY's text format, in byte order
// of their fields. All are read at one moment. conn must not be in a transaction.
func WriteSnapshot(ctx context.Context, conn *pgx.Conn, schema string, scope Scope, open func(Heading) (io.Writer, error)) error {
	return explain(inSnapshot(ctx, conn, func() error {
		tables, err := readCatalog(ctx, conn, schema, "")
		if err != nil {
			return err
		}
		chosen, err := scope.choose(tables)
		if err != nil {
			return err
		}
		byteOrder := `%s COLLATE "C" NULLS FIRST`
		if conn.PgConn().ParameterStatus("server_encoding") != "UTF8" {
			byteOrder = `convert_to(%s, 'UTF8') NULLS FIRST`
		}
		for _, t := range chosen {
			heading, sql := layout{tables, scope}.query(t, byteOrder)
			w, err := open(heading)
			if err != nil {
				return err
			}
			if _, err := conn.PgConn().CopyTo(ctx, w, "COPY ("+sql+") TO STDOUT (HEADER)"); err != nil {
				return err
			}
		}
		return nil
	}))
}

func (s Scope) choose(from catalog) ([]*table, error) {
	for _, name := range s.Tables {
		if _, err := from.table(name); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Concat(s.Ignore, s.Keep) {
		if !slices.ContainsFunc(from.tables, func(t *table) bool {
			return slices.ContainsFunc(t.Columns, func(c column) bool { return names([]string{name}, t, c) })
		}) {
			return nil, invalid("no table has the column %q", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(from.tables), func(t *table) bool {
		if len(s.Tables) == 0 {
			return t.View || t.Partition
		}
		return !slices.Contains(s.Tables, t.Name)
	}), nil
}

func names(list []string, t *table, c column) bool {
	return slices.Contains(list, c.Name) || slices.Contains(list, t.Name+"."+c.Name)
}

// query selects a table's fields as text. byteOrder is a format that sorts by one of them.
func (l layout) query(t *table, byteOrder string) (Heading, string) {
	key, _ := l.naturalKey(t)
	heading := Heading{Table: t.Name}
	for _, c := range key {
		heading.Key = append(heading.Key, c.Name)
	}
	shown := l.shown(t, key)
	for _, c := range t.Columns {
		if !l.shows(t, c) {
			heading.LeftOut = append(heading.LeftOut, c.Name)
		}
	}
	values, from := l.fields(t, shown, nil)
	var order []string
	for i, c := range shown {
		values[i] += " AS " + quote(c.Name)
		order = append(order, fmt.Sprintf(byteOrder, quote(c.Name)))
	}
	sql := "SELECT * FROM (SELECT " + strings.Join(values, ", ") + " FROM " + from + ") AS fields"
	if len(order) > 0 {
		sql += " ORDER BY " + strings.Join(order, ", ")
	}
	return heading, sql
}
