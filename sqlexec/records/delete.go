package records

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/rowsecurity"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

// Deletion is a delete that has been understood, and not yet run.
type Deletion struct {
	// Tables has the selection's table, then those whose foreign keys delete or change rows along with its own.
	Tables []string

	conn   *pgx.Conn
	schema string
	query  *statement
}

// Effect counts the rows of one table that a delete removed or changed.
type Effect struct {
	Table            string
	Deleted, Updated int64
}

// PrepareDelete checks a selection. conn must stay in one transaction until the deletion has run.
func PrepareDelete(ctx context.Context, conn *pgx.Conn, selection Selection) (*Deletion, error) {
	tables, err := readCatalog(ctx, conn, selection.Schema, "")
	if err != nil {
		return nil, err
	}
	query, err := selection.compile(tables)
	if err != nil {
		return nil, err
	}
	if query.table.View {
		return nil, invalid("%s is not a table that holds its own rows, so it can only be read", selection.Table)
	}
	if err := checkVisible(ctx, conn, selection); err != nil {
		return nil, explain(err)
	}
	deletion := &Deletion{conn: conn, schema: selection.Schema, query: query}
	for _, reached := range tables.reachedFrom(query.table) {
		if err := hds.CheckNotDelivered(reached.Name, reached.Comment); err != nil {
			return nil, invalid("%v", err)
		}
		deletion.Tables = append(deletion.Tables, reached.Name)
	}
	return deletion, nil
}

// checkVisible refuses a delete that would pass over hidden rows. It leaves policies on for the table's triggers.
func checkVisible(ctx context.Context, conn *pgx.Conn, selection Selection) error {
	var filtered bool
	err := conn.QueryRow(ctx, `SELECT row_security_active($1::text)`, sqltext.Name(selection.Schema, selection.Table)).Scan(&filtered)
	if err == nil && filtered && !slices.Contains(selection.RowFilters, selection.Table) {
		return &rowsecurity.Refusal{Table: selection.Table}
	}
	return err
}

// Count is how many rows match.
func (d *Deletion) Count(ctx context.Context) (int64, error) { return d.execute(ctx, "SELECT") }

func (d *Deletion) execute(ctx context.Context, verb string) (int64, error) {
	tag, err := d.conn.PgConn().ExecParams(ctx, verb+" FROM "+d.query.from+" WHERE "+d.query.where, d.query.terms, nil, nil, nil).Close()
	return tag.RowsAffected(), explain(err)
}

// Run deletes the rows, and returns the effect on each of Tables.
func (d *Deletion) Run(ctx context.Context) ([]Effect, error) {
	before, err := d.counters(ctx)
	if err != nil {
		return nil, err
	}
	deleted, err := d.execute(ctx, "DELETE")
	if err != nil {
		return nil, err
	}
	effects, err := d.counters(ctx)
	if err != nil {
		return nil, err
	}
	for i := range effects {
		effects[i].Deleted -= before[i].Deleted
		effects[i].Updated -= before[i].Updated
	}
	effects[0].Deleted = deleted
	return effects, nil
}

// counters are the session's own, which alone see what a foreign key's action does.
func (d *Deletion) counters(ctx context.Context) ([]Effect, error) {
	rows, _ := d.conn.Query(ctx,
		`SELECT name, sum(pg_stat_get_xact_tuples_deleted(part))::bigint, sum(pg_stat_get_xact_tuples_updated(part))::bigint
		FROM unnest($2::text[]) WITH ORDINALITY AS tables (name, position), to_regclass(format('%I.%I', $1::text, name)) AS whole,
			LATERAL (SELECT whole UNION SELECT relid FROM pg_partition_tree(whole)) AS parts (part)
		GROUP BY position, name ORDER BY position`, d.schema, d.Tables)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Effect])
}

func (c catalog) reachedFrom(first *table) []*table {
	reached := []*table{first}
	for i := 0; i < len(reached); i++ {
		for _, child := range c.tables {
			follows := slices.ContainsFunc(child.References, func(r reference) bool { return r.Cascades && r.Table == reached[i].Name })
			if follows && !child.Partition && !slices.Contains(reached, child) {
				reached = append(reached, child)
			}
		}
	}
	return reached
}
