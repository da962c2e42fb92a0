package sqlexec

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// describeSuspects names each suspect by its key, which the pattern role may not
// be allowed to read. So the worker's role looks it up, in the run's snapshot.
func (iso *isolation) describeSuspects() []ExcludedRecord {
	worker := iso.joinSnapshot()
	if worker != nil {
		defer closeConn(worker.PgConn())
	}
	excluded := make([]ExcludedRecord, len(iso.suspects))
	for i, s := range iso.suspects {
		excluded[i] = ExcludedRecord{Table: s.table.Name, Key: iso.keyOf(worker, s.record), Error: s.cause}
		for _, partner := range s.partners {
			excluded[i].Error += fmt.Sprintf(", together with %s %s", partner.table.Name, iso.keyOf(worker, partner))
		}
	}
	return excluded
}

// joinSnapshot returns nil if it cannot. A record can still be named by its
// place, so that is no reason to lose the run.
func (iso *isolation) joinSnapshot() *pgx.Conn {
	if iso.run.sandbox.worker == nil {
		return nil
	}
	conn, err := pgx.ConnectConfig(iso.ctx, iso.run.sandbox.worker.config)
	if err != nil {
		return nil
	}
	if _, err := conn.Exec(iso.ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT "+quoteText(iso.exported)); err != nil {
		closeConn(conn.PgConn())
		return nil
	}
	return conn
}

func (iso *isolation) keyOf(worker *pgx.Conn, r record) string {
	if worker != nil && len(r.table.Key) > 0 {
		parts := make([]string, len(r.table.Key))
		for i, name := range r.table.Key {
			parts[i] = quoteText(name+"=") + " || " + quoteName(name) + "::text"
		}
		var key string
		sql := fmt.Sprintf("SELECT concat_ws(', ', %s) FROM %s %s", strings.Join(parts, ", "), iso.realName(r.table.relation), whereRecord(r))
		if worker.QueryRow(iso.ctx, sql).Scan(&key) == nil {
			return clip(key)
		}
	}
	if r.Partition != "" {
		return fmt.Sprintf("ctid=%s in %s", r.CTID, r.Partition)
	}
	return "ctid=" + r.CTID
}
