package standin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/survey"
)

// A grant would reach every run on the pattern role. So the values of a column that one run is allowed
// are copied into a temporary table of its own session, which no other can read and the rollback removes.

// allowedColumn is a withheld column whose values are in the temporary table copy.
type allowedColumn struct{ top, name, copy string }

// TablesOf returns the tables of names that are written as table.column.
func TablesOf(columns []string) (tables []string) {
	for _, name := range columns {
		table, _, _ := strings.Cut(name, ".")
		tables = append(tables, table)
	}
	return tables
}

// CheckAllowed refuses a table.column that one run cannot be given.
func (c Catalog) CheckAllowed(name string) error {
	tableName, columnName, _ := strings.Cut(name, ".")
	table := c[tableName]
	switch {
	case !table.Exposed():
		return findings.Errorf("cannot allow %.130q: write TABLE.COLUMN, for a table that is exposed", name)
	case !slices.ContainsFunc(table.Columns, func(each Column) bool { return each.Name == columnName }):
		return findings.Errorf("cannot allow %.130q: %s has no such column", name, tableName)
	case !table.Locatable || table.RowSecurity || table.Top != table.Name:
		return findings.Errorf("cannot allow %s: it must be a column of a whole table that has no row-level security", name)
	}
	return nil
}

// Allow lets the stand-ins that are made after it show some withheld columns, written as table.column.
func (s *Stage) Allow(surveyed *survey.Survey, columns []string) error {
	for _, name := range columns {
		if err := s.Catalog.CheckAllowed(name); err != nil {
			return err
		}
		table, column, _ := strings.Cut(name, ".")
		if slices.Contains(s.Catalog[table].ColumnNames(true), column) {
			continue
		}
		allowed := allowedColumn{top: table, name: column, copy: Name(fmt.Sprint("datacall_allowed_", len(s.allowed)))}
		if err := s.copyColumn(surveyed, allowed); err != nil {
			return err
		}
		s.allowed = append(s.allowed, allowed)
	}
	return nil
}

func (s *Stage) copyColumn(surveyed *survey.Survey, allowed allowedColumn) error {
	lock := "SELECT FROM " + s.RealName(s.Catalog[allowed.top]) + " LIMIT 0"
	if err := s.Exec("CREATE TABLE " + allowed.copy + " (member oid, place tid, value text);" + lock); err != nil {
		return err
	}
	members, err := surveyed.Members(surveyed.Table(surveyed.Layout.ByName[allowed.top]))
	if err != nil {
		return err
	}
	for _, member := range members {
		insert := fmt.Sprintf("INSERT INTO %s SELECT '%d'::oid, unnest($1::tid[]), unnest($2::text[])", allowed.copy, member.OID)
		err := surveyed.ReadColumn(member, allowed.name, func(batch survey.Batch) error {
			return s.ExecBinary(insert, batch.CTIDs, batch.Values)
		})
		if err != nil {
			return err
		}
	}
	return s.Exec(fmt.Sprintf("CREATE UNIQUE INDEX ON %s (place, member); ANALYZE %[1]s", allowed.copy))
}

// valueOf is a column's expression in a stand-in, and whether the pattern may read it.
func (s *Stage) valueOf(table Relation, c Column) (expression string, isReadable bool) {
	if c.Exposed {
		return "selected." + sqltext.Name(c.Name), true
	}
	for _, allowed := range s.allowed {
		if allowed.top == table.Top && allowed.name == c.Name {
			const lookUp = "(SELECT value::%s FROM %s WHERE (place, member) = (selected.datacall_place, selected.datacall_member))"
			return fmt.Sprintf(lookUp, c.Type, allowed.copy), true
		}
	}
	return "NULL::" + c.Type, false
}
