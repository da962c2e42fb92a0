package standin

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/survey"
)

var (
	//go:embed filter_functions.sql
	filterFunctionsSQL string
	//go:embed filtered_view.sql
	filteredViewSQL string
	//go:embed blocks.sql
	blocksSQL string
	//go:embed family_scans.sql
	familyScansSQL string
)

// Table is a table whose stand-in shows only the records that a probe selects.
type Table struct {
	Relation
	// setting holds the extent that the stand-in shows.
	setting string
	// Blocks is the length of the table, or of its longest partition.
	Blocks int
}

// checkFilterable refuses the SQL that would run on filtered views without an
// error, and give a wrong figure.
func (s *Stage) checkFilterable(statements []script.Statement) error {
	var named []string
	for _, statement := range statements {
		if statement.PlacesTemporarySchema() {
			return Verdict("the pattern puts pg_temp on a search path, which would lead it past the filters")
		}
		for _, source := range statement.Sources() {
			named = append(named, source.Object)
		}
	}
	reads := slices.Clone(statements)
	for _, name := range s.Catalog.WithSources(named) {
		reads = append(reads, script.Statement{Text: s.Catalog[name].Definition})
	}
	for _, statement := range reads {
		for _, table := range statement.ReadsOnly() {
			if s.Catalog[table.Object].HasChildren {
				return Verdict("ONLY " + table.Object + " cannot be told from its children in a filtered view")
			}
		}
	}
	return nil
}

