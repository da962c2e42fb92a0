package records

import (
	"context"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
)

// Read writes the selected rows to w, from one snapshot. conn must not be in a transaction.
func Read(ctx context.Context, conn *pgx.Conn, selection Selection, format tabular.Format, w io.Writer, about ...tabular.Fact) error {
	return explain(inSnapshot(ctx, conn, func() error {
		tables, err := readCatalog(ctx, conn, selection.Schema, selection.Table)
		if err != nil {
			return err
		}
		query, err := selection.compile(tables)
		if err != nil {
			return err
		}
		var columns []messages.Column
		for _, c := range query.table.Columns {
			columns = append(columns, messages.Column{Name: c.Name, Type: c.Type})
		}
		out, err := tabular.NewWriter(w, format, columns, about...)
		if err != nil {
			return invalid("%v", err)
		}
		// Cancelling spares the wait for the other rows when the writer fails.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		rows := conn.PgConn().ExecParams(ctx, "SELECT * FROM "+query.from+" WHERE "+query.where+query.order, query.terms, nil, nil, nil)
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
	}))
}
