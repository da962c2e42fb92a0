package sqlexec

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/script"
)

var (
	//go:embed sql/filter_functions.sql
	filterFunctionsSQL string
	//go:embed sql/filtered_view.sql
	filteredViewSQL string
	//go:embed sql/blocks.sql
	blocksSQL string
)

// recordIDSQL tells apart the records of all tables and partitions.
const recordIDSQL = "(tableoid::pg_catalog.text OPERATOR(pg_catalog.||) ctid::pg_catalog.text)"

// filteredTable is a table whose stand-in shows only the records that a probe selects.
type filteredTable struct {
	relation
	// setting holds the extent that the stand-in shows.
	setting string
	// blocks is the length of the table, or of its longest partition.
	blocks int
}

// record is a row's place, which holds while its table is locked and the snapshot lasts.
type record struct {
	table *filteredTable
	// ID is the value of recordIDSQL.
	ID   string `json:"id"`
	CTID string `json:"ctid"`
	// Partition is empty for a record in the table itself.
	Partition string `json:"partition"`
}

// extent is a part of a table, as a tid[] of its bounds.
type extent string

const (
	noRecords  extent = "{}"
	allRecords extent = `{"(0,0)"}`
)

func blockRange(from, to int) extent { return extent(fmt.Sprintf(`{"(%d,0)","(%d,0)"}`, from, to)) }

// selection is what the stand-ins show. A table with no extent shows no records
// but those among first.
type selection struct {
	extents map[*filteredTable]extent
	// first come before all others, so that one that fails does so early.
	first []record
	// skipped are left out of the extents.
	skipped []record
}

func (s selection) with(table *filteredTable, part extent) selection {
	extents := map[*filteredTable]extent{table: part}
	for other, part := range s.extents {
		if other != table {
			extents[other] = part
		}
	}
	s.extents = extents
	return s
}

func (s selection) adding(records ...record) selection {
	s.first = slices.Concat(s.first, records)
	return s
}

// sql sets what differs from the empty selection.
func (s selection) sql() string {
	var sql strings.Builder
	for table, part := range s.extents {
		sql.WriteString(setSQL(table.setting, string(part)))
	}
	return sql.String() + setRecordsSQL("first", s.first) + setRecordsSQL("skipped", s.skipped)
}

func setSQL(setting, value string) string {
	return fmt.Sprintf("SET LOCAL datacall.%s = %s;", setting, quoteText(value))
}

func setRecordsSQL(setting string, records []record) string {
	ctids, ids := make([]string, len(records)), make([]string, len(records))
	for i, r := range records {
		ctids[i], ids[i] = `"`+r.CTID+`"`, `"`+r.ID+`"`
	}
	return setSQL(setting+"_ctids", "{"+strings.Join(ctids, ",")+"}") + setSQL(setting+"_ids", "{"+strings.Join(ids, ",")+"}")
}

// checkFilterable refuses the SQL that would run on filtered views without an
// error, and give a wrong figure.
func (s *stage) checkFilterable(statements []script.Statement) error {
	var named []string
	for _, statement := range statements {
		if statement.PlacesTemporarySchema() {
			return verdict("the pattern puts pg_temp on a search path, which would lead it past the filters")
		}
		for _, source := range statement.Sources() {
			named = append(named, source.Object)
		}
	}
	reads := slices.Clone(statements)
	for _, name := range s.catalog.withSources(named) {
		reads = append(reads, script.Statement{Text: s.catalog[name].Definition})
	}
	for _, statement := range reads {
		for _, table := range statement.ReadsOnly() {
			if s.catalog[table.Object].HasChildren {
				return verdict("ONLY " + table.Object + " cannot be told from its children in a filtered view")
			}
		}
	}
	return nil
}

// filter gives each table that patterns can locate records in a filtered
// stand-in, and rebuilds the views over those. It returns the tables, largest first.
func (s *stage) filter() ([]*filteredTable, error) {
	if err := s.exec(filterFunctionsSQL + selection{}.sql()); err != nil {
		return nil, err
	}
	var tables []*filteredTable
	var views []string
	for _, exposed := range s.catalog.exposed() {
		if !exposed.Locatable {
			views = append(views, exposed.Name)
			continue
		}
		table := &filteredTable{relation: exposed, setting: fmt.Sprintf("extent_%d", len(tables))}
		if err := s.filterTable(table); err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	for _, name := range s.catalog.withSources(views) {
		if err := s.rebuildView(s.catalog[name]); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(tables, func(a, b *filteredTable) int { return b.blocks - a.blocks })
	return tables, nil
}

func (s *stage) realName(r relation) string { return quoteName(s.role.schemas.Base, r.Name) }

// filterTable also locks the table and its partitions outside any savepoint, so
// that nothing can rewrite them and move their records between two probes.
func (s *stage) filterTable(table *filteredTable) error {
	columns := make([]string, len(table.Columns))
	for i, c := range table.Columns {
		if columns[i] = quoteName(c.Name); !c.Exposed {
			columns[i] = fmt.Sprintf("NULL::%s AS %s", c.Type, columns[i])
		}
	}
	readable, source := table.columnNames(true), s.realName(table.relation)
	s.sendOwn(setSQL(table.setting, string(noRecords))+
		fmt.Sprintf(filteredViewSQL, standInName(table.Name), strings.Join(columns, ", "), quoteNames(readable), source, recordIDSQL, table.setting)+
		grantSQL(table.Name, readable)+"SELECT FROM "+source+" LIMIT 0", nil)
	blocks, err := queryJSON[int](s.session, fmt.Sprintf(blocksSQL, quoteText(source)))
	if err != nil {
		return err
	}
	table.blocks, s.standIns[table.Name] = blocks[0], true
	return nil
}

// rebuildView leaves a view as it is where the pattern role cannot build the same
// one: over row security, or with names that only its owner may use.
func (s *stage) rebuildView(view relation) error {
	secured := slices.ContainsFunc(view.Sources, func(source string) bool { return s.catalog[source].RowSecurity })
	if view.Definition == "" || secured {
		return nil
	}
	definition := script.Statement{SQL: view.Definition}.Redirect(s.role.schemas.Base, s.standIns)
	sql := fmt.Sprintf("SAVEPOINT rebuild; CREATE VIEW %s AS %s", standInName(view.Name), definition.SQL)
	if view.exposed() {
		sql += grantSQL(view.Name, view.columnNames(true))
	}
	err := s.exec(sql + "RELEASE rebuild")
	if err != nil && !s.broken {
		return s.exec("ROLLBACK TO rebuild; RELEASE rebuild")
	}
	s.standIns[view.Name] = true
	return err
}

// recordsIn lists the records of one block, in all partitions.
func (s *stage) recordsIn(table *filteredTable, block int) ([]record, error) {
	source := s.realName(table.relation)
	s.queueRewind("")
	records, err := queryJSON[record](s.session, fmt.Sprintf(
		`SELECT json_build_object('id', %s, 'ctid', ctid, 'partition', nullif(tableoid, %s::regclass)::regclass)
		FROM %s WHERE ctid >= '(%d,0)' AND ctid < '(%d,0)'`, recordIDSQL, quoteText(source), source, block, block+1))
	for i := range records {
		records[i].table = table
	}
	return records, err
}

// whereRecord finds a record by its place.
func whereRecord(r record) string {
	return fmt.Sprintf("WHERE ctid = %s AND %s = %s", quoteText(r.CTID), recordIDSQL, quoteText(r.ID))
}
