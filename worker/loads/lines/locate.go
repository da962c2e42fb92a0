package lines

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/hds"
)

// Batch is how many records to give [Locator.Locate] at a time. Each call may read all of a table's fingerprints.
const Batch = 200_000

// Table is a whole table, and the columns by which its records are named.
type Table struct {
	Schema, Name string
	Key          []string
}

// Origin is where a record came from. Each part that is not known is zero.
type Origin struct {
	// Key is such as "id=7", or "ctid=(0,7)" in a table without one.
	Key  string
	Load int64
	// File is the load's source, and SHA256 is of the file's bytes as they were given.
	File, SHA256 string
	Line         int64
	// Changed means that the load wrote the record, and plain SQL has since. It then has no line.
	Changed bool
}

// Locator finds the origins of records. It gives each line to only one of them, also where several are alike.
type Locator struct {
	conn  *pgx.Conn
	taken takenLines
	files map[int64]file
}

// file is what a run read.
type file struct{ name, sha256 string }

// NewLocator takes a connection on the worker's role, in a transaction whose snapshot does not move.
// It sets DateStyle, TimeZone and extra_float_digits for the rest of that transaction, and writes nothing.
func NewLocator(conn *pgx.Conn) *Locator {
	return &Locator{conn: conn, taken: takenLines{}, files: map[int64]file{}}
}

// Locate returns, by ctid, the origins of the records at some places of member, which is the
// table or one of its partitions. A place that holds no record is left out.
func (l *Locator) Locate(ctx context.Context, table Table, member uint32, ctids []string) (map[string]Origin, error) {
	writes, err := readWrites(ctx, l.conn, member)
	if err != nil {
		return nil, err
	}
	m := &matcher{conn: l.conn, writes: writes, taken: l.taken}
	if err := m.readRecords(ctx, table, member, ctids); err != nil {
		return nil, err
	}
	if err := m.match(ctx); err != nil {
		return nil, err
	}
	if err := l.askJournals(ctx, table, member, m); err != nil {
		return nil, err
	}
	if err := l.readFiles(ctx, m.records); err != nil {
		return nil, err
	}
	origins := make(map[string]Origin, len(m.records))
	for _, r := range m.records {
		source := l.files[r.Load]
		r.File, r.SHA256 = source.name, source.sha256
		if r.SHA256 == "" {
			r.Line = 0 // The rows of a query have no lines.
		}
		origins[r.ctid] = r.Origin
	}
	return origins, nil
}

// askJournals finds the runs of feeds whose rows have no line: they have been changed, or were loaded before lines were kept.
func (l *Locator) askJournals(ctx context.Context, table Table, member uint32, m *matcher) error {
	unknown := map[string]*record{}
	for i := range m.records {
		if r := &m.records[i]; r.Load == 0 {
			unknown[r.ctid] = r
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	rows, _ := l.conn.Query(ctx, `SELECT id FROM `+hds.LedgerSchema+`.load_journals WHERE table_name = $1`, table.Name)
	journals, err := pgx.CollectRows(rows, pgx.RowTo[int])
	if err != nil || len(journals) == 0 {
		return err
	}
	described, err := bulk.ReadTable(ctx, l.conn, table.Schema, table.Name)
	if err != nil {
		return err
	}
	for _, id := range journals {
		entries, err := JournalName(id).Find(ctx, l.conn, described, member, slices.Collect(maps.Keys(unknown)))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			r := unknown[entry.CTID]
			r.Load = entry.Run
			r.Changed = entry.Altered || m.writtenBySQLSince(entry.Run, r)
		}
	}
	return nil
}

// JournalName is the table of a row of load_journals.
func JournalName(id int) bulk.Journal {
	return bulk.Journal(fmt.Sprintf("%s.journal_%d", hds.LedgerSchema, id))
}

func (l *Locator) readFiles(ctx context.Context, records []record) error {
	var runs []int64
	for _, r := range records {
		if _, known := l.files[r.Load]; !known {
			l.files[r.Load] = file{}
			runs = append(runs, r.Load)
		}
	}
	rows, _ := l.conn.Query(ctx, `SELECT id, coalesce(report ->> 'source', ''), coalesce(report ->> 'sha256', '')
		FROM `+hds.LedgerSchema+`.load_runs WHERE id = ANY ($1)`, runs)
	var run int64
	var source file
	_, err := pgx.ForEachRow(rows, []any{&run, &source.name, &source.sha256}, func() error {
		l.files[run] = source
		return nil
	})
	return err
}
