package records

import (
	"context"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

// Read writes the selected rows to w, from one snapshot. conn must not be in a transaction.
func Read(ctx context.Context, conn *pgx.Conn, selection Selection, format tabular.Format, w io.Writer) error {
	view := View{Schema: selection.Schema, Tables: []string{selection.Table}, RowFilters: selection.RowFilters}
	return view.Read(ctx, conn, func() error { return selection.Write(ctx, conn, format, w) })
}

// Write is [Read] for a caller that is within [View.Read].
func (s Selection) Write(ctx context.Context, conn *pgx.Conn, format tabular.Format, w io.Writer, about ...writers.Fact) error {
	tables, err := readCatalog(ctx, conn, s.Schema, s.Table)
	if err != nil {
		return err
	}
	query, err := s.compile(tables)
	if err != nil {
		return err
	}
	var columns []messages.Column
	var names []string // By name, since the table may have other columns by now than in the snapshot.
	for _, c := range query.table.Columns {
		columns, names = append(columns, messages.Column{Name: c.Name, Type: c.Type}), append(names, sqltext.Name(c.Name))
	}
	out, err := writers.New(w, format, columns, about...)
	if err != nil {
		return invalid("%v", err)
	}
	// Cancelling spares the wait for the other rows when the writer fails.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows := conn.PgConn().ExecParams(ctx, "SELECT "+strings.Join(names, ", ")+" FROM "+query.from+" WHERE "+query.where+query.order,
		query.terms, nil, nil, nil)
	for rows.NextRow() {
		if err := out.Row(rows.Values()); err != nil {
			cancel()
			_, _ = rows.Close()
			return err
		}
	}
	if _, err := rows.Close(); err != nil {
		return err
	}
	return out.Close()
}
