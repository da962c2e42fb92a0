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
	//go:embed sql/family_scans.sql
	familyScansSQL string
)

// recordIDSQL tells apart the records of all tables and partitions.
const recordIDSQL = "(tableoid::pg_catalog.text OPERATOR(pg_catalog.||) ctid::pg_catalog.text)"

// recordJSON is an expression for a [record] of the table source.
func recordJSON(source string) string {
	return fmt.Sprintf(`json_build_object('id', %s, 'ctid', ctid, 'partition',
		(SELECT relname FROM pg_class WHERE oid = nullif(selected.tableoid, %s::regclass)))`, recordIDSQL, quoteText(source))
}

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

// filter gives a filtered stand-in to each of the used tables that patterns can locate
// records in, and rebuilds the views over those. It returns the tables, largest first.
// It locks no other table, so a run never waits for one that it does not read.
func (s *stage) filter(used []string, statements []script.Statement) ([]*filteredTable, error) {
	s.used = s.catalog.withSources(used)
	views := s.viewsOver(s.used)
	if err := s.readDefinitions(views); err != nil {
		return nil, err
	}
	if err := s.checkFilterable(statements); err != nil {
		return nil, err
	}
	if err := s.exec(filterFunctionsSQL + selection{}.sql()); err != nil {
		return nil, err
	}
	var tables []*filteredTable
	for _, exposed := range s.catalog.exposed() {
		isUsed := slices.ContainsFunc(s.used, func(name string) bool { return s.catalog[name].Top == exposed.Top })
		if !exposed.Locatable || !isUsed {
			continue
		}
		table := &filteredTable{relation: exposed, setting: fmt.Sprintf("extent_%d", len(tables))}
		if err := s.filterTable(table); err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	for _, name := range views {
		if err := s.rebuildView(s.catalog[name]); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(tables, func(a, b *filteredTable) int { return b.blocks - a.blocks })
	return tables, nil
}

// viewsOver lists the views that read some of the used tables and no other, each after its sources.
func (s *stage) viewsOver(used []string) []string {
	isView := func(name string) bool { return s.catalog[name].IsView }
	var views []string
	for _, exposed := range s.catalog.exposed() {
		tables := slices.DeleteFunc(s.catalog.withSources([]string{exposed.Name}), isView)
		needsOthers := slices.ContainsFunc(tables, func(table string) bool { return !slices.Contains(used, table) })
		if exposed.IsView && len(tables) > 0 && !needsOthers {
			views = append(views, exposed.Name)
		}
	}
	return slices.DeleteFunc(s.catalog.withSources(views), func(name string) bool { return !isView(name) })
}

func (s *stage) readDefinitions(views []string) error {
	for _, name := range views {
		view := s.catalog[name]
		definition, err := queryJSON[string](s.session, "SELECT to_json(pg_get_viewdef("+quoteText(s.realName(view))+"::regclass))")
		if err != nil {
			return err
		}
		view.Definition = definition[0]
		s.catalog[name] = view
	}
	return nil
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
	if secured {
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
		`SELECT %s FROM %s AS selected WHERE ctid >= '(%d,0)' AND ctid < '(%d,0)'`, recordJSON(source), source, block, block+1))
	for i := range records {
		records[i].table = table
	}
	return records, err
}

// whereRecord finds a record by its place.
func whereRecord(r record) string {
	return fmt.Sprintf("WHERE ctid = %s AND %s = %s", quoteText(r.CTID), recordIDSQL, quoteText(r.ID))
}
