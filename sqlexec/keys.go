package sqlexec

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// describeSuspects names each suspect by its key, which the pattern role may not
// be allowed to read. So the worker's role looks it up, in the run's snapshot.
func (iso *isolation) describeSuspects() []ExcludedRecord {
	keys := keyLookup{isolation: iso}
	if worker := iso.run.sandbox.worker; worker != nil {
		// A record can still be named by its place, so a failure here is no reason to lose the run.
		if conn, err := pgx.ConnectConfig(iso.ctx, worker.config); err == nil {
			defer closeConn(conn.PgConn())
			if _, err := conn.Exec(iso.ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT "+quoteText(iso.exported)); err == nil {
				keys.conn = conn
			}
		}
	}
	excluded := make([]ExcludedRecord, len(iso.suspects))
	for i, s := range iso.suspects {
		excluded[i] = ExcludedRecord{Table: s.table.Name, Key: keys.of(iso.ctx, s.record), Error: s.cause}
		for _, partner := range s.partners {
			excluded[i].Error += fmt.Sprintf(", together with %s %s", partner.table.Name, keys.of(iso.ctx, partner))
		}
	}
	return excluded
}

type keyLookup struct {
	*isolation
	conn *pgx.Conn
}

func (k keyLookup) of(ctx context.Context, r record) string {
	if k.conn != nil && len(r.table.Key) > 0 {
		parts := make([]string, len(r.table.Key))
		for i, name := range r.table.Key {
			parts[i] = quoteText(name+"=") + " || " + quoteName(name) + "::text"
		}
		var key string
		sql := fmt.Sprintf("SELECT concat_ws(', ', %s) FROM %s %s", strings.Join(parts, ", "), k.realName(r.table.relation), whereRecord(r))
		if k.conn.QueryRow(ctx, sql).Scan(&key) == nil {
			return clip(key)
		}
	}
	if r.Partition != "" {
		return fmt.Sprintf("ctid=%s in %s", r.CTID, r.Partition)
	}
	return "ctid=" + r.CTID
}
