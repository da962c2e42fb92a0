package feeds

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/records"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

// AsOf writes, for each entity of a history feed and each source, the latest attributes dated up to a day.
func (s *Service) AsOf(ctx context.Context, by model.Caller, name string, request model.AsOf, w io.Writer) error {
	if err := by.Need(model.Admin); err != nil {
		return err
	}
	f, err := read(ctx, s.ledger.Pool(), name, 0)
	switch {
	case err != nil:
		return err
	case f.History == nil || len(f.Key) == 0:
		return model.Invalid("%s keeps no history", name)
	case len(request.Key) > 0 && len(request.Key) != len(f.Key):
		return model.Invalid("the key of %s is (%s)", f.Table, strings.Join(f.Key, ", "))
	}
	conn, err := s.ledger.LongPool().Acquire(ctx)
	if err != nil {
		return ledger.Outage(err)
	}
	defer conn.Release()
	view := records.View{Schema: s.loads.Schemas().Base, Tables: []string{f.Table, f.History.Table}, RowFilters: s.loads.RowFilters()}
	return loads.Explain(view.Read(ctx, conn.Conn(), func() error { return s.writeAsOf(ctx, conn.Conn(), f.Definition, request, w) }))
}

func (s *Service) writeAsOf(ctx context.Context, conn *pgx.Conn, d *Definition, request model.AsOf, w io.Writer) error {
	quote := func(name string) string { return pgx.Identifier{name}.Sanitize() }
	var tables, selected, key, names []string
	var columns []messages.Column
	for i, name := range []string{d.Table, d.History.Table} {
		table, err := bulk.Describe(ctx, conn, s.loads.Schemas(), name)
		if err != nil {
			return err
		}
		tables = append(tables, table.SQL)
		for _, column := range table.Columns {
			heading := column.Name
			if i > 0 && slices.Contains(d.Key, heading) {
				continue
			} else if slices.Contains(names, heading) {
				heading = name + "." + heading
			}
			names, columns = append(names, heading), append(columns, messages.Column{Name: heading, Type: column.Type})
			selected = append(selected, fmt.Sprintf("t%d.%s", i, quote(column.Name)))
		}
	}
	for _, name := range d.Key {
		key = append(key, quote(name))
	}
	date, each := "t1."+quote(d.History.Date), strings.Join(key, ", ")+", t1."+quote(d.History.Source)
	where, arguments := date+" < $1::date + 1", [][]byte{[]byte(request.Date)}
	for i, value := range request.Key {
		where, arguments = fmt.Sprintf("%s AND %s = $%d", where, key[i], i+2), append(arguments, []byte(value))
	}
	out, err := writers.New(w, request.Format, columns)
	if err != nil {
		return model.Invalid("%v", err)
	}
	rows := conn.PgConn().ExecParams(ctx,
		fmt.Sprintf(`SELECT DISTINCT ON (%s) %s FROM %s AS t0 JOIN %s AS t1 USING (%s) WHERE %s ORDER BY %[1]s, %[7]s DESC`,
			each, strings.Join(selected, ", "), tables[0], tables[1], strings.Join(key, ", "), where, date), arguments, nil, nil, nil)
	for err == nil && rows.NextRow() {
		err = out.Row(rows.Values())
	}
	if _, queryErr := rows.Close(); err != nil || queryErr != nil {
		return cmp.Or(err, queryErr)
	}
	return out.Close()
}
