package bulk

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/sqltext"
)

// Journal names a table, qualified and needing no quotes, that says which run
// wrote each of one writer's rows in one table. It has the row's key and "#run".
// Beside it, NAME_before has the rows that runs changed or deleted, and
// NAME_after checksums of those that they left, for [Undo]. A write creates all three.
type Journal string

func (j Journal) images() string { return string(j) + "_before" }

// journal is a [Journal] that exists.
type journal struct {
	name  Journal
	table *Table
	// columns identify a row: the writer's key, or else the primary key. Without
	// either they are all of its columns, and identical rows stand in for each other.
	columns   []string
	byContent bool
}

// readJournal returns nil if no run has kept one yet.
func readJournal(s *session, name Journal, table *Table) *journal {
	columns := rows(s, pgx.RowTo[string],
		`SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass(%s) AND attnum > 0 ORDER BY attnum`, literal(string(name)))
	if len(columns) == 0 {
		return nil
	}
	j := &journal{name: name, table: table, byContent: slices.Contains(columns, "#content")}
	j.columns = columns[:slices.Index(columns, "#run")]
	return j
}

func (w *writer) openJournal(t *target) {
	if t.Journal == "" {
		return
	}
	wanted := &journal{name: t.Journal, table: t.Table, columns: t.Key}
	if len(t.Key) == 0 {
		wanted.columns = t.Table.PrimaryKey()
	}
	if len(wanted.columns) == 0 {
		wanted.columns, wanted.byContent = t.Table.ColumnNames(), true
	}
	found := readJournal(&w.session, t.Journal, t.Table)
	t.journal = wanted
	switch {
	case found == nil || t.empty:
		// An emptied table may use its keys again, for rows that are not the old ones.
		w.exec(`DROP TABLE IF EXISTS %[1]s; CREATE TABLE %[1]s AS SELECT %[2]s FROM %[3]s AS t WITH NO DATA;
			CREATE TABLE IF NOT EXISTS %[4]s (run bigint NOT NULL, prior bigint, deleted boolean NOT NULL, image jsonb NOT NULL)`,
			t.Journal, wanted.entry("0::bigint"), t.Table.SQL, t.Journal.images())
	case !containsAll(t.Table.ColumnNames(), found.columns):
		w.err = refusal("%s no longer has the columns %v, by which this feed knows its rows: give them their names back", t.Table.Name,
			found.columns)
	case found.byContent && wanted.byContent || !found.byContent && !wanted.byContent && slices.Equal(found.columns, wanted.columns):
		t.journal = found
	default:
		rekeyed, _ := w.materialize("rekeyed", `SELECT %s FROM %s`, wanted.entry(`o."#run"`), found.pairs())
		w.exec(`DROP TABLE %s; CREATE TABLE %[1]s AS TABLE %s`, t.Journal, rekeyed)
	}
	if len(t.Key) > 0 {
		t.result.Owned = value[int64](&w.session, `SELECT count(*) FROM %s`, t.Journal)
	}
}

// entry is the select list of the journal's entry for the row t.
func (j *journal) entry(run string) string {
	entry := list("t.", j.columns) + ", " + run + ` AS "#run"`
	if j.byContent {
		entry += `, NULL::boolean AS "#content"`
	}
	return entry
}

// isNumbered reports that rows are known by one whole number, such as a serial id, which mostly rises as they are added.
func (j *journal) isNumbered() bool {
	return !j.byContent && len(j.columns) == 1 && slices.Contains([]string{"integer", "bigint"}, j.table.Column(j.columns[0]).BaseType)
}

// index is made after the first rows are in, which is quicker than before.
// Without a key, rows are looked for only by run, or by a range of their numbers.
func (j *journal) index(s *session, keyed bool) {
	by, columns := `USING brin ("#run")`, 1
	switch {
	case keyed:
		by = "(" + list("", j.columns) + ")"
	case j.isNumbered():
		by, columns = `USING brin ("#run", `+ident(j.columns[0])+")", 2
	}
	const lackedSQL = `SELECT NOT EXISTS (SELECT FROM pg_index WHERE indrelid = %s::regclass AND indnatts >= %d)`
	if value[bool](s, lackedSQL, literal(string(j.name)), columns) {
		s.exec(`CREATE INDEX ON %s %s; ANALYZE %[1]s`, j.name, by)
	}
}

