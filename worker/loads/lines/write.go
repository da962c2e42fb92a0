package lines

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// write is a row of load_writes, as it bears on one table or partition.
type write struct {
	ID, Run           int64
	FirstXID, LastXID uint32
	// Restored is set if the ledger has been through a dump since, so that the ids mean nothing.
	Restored bool
	// Rewritten is set if the table is in other files now. Its rows may then have been given new ids.
	Rewritten bool
	HasLines  bool

	Columns      []string
	Whole, Keyed bool
	Serial       string
}

// readWrites returns the writes that may have reached a table or partition, the latest first.
func readWrites(ctx context.Context, conn *pgx.Conn, member uint32) ([]*write, error) {
	rows, _ := conn.Query(ctx, `SELECT id, run, first_xid, last_xid, NOT last_xid = xmin,
			NOT coalesce(pg_relation_filenode($1::oid) = ANY (filenodes), false),
			EXISTS (SELECT FROM `+linesTable+` WHERE write = id), columns, whole, keyed, serial
		FROM `+writesTable+` WHERE relation = ANY ($1::oid::regclass || ARRAY(SELECT pg_partition_ancestors($1::oid)))
		ORDER BY id DESC`, member)
	return pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[write])
}

// left reports that a row with this xmin was written by this write. The subtraction lets ids wrap round.
func (w *write) left(xmin uint32) bool {
	return !w.Restored && xmin-w.FirstXID <= w.LastXID-w.FirstXID
}

// knowsXmins reports that each of its rows that no run has written since would still have its xmin.
func (w *write) knowsXmins() bool { return !w.Restored && !w.Rewritten }

// tellsRowsApart reports that no two of its rows have one fingerprint.
func (w *write) tellsRowsApart() bool { return w.Keyed || w.Serial != "" }

// reads lists the columns that its fingerprints need.
func (w *write) reads() []string {
	if w.Serial == "" {
		return w.Columns
	}
	return append(slices.Clone(w.Columns), w.Serial)
}

// sameShape reports that both give a row the same fingerprint.
func (w *write) sameShape(other *write) bool {
	return w.Serial == other.Serial && slices.Equal(w.Columns, other.Columns)
}
