package explain

import (
	"context"
	"strconv"

	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/loads/lines"
)

const (
	// batchRecords is less than a locator takes, which keeps a worker well within its memory.
	batchRecords = lines.Batch / 4
	// batchBytes ends a batch early, where the records' values are long.
	batchBytes  = 16 << 20
	withheldKey = "(withheld)"
)

// locator looks up records in batches, each of one table or partition.
type locator struct {
	ctx       context.Context
	lines     *lines.Locator
	tables    map[uint32]sqlexec.TracedTable
	showsKeys bool
	found     *records

	batch []*record
	bytes int
}

func (l *locator) add(r *record) error {
	if r.table == "" || r.ctid == "" {
		return l.found.add(r, "", lines.Origin{})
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
	ctids := make([]string, len(l.batch))
	for i, r := range l.batch {
		ctids[i] = r.ctid
	}
	origins, err := l.lines.Locate(l.ctx, lines.Table{Schema: table.Schema, Name: table.Name, Key: table.Key}, uint32(member), ctids)
	if err != nil {
		return err
	}
	hidesKey := table.KeyWithheld && !l.showsKeys
	for _, r := range l.batch {
		from, exists := origins[r.ctid]
		if !exists {
			return findings.Errorf("it names a record that %s does not have", table.Name)
		}
		if hidesKey {
			from.Key = withheldKey
			l.found.keysWithheld = true
		}
		if err := l.found.add(r, table.Name, from); err != nil {
			return err
		}
	}
	l.batch, l.bytes = l.batch[:0], 0
	return nil
}
