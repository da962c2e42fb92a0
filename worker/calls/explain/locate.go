package explain

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

const (
	// A batch ends at either bound.
	batchRecords = 10_000
	batchBytes   = 4 << 20
	withheldKey  = "(withheld)"
)

// locator looks up records in batches, each of one table or partition.
type locator struct {
	ctx       context.Context
	conn      *pgx.Conn
	tables    map[uint32]sqlexec.TracedTable
	showsKeys bool
	found     *records

	batch []*record
	bytes int
}

func (l *locator) add(r *record) error {
	if r.table == "" || r.ctid == "" {
		return l.found.add(r, origin{})
	}
	isFull := len(l.batch) == batchRecords || l.bytes >= batchBytes
	if isFull || len(l.batch) > 0 && l.batch[0].table != r.table {
		if err := l.flush(); err != nil {
			return err
		}
	}
	l.batch = append(l.batch, r)
	for _, value := range r.values {
		l.bytes += len(value)
	}
	return nil
}

func (l *locator) flush() error {
	if len(l.batch) == 0 {
		return nil
	}
	member, _ := strconv.ParseUint(l.batch[0].table, 10, 32) // Postgres wrote it.
	table, wasRead := l.tables[uint32(member)]
	if !wasRead {
		return findings.Errorf("it names records in a table that the result did not read, such as a scratch table")
	}
	origins, err := l.lookUp(table, uint32(member))
	if err != nil {
		return err
	}
	hidesKey := table.KeyWithheld && !l.showsKeys
	for _, r := range l.batch {
		from, exists := origins[r.ctid]
		if !exists {
			return findings.Errorf("it names a record that %s does not have", table.Name)
		}
		from.table = table.Name
		if hidesKey {
			from.key = withheldKey
			l.found.keysWithheld = true
		}
		if err := l.found.add(r, from); err != nil {
			return err
		}
	}
	l.batch, l.bytes = l.batch[:0], 0
	return nil
}

func (l *locator) lookUp(table sqlexec.TracedTable, member uint32) (map[string]origin, error) {
	ctids := make([]string, len(l.batch))
	for i, r := range l.batch {
		ctids[i] = r.ctid
	}
	parts := []string{"'ctid=' || ctid::text"}
	if len(table.Key) > 0 {
		parts = nil
	}
	for _, name := range table.Key {
		parts = append(parts, sqltext.Text(name+"=")+" || "+sqltext.Name(name)+"::text")
	}
	sql := "SELECT ctid::text, concat_ws(', ', " + strings.Join(parts, ", ") + ") FROM " + sqltext.Name(table.Schema, table.Name) +
		" WHERE ctid = ANY ($1::text[]::tid[]) AND tableoid = $2"
	rows, _ := l.conn.Query(l.ctx, sql, ctids, member)
	origins := make(map[string]origin, len(ctids))
	var ctid, key string
	_, err := pgx.ForEachRow(rows, []any{&ctid, &key}, func() error {
		origins[ctid] = origin{key: key}
		return nil
	})
	return origins, err
}
