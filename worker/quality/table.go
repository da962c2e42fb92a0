package quality

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/worker/model"
)

// described is what the catalog says of a table.
type described struct {
	// Parent is empty unless it is a partition or a child.
	Parent  string
	Columns map[string]edits.ColumnKind
	Key     []string
}

func (s *Service) describe(ctx context.Context, conn *pgx.Conn, table string) (described, error) {
	rows, _ := conn.Query(ctx, `SELECT
			coalesce((SELECT min(inhparent::regclass::text) FROM pg_inherits WHERE inhrelid = c.oid), ''),
			coalesce(json_object_agg(attname, CASE
				WHEN coalesce(nullif(typbasetype, 0), atttypid) = ANY ('{date,timestamp,timestamptz}'::regtype[]) THEN 'date'
				WHEN typcategory = 'N' THEN 'number'
				ELSE 'other' END) FILTER (WHERE attname IS NOT NULL), '{}'),
			ARRAY(SELECT part.attname::text FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS key (number, place), pg_attribute AS part
				WHERE conrelid = c.oid AND contype = 'p' AND (part.attrelid, part.attnum) = (c.oid, number) ORDER BY place)
		FROM pg_class AS c
		LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
		LEFT JOIN pg_type ON pg_type.oid = atttypid
		WHERE c.oid = to_regclass($1) AND c.relname::text = $2 AND relkind IN ('r', 'p', 'm')
		GROUP BY c.oid`, s.source(table), table)
	found, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[described])
	if errors.Is(err, pgx.ErrNoRows) {
		return found, model.NotFound("schema %s has no table %q", s.setup.Schemas.Base, table)
	}
	return found, err
}
