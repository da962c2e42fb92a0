package bulk

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// JournaledRow is a row that a journal has an entry for.
type JournaledRow struct {
	CTID string
	Run  int64
	// Altered is set if the run's checksums show that the row is no longer as it was left.
	Altered bool
}

// Find returns those of the rows at some places of a table, or of one of its partitions, that the journal has. It writes nothing.
func (j Journal) Find(ctx context.Context, conn *pgx.Conn, table *Table, member uint32, ctids []string) ([]JournaledRow, error) {
	s := &session{ctx: ctx, conn: conn}
	found := readJournal(s, j, table)
	if found == nil || !containsAll(table.ColumnNames(), found.columns) {
		return nil, s.err
	}
	among := func(ctids []string) string {
		return fmt.Sprintf(`t.tableoid = '%d' AND t.ctid = ANY (%s::tid[])`, member, literal("{"+joined(ctids, ",", ident)+"}"))
	}
	sought := among(ctids)
	if found.isNumbered() {
		// Or each call would read the whole journal.
		number := ident(found.columns[0])
		sought += value[string](s, `SELECT format(' AND o.%%s BETWEEN %%L AND %%L', %s, min(%s), max(%[2]s)) FROM %s AS t WHERE %s`,
			literal(number), number, table.SQL, sought)
	}
	entries := rows(s, pgx.RowToStructByPos[JournaledRow], `SELECT t.ctid::text, o."#run", false FROM %s WHERE %s`, found.pairs(), sought)
	byRun := map[int64][]string{}
	for _, entry := range entries {
		byRun[entry.Run] = append(byRun[entry.Run], entry.CTID)
	}
	altered := map[string]bool{}
	for run, places := range byRun {
		columns := found.checksummed(s, run)
		if len(columns) == 0 || !containsAll(table.ColumnNames(), columns) {
			continue
		}
		for _, place := range rows(s, pgx.RowTo[string], `SELECT t.ctid::text FROM %s AS t WHERE %s AND NOT %s`,
			table.SQL, among(places), found.asLeft("t", run, columns)) {
			altered[place] = true
		}
	}
	for i := range entries {
		entries[i].Altered = altered[entries[i].CTID]
	}
	return entries, s.err
}
