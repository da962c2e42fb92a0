package bulk

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/registry"
)

func (t *Table) readEdits(ctx context.Context, conn *pgx.Conn, schema string) error {
	defined, err := registry.For(ctx, conn, schema, t.Name)
	t.Edits = defined.RecordEdits()
	if err != nil || !t.Partitioned {
		return err
	}
	definitions, err := registry.Definitions(ctx, conn)
	if err != nil {
		return err
	}
	rows, _ := conn.Query(ctx, `SELECT relname, coalesce(pg_get_partition_constraintdef(relid), 'true')
		FROM pg_partition_tree($1::text::regclass) JOIN pg_class ON oid = relid WHERE level > 0 ORDER BY relname`, t.SQL)
	var partition, bounds string
	_, err = pgx.ForEachRow(rows, []any{&partition, &bounds}, func() error {
		for _, edit := range definitions.Merge(partition).RecordEdits() {
			edit.Check = "CASE WHEN " + bounds + " THEN (" + edit.Check + ") END"
			t.Edits = append(t.Edits, edit)
		}
		return nil
	})
	return err
}

// mention is where an expression names a column.
type mention struct {
	column     string
	start, end int
}

// sqlToken finds strings, which are passed over, and quoted and bare names.
var sqlToken = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|[Ee]'(?:[^'\\]|\\.|'')*'|'[^']*'|"(?:[^"]|"")+"|[\pL_][\pL\pN_$]*`)

// mentions may take a keyword or a function for a column of the same name, which costs only time.
func (t *Table) mentions(expression string) (found []mention) {
	for _, at := range sqlToken.FindAllStringIndex(expression, -1) {
		token := expression[at[0]:at[1]]
		for _, column := range t.Columns {
			if token == ident(column.Name) || strings.EqualFold(token, column.Name) {
				found = append(found, mention{column.Name, at[0], at[1]})
			}
		}
	}
	return found
}

// columnsIn lists, in the table's order, the columns that any of the expressions reads.
func (t *Table) columnsIn(expressions ...string) []string {
	mentions := t.mentions(strings.Join(expressions, "\n"))
	return slices.DeleteFunc(t.ColumnNames(), func(name string) bool {
		return !slices.ContainsFunc(mentions, func(m mention) bool { return m.column == name })
	})
}

func checksOf(all []edits.Edit) []string {
	return each(all, func(e edits.Edit) string { return e.Check })
}

func anyBroken(all []edits.Edit) string { return joined(all, " OR ", edits.Edit.BrokenSQL) }
