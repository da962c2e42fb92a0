package registry

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
)

// Definitions returns all that is said of the tables. The carrier's own edits are among them if q can read the ledger.
func Definitions(ctx context.Context, q Querier) (edits.Definitions, error) {
	definitions, err := PublicDefinitions(ctx, q)
	if err != nil {
		return definitions, err
	}
	stored, err := Stored(ctx, q)
	if err != nil || !stored {
		return definitions, err
	}
	definitions.Own, err = Own(ctx, q)
	return definitions, err
}

// PublicDefinitions returns the definitions that any role can read, which are all but the carrier's own edits.
func PublicDefinitions(ctx context.Context, q Querier) (edits.Definitions, error) {
	packs, err := read[[]edits.Table](ctx, q, KindTables)
	if err != nil {
		return edits.Definitions{}, err
	}
	definitions := edits.Definitions{Packed: byName(slices.Concat(packs...)), Subjects: map[string][]string{}}
	subjects, err := read[map[string][]string](ctx, q, KindSubjects)
	for _, named := range subjects {
		maps.Copy(definitions.Subjects, named)
	}
	return definitions, err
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
func Own(ctx context.Context, q Querier) (map[string]edits.Table, error) {
	rows, _ := q.Query(ctx, `SELECT definition FROM datacall.edit_tables`)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[edits.Table])
	return byName(tables), err
}

func byName(tables []edits.Table) map[string]edits.Table {
	named := make(map[string]edits.Table, len(tables))
	for _, table := range tables {
		named[table.Name] = table
	}
	return named
}

// For returns all that holds for a table of the base schema: what its pack says and what
// the carrier has added, for it and for the tables that it is a partition or child of.
func For(ctx context.Context, q Querier, baseSchema, table string) (edits.Table, error) {
	rows, _ := q.Query(ctx, `WITH RECURSIVE above (relation) AS (
			SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = pg_catalog.to_regclass($1)
			UNION SELECT inhparent FROM pg_catalog.pg_inherits JOIN above ON inhrelid = relation)
		SELECT relname::text FROM above JOIN pg_catalog.pg_class ON oid = relation`, pgx.Identifier{baseSchema, table}.Sanitize())
	lineage, err := pgx.AppendRows([]string{table}, rows, pgx.RowTo[string])
	if err != nil {
		return edits.Table{}, err
	}
	definitions, err := Definitions(ctx, q)
	return definitions.Merge(lineage...), err
}

// NilPeriods lists those that are in force, in order. It needs the ledger's tables: see [Stored].
func NilPeriods(ctx context.Context, q Querier) ([]edits.NilPeriod, error) {
	rows, _ := q.Query(ctx, `SELECT table_name, month, company, state, reason, recorded_by, recorded_at
		FROM datacall.nil_periods WHERE removed_by IS NULL ORDER BY 1, 2, 3, 4`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[edits.NilPeriod])
}