// Filter gives a filtered stand-in to each of the used tables that patterns can locate
// records in, and rebuilds the views over those. It returns the tables, largest first.
// It locks no other table, so a run never waits for one that it does not read.
func (s *Stage) Filter(used []string, statements []script.Statement) ([]*Table, error) {
	s.used = s.Catalog.WithSources(used)
	views := s.viewsOver(s.used)
	if err := s.readDefinitions(views); err != nil {
		return nil, err
	}
	if err := s.checkFilterable(statements); err != nil {
		return nil, err
	}
	if err := s.Exec(filterFunctionsSQL + Selection{}.Sql()); err != nil {
		return nil, err
	}
	var tables []*Table
	for _, exposed := range s.Catalog.Exposed() {
		isUsed := slices.ContainsFunc(s.used, func(name string) bool { return s.Catalog[name].Top == exposed.Top })
		if !exposed.Locatable || !isUsed {
			continue
		}
		table := &Table{Relation: exposed, setting: fmt.Sprintf("extent_%d", len(tables))}
		if err := s.filterTable(table); err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	for _, name := range views {
		if err := s.rebuildView(s.Catalog[name]); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(tables, func(a, b *Table) int { return b.Blocks - a.Blocks })
	return tables, nil
}

// viewsOver lists the views that read some of the used tables and no other, each after its sources.
func (s *Stage) viewsOver(used []string) []string {
	isView := func(name string) bool { return s.Catalog[name].IsView }
	var views []string
	for _, exposed := range s.Catalog.Exposed() {
		tables := slices.DeleteFunc(s.Catalog.WithSources([]string{exposed.Name}), isView)
		needsOthers := slices.ContainsFunc(tables, func(table string) bool { return !slices.Contains(used, table) })
		if exposed.IsView && len(tables) > 0 && !needsOthers {
			views = append(views, exposed.Name)
		}
	}
	return slices.DeleteFunc(s.Catalog.WithSources(views), func(name string) bool { return !isView(name) })
}

func (s *Stage) readDefinitions(views []string) error {
	for _, name := range views {
		view := s.Catalog[name]
		definition, err := session.QueryJSON[string](s.Conn, "SELECT to_json(pg_get_viewdef("+sqltext.Text(s.RealName(view))+"::regclass))")
		if err != nil {
			return err
		}
		view.Definition = definition[0]
		s.Catalog[name] = view
	}
	return nil
}

func (s *Stage) RealName(r Relation) string { return sqltext.Name(s.Role.Schemas.Base, r.Name) }

// filterTable also locks the table and its partitions outside any savepoint, so
// that nothing can rewrite them and move their records between two probes.
func (s *Stage) filterTable(table *Table) error {
	columns := make([]string, len(table.Columns))
	for i, c := range table.Columns {
		columns[i] = sqltext.Name(c.Name)
		if !c.Exposed {
			columns[i] = fmt.Sprintf("NULL::%s AS %s", c.Type, columns[i])
		}
	}
	readable, source := table.ColumnNames(true), s.RealName(table.Relation)
	s.SendOwn(setSQL(table.setting, string(NoRecords))+
		fmt.Sprintf(
			filteredViewSQL,
			Name(table.Name),
			strings.Join(columns, ", "),
			sqltext.Names(readable),
			source,
			survey.RecordIDSQL,
			table.setting,
		)+
		GrantSQL(table.Name, readable)+"SELECT FROM "+source+" LIMIT 0", nil)
	blocks, err := session.QueryJSON[int](s.Conn, fmt.Sprintf(blocksSQL, sqltext.Text(source)))
	if err != nil {
		return err
	}
	table.Blocks, s.StandIns[table.Name] = blocks[0], true
	return nil
}

// rebuildView leaves a view as it is where the pattern role cannot build the same
// one: over row security, or with names that only its owner may use.
func (s *Stage) rebuildView(view Relation) error {
	secured := slices.ContainsFunc(view.Sources, func(source string) bool { return s.Catalog[source].RowSecurity })
	if secured {
		return nil
	}
	definition := script.Statement{SQL: view.Definition}.Redirect(s.Role.Schemas.Base, s.StandIns)
	sql := fmt.Sprintf("SAVEPOINT rebuild; CREATE VIEW %s AS %s", Name(view.Name), definition.SQL)
	if view.Exposed() {
		sql += GrantSQL(view.Name, view.ColumnNames(true))
	}
	err := s.Exec(sql + "RELEASE rebuild")
	if err != nil && !s.Broken {
		return s.Exec("ROLLBACK TO rebuild; RELEASE rebuild")
	}
	s.StandIns[view.Name] = true
	return err
}

// CheckNotBypassed returns a [Verdict] if any of the tables is scanned by runOnNothing, which runs the pattern on stand-ins
// that show no record.
func (s *Stage) CheckNotBypassed(tables []string, runOnNothing func() error) error {
	var names []string
	for _, name := range sqltext.Union(tables) {
		names = append(names, sqltext.Text(s.RealName(s.Catalog[name])))
	}
	countScans := func() ([]int64, error) {
		s.QueueRewind("")
		return session.QueryJSON[int64](s.Conn, fmt.Sprintf(familyScansSQL, strings.Join(names, ", ")))
	}
	before, err := countScans()
	if err != nil {
		return err
	}
	if err := runOnNothing(); err != nil {
		return err
	}
	after, err := countScans()
	if err == nil && !slices.Equal(before, after) {
		return Verdict("the pattern reads a table in a way that gets round its filter")
	}
	return err
}

// RecordsIn lists the records of one block, in all partitions.
func (s *Stage) RecordsIn(table *Table, block int) ([]Record, error) {
	source := s.RealName(table.Relation)
	s.QueueRewind("")
	records, err := session.QueryJSON[Record](s.Conn, fmt.Sprintf(
		`SELECT %s FROM %s AS selected WHERE ctid >= '(%d,0)' AND ctid < '(%d,0)'`, survey.RecordJSON(source), source, block, block+1))
	for i := range records {
		records[i].Table = table
	}
	return records, err
}

// WhereRecord finds a record by its place.
func WhereRecord(r Record) string {
	return fmt.Sprintf("WHERE ctid = %s AND %s = %s", sqltext.Text(r.CTID), survey.RecordIDSQL, sqltext.Text(r.ID))
}

// Verdict is why no records can be left out.
type Verdict string

func (v Verdict) Error() string { return string(v) }