// pairs joins each entry o to its row t.
func (j *journal) pairs() string {
	if !j.byContent {
		return fmt.Sprintf(`%s AS o JOIN %s AS t ON %s`, j.name, j.table.SQL, equal("o", j.columns, "t", j.columns))
	}
	numbered := func(table, order string) string {
		return fmt.Sprintf(`(SELECT *, row_number() OVER (PARTITION BY "#text" ORDER BY %s) AS "#copy"
			FROM (SELECT tableoid, ctid, *, ROW(%s)::text COLLATE "C" AS "#text" FROM %s) AS spelled)`, order, list("", j.columns), table)
	}
	return numbered(string(j.name), `"#run"`) + " AS o JOIN " + numbered(j.table.SQL, "ctid") + ` AS t USING ("#text", "#copy")`
}

// recordUpdates keeps the earlier version of each row that changed, and marks the row as this run's.
func (w *writer) recordUpdates(t *target) {
	if t.journal == nil {
		t.result.Overwrote = []int64{0}
		return
	}
	changed := w.distinct(t, `"#known" AND "#differs"`)
	w.exec(`INSERT INTO %s SELECT %d, "#prior", false, "#before" FROM %s AS s`, t.Journal.images(), w.plan.Run, changed)
	w.exec(`UPDATE %s AS o SET "#run" = %d FROM %s AS s WHERE %s`, t.Journal, w.plan.Run, changed, equal("s", t.Key, "o", t.Key))
	if t.Adopt {
		w.exec(`INSERT INTO %s SELECT %s, %d FROM %s AS s WHERE "#prior" IS NULL`, t.Journal, list("", t.Key), w.plan.Run, changed)
	}
	w.noteOverwritten(t, changed)
}

func (w *writer) noteOverwritten(t *target, from string) {
	runs := rows(&w.session, pgx.RowTo[int64], `SELECT DISTINCT coalesce("#prior", 0) FROM %s AS s`, from)
	t.result.Overwrote = slices.Compact(slices.Sorted(slices.Values(append(runs, t.result.Overwrote...))))
}

// HasRows reports whether any row that a run wrote is still in the table as that run's.
func (j Journal) HasRows(ctx context.Context, conn *pgx.Conn, table *Table, run int64) (bool, error) {
	s := &session{ctx: ctx, conn: conn}
	found := readJournal(s, j, table)
	return found != nil && value[bool](s, `SELECT EXISTS (SELECT FROM %s WHERE o."#run" = %d)`, found.pairs(), run), s.err
}

// Clear forgets a writer's rows if the table has none, as after a TRUNCATE: rows to come may have the same keys.
func (j Journal) Clear(ctx context.Context, conn *pgx.Conn, table *Table) error {
	s := &session{ctx: ctx, conn: conn}
	if s.exists(string(j)) && s.isEmpty(table) {
		s.exec(`TRUNCATE %s`, j)
	}
	return s.err
}

// Forget drops the earlier versions that these runs kept, so that those that kept any can no longer be undone.
func (j Journal) Forget(ctx context.Context, conn *pgx.Conn, runs []int64) error {
	s := &session{ctx: ctx, conn: conn}
	forgotten := value[[]int64](s,
		`WITH gone AS (DELETE FROM %s WHERE run = ANY (%s) RETURNING run) SELECT ARRAY(SELECT DISTINCT run FROM gone)`, j.images(),
		numbers(runs))
	if s.exists(j.checksums()) {
		s.exec(`DELETE FROM %s WHERE run = ANY (%s)`, j.checksums(), numbers(forgotten))
	}
	return s.err
}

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
		places := literal("{" + joined(ctids, ",", ident) + "}")
		return fmt.Sprintf(`t.tableoid = '%d' AND %s`, member, sqltext.AtPlaces("t.ctid", places))
	}
	sought := among(ctids)
	if found.isNumbered() {
		// Or each call would read the whole journal. Without OFFSET, Postgres would walk the table's index to find the extremes.
		number := ident(found.columns[0])
		const rangeSQL = `SELECT format(' AND o.%%s BETWEEN %%L AND %%L', %s, min(%s), max(%[2]s))
			FROM (SELECT %[2]s FROM %s AS t WHERE %s OFFSET 0) AS sought`
		sought += value[string](s, rangeSQL, literal(number), number, table.SQL, sought)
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
