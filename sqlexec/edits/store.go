package edits

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Querier is a connection, a transaction or a pool.
type Querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Stored reports whether q can read the ledger's part: a carrier's own
// definitions and its nil periods. A worker makes those tables at its first start.
func Stored(ctx context.Context, q Querier) (bool, error) {
	var stored bool
	err := q.QueryRow(ctx, `SELECT EXISTS (
		SELECT FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace AS schema ON schema.oid = relnamespace
		WHERE nspname = 'datacall' AND relname = 'edit_tables' AND pg_catalog.has_schema_privilege(schema.oid, 'USAGE'))`).Scan(&stored)
	return stored, err
}

// Own returns the carrier's own definitions, by table. It needs the ledger's tables: see [Stored].
func Own(ctx context.Context, q Querier) (map[string]Table, error) {
	rows, _ := q.Query(ctx, `SELECT definition FROM datacall.edit_tables`)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[Table])
	own := make(map[string]Table, len(tables))
	for _, table := range tables {
		own[table.Name] = table
	}
	return own, err
}

// Merge returns all that holds for a table, given its name and then its ancestors'.
func Merge(own map[string]Table, lineage []string) Table {
	merged := Table{Name: lineage[0]}
	for _, name := range lineage {
		merged = merged.With(ShippedFor(name)).With(own[name])
	}
	return merged
}

// For returns all that holds for a table of the base schema: what ships and what
// the carrier has added, for it and for the tables that it is a partition or child of.
func For(ctx context.Context, q Querier, baseSchema, table string) (Table, error) {
	rows, _ := q.Query(ctx, `WITH RECURSIVE above (relation) AS (
			SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = pg_catalog.to_regclass($1)
			UNION SELECT inhparent FROM pg_catalog.pg_inherits JOIN above ON inhrelid = relation)
		SELECT relname::text FROM above JOIN pg_catalog.pg_class ON oid = relation`, pgx.Identifier{baseSchema, table}.Sanitize())
	lineage, err := pgx.AppendRows([]string{table}, rows, pgx.RowTo[string])
	if err != nil {
		return Table{}, err
	}
	stored, err := Stored(ctx, q)
	if err != nil || !stored {
		return Merge(nil, lineage), err
	}
	own, err := Own(ctx, q)
	return Merge(own, lineage), err
}
