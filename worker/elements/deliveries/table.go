package deliveries

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/model"
)

// deliveredTable is one table of a delivery, in the base schema.
type deliveredTable struct {
	schema, name, delivery string
	by                     []string
	columns                []column
}

func (t deliveredTable) sql() string { return sqltext.Name(t.schema, t.name) }

// mark is the table's comment. Only a table that has it is ever emptied or dropped.
func (t deliveredTable) mark() string { return hds.DeliveryMark + t.delivery }

type columnShape struct{ Name, Type, Comment string }

func (t deliveredTable) shape() []columnShape {
	shape := []columnShape{
		{Name: elements.PeriodColumns[0], Type: "text"}, {Name: elements.PeriodColumns[1], Type: "date"},
		{Name: elements.PeriodColumns[2], Type: "date"},
	}
	for _, key := range t.by {
		shape = append(shape, columnShape{Name: key, Type: "text"})
	}
	for _, c := range t.columns {
		comment := c.description
		if c.Unit != "" {
			comment = strings.TrimSpace(comment + " (" + c.Unit + ")")
		}
		shape = append(shape, columnShape{c.Name, c.Type, comment})
	}
	return shape
}

// existing describes the table that has this name now, if there is one.
func (t deliveredTable) existing(ctx context.Context, db elements.Querier) (exists, ours bool, shape []columnShape, err error) {
	err = db.QueryRow(ctx, `SELECT found IS NOT NULL, obj_description(found, 'pg_class') IS NOT DISTINCT FROM $2, (
			SELECT json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod), 'comment',
			col_description(found, attnum)))
			FROM pg_attribute WHERE attrelid = found AND attnum > 0 AND NOT attisdropped)
		FROM to_regclass($1) AS found`, t.sql(), t.mark()).Scan(&exists, &ours, &shape)
	return exists, ours, shape, err
}

// replace gives the table the rows of query, and returns the columns that it added to an existing one.
// Rows that come out as they were count as rewritten, and not as a change.
func (t deliveredTable) replace(ctx context.Context, conn *pgx.Conn, query string) (result bulk.TableResult, added []string, err error) {
	exists, ours, shape, err := t.existing(ctx, conn)
	if err != nil {
		return result, nil, err
	} else if exists && !ours {
		return result, nil, model.Conflict("%s exists and is not a table of the delivery %s: choose another name", t.name, t.delivery)
	}
	var before, after contents
	if exists {
		before, err = t.contents(ctx, conn)
	} else {
		_, err = conn.Exec(ctx, fmt.Sprintf("CREATE TABLE %s (); COMMENT ON TABLE %[1]s IS %s", t.sql(), sqltext.Text(t.mark())))
	}
	if err == nil {
		added, err = t.reshape(ctx, conn, shape)
	}
	if err != nil {
		return result, nil, err
	}
	result = bulk.TableResult{Table: t.name, Deleted: before.rows}
	result.Inserted, err = t.fill(ctx, conn, query)
	if err != nil || !exists {
		return result, nil, err
	}
	after, err = t.contents(ctx, conn)
	if after == before && added == nil {
		result = bulk.TableResult{Table: t.name, Updated: after.rows, Rewritten: after.rows}
	}
	return result, added, err
}

// contents is equal for equal rows, in any order.
type contents struct {
	rows int64
	hash string
}

func (t deliveredTable) contents(ctx context.Context, conn *pgx.Conn) (found contents, err error) {
	err = conn.QueryRow(ctx, `SELECT count(*), coalesce(sum(hash_record_extended("#row", 0)), 0)::text FROM `+t.sql()+` AS "#row"`,
		pgx.QueryExecModeDescribeExec).Scan(&found.rows, &found.hash)
	return found, err
}

// reshape empties the table, gives it its new columns in place of before, and returns those that it added.
//
// The table itself stays, and its rows are deleted, so a call that is running goes on seeing the old ones, and what is
// exposed stays so. TRUNCATE, a swap, or changing a column's type in place would show that call an empty table.
func (t deliveredTable) reshape(ctx context.Context, conn *pgx.Conn, before []columnShape) (added []string, err error) {
	after := t.shape()
	var changes, statements []string
	for _, old := range before {
		if !slices.ContainsFunc(after, func(c columnShape) bool { return c.Name == old.Name && c.Type == old.Type }) {
			changes = append(changes, "DROP COLUMN "+sqltext.Name(old.Name))
		}
	}
	for _, c := range after {
		if !slices.ContainsFunc(before, func(old columnShape) bool { return c.Name == old.Name && c.Type == old.Type }) {
			changes, added = append(changes, "ADD COLUMN "+sqltext.Name(c.Name)+" "+c.Type), append(added, c.Name)
		}
		if !slices.Contains(before, c) {
			statements = append(statements,
				fmt.Sprintf("COMMENT ON COLUMN %s.%s IS %s", t.sql(), sqltext.Name(c.Name), sqltext.Text(c.Comment)))
		}
	}
	if len(changes) > 0 {
		statements = slices.Insert(statements, 0, "ALTER TABLE "+t.sql()+" "+strings.Join(changes, ", "))
	}
	_, err = conn.Exec(ctx, strings.Join(append([]string{"DELETE FROM " + t.sql()}, statements...), "; "))
	return added, err
}

// fill inserts the rows of query, which has every column but the formulas'.
func (t deliveredTable) fill(ctx context.Context, conn *pgx.Conn, query string) (int64, error) {
	var names []string
	for _, c := range t.shape() {
		names = append(names, sqltext.Name(c.Name))
	}
	values := slices.Clone(names)
	for i, c := range t.columns {
		if c.sql != "" {
			values[len(names)-len(t.columns)+i] = c.sql
		}
	}
	inserted, err := conn.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM (%s) AS delivered",
		t.sql(), strings.Join(names, ", "), strings.Join(values, ", "), query))
	return inserted.RowsAffected(), err
}

// drop passes over a table that is gone, or that is someone else's by now.
func (t deliveredTable) drop(ctx context.Context, conn *pgx.Conn) error {
	_, ours, _, err := t.existing(ctx, conn)
	if err == nil && ours {
		_, err = conn.Exec(ctx, "DROP TABLE "+t.sql())
	}
	return err
}
