package standin

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

// replaceTables calls replace for each of the used tables that patterns can locate records in, and rebuilds
// the views over those. It locks no other table, so a run never waits for one that it does not read.
func (s *Stage) replaceTables(used []string, statements []script.Statement, replace func(Relation) error) error {
	s.used = s.Catalog.WithSources(used)
	views := s.viewsOver(s.used)
	if err := s.readDefinitions(views); err != nil {
		return err
	}
	if err := s.checkFilterable(statements); err != nil {
		return err
	}
	s.showsPlaces = slices.ContainsFunc(statements, func(each script.Statement) bool { return placeColumns.MatchString(each.Text) }) ||
		slices.ContainsFunc(views, func(name string) bool { return placeColumns.MatchString(s.Catalog[name].Definition) })
	for _, exposed := range s.Catalog.Exposed() {
		isUsed := slices.ContainsFunc(s.used, func(name string) bool { return s.Catalog[name].Top == exposed.Top })
		if !exposed.Locatable || !isUsed {
			continue
		}
		if err := replace(exposed); err != nil {
			return err
		}
	}
	for _, name := range views {
		if err := s.rebuildView(s.Catalog[name]); err != nil {
			return err
		}
	}
	return nil
}

var placeColumns = regexp.MustCompile(`(?i)\b(tableoid|ctid)\b`)

// storedColumns is what a stand-in reads of the real table.
func storedColumns(table Relation) string {
	return sqltext.Names(table.ColumnNames(true)) + ", tableoid AS datacall_member, ctid AS datacall_place"
}

// queueView makes a table's stand-in from a query of its [storedColumns]. It also locks the table and its
// partitions outside any savepoint, so that nothing can rewrite them and move their records between two probes.
func (s *Stage) queueView(table Relation, query string) {
	var columns, readable []string
	for _, c := range table.Columns {
		value, isReadable := s.valueOf(table, c)
		columns = append(columns, value+" AS "+sqltext.Name(c.Name))
		if isReadable {
			readable = append(readable, c.Name)
		}
	}
	if s.showsPlaces {
		// The last cannot be read, so * is refused where it would have two columns more than the real table's.
		columns = append(
			columns,
			"selected.datacall_member AS tableoid",
			"selected.datacall_place AS ctid",
			"NULL::text AS datacall_no_star",
		)
		readable = append(readable, "tableoid", "ctid")
	}
	// The barrier keeps the pattern's own conditions, which may be what fails, from being tried on a record that is filtered out.
	const createSQL = "CREATE VIEW %s WITH (security_barrier) AS SELECT %s FROM (%s) AS selected;"
	create := fmt.Sprintf(createSQL, Name(table.Name), strings.Join(columns, ", "), query)
	s.SendOwn(create+GrantSQL(table.Name, readable)+"SELECT FROM "+s.RealName(table)+" LIMIT 0", nil)
	s.StandIns[table.Name] = true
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

// Verdict is why a pattern cannot be run on stand-ins to the end that was wanted.
type Verdict string

func (v Verdict) Error() string { return string(v) }
