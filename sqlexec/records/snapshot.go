package records

import (
	"bufio"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/extsort"
	"github.com/datacall/datacall/sqlexec/records/snapshot"
)

// The terms that the API's client shares.
type (
	Scope   = snapshot.Scope
	Heading = snapshot.Heading
	Source  = snapshot.Source
)

// Opener returns where a table of a snapshot is to be written.
type Opener = func(Heading) (io.Writer, error)

// WriteSnapshot writes each table, in order of name, to the writer that open
// returns for it: a header, then the rows in COPY's text format, in byte order
// of their fields. All are read at one moment. conn must not be in a transaction.
func WriteSnapshot(ctx context.Context, conn *pgx.Conn, schema string, scope Scope, open Opener, rowFilters ...string) error {
	tables, chosen, err := readScope(ctx, conn, schema, scope)
	if err != nil {
		return err
	}
	view := View{Schema: schema, Tables: tables.withParents(chosen), RowFilters: rowFilters}
	return view.Read(ctx, conn, func() error {
		// The tables may have changed while their locks were awaited.
		tables, chosen, err := readScope(ctx, conn, schema, scope)
		if err != nil {
			return err
		}
		for _, t := range chosen {
			heading, header, sql := layout{tables, scope}.query(t)
			w, err := open(heading)
			if err != nil {
				return err
			}
			if err := writeSorted(ctx, conn, w, header, sql); err != nil {
				return err
			}
		}
		return nil
	})
}

func writeSorted(ctx context.Context, conn *pgx.Conn, w io.Writer, header, query string) error {
	// Postgres would send no row before it had sorted them all, field by field.
	rows := extsort.New(compareLines)
	defer rows.Close()
	if _, err := conn.PgConn().CopyTo(ctx, rows, "COPY ("+query+") TO STDOUT"); err != nil {
		return err
	}
	if _, err := io.WriteString(w, header); err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	err := rows.Each(func(line []byte) error {
		_, err := out.Write(line)
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// readScope returns the schema's tables, and those of them that the scope has.
func readScope(ctx context.Context, conn *pgx.Conn, schema string, s Scope) (all catalog, chosen []*table, err error) {
	all, err = readCatalog(ctx, conn, schema, "")
	if err != nil {
		return catalog{}, nil, err
	}
	chosen, err = all.choose(s)
	return all, chosen, err
}

// withParents names the tables, and those that a snapshot may read to replace their generated ids.
func (c catalog) withParents(tables []*table) []string {
	var names []string
	for waiting := slices.Clone(tables); len(waiting) > 0; waiting = waiting[1:] {
		if slices.Contains(names, waiting[0].Name) {
			continue
		}
		names = append(names, waiting[0].Name)
		for _, r := range waiting[0].References {
			if parent, err := c.table(r.Table); err == nil {
				waiting = append(waiting, parent)
			}
		}
	}
	return names
}

func (c catalog) choose(s Scope) ([]*table, error) {
	for _, name := range s.Tables {
		if _, err := c.table(name); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Concat(s.Ignore, s.Keep) {
		hasColumn := func(t *table) bool {
			return slices.ContainsFunc(t.Columns, func(col column) bool { return names([]string{name}, t, col) })
		}
		if !slices.ContainsFunc(c.tables, hasColumn) {
			return nil, invalid("no table has the column %q", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(c.tables), func(t *table) bool {
		if len(s.Tables) == 0 {
			return t.View || t.Partition
		}
		return !slices.Contains(s.Tables, t.Name)
	}), nil
}

func names(list []string, t *table, c column) bool {
	return slices.Contains(list, c.Name) || slices.Contains(list, t.Name+"."+c.Name)
}

// query selects a table's fields, and gives the header of their names.
func (l layout) query(t *table) (heading Heading, header, sql string) {
	key, _ := l.naturalKey(t)
	heading.Table = t.Name
	for _, c := range key {
		heading.Key = append(heading.Key, c.Name)
	}
	for _, c := range t.Columns {
		if !l.shows(t, c) {
			heading.LeftOut = append(heading.LeftOut, c.Name)
		}
	}
	shown := l.shown(t, key)
	values, from := l.fields(t, shown, nil)
	columns := make([]string, len(shown))
	for i, c := range shown {
		columns[i] = escapeField.Replace(c.Name)
		if printedAsCast[c.Plain] {
			values[i] = strings.TrimSuffix(values[i], "::text")
		}
	}
	return heading, strings.Join(columns, "\t") + "\n", "SELECT " + strings.Join(values, ", ") + " FROM " + from
}

// printedAsCast has the common types that COPY writes as their cast to text would, and that are spared it. A boolean or a char(n) differs.
var printedAsCast = map[string]bool{
	"smallint": true, "integer": true, "bigint": true, "numeric": true, "real": true, "double precision": true, "uuid": true,
	"date": true, "timestamp without time zone": true, "timestamp with time zone": true,
}
