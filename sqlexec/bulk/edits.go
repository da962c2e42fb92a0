package bulk

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/bulk/spool"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/registry"
)

// readEdits gives a table its edits. Those of a partition apply to the rows that go to it.
func (t *Table) readEdits(ctx context.Context, conn *pgx.Conn, schema string) error {
	defined, err := registry.For(ctx, conn, schema, t.Name)
	t.Edits = defined.RecordEdits()
	t.Booked = t.bookedColumns(defined)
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

// eachBroken is a select list item that yields the number of each edit that a row breaks, counting from first.
func eachBroken(all []edits.Edit, first int) string {
	broken := make([]string, len(all))
	for i, edit := range all {
		broken[i] = fmt.Sprintf("CASE WHEN %s THEN %d END", edit.BrokenSQL(), first+i)
	}
	return "unnest(array_remove(ARRAY[" + strings.Join(broken, ", ") + "], NULL))"
}

func anyBroken(all []edits.Edit) string { return joined(all, " OR ", edits.Edit.BrokenSQL) }

// listedWarnings bounds [Result.Warnings].
const listedWarnings = 1000

// Warning is a record that went in, though it breaks a warning edit.
type Warning struct {
	Line  int64  `json:"line"`
	Key   string `json:"key"`
	Table string `json:"table"`
	Edit  string `json:"edit"`
}

// WarnedEdit counts the records that went in, though they break one warning edit.
type WarnedEdit struct {
	Table   string `json:"table"`
	Edit    string `json:"edit"`
	Wording string `json:"wording"`
	Records int64  `json:"records"`
}

// listWarnings comes last, since a record that has been rejected is not warned of.
func (w *writer) listWarnings() {
	w.addScreenedWarnings()
	if w.findings == "" {
		return
	}
	type finding struct {
		Number int64
		Edit   int
		Key    string
	}
	findings := w.accepted(w.findings)
	w.result.Warned = value[int64](&w.session, `SELECT count(DISTINCT "#n") FROM %s AS s`, findings)
	if w.result.Warned == 0 {
		return
	}
	counted := func(row pgx.CollectableRow) (WarnedEdit, error) {
		var number int
		var records int64
		err := row.Scan(&number, &records)
		edit := w.edits[number]
		return WarnedEdit{Table: edit.table.Name, Edit: edit.ID, Wording: edit.Wording, Records: records}, err
	}
	w.result.WarnedEdits = rows(&w.session, counted, `SELECT edit, count(DISTINCT "#n") FROM %s AS s GROUP BY edit ORDER BY edit`, findings)
	first := rows(&w.session, pgx.RowToStructByPos[finding], `SELECT "#n", edit, key FROM %s AS s ORDER BY 1, 2 LIMIT %d`, findings,
		listedWarnings)
	lines := w.linesOf(each(first, func(f finding) int64 { return f.Number }))
	for i, line := range lines {
		edit := w.edits[first[i].Edit]
		w.result.Warnings = append(w.result.Warnings, Warning{Line: line, Key: first[i].Key, Table: edit.table.Name, Edit: edit.ID})
	}
}

// linesOf gives the lines of records whose numbers are in order. It reads only the blocks that have them.
func (w *writer) linesOf(records []int64) (lines []int64) {
	blocks := spool.Cursor{Spool: w.spool}
	for len(lines) < len(records) && w.err == nil {
		blocks.Next = w.spool.BlockOf(records[len(lines)])
		b, err := blocks.Read()
		if err != nil {
			w.err = fmt.Errorf("read the records again: %w", err)
		}
		for r := range b.Records() {
			for len(lines) < len(records) && records[len(lines)] == r.Number {
				lines = append(lines, int64(r.Line))
			}
		}
	}
	return lines
}
