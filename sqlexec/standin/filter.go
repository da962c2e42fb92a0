package standin

import (
	_ "embed"
	"fmt"
	"slices"

	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/survey"
)

var (
	//go:embed filter_functions.sql
	filterFunctionsSQL string
	//go:embed filtered_rows.sql
	filteredRowsSQL string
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

// Filter gives a filtered stand-in to each of the used tables that patterns can locate
// records in. It returns the tables, largest first.
func (s *Stage) Filter(used []string, statements []script.Statement) ([]*Table, error) {
	if err := s.Exec(filterFunctionsSQL + Selection{}.SQL()); err != nil {
		return nil, err
	}
	var tables []*Table
	err := s.replaceTables(used, statements, func(exposed Relation) error {
		table := &Table{Relation: exposed, setting: fmt.Sprintf("extent_%d", len(tables))}
		tables = append(tables, table)
		return s.filterTable(table)
	})
	slices.SortStableFunc(tables, func(a, b *Table) int { return b.Blocks - a.Blocks })
	return tables, err
}

func (s *Stage) filterTable(table *Table) error {
	source := s.RealName(table.Relation)
	s.SendOwn(setSQL(table.setting, string(NoRecords)), nil)
	s.queueView(table.Relation, fmt.Sprintf(filteredRowsSQL, storedColumns(table.Relation), source, survey.RecordIDSQL, table.setting))
	blocks, err := session.QueryJSON[int](s.Conn, fmt.Sprintf(blocksSQL, sqltext.Text(source)))
	if err != nil {
		return err
	}
	table.Blocks = blocks[0]
	return nil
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
