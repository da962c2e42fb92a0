package sample

import (
	"context"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

// table is generated rows, in which "" is null.
type table struct {
	name    string
	columns []string
	rows    iter.Seq[[]string]
}

func (t table) write(w io.Writer) error { return writeCSV(w, t.columns, t.rows) }

// writeTables writes each table to the writer in the same place.
func writeTables(tables []table, to ...io.Writer) error {
	for i, table := range tables {
		if err := table.write(to[i]); err != nil {
			return err
		}
	}
	return nil
}

// loadTables adds the rows in one transaction, and analyzes the tables.
func loadTables(ctx context.Context, conn *pgx.Conn, schema string, tables []table) error {
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		for _, table := range tables {
			if err := table.load(ctx, tx, schema); err != nil {
				return fmt.Errorf("loading sample data into %s: %w", table.name, err)
			}
		}
		return nil
	})
}

func (t table) load(ctx context.Context, tx pgx.Tx, schema string) error {
	name := pgx.Identifier{schema, t.name}.Sanitize()
	rows, generated := io.Pipe()
	defer rows.Close()
	go func() { generated.CloseWithError(t.write(generated)) }()
	copySQL := fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT csv, HEADER)", name, strings.Join(t.columns, ", "))
	if _, err := tx.Conn().PgConn().CopyFrom(ctx, rows, copySQL); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "ANALYZE "+name)
	return err
}

// writeCSV writes rows in which "" is null.
func writeCSV(w io.Writer, names []string, rows iter.Seq[[]string]) error {
	columns := make([]messages.Column, len(names))
	for i, name := range names {
		columns[i].Name = name
	}
	writer, err := writers.New(w, tabular.CSV, columns)
	if err != nil {
		return err
	}
	values := make([][]byte, len(names))
	for row := range rows {
		for i, value := range row {
			values[i] = append(values[i][:0], value...)
		}
		if err := writer.Row(values); err != nil {
			return err
		}
	}
	return writer.Close()
}
